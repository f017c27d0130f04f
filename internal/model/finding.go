package model

import (
	"cmp"
	"encoding/json"
	"strings"
)

// PolicyRuleID is the rule that reports invalid policy files and violations of policy.
const PolicyRuleID = "policy"

// Finding is one mistake.
type Finding struct {
	Rule     string   `json:"rule"`
	Severity Severity `json:"severity"`
	Location
	// Message says what happens and how to fix it. The repository's own text is in backticks.
	Message string `json:"message"`
	Subject
	// Agent repeats the subject's name where the subject is an agent, because the documented JSON has this key.
	Agent string `json:"agent,omitempty"`
	// Suppressed is the reason for which the finding is set aside, if it is.
	Suppressed string `json:"suppressed,omitempty"`
	Fix        *Fix   `json:"fix,omitempty"`

	Span Span `json:"-"`
	// Value is the offending value. Together with the rule and the subject, it tells a moved finding from a new one.
	Value string `json:"-"`
	// Excepted is set where policy, not a comment in the file, sets the finding aside.
	Excepted bool `json:"-"`
}

// Fix is the one right correction for a finding.
type Fix struct {
	Title string     `json:"title"`
	Edits []TextEdit `json:"-"` // in order; they may hold the file's secrets
}

// UnmarshalJSON also reads a finding that was stored before findings had a kind.
func (f *Finding) UnmarshalJSON(data []byte) error {
	type plain Finding
	if err := json.Unmarshal(data, (*plain)(f)); err != nil {
		return err
	}
	switch {
	case f.Kind != "":
	case f.Agent != "":
		f.Subject = Subject{Kind: KindAgent, Name: f.Agent, Scope: f.Scope}
	case f.Rule == PolicyRuleID:
		f.Subject = Subject{Kind: KindPolicy, Name: f.Path, Scope: f.Scope}
	default:
		f.Subject = NewSessionSubject(f.Scope)
	}
	return nil
}

// Compare orders findings as they would be read.
func (f *Finding) Compare(other *Finding) int {
	if order := f.Location.Compare(other.Location); order != 0 {
		return order
	}
	return cmp.Or(strings.Compare(f.Rule, other.Rule), strings.Compare(f.Message, other.Message))
}
