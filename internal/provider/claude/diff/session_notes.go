package diff

import (
	"slices"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/provider/claude/settings"
	"agentgate/internal/provider/claude/toolset"
	"agentgate/internal/xslices"
)

// addSettingsNotes says what a change of the settings takes away, or changes without giving power.
func addSettingsNotes(pair scopePair, change *model.Change) {
	noteList := func(text string, items []string) {
		if len(items) > 0 {
			change.AddNote(text + " " + display.QuoteAll(items, 3))
		}
	}
	before := listSettings(pair.base)
	after := listSettings(pair.head)
	noteList("now denies", xslices.Subtract(after.deny, before.deny))
	noteList("now asks for", xslices.Subtract(after.ask, before.ask))
	noteList("no longer pre-approves", xslices.Subtract(before.allow, after.allow))
	noteList("no longer uses the MCP server", xslices.Subtract(before.servers, after.servers))
	if fewer := len(pair.base.OwnHooks()) - len(pair.head.OwnHooks()); fewer > 0 && !change.Widens {
		change.AddNote("loses " + display.FormatCount(fewer, "hook"))
	}
	previous := pair.base.StartingMode()
	current := pair.head.StartingMode()
	isGrant := slices.ContainsFunc(change.Grants, func(grant model.Grant) bool { return grant.Mode != "" })
	if previous.Name != current.Name && !isGrant {
		change.AddNote("permission mode " + display.Quote(previous.Name) + " → " + display.Quote(current.Name))
	}
}

// settingsLists holds the texts of a scope's own rules, and the names of its servers.
type settingsLists struct {
	allow, ask, deny, servers []string
}

func listSettings(scope *toolset.Scope) settingsLists {
	var lists settingsLists
	for _, file := range scope.Settings {
		lists.allow = append(lists.allow, listRuleTexts(file.Allow)...)
		lists.ask = append(lists.ask, listRuleTexts(file.Ask)...)
		lists.deny = append(lists.deny, listRuleTexts(file.Deny)...)
	}
	servers := scope.Servers
	if file := scope.Project.MCP[scope.Dir]; file != nil {
		servers = slices.Concat(servers, file.Servers)
	}
	for _, server := range servers {
		lists.servers = append(lists.servers, server.Name)
	}
	return lists
}

func listRuleTexts(rules []settings.Rule) []string {
	return xslices.Map(rules, func(rule settings.Rule) string { return rule.Text })
}
