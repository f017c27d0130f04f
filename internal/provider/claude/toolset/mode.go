package toolset

import (
	"cmp"
	"slices"
	"strings"

	"agentgate/internal/model"
	"agentgate/internal/provider/claude/catalog"
	"agentgate/internal/provider/claude/settings"
	"agentgate/internal/provider/claude/workflow"
)

// PermissionMode is a permission mode, and the place that sets it. The span is zero if nothing does.
type PermissionMode struct {
	Name string
	Span model.Span
}

func newPermissionMode(name string, span model.Span) PermissionMode {
	if name == "manual" {
		name = "default"
	}
	return PermissionMode{Name: name, Span: span}
}

// IsWiderThan reports whether calls can run in this mode that cannot, or that must ask, in the other.
func (m PermissionMode) IsWiderThan(other PermissionMode) bool {
	// dontAsk lets the same calls through as default, but refuses the rest where default asks.
	if other.Name == "dontAsk" && m.Name == "default" {
		return true
	}
	return catalog.RankPermissiveness(m.Name) > catalog.RankPermissiveness(other.Name)
}

// DefaultMode returns the permission mode that the scope's configuration sets, or else Manual mode. A session is
// compared in this mode too, because auto mode is not available to every user.
func (s *Scope) DefaultMode() PermissionMode {
	if s.isJob {
		return s.jobMode
	}
	return resolveMode(s.env.files, false)
}

// StartingMode returns the permission mode in which the scope's session starts.
func (s *Scope) StartingMode() PermissionMode {
	if s.isJob {
		return s.jobMode
	}
	return resolveMode(s.env.files, s.Project.Release.StartsInAutoMode)
}

// IsAutoModeDisabled reports whether the scope's settings turn auto mode off.
func (s *Scope) IsAutoModeDisabled() bool { return disablesAutoMode(s.env.files) }

// hasAutoModeModel is false if the settings select a model that is known not to support auto mode.
func (s *Scope) hasAutoModeModel() bool {
	name := s.LookupSetting("model").Str()
	return !strings.Contains(name, "haiku-4") && !strings.Contains(name, "claude-3")
}

// resolveMode returns the mode that files set, of which the last has precedence.
func resolveMode(files []*settings.File, defaultsToAuto bool) PermissionMode {
	mode := PermissionMode{Name: "default"}
	if defaultsToAuto {
		mode.Name = "auto"
	}
	for _, file := range files {
		if value := file.Root.Get("permissions").Get("defaultMode"); value.Str() != "" {
			mode = newPermissionMode(value.Text, value.Span)
		}
	}
	if mode.Name == "auto" && disablesAutoMode(files) {
		return PermissionMode{Name: "default"}
	}
	return mode
}

func disablesAutoMode(files []*settings.File) bool {
	return slices.ContainsFunc(files, func(file *settings.File) bool {
		return file.Root.Get("disableAutoMode").Str() == "disable" ||
			file.Root.Get("permissions").Get("disableAutoMode").Str() == "disable"
	})
}

// ResolveJobMode returns the mode in which job starts under the project's settings. job may be nil.
func (p *Project) ResolveJobMode(job *workflow.Job) PermissionMode {
	job = cmp.Or(job, &workflow.Job{})
	files := job.Settings
	if root := p.projects["."]; root != nil {
		files = slices.Concat(root.Settings, files)
	}
	if p.Managed != nil {
		files = append(slices.Clip(files), p.Managed)
	}
	mode := resolveMode(files, job.StartsInAutoMode)
	switch {
	case job.ModeFlag.Text != "":
		mode = newPermissionMode(job.ModeFlag.Text, job.ModeFlag.Span)
	case job.ImpliedMode != "":
		mode = PermissionMode{Name: job.ImpliedMode}
	}
	if mode.Name == "auto" && disablesAutoMode(files) {
		mode.Name = "default"
		if job.Mentions != nil {
			mode.Name = "acceptEdits"
		}
	}
	if mode.Name != "default" {
		mode.Span = cmp.Or(mode.Span, job.Span)
	}
	return mode
}

// PermissionMode returns the mode that the agent runs in when a session in DefaultMode starts it.
func (a *Agent) PermissionMode() PermissionMode {
	return a.ResolvePermissionMode(a.Scope.DefaultMode())
}

// ResolvePermissionMode returns the mode that the agent runs in when its session has the given one. Where several files claim
// the agent's name, it returns the widest.
func (a *Agent) ResolvePermissionMode(session PermissionMode) PermissionMode {
	// A main agent's own mode had no effect in the recordings.
	if a.isSession {
		return session
	}
	// A session that asks less than usual passes its mode on, whatever the agent's file says.
	isInherited := catalog.RankPermissiveness(session.Name) > catalog.RankPermissiveness("default")
	widest := session
	for i, file := range a.files {
		own := session
		if file.PermissionMode != "" {
			own = newPermissionMode(file.PermissionMode, file.GetKeySpan("permissionMode"))
		}
		if i == 0 && !isInherited || own.IsWiderThan(widest) {
			widest = own
		}
	}
	return widest
}

// SetJobMode replaces the mode of a scope that NewJobScope has just returned.
func (s *Scope) SetJobMode(mode PermissionMode) { s.jobMode = mode }
