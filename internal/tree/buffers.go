package tree

import (
	"context"

	"agentgate/internal/xslices"
)

// ApplyBuffers returns worktree, a result of Worktree, as it would be if the buffers were saved. buffers holds texts by
// path.
func (g *Git) ApplyBuffers(ctx context.Context, worktree Tree, buffers map[string]string) (Tree, error) {
	commit, isCommit := worktree.(Commit)
	if !isCommit {
		return nil, errNotCommit
	}
	edits := map[string]Entry{}
	blobs := &bufferBlobs{saved: commit.Contents, texts: map[string]string{}}
	for path, text := range buffers {
		saved, found := commit.Lookup(path)
		if !found {
			if _, err := g.Run(ctx, "check-ignore", "--quiet", "--", "./"+path); err == nil {
				continue
			}
		}
		id := ComputeBlobID(text)
		blobs.texts[id] = text
		edits[path] = Entry{Path: path, ID: id, Size: int64(len(text)), Executable: saved.Executable}
	}
	return Commit{Listing: commit.patch(edits), Contents: blobs}, nil
}

// bufferBlobs reads unsaved texts from memory, and all other contents from saved.
type bufferBlobs struct {
	saved BlobReader
	texts bufferTexts
}

// Read implements BlobReader.
func (b *bufferBlobs) Read(ctx context.Context, entries []Entry) ([]Blob, error) {
	versions := make([]version, len(entries))
	for i, entry := range entries {
		versions[i] = version{from: b.saved, entry: entry}
		if _, isBuffer := b.texts[entry.ID]; isBuffer {
			versions[i].from = &b.texts
		}
	}
	return readVersions(ctx, versions)
}

// bufferTexts holds texts by blob id.
type bufferTexts map[string]string

// Read implements BlobReader.
func (t *bufferTexts) Read(_ context.Context, entries []Entry) ([]Blob, error) {
	blobs := xslices.Map(entries, func(entry Entry) Blob { return newBufferBlob((*t)[entry.ID]) })
	return blobs, nil
}
