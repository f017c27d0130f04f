package base

import (
	"cmp"
	"slices"

	"agentgate/internal/compare"
	"agentgate/internal/model"
	"agentgate/internal/source"
	"agentgate/internal/workflow"
	"agentgate/internal/xslices"
)

// Subject is a session, an agent, a skill, a plugin or a workflow job. Loader.Add sets its Provider.
type Subject struct {
	model.Subject
	// Access includes what the subject inherits. A skill or a plugin without an Evaluator uses that of its session,
	// and has no tools of its own. Once a skill with an Evaluator is invoked, the calls that it allows are allowed.
	Access
	// File defines the subject. For a session it is the main settings file. It is nil for a built-in agent and a job.
	File *File
	// IsBuiltIn is set for an agent that exists without configuration. It is compared only with a predecessor.
	IsBuiltIn bool
	// Description and Body identify an agent or a skill after a rename.
	Description, Body string
	Model             *source.Value

	// Programs holds the hooks, servers and commands. A session includes those of the enclosing scopes. Any other
	// subject has only its own.
	Programs []compare.Program
	Settings []Settings
	// Plugins holds the names of the plugins that a session enables, for `forbid`. Settings must classify them.
	Plugins []source.Field
	// PluginOrigins holds the `source` of plugins by PLUGIN@MARKETPLACE, and of marketplaces by name.
	PluginOrigins map[string]*source.Value
	// Grants and Guards hold what no other field expresses. Each needs Kind, Key, Label, Summary and Cause. A new
	// element of Grants is reported, and so is a removed element of Guards.
	Grants, Guards []model.Grant

	// Job and Adapter are set by Loader.NewJobSubject.
	Job     *workflow.Job
	Adapter *workflow.Adapter
	// Prompts holds the inputs of an action that instruct the agent. It is nil for a command line.
	Prompts []workflow.Word
	// SkipsExposure is set for a job that is limited by other means than Access, such as a firewall.
	SkipsExposure bool
}

// Settings is a document and the table that classifies it. A value that is in no row is a grant.
type Settings struct {
	// Name pairs the document with its predecessor, where a subject has several.
	Name  string
	Table compare.Table
	Root  *source.Value
}

func (s *Subject) getSpan() model.Span {
	switch {
	case s.Job != nil:
		return s.Job.Span
	case s.File != nil:
		return s.File.LineAt(0)
	}
	return model.Span{}
}

func (s *Subject) getPath() string {
	if span := s.getSpan(); !span.IsZero() {
		return span.File.Path
	}
	return ""
}

func (s *Subject) listPrograms(kinds ...model.ProgramKind) []compare.Program {
	return xslices.Filter(s.Programs, func(each compare.Program) bool { return slices.Contains(kinds, each.Kind) })
}

// findExposure returns the path by which outsiders can control a job, or nil.
func (s *Subject) findExposure() *workflow.Exposure {
	if s.Job == nil || s.SkipsExposure {
		return nil
	}
	tools := map[model.Capability]string{model.CapabilityNetwork: "WebFetch", model.CapabilityWrite: "Write"}
	return workflow.FindExposure(
		s.Job,
		s.Prompts,
		func(capability model.Capability, argument string) (model.Call, model.Answer) {
			call := model.Call{Tool: cmp.Or(tools[capability], "Bash"), Argument: argument}
			answer := s.decideWithoutHooks(call)
			if answer.Sandbox == model.SandboxOffline {
				return call, model.Answer{} // the command can send nothing
			}
			return call, answer
		},
	)
}
