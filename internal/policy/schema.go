package policy

import "agentgate/internal/model"

// Schema is what a policy may name: the rules, releases, tools and modes that this release knows.
type Schema struct {
	Severities RuleSeverities
	Vocabulary Vocabulary
}

// RuleSeverities maps each rule id to the highest severity that the rule reports by default.
type RuleSeverities map[string]model.Severity

// Vocabulary validates and compares the values that a policy spells in a provider's syntax. Its errors are shown to
// the policy's author.
type Vocabulary interface {
	// GetDefaultVersion returns the value of `claude-version` where no file sets it.
	GetDefaultVersion() string
	// ResolveVersion returns the canonical spelling of a `claude-version`.
	ResolveVersion(text string) (string, error)
	ListPermissionModes() []string
	// ResolveTool returns the canonical spelling of a tool's name or of a pattern of names.
	ResolveTool(pattern string) (string, error)
	// ValidateRule checks a permission rule or a call, such as Bash(git push:*).
	ValidateRule(rule string) error
	// CoversRule reports whether every call that inner matches is also matched by outer.
	CoversRule(outer, inner string) bool
}
