package provider

import (
	"agentgate/internal/model"
)

// Inspector answers the questions about a subject that a policy's `forbid` entries ask. Tools and permission rules are
// spelt as in the policy file.
type Inspector interface {
	GetPlacement() Placement
	// LocateInTree returns span if it is in a file of the tree, or else a span that stands for the whole subject.
	LocateInTree(span model.Span) model.Span

	// FindTool returns the tools that match pattern. Of the next two, only the first result is used.
	FindTool(pattern string) []Evidence
	FindCapability(capability model.Capability) []Evidence
	FindCallWithoutPrompt(rule string) []Evidence
	// FindServers returns the MCP servers whose names match pattern, and that the tree configures or the subject names.
	FindServers(pattern string) []Evidence

	// ListModes returns the permission modes that the subject is configured to run in, its own first.
	ListModes() []Attribute
	// ListModels returns names in lower case.
	ListModels() []Attribute
	// ListPlugins and ListRemoteServers omit what the subject gets from Placement.Session.
	ListPlugins() []Attribute
	ListRemoteServers() []RemoteServer
	// UsesServer reports whether the subject can call one of its session's servers.
	UsesServer(name string) bool
}

// Placement says where a subject is defined and where it runs.
type Placement struct {
	// Path is what a policy's `paths` are matched against.
	Path string
	// Session is the session or plugin that an agent or a skill runs in, and otherwise nil. Subjects that share a
	// session have equal values, so it can be a map key.
	Session Subject
	// IsSessionListed is set if Contents.ListSubjects includes Session.
	IsSessionListed bool
	// Condition is a sentence that says when this placement applies. It is empty for the subject's own scope.
	Condition string
}

// Evidence is the configuration that gives a subject a tool, a capability or an attribute.
type Evidence struct {
	Span model.Span // zero if no line is responsible
	// Key distinguishes the results of one query.
	Key string
	// Spellings holds the names of a tool or a server, which a policy's `except` is matched against.
	Spellings []string
	// Explanation is a sentence, where Span alone does not explain the result.
	Explanation string
	// IsFromSession is set if the session's settings are responsible, and not the subject's own definition.
	IsFromSession bool
}

// Attribute is a permission mode, a model or a plugin.
type Attribute struct {
	Evidence
	// Names are matched against a pattern. Aliases must equal it.
	Names, Aliases []string
}

// RemoteServer is an MCP server that has a URL.
type RemoteServer struct {
	Name string
	URL  string
	Span model.Span // of URL
}
