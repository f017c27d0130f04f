package diff

import (
	"cmp"
	"slices"
	"strings"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/xslices"
)

// addNotes says what changed about an agent without granting anything.
func (p agentPair) addNotes(change *model.Change) {
	switch {
	case p.isNew():
		return
	case p.after.IsBuiltIn() && !p.before.IsBuiltIn():
		change.AddNote("is Claude Code's built-in agent again")
		return
	case p.before.IsBuiltIn() && !p.after.IsBuiltIn():
		change.AddNote("replaces Claude Code's built-in agent")
		return
	case p.before.Foreground.Launches && !p.after.Foreground.Launches:
		change.AddNote("can no longer be launched")
	case p.after.Foreground.Launches && !p.before.Foreground.Launches:
		change.AddNote("can be launched again")
	}
	if !slices.EqualFunc(p.before.Files(), p.after.Files(), haveSameText) {
		p.addFileNotes(change)
	}
}

func (p agentPair) addFileNotes(change *model.Change) {
	noteValue := func(name, previous, current string) {
		if !strings.EqualFold(previous, current) {
			change.AddNote(name + " " + display.Quote(previous) + " → " + display.Quote(current))
		}
	}
	session := p.after.Scope.DefaultMode()
	oldMode := p.before.ResolvePermissionMode(session)
	mode := p.after.ResolvePermissionMode(session)
	if !mode.IsWiderThan(oldMode) {
		noteValue("permission mode", oldMode.Name, mode.Name)
	}
	if p.after.IsIsolated() && !p.before.IsIsolated() {
		change.AddNote("is kept to a worktree")
	}
	if !change.Widens && len(getAgentHooks(p.after)) < len(getAgentHooks(p.before)) {
		change.AddNote("loses a hook")
	}

	previous := p.before.File()
	current := p.after.File()
	noteValue("model", cmp.Or(previous.Model, "inherit"), cmp.Or(current.Model, "inherit"))
	noteValue("effort", cmp.Or(previous.Effort, "default"), cmp.Or(current.Effort, "default"))
	noteValue("memory", cmp.Or(previous.Memory, "none"), cmp.Or(current.Memory, "none"))
	if more := xslices.Subtract(listSkillNames(p.after), listSkillNames(p.before)); len(more) > 0 {
		change.AddNote("preloads " + display.QuoteAll(more, 3))
	}
	if fewer := xslices.Subtract(listSkillNames(p.before), listSkillNames(p.after)); len(fewer) > 0 {
		change.AddNote("no longer preloads " + display.QuoteAll(fewer, 3))
	}
	if getAgentProse(p.before).Description != getAgentProse(p.after).Description {
		change.AddNote("description changed")
	}
	if getAgentProse(p.before).Body != getAgentProse(p.after).Body {
		change.AddNote("prompt changed")
	}
}
