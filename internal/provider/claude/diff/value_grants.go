package diff

import (
	"path/filepath"
	"strings"

	"agentgate/internal/compare"
	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/provider/claude/catalog"
	"agentgate/internal/source"
)

// newSettingGrant returns the grant for a difference, with the wording and effect that are particular to its setting.
func (c *comparison) newSettingGrant(difference compare.Difference) model.Grant {
	grant := difference.NewGrant(c.LocateRemoved)
	if difference.Verdict == compare.GrantByLoss {
		if difference.Before.Name() == "disableAllHooks" {
			grant.Effect = model.EffectRunsAutomatically
			grant.Summary = "runs hooks again"
		}
		return grant
	}
	current := difference.After
	last := current.Keys[len(current.Keys)-1]
	name := current.Name()
	switch {
	case current.Keys[0] == "env":
		grant.Effect = catalog.ClassifyVariable(last)
		grant.Cause.Reason = ""
	case current.Keys[0] == "enabledPlugins":
		grant.Plugin = compare.FormatLabel(last)
		grant.Label = compare.FormatLabel("plugin " + last)
		grant.Summary = "enables the plugin " + display.Quote(last) + ", with any hooks and servers that it has"
		if c.head.IsThirdPartyPlugin(last) {
			grant.Effect = model.EffectRunsAutomatically
		}
	case current.Keys[0] == "extraKnownMarketplaces":
		grant.Label = compare.FormatLabel("marketplace " + last)
		grant.Summary = "takes plugins from the marketplace " + display.Quote(last) + " at " +
			display.Quote(getMarketplaceOrigin(current.Value))
	case name == "permissions.additionalDirectories":
		grant.Capability = model.CapabilityWrite | model.CapabilityRead
		grant.Summary = "may work in the directory " + display.Quote(compare.FormatValue(current.Value))
		if isBroadDirectory(current.Value.Text) {
			grant.Effect = model.EffectWritesAnywhere
		} else if strings.HasPrefix(current.Value.Text, "~") || !filepath.IsLocal(current.Value.Text) {
			grant.Effect = model.EffectLeavesProject
		}
	case name == "disableAllHooks":
		grant.Effect = model.EffectLosesGuard
		grant.Summary = "runs no hooks, not even the guards in people's own settings"
	case name == "enableAllProjectMcpServers":
		grant.Capability = model.CapabilityMCP
		grant.Effect = model.EffectRunsAutomatically
		grant.Summary = "starts every server in `.mcp.json` without asking"
	case name == "enabledMcpjsonServers":
		grant.Capability = model.CapabilityMCP
		grant.Summary = "starts the MCP server " + display.Quote(compare.FormatValue(current.Value)) + " without asking"
	case name == "sandbox.enabled":
		grant.Capability = model.CapabilityShell
		grant.Summary = "runs shell commands without a prompt, inside the sandbox"
	case strings.HasPrefix(name, "skip"):
		grant.Effect = model.EffectBypassesPrompts
	}
	return grant
}

func getMarketplaceOrigin(marketplace *source.Value) string {
	origin := marketplace.Get("source")
	for _, key := range []string{"repo", "url", "path", "package"} {
		if value := origin.Get(key); value != nil {
			return value.Text
		}
	}
	return origin.Canonical()
}

func isBroadDirectory(directory string) bool {
	directory = strings.TrimRight(directory, "/")
	return directory == "" || directory == "~" || directory == "/home" || directory == "/Users" ||
		strings.HasPrefix(directory, "~/.")
}

func (c *comparison) newUncheckedSettingGrant(current compare.Setting) model.Grant {
	grant := compare.Difference{After: current, Verdict: compare.GrantByValue}.NewGrant(c.LocateRemoved)
	grant.Effect = model.EffectUnreadable
	grant.Summary = "may lose every restriction in its settings because of " + display.Quote(current.Format())
	grant.Cause.Reason = "agentgate cannot check this value's type, and for one wrong type Claude Code ignores the whole file"
	return grant
}
