package model

// Answer is the decision on a call, and its cause.
type Answer struct {
	Decision Decision
	// Certain is false if a hook, a model or behaviour that is not modelled could change the decision. Decision is
	// then the most permissive plausible one.
	Certain bool
	Reason  string // a message
	Span    Span   // of the responsible rule, mode or hook; zero if there is none
	Rule    string // the text of the responsible rule, or ""
	// Sandbox is the confinement of an allowed call.
	Sandbox Sandbox
	// ByClassifier is set if a model reviews the call, and no rule allows it.
	ByClassifier bool
	// ManualDecision and StoppingRule are set if the call runs only because of auto mode. They are the decision in Manual
	// mode, and a rule that stops the call when it is added to the ask or deny rules.
	ManualDecision Decision
	StoppingRule   string
}

// Sandbox is the confinement in which a command runs.
type Sandbox string

// The sandboxes. Both restrict writes.
const (
	SandboxNone    Sandbox = ""
	SandboxOnline  Sandbox = "online"
	SandboxOffline Sandbox = "offline" // blocks network access
)
