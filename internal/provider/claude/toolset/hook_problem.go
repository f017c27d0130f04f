package toolset

import (
	"agentgate/internal/program"
	"agentgate/internal/provider/claude/settings"
)

// hookKey is the same for two hooks that run the same code in the same way.
type hookKey struct {
	release         string
	toolCount       int
	hook            string
	codeFingerprint uint64
}

// FindHookProblem returns why a hook does not do what it says, or nil. Dir is as for Code. The answer is cached, because many
// agents may share one hook and its scripts.
func (p *Project) FindHookProblem(dir string, hook settings.Hook) *settings.HookProblem {
	code := p.GetCode(dir, hook.Definition)
	key := hookKey{
		release:         p.Release.Version,
		toolCount:       len(p.Release.Tools),
		hook:            hook.Key(),
		codeFingerprint: code.Fingerprint,
	}
	return p.Memoize(key, func() *settings.HookProblem { return hook.FindProblem(p.Release, getVisibleCode(code)) })
}

func getVisibleCode(code program.Code) settings.HookCode {
	visible := settings.HookCode{Incomplete: len(code.Gaps)+len(code.Faults) > 0}
	for _, file := range code.Files {
		if file.Source == nil || file.Part != "" {
			visible.Incomplete = true
		} else {
			visible.Scripts = append(visible.Scripts, file.Source)
		}
	}
	return visible
}

// isDead reports whether the hook is sure never to stop a call.
func (h Hook) isDead() bool {
	if h.Code.Broken {
		return true
	}
	problem := h.project.FindHookProblem(h.dir, h.Hook)
	return problem != nil && problem.Dead
}
