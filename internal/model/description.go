package model

// Description is what a subject can do, as `tools` prints it. Its JSON is documented and stored, so fields may be
// added but not changed.
type Description struct {
	Subject
	Path       string  `json:"path"` // of the defining file, or ""
	Foreground Toolset `json:"foreground"`
	Background Toolset `json:"background"`
	// UnknownTools holds the names that could be tools of a release that is newer than the provider's catalog.
	UnknownTools []string   `json:"unknown"`
	Capabilities Capability `json:"capabilities"`
	// IndirectCapabilities holds those that the subject has only by starting other agents or skills.
	IndirectCapabilities Capability `json:"reaches"`
	Model                string     `json:"model"`
	PermissionMode       string     `json:"permissionMode"`
	// ModeRank is positive if PermissionMode is more permissive than the provider's manual mode, and negative if it
	// is stricter.
	ModeRank int    `json:"-"`
	Purpose  string `json:"description"` // the author's own description, on one line
	// OverriddenBy is the path of the definition that has the same name and takes precedence.
	OverriddenBy string `json:"overriddenBy,omitempty"`
	// Reasons holds the tools that the subject has, then those that it lacks, each group riskiest first.
	Reasons []ToolReason `json:"reasons,omitempty"`
	// AllowRules holds the effective allow rules, the most harmful first.
	AllowRules []PermissionRule `json:"unasked,omitempty"`
	// Restrictions holds the deny and ask rules.
	Restrictions []PermissionRule `json:"limits,omitempty"`
	Programs     []ProgramSummary `json:"programs,omitempty"`
	// Workflow is set for a workflow job.
	Workflow *WorkflowSummary `json:"workflow,omitempty"`
}

// WorkflowSummary is what starts a workflow job and what the job holds.
type WorkflowSummary struct {
	Triggers []string `json:"triggers,omitempty"`
	Secrets  []string `json:"secrets,omitempty"` // names, never values
	Token    []string `json:"token,omitempty"`
	// Exposure has a message for each part of the path by which outsiders can control the agent, if there is one.
	Exposure []string `json:"exposure,omitempty"`
}

// IsExposed reports whether the subject is a workflow job whose agent outsiders can control.
func (d Description) IsExposed() bool { return d.Workflow != nil && len(d.Workflow.Exposure) > 0 }

// Toolset is the tools that a subject gets when it is started in the foreground, or in the background.
type Toolset struct {
	Launches bool     `json:"launches"`
	Tools    []string `json:"tools"`  // built-in tools by name, then MCP patterns
	Except   []string `json:"except"` // MCP tools that are excluded from those patterns
}

// ToolReason is the reason for which a subject has or lacks a tool.
type ToolReason struct {
	Tool       string     `json:"tool"`
	Capability Capability `json:"capabilities"`
	Has        bool       `json:"has"`
	Reason     string     `json:"why"`
	Note       string     `json:"note,omitempty"`
	Path       string     `json:"path,omitempty"`
	Line       int        `json:"line,omitempty"`
}

// PermissionRule is a permission rule that applies to a subject.
type PermissionRule struct {
	Rule     string   `json:"rule"`
	Decision Decision `json:"decision"`
	Effect   Effect   `json:"effect,omitempty"` // of an allow rule
	Risk     Risk     `json:"risk,omitempty"`
	Path     string   `json:"path"`
	Line     int      `json:"line"`
}

// ProgramSummary is a hook, a server or an injected command that runs for a subject.
type ProgramSummary struct {
	Kind ProgramKind `json:"kind"`
	// Name is a hook's event, a server's name, or the name of the skill that contains the command.
	Name    string `json:"name"`
	Matcher string `json:"matcher,omitempty"`
	Command string `json:"command"`
	Path    string `json:"path"`
	Line    int    `json:"line"`
}
