package model

import "cmp"

// GrantKind is the sort of thing that is granted. The values are stored, so they never change.
type GrantKind string

// The kinds of grant.
const (
	GrantTool       GrantKind = "tool"       // Tool is set
	GrantReach      GrantKind = "reach"      // by starting an agent; Agent is set if it is one named agent
	GrantPermission GrantKind = "permission" // Rule or Mode is set
	GrantProgram    GrantKind = "program"    // a hook, a server, a helper or a skill's command; Program is set
	GrantGuard      GrantKind = "guard"      // Rule is set for a deny or ask rule, and Program for a hook
	GrantSetting    GrantKind = "setting"    // Setting is set
	GrantTrigger    GrantKind = "trigger"    // more people or events, or the model, can start it
	GrantToken      GrantKind = "token"      // a workflow's token may do more; Setting names the permission
	GrantSource     GrantKind = "source"
	GrantPolicy     GrantKind = "policy"
)

// Grant is one thing that a subject can do after a change and could not do before.
type Grant struct {
	// ID is made from the subject and from what is granted, so it survives rebases and moved files.
	ID   string    `json:"id"`
	Kind GrantKind `json:"kind"`
	// Key says what is granted, whoever gets it. With Kind it identifies the grant within a subject.
	Key string `json:"-"`
	// Label names what is granted in a few words, such as "Bash" or "Bash(node:*)". It is only for display.
	Label      string     `json:"grant"`
	Capability Capability `json:"capabilities"`
	Risk       Risk       `json:"risk"`
	Effect     Effect     `json:"effect"`

	Tool    string   `json:"tool,omitempty"`
	Agent   string   `json:"agent,omitempty"` // "*" stands for any agent
	Rule    string   `json:"rule,omitempty"`  // a permission rule, as it is written
	Mode    string   `json:"mode,omitempty"`  // a permission mode
	Setting string   `json:"setting,omitempty"`
	Plugin  string   `json:"plugin,omitempty"` // a plugin that the settings enable, as NAME@MARKETPLACE
	Event   string   `json:"event,omitempty"`  // an event that starts a workflow
	Token   string   `json:"token,omitempty"`  // a permission of a workflow's token, such as "issues: write"
	Program *Program `json:"program,omitempty"`

	// Example is a call that used to ask or be denied, and now runs.
	Example string `json:"example,omitempty"`
	// Edits holds the parts that differ, where a hook, a server or a setting changed. Secrets are masked.
	Edits []Edit `json:"edits,omitempty"`
	// Reaches lists some of the agents that a session's grant also applies to, and ReachCount counts them all.
	Reaches    []string `json:"reaches,omitempty"`
	ReachCount int      `json:"reachCount,omitempty"`

	// Summary follows the subject's name in a sentence. The repository's own text is in backticks.
	Summary string `json:"summary"`
	Cause   Cause  `json:"cause"`
	// OnceMerged is set where the grant appears only together with newer commits of the base branch.
	OnceMerged bool `json:"onceMerged,omitempty"`
}

// ProgramKind says what starts a program.
type ProgramKind string

// The kinds of program.
const (
	ProgramHook            ProgramKind = "hook"
	ProgramMCPServer       ProgramKind = "mcp-server"
	ProgramLanguageServer  ProgramKind = "language-server"
	ProgramHelper          ProgramKind = "helper"  // a setting whose value is a command, such as apiKeyHelper
	ProgramInjectedCommand ProgramKind = "command" // a command in a skill's text
	ProgramExecutable      ProgramKind = "executable"
	ProgramAllowedScript   ProgramKind = "allowed-script" // a script that a permission rule names by its path
	ProgramMonitor         ProgramKind = "monitor"        // a command that a plugin keeps running in the background
)

// Program is something that Claude Code runs or calls without being asked to.
type Program struct {
	Kind ProgramKind `json:"kind"`
	// Name is a hook's event, a server's name, a helper's setting or an executable's file name.
	Name string `json:"name,omitempty"`
	// Command is the command line or the URL, with secrets masked.
	Command string `json:"command,omitempty"`
	Host    string `json:"host,omitempty"` // of a remote server
}

// Edit is one part that differs between the base and the head. Old or New is empty if that side lacks the part.
type Edit struct {
	Part string `json:"part"` // a key such as "env.API_URL", or the path of a script
	Old  string `json:"old,omitempty"`
	New  string `json:"new,omitempty"`
}

// Cause is the line of the head that is responsible for a grant. Its Path is empty where no line is, as when two
// releases of Claude Code are compared.
type Cause struct {
	Location
	// Reason says in words why that line has this result, where the line alone does not show it.
	Reason  string `json:"reason,omitempty"`
	Deleted bool   `json:"deleted,omitempty"` // the cause is that this file is gone
	Shared  bool   `json:"shared,omitempty"`  // the line is outside the subject's own file
}

// NewCause returns the cause at a span.
func NewCause(span Span) Cause { return Cause{Location: span.Location()} }

// WithReason returns the cause with the reason, unless it already has a more exact one.
func (c Cause) WithReason(reason string) Cause {
	c.Reason = cmp.Or(c.Reason, reason)
	return c
}
