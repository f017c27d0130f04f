package model

import "cmp"

// ComponentType is the sort of a component. The values are stored, so they never change.
type ComponentType string

// The types of component.
const (
	ComponentMCPServer ComponentType = "mcp-server"
	ComponentHook      ComponentType = "hook" // also any other command that starts without a prompt and runs a package
	ComponentPlugin    ComponentType = "plugin"
	ComponentSkill     ComponentType = "skill"  // one that a lock file records as installed from elsewhere
	ComponentAction    ComponentType = "action" // the action or the package that starts an agent in a workflow
)

// ListComponentTypes returns every type of component.
func ListComponentTypes() []ComponentType {
	return []ComponentType{ComponentMCPServer, ComponentHook, ComponentPlugin, ComponentSkill, ComponentAction}
}

// Component is one use of a package, a remote server or a local program. A definition that runs several packages is one
// component for each. Its JSON is stored, so fields may be added but not changed.
type Component struct {
	Provider Provider      `json:"provider"`
	Type     ComponentType `json:"type"`
	// Name is a server's, a plugin's or a skill's name, a hook's event, or a workflow's job.
	Name string `json:"name"`
	// PURL is the package URL, with Version if there is one. It is empty if no package is known.
	PURL string `json:"purl"`
	// Version is as written, so it may be a tag or a range.
	Version string `json:"version"`
	Host    string `json:"host"`
	// IsPinned is set if the code cannot change without a commit. It is never set for a remote server.
	IsPinned bool   `json:"pinned"`
	Path     string `json:"path"`
	Line     int    `json:"line"`
	// Command is the command line or the URL, with credentials masked.
	Command string `json:"command"`
	// Forbidden is the value of `forbid[].packages` that matches the component, or "".
	Forbidden string `json:"forbidden"`

	// Subject is the session, agent, skill, plugin or job that defines the component.
	Subject Subject `json:"-"`
	// Span has Path and Line. For a package that a script runs it is in the script, and otherwise equals Definition.
	Span Span `json:"-"`
	// Definition is the cause of the grant that adds the component.
	Definition Span `json:"-"`
}

// Compare orders components by location.
func (c Component) Compare(other Component) int {
	return cmp.Or(cmp.Compare(c.Path, other.Path), c.Line-other.Line, cmp.Compare(c.Provider, other.Provider))
}
