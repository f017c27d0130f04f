package settings

import (
	"strings"

	"agentgate/internal/program"
	"agentgate/internal/source"
)

// AllowedScript is an allow rule that names a script by its path, and the command that it allows.
type AllowedScript struct {
	Rule Rule
	program.Definition
}

// ListAllowedScripts takes the directory of the skill that has the allow rules, or "".
func ListAllowedScripts(rules []Rule, skillDir string) []AllowedScript {
	var scripts []AllowedScript
	for _, rule := range rules {
		line := strings.TrimSuffix(strings.TrimSuffix(rule.Specifier, ":*"), " *")
		if !strings.HasSuffix(line, "/*") {
			line = strings.TrimSuffix(line, "*")
		}
		if rule.Tool != "Bash" && rule.Tool != "PowerShell" || !program.NamesScript(line, ".claude") {
			continue
		}
		definition := program.NewDefinition(
			program.AllowedKey,
			&source.Value{Kind: source.String, Text: line, Span: rule.Span},
		)
		definition.SkillDir = skillDir
		scripts = append(scripts, AllowedScript{Rule: rule, Definition: definition})
	}
	return scripts
}

// ListAllowedScripts returns the file's allow rules that name a script by its path.
func (f *File) ListAllowedScripts() []AllowedScript { return ListAllowedScripts(f.Allow, "") }
