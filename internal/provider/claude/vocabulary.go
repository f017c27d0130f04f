package claude

import (
	"fmt"
	"strings"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/provider/claude/catalog"
	"agentgate/internal/provider/claude/permissions"
	"agentgate/internal/provider/claude/settings"
)

// Vocabulary implements policy.Vocabulary with Claude Code's releases, modes, tools and permission rules.
type Vocabulary struct{}

func (Vocabulary) GetDefaultVersion() string { return catalog.NewestVersion }

func (Vocabulary) ResolveVersion(text string) (string, error) {
	release, err := catalog.Lookup(text)
	if err != nil {
		return "", err
	}
	return release.Version, nil
}

func (Vocabulary) ListPermissionModes() []string { return catalog.PermissionModes }

// ResolveTool rejects a name that no tool could have, because an entry with it would have no effect.
func (Vocabulary) ResolveTool(pattern string) (string, error) {
	kind, canonical := catalog.GetNewestRelease().Classify(pattern)
	hasWildcard := strings.Contains(pattern, "*") && !strings.Contains(pattern, "(")
	switch {
	case kind == catalog.Known:
		return canonical, nil
	case kind == catalog.MCPName || kind == catalog.Newer || hasWildcard:
		return pattern, nil
	case canonical != "":
		return "", fmt.Errorf("%s is not a tool; did you mean `%s`?", display.Quote(pattern), canonical)
	}
	return "", fmt.Errorf("%s is not a tool", display.Quote(pattern))
}

func (v Vocabulary) ValidateRule(text string) error {
	rule := settings.ParseRule(text, model.Span{})
	if strings.ContainsAny(rule.Name, "() ") || rule.HasEmptyParentheses() {
		return fmt.Errorf("%s is not a permission rule such as `Bash(git push:*)`", display.Quote(text))
	}
	if strings.Contains(rule.Name, "*") && !catalog.IsMCP(rule.Name) {
		return fmt.Errorf("%s is a pattern of tools; name each tool", display.Quote(text))
	}
	_, err := v.ResolveTool(rule.Name)
	return err
}

func (Vocabulary) CoversRule(outer, inner string) bool {
	return permissions.Covers(settings.ParseRule(outer, model.Span{}), settings.ParseRule(inner, model.Span{}))
}
