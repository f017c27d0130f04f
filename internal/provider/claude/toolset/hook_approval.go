package toolset

import (
	"slices"

	"agentgate/internal/provider/claude/catalog"
	"agentgate/internal/provider/claude/settings"
)

// listEngineHooks returns the hooks as the permission engine needs them. It leaves out a hook that can neither block
// nor approve a call.
func listEngineHooks(hooks []Hook) []settings.Hook {
	var list []settings.Hook
	for _, hook := range hooks {
		if slices.Contains(catalog.GuardEvents, hook.Event) {
			hook.NeverApproves = hook.neverApproves()
		}
		if !hook.NeverApproves || !hook.isDead() {
			list = append(list, hook.Hook)
		}
	}
	return list
}

// neverApproves reports whether the hook is a command that is known to print no approval.
func (h Hook) neverApproves() bool {
	return h.Config.Get("type").Str() == "command" && h.Code.NeverApproves(h.Line())
}
