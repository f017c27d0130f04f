package store

import (
	"context"

	"agentgate/internal/model"
)

// The JSON of the types in this file is stored, so fields may be added but not changed.

// CallIndex is all that the search for a call needs to know of one repository.
type CallIndex struct {
	// Evaluators holds each distinct evaluator once.
	Evaluators []EvaluatorKey `json:"evaluators"`
	Callers    []Caller       `json:"callers"`
	// AllowedCalls holds a call for each allow rule, from which the search suggests longer commands.
	AllowedCalls []string `json:"allowedCalls,omitempty"`
}

// Caller is a subject that can make calls, or may do so.
type Caller struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	Rank int    `json:"rank"` // higher for a riskier subject
	Line int    `json:"line,omitempty"`
	// Placements starts with the subject's own scope. It is empty for a subject that cannot be read.
	Placements []Placement `json:"placements,omitempty"`
	// Commands holds those that the subject's programs run.
	Commands []AutomaticCommand `json:"commands,omitempty"`
	// Gap is a message that says why the other fields may be incomplete, or "".
	Gap string `json:"gap,omitempty"`
}

// Placement is a scope in whose session a subject runs.
type Placement struct {
	Scope          string `json:"scope,omitempty"` // empty for the subject's own scope
	EvaluatorIndex int    `json:"evaluator"`
}

// AutomaticCommand is a simple command that a hook, a server, a helper or an injected command runs.
type AutomaticCommand struct {
	ProgramKind model.ProgramKind `json:"kind"`
	ProgramName string            `json:"name"`
	// Words starts with the executable. Wrappers are removed, and credentials are masked.
	Words []string `json:"words"`
	model.Location
	// IsInferred is set if Words are string literals in code that starts processes, and not a shell command.
	IsInferred bool `json:"inferred,omitempty"`
}

// LoadCallIndexes returns the indexes that have the digests, by digest. See Repo.CallIndexDigest.
func (s *Store) LoadCallIndexes(ctx context.Context, digests []string) (map[string]*CallIndex, error) {
	type row struct {
		digest string
		index  *CallIndex
	}
	into := func(r *row) columns { return columns{&r.digest, asJSON(&r.index)} }
	rows, err := queryAllByID(ctx, s, into, `SELECT id, detail FROM access_parts %s`, digests)
	indexes := make(map[string]*CallIndex, len(rows))
	for _, r := range rows {
		indexes[r.digest] = r.index
	}
	return indexes, err
}
