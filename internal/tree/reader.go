package tree

import (
	"cmp"
	"context"
	"strconv"

	"agentgate/internal/model"
)

// maxCodeRounds bounds the round trips for scripts that load scripts.
const maxCodeRounds = 8

// Reader is one pass over a tree. It hides where the tree is: a local file is read when it is needed, and a remote one
// comes back not ready, which makes Loader.Run fetch it and repeat the pass.
type Reader struct {
	Tree Tree

	loader *Loader
	// flush fetches the requested contents. It is nil for a remote tree.
	flush func() error
	// directories, prefetched and codeRounds carry over from the previous pass.
	directories map[string]*listedDirectory
	prefetched  map[string]bool
	codeRounds  int

	inputs     map[string]input
	inputBytes int64
	lacksInput bool
	lacksCode  bool
	err        error
}

func (l *Loader) newReader(ctx context.Context, from Tree, previous *Reader) *Reader {
	r := &Reader{Tree: from, loader: l, inputs: map[string]input{}}
	if IsLocal(from.Blobs()) {
		r.flush = func() error { return l.fetch(ctx) }
	}
	if previous == nil {
		r.directories = map[string]*listedDirectory{}
		r.prefetched = map[string]bool{}
		return r
	}
	r.directories = previous.directories
	r.prefetched = previous.prefetched
	r.codeRounds = previous.codeRounds
	if !previous.lacksInput {
		r.codeRounds++
	}
	return r
}

// Err returns the first error of the pass.
func (r *Reader) Err() error { return r.err }

// Fail ends the load of this tree with err, unless err is nil or the pass has already failed.
func (r *Reader) Fail(err error) { r.err = cmp.Or(r.err, err) }

// IsIncomplete reports whether the pass has needed a content that was not ready, and so will be repeated.
func (r *Reader) IsIncomplete() bool { return r.err == nil && (r.lacksInput || r.lacksCode) }

// IsOnDisk reports whether the tree is a directory, as opposed to a commit that could be checked out anywhere.
func (r *Reader) IsOnDisk() bool {
	_, isDirectory := r.Tree.(Disk)
	return isDirectory
}

// Request adds a content to the next batch. The pass does not depend on it.
func (r *Reader) Request(entry Entry) *Content { return r.loader.requestContent(r.Tree.Blobs(), entry) }

// Flush reads the requested contents of a local tree.
func (r *Reader) Flush() {
	if r.flush != nil && r.err == nil {
		r.Fail(r.flush())
	}
}

// Peek returns a content without making it an input of the digest.
func (r *Reader) Peek(entry Entry) *Content {
	content := r.Request(entry)
	if !content.IsReady {
		r.Flush()
	}
	r.lacksInput = r.lacksInput || !content.IsReady
	return content
}

// PeekFile is Peek for a regular file. It returns nil for any other entry, or if the content is not ready.
func (r *Reader) PeekFile(entry Entry) *model.File {
	if entry.Kind != KindFile {
		return nil
	}
	content := r.Peek(entry)
	if !content.IsReady {
		return nil
	}
	return &model.File{Path: entry.Path, Text: content.Text}
}

// Read returns a content, and makes it an input of the digest.
func (r *Reader) Read(entry Entry) *Content { return r.addInput(entry, r.Peek(entry)) }

// ReadLater is Read for one of many files. The content of a local tree is ready after Flush.
func (r *Reader) ReadLater(entry Entry) *Content {
	content := r.Request(entry)
	r.lacksInput = r.lacksInput || !content.IsReady && r.flush == nil
	return r.addInput(entry, content)
}

// ReadCode is Peek for a script. After maxCodeRounds the pass is not repeated for it, and isTooDeep is set.
func (r *Reader) ReadCode(entry Entry) (content *Content, isTooDeep bool) {
	content = r.Request(entry)
	if !content.IsReady {
		content.isCode = true
		r.Flush()
	}
	isTooDeep = !content.IsReady && r.codeRounds >= maxCodeRounds
	r.lacksCode = r.lacksCode || !content.IsReady && !isTooDeep
	return content, isTooDeep
}

// CodeRounds returns the number of earlier passes that lacked nothing but scripts.
func (r *Reader) CodeRounds() int { return r.codeRounds }

// LacksInput reports whether the pass has needed a file, other than a script, that was not ready.
func (r *Reader) LacksInput() bool { return r.lacksInput }

// Prefetch requests the files below dir that match, until the load has looked at pathLimit paths. It does nothing
// for a local tree, which has no round trip to save.
func (r *Reader) Prefetch(dir string, pathLimit int, matches func(Entry) bool) {
	if r.flush != nil || r.prefetched[dir] {
		return
	}
	entries, _ := r.Tree.List(dir) // from memory
	if len(entries) == 0 {
		return
	}
	r.prefetched[dir] = true
	// The attributes decide whether a script can start.
	if attributes, found := r.Tree.Lookup(".gitattributes"); found && attributes.Kind == KindFile {
		r.Request(attributes)
	}
	for _, entry := range entries {
		switch {
		case len(r.prefetched) >= pathLimit:
			return
		case entry.Kind == KindDirectory && entry.Name() != "node_modules":
			r.Prefetch(entry.Path, pathLimit, matches)
		case entry.Kind == KindFile && matches(entry):
			r.prefetched[entry.Path] = true
			r.Request(entry)
		}
	}
}

// Identify returns a text that changes when the entry's content does.
func (r *Reader) Identify(entry Entry) string {
	if entry.Kind == KindDirectory {
		r.getDirectory(entry.Path).isRecursive = true
	}
	switch {
	case entry.ID != "":
		return entry.ID
	case entry.Kind != KindDirectory:
		return cmp.Or(r.Peek(entry).Identity(), strconv.FormatInt(entry.Size, 10))
	}
	var parts []string
	for _, child := range r.List(entry.Path) {
		parts = append(parts, child.Name(), r.Identify(child))
	}
	return model.Digest(parts...)
}

// IsExecutable reports whether a file has its executable bit, which the listing of a Directory omits.
func (r *Reader) IsExecutable(file Entry) bool {
	if r.IsOnDisk() {
		file, _ = r.Tree.Lookup(file.Path)
	}
	return file.Executable
}
