package claude

import (
	"path"
	"strings"

	"agentgate/internal/provider/claude/catalog"
)

// ResolveVersion implements provider.LocalSupport.
func (Provider) ResolveVersion(requested string) (version, warning string, err error) {
	release, err := catalog.Lookup(requested)
	if err != nil {
		return "", "", err
	}
	if release.Requested != release.Version {
		warning = "This is the result for " + release.Describe() + "."
	}
	return release.Version, warning, nil
}

// ExplainUnread implements provider.LocalSupport.
func (Provider) ExplainUnread(file string) string {
	if strings.HasSuffix(path.Dir(file), ".github/workflows") {
		return "no job in it runs Claude Code"
	}
	switch path.Base(file) {
	case "SKILL.md":
		return "Claude Code loads skills only from `.claude/skills` and from plugins"
	case "settings.json", "settings.local.json":
		return "Claude Code reads settings only from `.claude` and from a plugin's root directory"
	case "plugin.json", "marketplace.json":
		return "Claude Code reads this file only from `.claude-plugin`"
	case "hooks.json", ".lsp.json", "monitors.json":
		return "Claude Code reads this file only in a plugin"
	}
	return ""
}
