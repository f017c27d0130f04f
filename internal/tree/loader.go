package tree

import (
	"context"
	"errors"
	"slices"

	"agentgate/internal/lazy"
	"agentgate/internal/xslices"
)

// Content is the text of a file or link. It is empty until IsReady.
type Content struct {
	Blob
	IsReady bool

	id          string
	isRequested bool
	// isCode is set for a script, which counts by its id alone if a partial clone lacks it.
	isCode bool
}

// Identity returns git's id for the content, or "" if it has no id and was not read.
func (c *Content) Identity() string {
	if c.id == "" && c.IsReady && !c.TooLarge {
		c.id = ComputeBlobID(c.Text)
	}
	return c.id
}

// ContentCache holds contents by blob id. It serves one Loader at a time.
type ContentCache struct {
	lazy.Map[string, *Content]
	// ReadBytes counts the bytes that loaders have read.
	ReadBytes int
}

func (c *ContentCache) getContent(id string) *Content {
	return c.Get(id, func() *Content { return &Content{id: id} })
}

// Loader batches the reads of several trees.
type Loader struct {
	cache *ContentCache
	// unstored holds the contents that have no blob id, and so cannot be shared through cache.
	unstored map[unstoredKey]*Content
	requests []request
}

type unstoredKey struct {
	source BlobReader
	path   string
}

type request struct {
	source  BlobReader
	entry   Entry
	content *Content
}

// NewLoader returns a loader that adds the contents that it reads to cache.
func NewLoader(cache *ContentCache) *Loader {
	return &Loader{cache: cache, unstored: map[unstoredKey]*Content{}}
}

// Run calls read for each tree, fetches in one batch what the calls lacked, and repeats until nothing is missing. So
// the number of round trips is the depth to which files refer to one another, and a local tree takes one call. A
// LimitError ends the calls for its tree only, and stays in the last reader.
func (l *Loader) Run(ctx context.Context, trees []Tree, read func(index int, reader *Reader)) error {
	defer l.cancelRequests(0)
	readers := make([]*Reader, len(trees))
	for {
		isComplete := true
		for i, previous := range readers {
			if previous != nil && !previous.IsIncomplete() {
				continue
			}
			requestCount := len(l.requests)
			reader := l.newReader(ctx, trees[i], previous)
			readers[i] = reader
			read(i, reader)
			if _, isLimit := errors.AsType[LimitError](reader.err); isLimit {
				l.cancelRequests(min(requestCount, len(l.requests)))
			} else if reader.err != nil {
				return reader.err
			}
			isComplete = isComplete && !reader.IsIncomplete()
		}
		if isComplete {
			return nil
		}
		if err := l.fetch(ctx); err != nil {
			return err
		}
	}
}

// requestContent returns an entry's content, and adds it to the next batch if it has not been read.
func (l *Loader) requestContent(source BlobReader, entry Entry) *Content {
	content := l.getContent(source, entry)
	switch {
	case content.IsReady || content.isRequested:
	case entry.Size > MaxFileSize:
		content.TooLarge = true
		content.IsReady = true
	default:
		content.isRequested = true
		l.requests = append(l.requests, request{source: source, entry: entry, content: content})
	}
	return content
}

func (l *Loader) getContent(source BlobReader, entry Entry) *Content {
	if entry.ID != "" {
		return l.cache.getContent(entry.ID)
	}
	if overlay, isOverlay := source.(*Overlay); isOverlay {
		return overlay.getContent(entry.Path)
	}
	key := unstoredKey{source: source, path: entry.Path}
	if l.unstored[key] == nil {
		l.unstored[key] = &Content{}
	}
	return l.unstored[key]
}

// cancelRequests drops the requests after the first keepCount.
func (l *Loader) cancelRequests(keepCount int) {
	for _, each := range l.requests[keepCount:] {
		each.content.isRequested = false
	}
	l.requests = l.requests[:keepCount]
}

// fetch reads every requested content, with one call to each source.
func (l *Loader) fetch(ctx context.Context) error {
	defer l.cancelRequests(0)
	batches := xslices.GroupBy(l.requests, func(each request) BlobReader { return each.source })
	for source, batch := range batches {
		if err := l.fetchBatch(ctx, source, batch); err != nil {
			return err
		}
	}
	return nil
}

func (l *Loader) fetchBatch(ctx context.Context, source BlobReader, batch []request) error {
	entries := xslices.Map(batch, func(each request) Entry { return each.entry })
	blobs, err := source.Read(ctx, entries)
	if missing, ok := errors.AsType[*MissingError](err); ok && l.skipMissingCode(missing) {
		return l.fetchBatch(
			ctx,
			source,
			slices.DeleteFunc(batch, func(each request) bool { return each.content.IsReady }),
		)
	}
	if err != nil {
		return err
	}
	for i, each := range batch {
		each.content.Blob = blobs[i]
		each.content.IsReady = true
		l.cache.ReadBytes += len(blobs[i].Text)
	}
	return nil
}

// skipMissingCode marks missing scripts as unread, and reports whether nothing else is missing.
func (l *Loader) skipMissingCode(missing *MissingError) bool {
	for _, entry := range missing.Entries {
		content := l.cache.getContent(entry.ID)
		if !content.isCode {
			return false
		}
		content.TooLarge = true
		content.IsReady = true
	}
	return true
}
