package toolset

import (
	"path"
	"strings"

	"agentgate/internal/lazy"
	"agentgate/internal/provider/claude/discovery"
	"agentgate/internal/provider/claude/settings"
	"agentgate/internal/xslices"
)

var argumentPlaceholder = lazy.Regexp(`\$ARGUMENTS(?:\[\d+\])?|\$\d+`)

// expandPlaceholders returns a skill's command or rule as the permission check sees it. Claude Code fills in the directories
// and the arguments first, so they are not shell variables (recorded on 2.1.358).
func expandPlaceholders(skill *discovery.Skill, text string) string {
	if !strings.Contains(text, "$") {
		return text
	}
	text = strings.ReplaceAll(text, "${CLAUDE_SKILL_DIR}", "./"+path.Dir(skill.FoundAt))
	text = strings.ReplaceAll(text, "${CLAUDE_PLUGIN_ROOT}", "./"+skill.Home.Dir)
	text = strings.ReplaceAll(text, "${CLAUDE_PROJECT_DIR}", ".")
	text = strings.ReplaceAll(text, "${CLAUDE_SESSION_ID}", "SESSION")
	return argumentPlaceholder().ReplaceAllString(text, "ARGUMENT")
}

// expandRules returns a skill's rules with their placeholders filled in.
func expandRules(skill *discovery.Skill, rules []settings.Rule) []settings.Rule {
	return xslices.Map(rules, func(rule settings.Rule) settings.Rule {
		return settings.ParseRule(expandPlaceholders(skill, rule.Text), rule.Span)
	})
}
