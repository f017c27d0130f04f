package policy

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"agentgate/internal/model"
	"agentgate/internal/source"
	"agentgate/internal/xslices"
)

// maxNamedEntries bounds the keys under `tools` and `rules`.
const maxNamedEntries = 1000

// File is a policy file that parsed.
type File struct {
	entries []entry
}

// entry is the smallest part of a file that can be accepted or rejected by itself.
type entry struct {
	setting *setting
	key     model.Span
	apply   applyFunc
}

// InvalidError holds the syntax error or the validation errors of a policy file, in the order of their lines.
type InvalidError []*model.Problem

func (e InvalidError) Error() string {
	messages := xslices.Map(e, func(problem *model.Problem) string {
		return fmt.Sprintf("line %d: %s", problem.Span.Location().Line, problem.Cause)
	})
	return strings.Join(messages, "; ")
}

// Parse reads a policy strictly. It fails with an InvalidError.
func Parse(src *model.File, schema Schema, forOrg bool) (*File, error) {
	root, err := source.ParseYAML(src)
	if syntax, ok := errors.AsType[*source.SyntaxError](err); ok {
		return nil, InvalidError{model.NewProblem(syntax.Span, "this is not valid YAML (%v)", syntax)}
	}
	if err != nil {
		return nil, InvalidError{model.NewProblem(src.LineAt(0), "%v", err)}
	}
	file := &File{}
	r := &reader{schema: schema}
	if !root.Is(source.Null) {
		file.entries = r.readEntries("", root)
	}
	for _, e := range file.entries {
		if e.setting.key == relaxableKeysSetting && !forOrg {
			r.fail(e.key, "`%s` belongs in the organisation's policy", relaxableKeysSetting)
		}
	}
	if len(r.problems) > 0 {
		slices.SortStableFunc(r.problems, func(a, b *model.Problem) int { return a.Span.Start - b.Span.Start })
		return nil, InvalidError(r.problems)
	}
	return file, nil
}

// readEntries reads the map of the settings whose keys start with prefix.
func (r *reader) readEntries(prefix string, value *source.Value) []entry {
	var entries []entry
	validKeys := listChildKeys(prefix)
	for _, field := range r.readFields(value, validKeys...) {
		found := findSetting(prefix + field.Key)
		switch {
		case !slices.Contains(validKeys, field.Key) || field.Value.Is(source.Null):
		case found == nil:
			entries = append(entries, r.readEntries(prefix+field.Key+".", field.Value)...)
		case found.readNamed != nil:
			entries = append(entries, r.readNamedEntries(found, field)...)
		default:
			entries = append(entries, entry{setting: found, key: field.Span, apply: found.read(r, field.Value)})
		}
	}
	return entries
}

func (r *reader) readNamedEntries(s *setting, parent source.Field) []entry {
	fields := r.readFields(parent.Value)
	if len(fields) > maxNamedEntries {
		r.fail(parent.Span, "`%s` has over %d entries", s.key, maxNamedEntries)
		return nil
	}
	return xslices.Map(fields, func(field source.Field) entry {
		return entry{setting: s, key: field.Span, apply: s.readNamed(r, field)}
	})
}

// listChildKeys returns the keys that may follow a prefix such as "approval.".
func listChildKeys(prefix string) []string {
	var keys []string
	for _, s := range listSettings() {
		if rest, ok := strings.CutPrefix(s.key, prefix); ok {
			key, _, _ := strings.Cut(rest, ".")
			keys = append(keys, key)
		}
	}
	return slices.Compact(keys)
}

// listEntries accepts a nil file, which has none.
func (f *File) listEntries() []entry {
	if f == nil {
		return nil
	}
	return f.entries
}

// findKeySpan returns where the file sets that key, or the zero Span.
func (f *File) findKeySpan(key string) model.Span {
	for _, e := range f.listEntries() {
		if e.setting.key == key {
			return e.key
		}
	}
	return model.Span{}
}
