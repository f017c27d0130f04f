package settings

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"agentgate/internal/model"
	"agentgate/internal/provider/claude/catalog"
	"agentgate/internal/source"
)

// A mismatch says what Claude Code does with a value that has the wrong shape.
type mismatch uint8

const (
	dropsFile mismatch = iota
	ignoresValue
	// unknownResult is for a shape that holds only the usual forms of a value. Another form may drop the file.
	unknownResult
)

// A keyType is what is known about the value of one key in the settings.
type keyType struct {
	shape    schema
	mismatch mismatch
	// since is the first recorded release in which a mismatch drops the file, if an earlier one keeps it.
	since string
	// From the release toleratedSince, a value of the shape tolerated no longer drops the file.
	tolerated      schema
	toleratedSince string
	// isSection means that the value's own keys have types too.
	isSection         bool
	hasUncheckedItems bool
}

// lookupType returns the type of a key, given the path of its section.
func lookupType(section, key string) (path string, t keyType, known bool) {
	path = strings.TrimPrefix(section+"."+key, ".")
	t, known = keyTypes()[path]
	return path, t, known && !strings.Contains(key, ".")
}

// invalidatesFileIn reports whether the release drops a file for a value that does not have the key's shape.
func (t keyType) invalidatesFileIn(release *catalog.Release, v *source.Value) bool {
	if t.tolerated != nil && release.IsAtLeast(t.toleratedSince) && t.tolerated("", v) == nil {
		return false
	}
	return t.mismatch == dropsFile && release.IsAtLeast(t.since)
}

// newTypeProblem returns the first problem in a section that makes the release drop the whole file.
func newTypeProblem(release *catalog.Release, section string, v *source.Value) *model.Problem {
	for _, entry := range v.Entries() {
		path, t, known := lookupType(section, entry.Key)
		if !known {
			continue
		}
		problem := t.shape(path, entry.Value)
		if problem != nil && t.invalidatesFileIn(release, entry.Value) {
			return problem
		}
		if problem == nil && t.isSection {
			if inner := newTypeProblem(release, path, entry.Value); inner != nil {
				return inner
			}
		}
	}
	return nil
}

// IsChecked reports whether Claude Code is known to keep a file that has the value which this file has under the keys.
// It is false for a key or a form of value that was never recorded, because one wrong type can drop the whole file.
func (f *File) IsChecked(keys ...string) bool { return isChecked("", f.Root, keys) }

// isChecked checks the entries of a section: the one that the keys lead to, or all of them if there are no keys.
func isChecked(section string, v *source.Value, keys []string) bool {
	entries := []source.Field{}
	if len(keys) == 0 {
		entries = v.Entries()
	} else if field := v.Field(keys[0]); field.Value != nil {
		entries = append(entries, field)
		keys = keys[1:]
	}
	return !slices.ContainsFunc(entries, func(entry source.Field) bool {
		return !isEntryChecked(section, entry, keys)
	})
}

func isEntryChecked(section string, entry source.Field, keys []string) bool {
	path, t, known := lookupType(section, entry.Key)
	switch {
	case !known:
		return isComment(entry.Key)
	case t.mismatch == ignoresValue:
		return true
	case t.hasUncheckedItems && len(entry.Value.Items) > 0:
		return false
	case t.isSection:
		return t.shape(path, entry.Value) == nil && isChecked(path, entry.Value, keys)
	}
	return t.shape(path, entry.Value) == nil
}

// isComment reports whether a key is one of those that people use for comments, which JSON lacks.
func isComment(key string) bool {
	return strings.HasPrefix(key, "//") || strings.HasPrefix(key, "_") || key == "$comment"
}

// keyTypes holds the keys of https://code.claude.com/docs/en/settings-reference, by their paths. What a wrong value
// does comes from internal/dev/probe/testdata/settings.jsonl.
var keyTypes = sync.OnceValue(func() map[string]keyType {
	types := map[string]keyType{}
	for _, row := range slices.Concat(listFlatTypes(), listNestedTypes()) {
		for key := range strings.FieldsSeq(row.keys) {
			types[key] = row.keyType
		}
	}
	return types
})

// ListKeyPaths returns the dot-separated paths of the documented settings.
func ListKeyPaths() []string { return slices.Sorted(maps.Keys(keyTypes())) }
