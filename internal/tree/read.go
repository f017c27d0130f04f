package tree

import (
	"context"

	"agentgate/internal/display"
	"agentgate/internal/model"
)

// Limits on what is read from one tree.
const (
	MaxFileSize = 1 << 20
	MaxBytes    = 256 << 20
)

// LimitError is a tree that is past a limit. Trying again cannot help.
type LimitError string

func (e LimitError) Error() string { return string(e) }

// ErrTooLarge reports that the files to read hold more than MaxBytes together.
const ErrTooLarge = LimitError("the files to review hold over 256 MiB together, which is agentgate's limit")

// ReadFile returns one file of a tree, or nil if there is none.
func ReadFile(ctx context.Context, from Tree, path string) (*model.File, error) {
	entry, found := from.Lookup(path)
	if !found {
		return nil, nil //nolint:nilnil // absence is an answer
	}
	errNotPlain := LimitError(display.Quote(path) + " must be a plain file of at most 1 MiB")
	if entry.Kind != KindFile || entry.Size > MaxFileSize {
		return nil, errNotPlain
	}
	blobs, err := from.Blobs().Read(ctx, []Entry{entry})
	if err != nil {
		return nil, err
	}
	if blobs[0].TooLarge {
		return nil, errNotPlain
	}
	return &model.File{Path: path, Text: blobs[0].Text}, nil
}

// IsLocal reports whether contents come from this machine, so that reading a few at a time costs little.
func IsLocal(from BlobReader) bool {
	switch from := from.(type) {
	case *Directory, *Overlay, *Git, worktreeBlobs, *bufferBlobs:
		return true
	case *merger:
		return IsLocal(from.head)
	}
	return false
}
