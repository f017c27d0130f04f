package model

import (
	"cmp"
	"slices"
)

// Kind is the sort of thing that a change or a finding is about. The values are stored, so they never change.
type Kind string

// The kinds of subject.
const (
	KindSession  Kind = "session"  // the main conversation in one scope, and the built-in agents that it can start
	KindAgent    Kind = "agent"    // a subagent
	KindSkill    Kind = "skill"    // a skill or a command
	KindPlugin   Kind = "plugin"   // a plugin that is kept in the repository
	KindWorkflow Kind = "workflow" // a GitHub Actions job that runs a coding agent
	KindPolicy   Kind = "policy"   // agentgate's own policy file
	KindSource   Kind = "source"   // a place that cannot be read
)

// Kinds lists every kind, in the order in which reports show them.
var Kinds = []Kind{KindSession, KindAgent, KindSkill, KindPlugin, KindWorkflow, KindPolicy, KindSource}

// SessionName is the name of every session.
const SessionName = "main"

// Subject identifies one thing in a repository.
type Subject struct {
	Provider Provider `json:"provider"`
	Kind     Kind     `json:"kind"`
	Name     string   `json:"name"`
	// Scope is the directory that holds the provider's configuration, or a plugin's root. The repository's root is ".".
	Scope string `json:"scope"`
}

// NewSessionSubject returns the subject for the main conversation when it is started in that directory.
func NewSessionSubject(scope string) Subject {
	return Subject{Kind: KindSession, Name: SessionName, Scope: scope}
}

// Compare orders subjects by provider, then kind, then scope, then name.
func (s Subject) Compare(other Subject) int {
	return cmp.Or(
		cmp.Compare(s.Provider, other.Provider),
		cmp.Compare(slices.Index(Kinds, s.Kind), slices.Index(Kinds, other.Kind)),
		cmp.Compare(s.Scope, other.Scope),
		cmp.Compare(s.Name, other.Name),
	)
}

// ComputeGrantID returns the id of one of the subject's grants. It omits the provider for Claude Code, and the kind for
// its agents, because stored approvals do.
func (s Subject) ComputeGrantID(kind GrantKind, key string) string {
	if s.Provider != ProviderClaude {
		return Digest(s.Provider.String(), string(s.Kind), s.Scope, s.Name, string(kind), key)
	}
	if s.Kind == KindAgent || s.Kind == KindSource {
		return Digest(s.Scope, s.Name, string(kind), key)
	}
	return Digest(string(s.Kind), s.Scope, s.Name, string(kind), key)
}
