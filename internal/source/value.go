// Package source parses JSON, YAML and TOML into values with positions.
package source

import (
	"slices"
	"strconv"
	"strings"

	"agentgate/internal/model"
)

// Limits on a parsed document, counted after YAML's aliases are expanded.
const (
	MaxNodes = 100_000
	MaxDepth = 100
)

// Kind is the type of a Value.
type Kind uint8

// The kinds are JSON's, which are also those that Claude Code sees in YAML.
const (
	Null Kind = iota
	Bool
	Number
	String
	List
	Map
)

func (k Kind) String() string {
	return [...]string{"blank", "true or false", "a number", "text", "a list", "a map"}[k]
}

// Value is parsed YAML or JSON with positions. A nil Value is an absent one,
// and every method accepts it.
type Value struct {
	Kind   Kind
	Text   string // of a scalar
	Items  []*Value
	Fields []Field // in order, repeated keys included
	Span   model.Span
}

// Field is one entry of a map.
type Field struct {
	Key    string
	Span   model.Span // of the key
	Value  *Value
	Merged bool // brought in by YAML's <<
}

// Is reports whether the value is present and of that kind.
func (v *Value) Is(kind Kind) bool { return v != nil && v.Kind == kind }

// Field returns the last entry for key, or one whose Value is nil.
func (v *Value) Field(key string) Field {
	if v != nil {
		for i := len(v.Fields) - 1; i >= 0; i-- {
			if v.Fields[i].Key == key {
				return v.Fields[i]
			}
		}
	}
	return Field{}
}

// Get returns the value of the last entry for key.
func (v *Value) Get(key string) *Value { return v.Field(key).Value }

// Str returns the value if it is a string, else "".
func (v *Value) Str() string {
	if !v.Is(String) {
		return ""
	}
	return v.Text
}

// IsBool reports whether the value is that boolean.
func (v *Value) IsBool(expected bool) bool {
	return v.Is(Bool) && v.Text == strconv.FormatBool(expected)
}

// Elements returns a list's items.
func (v *Value) Elements() []*Value {
	if v == nil {
		return nil
	}
	return v.Items
}

// Strings returns a list's items that are strings.
func (v *Value) Strings() []string {
	var texts []string
	for _, item := range v.Elements() {
		if item.Is(String) {
			texts = append(texts, item.Text)
		}
	}
	return texts
}

// Entries returns a map's entries in order, without those that a later one replaces.
func (v *Value) Entries() []Field {
	if v == nil {
		return nil
	}
	seen := make(map[string]bool, len(v.Fields))
	entries := make([]Field, 0, len(v.Fields))
	for _, field := range slices.Backward(v.Fields) {
		if !seen[field.Key] {
			seen[field.Key] = true
			entries = append(entries, field)
		}
	}
	slices.Reverse(entries)
	return entries
}

// Canonical returns the value as text in which layout and the order of keys make no difference.
func (v *Value) Canonical() string {
	var out strings.Builder
	v.writeCanonical(&out)
	return out.String()
}

func (v *Value) writeCanonical(out *strings.Builder) {
	switch {
	case v == nil || v.Kind == Null:
		out.WriteString("null")
	case v.Kind == String:
		out.WriteString(strconv.Quote(v.Text))
	case v.Kind == List:
		out.WriteByte('[')
		for i, item := range v.Items {
			if i > 0 {
				out.WriteString(", ")
			}
			item.writeCanonical(out)
		}
		out.WriteByte(']')
	case v.Kind == Map:
		entries := v.Entries()
		slices.SortFunc(entries, func(a, b Field) int { return strings.Compare(a.Key, b.Key) })
		out.WriteByte('{')
		for i, entry := range entries {
			if i > 0 {
				out.WriteString(", ")
			}
			out.WriteString(strconv.Quote(entry.Key) + ": ")
			entry.Value.writeCanonical(out)
		}
		out.WriteByte('}')
	default:
		out.WriteString(v.Text)
	}
}
