package workflow

import (
	"strings"

	"agentgate/internal/model"
	"agentgate/internal/source"
)

// AccessLevel is a token's access to one scope.
type AccessLevel uint8

// The levels.
const (
	NoAccess AccessLevel = iota
	ReadAccess
	WriteAccess
)

func (l AccessLevel) String() string { return [...]string{"none", "read", "write"}[l] }

// Two scopes represent all the others.
const (
	// AllScopes comes from `read-all` or `write-all`.
	AllScopes = "all"
	// DefaultScopes comes from a missing `permissions` key. The repository's own setting then decides.
	DefaultScopes = "default"
)

// Permission is one scope of a token that the agent can use.
type Permission struct {
	Scope  string
	Access AccessLevel
	Span   model.Span
	// IsAppToken is set for a token that the action gets from its own GitHub App, as opposed to the job's token.
	IsAppToken bool
	// Reason explains the permission, if the line at Span does not.
	Reason string
}

// Covers reports whether a token with this permission can certainly do what the other allows.
func (p Permission) Covers(other Permission) bool {
	if p.IsAppToken != other.IsAppToken {
		return false
	}
	if p.Scope == DefaultScopes && other.Access == ReadAccess && other.Scope == "contents" {
		return true // Both settings that a repository can choose allow this.
	}
	return p.Access >= other.Access && (p.Scope == other.Scope || p.Scope == AllScopes)
}

func newDefaultToken(span model.Span) []Permission {
	return []Permission{{Scope: DefaultScopes, Access: WriteAccess, Span: span}}
}

// readToken reads a `permissions` key, which replaces the inherited permissions if it is there.
func readToken(permissions *source.Value, inherited []Permission) []Permission {
	if permissions == nil || permissions.Is(source.Null) {
		return inherited
	}
	if permissions.Is(source.String) {
		level := ParseAccessLevel(strings.TrimSuffix(permissions.Text, "-all"))
		return []Permission{{Scope: AllScopes, Access: level, Span: permissions.Span}}
	}
	var token []Permission
	for _, entry := range permissions.Entries() {
		if level := ParseAccessLevel(entry.Value.Text); level != NoAccess {
			token = append(token, Permission{Scope: entry.Key, Access: level, Span: entry.Span})
		}
	}
	return token
}

// ParseAccessLevel returns WriteAccess for an unknown value of text.
func ParseAccessLevel(text string) AccessLevel {
	switch text {
	case "none":
		return NoAccess
	case "read":
		return ReadAccess
	}
	return WriteAccess
}

// IsJobToken reports whether value references the token whose permissions the workflow declares.
func IsJobToken(value string) bool {
	value = strings.ToLower(strings.TrimSpace(value))
	return value == "${{ secrets.github_token }}" || value == "${{ github.token }}"
}

// String returns the permission as a workflow declares it, such as "contents: write".
func (p Permission) String() string { return p.Scope + ": " + p.Access.String() }
