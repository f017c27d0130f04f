package toolset

import (
	"agentgate/internal/model"
)

// ReasonKind is the kind of reason for which an agent has or lacks a tool.
type ReasonKind uint8

// The kinds of reason. Those before NotListed give the agent the tool.
const (
	Inherited ReasonKind = iota
	Listed
	FromMemory
	FromServer

	NotListed
	MemoryOff
	Disallowed
	DeniedBySettings
	MainAgentOnly
	NeedsPlanMode
	SpawnDepthExhausted
	AgentDenied
)

func (w ReasonKind) String() string {
	return [...]string{
		Inherited:           "inherited, as `tools` does not limit it",
		Listed:              "listed in `tools`",
		FromMemory:          "added by `memory`",
		FromServer:          "added by `mcpServers`",
		NotListed:           "not listed in `tools`",
		MemoryOff:           "the settings turn memory off",
		Disallowed:          "removed by `disallowedTools`",
		DeniedBySettings:    "denied by the settings",
		MainAgentOnly:       "no subagent gets it",
		NeedsPlanMode:       "needs `permissionMode: plan`",
		SpawnDepthExhausted: "subagents may not start agents at this spawn depth",
		AgentDenied:         "the settings deny this agent",
	}[w]
}

// Reason says why an agent has or lacks a tool, with the line responsible if there is one.
type Reason struct {
	Kind ReasonKind
	Span model.Span
}

// Grants reports whether the agent has the tool, at least in the foreground.
func (r Reason) Grants() bool { return r.Kind < NotListed }
