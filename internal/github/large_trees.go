package github

import (
	"context"
	"slices"
	"sync"

	"agentgate/internal/tree"
)

// Limits on a tree whose recursive listing GitHub truncates.
const (
	maxTreeParts   = 50_000
	maxTreeEntries = 2_000_000
	// maxForegroundFetches is the number of parts that a review fetches before it switches to background priority.
	maxForegroundFetches = 16
)

// A largeTree is a commit's tree, assembled from cached parts that other commits share.
type largeTree struct {
	parts      map[string]treePart // by directory
	entryCount int
	repo       *Repo
}

// walkLargeTree loads the parts below a shallow root, breadth first. Only uncached parts cost a call. Each is cached on
// arrival, so a walk that the rate limit interrupts resumes where it stopped.
func (r *Repo) walkLargeTree(ctx context.Context, root treePart) (tree.Tree, error) {
	t := &largeTree{parts: map[string]treePart{}, repo: r}
	level := t.addPart(".", root)
	fetchCount := 0
	for len(level) > 0 {
		if len(t.parts)+len(level) > maxTreeParts {
			return nil, errTreeTooLarge
		}
		wasForeground := fetchCount <= maxForegroundFetches
		fetchCount += r.countUncached(level)
		if wasForeground && fetchCount > maxForegroundFetches {
			// Background priority leaves the reserve to other reviews. The lock lets the next walk reuse the parts.
			unlock, err := r.lockForBulkWork(ctx)
			if err != nil {
				return nil, err
			}
			defer unlock()
			ctx = WithBackgroundPriority(ctx)
		}
		var err error
		level, err = t.addLevel(ctx, level)
		if err != nil {
			return nil, err
		}
	}
	return tree.Commit{Listing: t.buildListing("."), Contents: r}, nil
}

func (r *Repo) lockForBulkWork(ctx context.Context) (unlock func(), err error) {
	lock := r.host.cache.bulkLocks.Get(r.client.repo, func() chan struct{} { return make(chan struct{}, 1) })
	select {
	case lock <- struct{}{}:
		return func() { <-lock }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// addLevel adds the parts for some directories, and returns the directories below them that need parts too.
func (t *largeTree) addLevel(ctx context.Context, directories []tree.Entry) ([]tree.Entry, error) {
	var mu sync.Mutex
	var next []tree.Entry
	readers := newPool(ctx, 8)
	for _, directory := range directories {
		readers.Go(func(ctx context.Context) error {
			part, err := t.repo.loadSubtree(ctx, directory)
			if err != nil {
				return err
			}
			mu.Lock()
			defer mu.Unlock()
			if t.entryCount+part.entryCount > maxTreeEntries {
				return errTreeTooLarge
			}
			next = append(next, t.addPart(directory.Path, part)...)
			return nil
		})
	}
	err := readers.Wait()
	return next, err
}

func (r *Repo) loadSubtree(ctx context.Context, directory tree.Entry) (treePart, error) {
	if part, cached := r.host.cache.subtrees.GetIfPresent(r.newTreeKey(directory.ID)); cached {
		return part, nil
	}
	part, err := r.fetchPart(ctx, directory.ID, directory.Path)
	if err == nil {
		r.host.cache.subtrees.Set(r.newTreeKey(directory.ID), part)
	}
	return part, err
}

// addPart stores the part for dir, and returns the subdirectories that it does not list.
func (t *largeTree) addPart(dir string, part treePart) []tree.Entry {
	t.parts[dir] = part
	t.entryCount += part.entryCount
	if !part.shallow {
		return nil
	}
	return prefixPaths(dir, part.listSubdirectories())
}

func prefixPaths(dir string, entries []tree.Entry) []tree.Entry {
	entries = slices.Clone(entries)
	for i := range entries {
		entries[i].Path = tree.Join(dir, entries[i].Path)
	}
	return entries
}

// buildListing combines the parts at and below dir, without copying them.
func (t *largeTree) buildListing(dir string) *tree.Listing {
	part := t.parts[dir]
	if !part.shallow {
		return part.listing
	}
	children, _ := part.listing.List(".") // from memory
	return tree.CombineListings(children, func(directory tree.Entry) *tree.Listing {
		return t.buildListing(tree.Join(dir, directory.Path))
	})
}
