package diff

import (
	"slices"

	"agentgate/internal/compare"
	"agentgate/internal/model"
	"agentgate/internal/provider/claude/settings"
	"agentgate/internal/provider/claude/toolset"
	"agentgate/internal/source"
	"agentgate/internal/xslices"
)

// compareValues returns a grant for each changed setting that is not known to be inert or to restrict.
func (c *comparison) compareValues(pair scopePair) []model.Grant {
	var grants []model.Grant
	for _, difference := range settings.SettingsTable().Diff(listSettingsRoots(pair.base), listSettingsRoots(pair.head)) {
		current := difference.After
		switch {
		// The sandbox is a restriction, but it also lets every command that it can contain run without a prompt.
		case current.Name() == "sandbox.enabled" && difference.Verdict == compare.NoGrant &&
			pair.head.AllowsSandboxedCommands():
			difference.Verdict = compare.GrantByValue
		case current.Value != nil && current.Keys[0] == "skillOverrides" && current.Value.Text == "off":
			difference.Verdict = compare.NoGrant
		}
		if difference.Verdict != compare.NoGrant {
			grants = append(grants, c.newSettingGrant(difference))
		} else if mayDropFile(current, pair.head) {
			grants = append(grants, c.newUncheckedSettingGrant(current))
		}
	}
	grants = append(
		grants,
		compareUnknownHooks(listHookBlocks(pair.base), listHookBlocks(pair.head), c.LocateRemoved)...)
	return append(grants, c.compareMCPFields(pair)...)
}

func listSettingsRoots(scope *toolset.Scope) []*source.Value {
	return xslices.Map(scope.EffectiveSettings(), func(file *settings.File) *source.Value { return file.Root })
}

// mayDropFile reports whether a value could be of the wrong type, in a file that holds restrictions. Claude Code
// ignores a whole file for one such value.
func mayDropFile(current compare.Setting, scope *toolset.Scope) bool {
	return current.Value != nil && slices.ContainsFunc(scope.EffectiveSettings(), func(file *settings.File) bool {
		restricts := len(file.Deny)+len(file.Ask)+len(file.Hooks.List) > 0 ||
			file.Root.Get("sandbox") != nil || file.Root.Get("agent") != nil
		return file.Source == current.Value.Span.File && restricts && file.At != "" && !file.IsChecked(current.Keys...)
	})
}
