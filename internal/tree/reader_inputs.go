package tree

import (
	"slices"

	"agentgate/internal/model"
)

// An input is a file's content, or the identity of another fact, that the result of a pass depends on.
type input struct {
	content  *Content
	identity string
}

func (r *Reader) addInput(entry Entry, content *Content) *Content {
	if r.HasInput(entry.Path) {
		return content
	}
	r.inputs[entry.Path] = input{content: content}
	if !content.TooLarge {
		r.inputBytes += max(entry.Size, int64(len(content.Text)))
	}
	if r.inputBytes > MaxBytes {
		r.Fail(ErrTooLarge)
	}
	return content
}

// AddFact adds to the digest a fact other than a file's content. key must differ from the path of any file that is read.
func (r *Reader) AddFact(key, identity string) { r.inputs[key] = input{identity: identity} }

// HasInput reports whether the file or fact is part of the digest.
func (r *Reader) HasInput(key string) bool {
	_, found := r.inputs[key]
	return found
}

// ListInputsNotIn returns the keys of the files and facts that are in this reader's digest and not in other's.
func (r *Reader) ListInputsNotIn(other *Reader) []string {
	var keys []string
	for key := range r.inputs {
		if !other.HasInput(key) {
			keys = append(keys, key)
		}
	}
	return keys
}

// Digest is the same for two passes that read the same files and added the same facts.
func (r *Reader) Digest() string {
	parts := make([]string, 0, len(r.inputs))
	for key, each := range r.inputs {
		if each.content != nil {
			each.identity = each.content.Identity()
		}
		parts = append(parts, key+"\x00"+each.identity)
	}
	slices.Sort(parts)
	return model.Digest(parts...)
}

// IsUnaffected reports whether two commits differ only in paths that the pass never looked at, and that search does not
// match. It reads no file, so it may return false where a second pass would give the same result.
func (r *Reader) IsUnaffected(before, after Tree, search *Search) bool {
	changes, err := ListChanges(before, after)
	return err == nil && !slices.ContainsFunc(changes, func(change Change) bool {
		return r.dependsOn(change.Path(), before, after, search)
	})
}

func (r *Reader) dependsOn(file string, before, after Tree, search *Search) bool {
	for path := file; path != "."; {
		dir, name := Split(path)
		parent := r.directories[dir]
		if parent != nil && parent.isRecursive {
			return true
		}
		// A directory that is in both trees looks the same to a search, and in its parent's listing.
		isUnchanged := path != file && isDirectory(before, path) && isDirectory(after, path)
		if !isUnchanged && (search.Matches(name) || parent != nil && parent.wasLookedUp(name)) {
			return true
		}
		path = dir
	}
	return false
}
