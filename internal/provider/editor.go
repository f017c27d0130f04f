package provider

import (
	"strings"

	"agentgate/internal/model"
)

// EditorSupport is what the language server needs from a project.
type EditorSupport interface {
	// FindSchema returns the schema of the file at path, which need not parse, or nil if the provider has none.
	FindSchema(path string) *Schema
	// FindRule returns the permission rule that is written at a byte offset of the file at path, or nil.
	FindRule(path string, offset int) *RuleDetail
}

// Schema lists what an editor completes in one kind of file. A key path is dot-separated, omits the indexes of lists,
// and has * for any key.
type Schema struct {
	Fields []string
	// Values holds the choices for the value, or the list items, at a key path.
	Values map[string][]string
	// IsFlat is set if the dots in Fields are part of top-level keys.
	IsFlat bool
}

// NewSchema returns a schema for fields that are separated by white space.
func NewSchema(fields string) *Schema {
	return &Schema{Fields: strings.Fields(fields), Values: map[string][]string{}}
}

// WithFields adds each of names as a key below each of the key paths in parents, which white space separates.
func (s *Schema) WithFields(parents string, names ...string) *Schema {
	for parent := range strings.FieldsSeq(parents) {
		for _, name := range names {
			s.Fields = append(s.Fields, parent+"."+name)
		}
	}
	return s
}

// WithValues adds values as choices at each of keyPaths, which white space separates.
func (s *Schema) WithValues(keyPaths string, values ...string) *Schema {
	for keyPath := range strings.FieldsSeq(keyPaths) {
		s.Fields = append(s.Fields, keyPath)
		s.Values[keyPath] = append(s.Values[keyPath], values...)
	}
	return s
}

// RuleDetail describes a permission rule by the most harmful call that it matches.
type RuleDetail struct {
	Span model.Span
	// Rule has an Effect and a Risk for every decision: those of the calls that it allows or stops.
	Rule model.PermissionRule
	// Example is the zero Call if none is known.
	Example model.Call
	// Subject is the one whose configuration contains the rule.
	Subject Subject
}
