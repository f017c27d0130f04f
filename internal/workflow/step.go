package workflow

import (
	"path"
	"slices"

	"agentgate/internal/source"
)

// Definition is one entry of a workflow's `jobs`, whether or not it runs an agent.
type Definition struct {
	ID    string
	Value *source.Value
	// Root is the workflow that contains the entry.
	Root *source.Value
	// Caller is the job that calls Root, or nil.
	Caller *Definition
	// Steps is in execution order. The steps of a local composite action follow the step that uses it.
	Steps []*Step

	variables variables
	workspace workspace
}

// Step is one step of a job or of a local composite action.
type Step struct {
	Value      *source.Value
	Definition *Definition
	// Parent is the step that uses the enclosing composite action, or nil.
	Parent *Step
	// Action is the root of the local action that the step uses, or nil.
	Action *source.Value

	variables variables
}

// Interpolate returns a scalar of the job with its known `env` and `inputs` expressions replaced by their values.
func (d *Definition) Interpolate(value *source.Value) Word { return d.variables.interpolate(value) }

// Interpolate returns a scalar of the step with its known `env` and `inputs` expressions replaced by their values.
func (s *Step) Interpolate(value *source.Value) Word { return s.variables.interpolate(value) }

// GetEnv returns the step's own and inherited variables. The caller must not modify the map.
func (s *Step) GetEnv() map[string]Word { return s.variables.env }

// ListEarlier returns the steps of the same job that start before s.
func (s *Step) ListEarlier() []*Step {
	return s.Definition.Steps[:slices.Index(s.Definition.Steps, s)]
}

// ListLater returns the steps of the same job that start after s.
func (s *Step) ListLater() []*Step {
	return s.Definition.Steps[slices.Index(s.Definition.Steps, s)+1:]
}

// getActionPath returns the directory of the enclosing composite action, or "." if there is none.
func (s *Step) getActionPath() string {
	if s.Parent == nil {
		return "."
	}
	return path.Dir(s.Value.Span.File.Path)
}
