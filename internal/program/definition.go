package program

import (
	"strings"

	"agentgate/internal/program/artifact"

	"agentgate/internal/model"
	"agentgate/internal/secret"
	"agentgate/internal/shell"
	"agentgate/internal/source"
)

// The keys of the programs that we make for a plugin's parts that have no command.
const (
	// ModuleKey holds the path of a module that the agent loads as hooks, from the directory of its hooks.json.
	ModuleKey = "module"
	// BundleKey holds the path or URL of a packaged MCP server.
	BundleKey = "bundle"
	// AllowedKey holds the command line that a permission rule allows.
	AllowedKey = "allowed"
)

// Definition is what a hook, a server, a helper or a skill's injected command runs or calls.
type Definition struct {
	Config *source.Value
	// SkillDir is the directory of the skill that defines the program, if one does.
	SkillDir string
}

// NewCommandDefinition returns the program that runs a shell command line.
func NewCommandDefinition(command *source.Value) Definition { return NewDefinition("command", command) }

// NewDefinition returns a definition whose only field is key.
func NewDefinition(key string, value *source.Value) Definition {
	fields := []source.Field{{Key: key, Span: value.Span, Value: value}}
	return Definition{Config: &source.Value{Kind: source.Map, Fields: fields, Span: value.Span}}
}

// Key is the same for two spellings of one program. Stored approvals hash it.
func (d Definition) Key() string { return d.KeyWithout(func(string) bool { return false }) }

// KeyWithout is Key without the fields for whose keys isOmitted returns true.
func (d Definition) KeyWithout(isOmitted func(key string) bool) string {
	kept := source.Value{Kind: source.Map}
	for _, field := range d.Config.Entries() {
		if changesBehaviour(field) && !isOmitted(field.Key) {
			kept.Fields = append(kept.Fields, field)
		}
	}
	return kept.Canonical()
}

// inertIfEmpty lists the fields for which an empty list or map is the same as none.
const inertIfEmpty = "args env environment env_vars headers http_headers allowedEnvVars autoApprove alwaysAllow " +
	"disabledTools disabled_tools excludeTools"

// FormatEmptyFields returns the other fields whose value is an empty list or map, which Key omits.
func (d Definition) FormatEmptyFields() string {
	kept := source.Value{Kind: source.Map}
	for _, field := range d.Config.Entries() {
		if isEmptyCollection(field.Value) && !shell.ContainsWord(inertIfEmpty, field.Key) {
			kept.Fields = append(kept.Fields, field)
		}
	}
	return kept.Canonical()
}

func isEmptyCollection(value *source.Value) bool {
	return (value.Is(source.List) || value.Is(source.Map)) && len(value.Items)+len(value.Fields) == 0
}

func changesBehaviour(field source.Field) bool {
	value := field.Value
	isLabel := field.Key == "statusMessage" || field.Key == "description"
	isDefault := field.Key == "type" && value.Text == "stdio"
	return !isEmptyCollection(value) && !isLabel && !isDefault
}

// Target returns the command, URL or prompt.
func (d Definition) Target() *source.Value {
	for _, key := range []string{"command", "url", "prompt", "tool", ModuleKey, BundleKey, AllowedKey} {
		if value := d.Config.Get(key); value != nil {
			return value
		}
	}
	return d.Config
}

// Line returns the target with its arguments. It can contain credentials, so display MaskedLine instead.
func (d Definition) Line() string { return strings.Join(d.listWords(), " ") }

// MaskedLine returns Line with its credentials masked.
func (d Definition) MaskedLine() string { return secret.MaskArguments(d.listWords()) }

func (d Definition) listWords() []string {
	return append([]string{strings.TrimSpace(d.Target().Str())}, d.Config.Get("args").Strings()...)
}

// Calls returns the words of each command that the program runs.
func (d Definition) Calls() [][]string {
	command := d.Config.Get("command").Str()
	args := d.Config.Get("args")
	if args == nil {
		return shell.ListCommands(command)
	}
	return shell.ListNestedCommands(append([]string{command}, args.Strings()...))
}

// HookKey is Key for a hook that runs at event, for the calls that matcher selects.
func (d Definition) HookKey(event, matcher string) string {
	if matcher == "*" {
		matcher = ""
	}
	return model.Digest(event, matcher, d.Key())
}

// ListArtifacts returns the packages and container images that the definition's command runs.
func (d Definition) ListArtifacts() []artifact.Artifact {
	var artifacts []artifact.Artifact
	for _, words := range d.Calls() {
		if found, isFound := artifact.Find(words); isFound {
			artifacts = append(artifacts, found)
		}
	}
	return artifacts
}
