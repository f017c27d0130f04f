package github

import (
	"time"

	"github.com/maypok86/otter/v2"

	"agentgate/internal/lazy"
)

// Memory limits of the git object caches.
const (
	maxRootCacheBytes    = 48 << 20
	maxSubtreeCacheBytes = 128 << 20 // used only by repositories whose trees GitHub truncates
	maxBlobCacheBytes    = 32 << 20
)

// objectCache holds git objects, which never change.
type objectCache struct {
	roots    cache[treeKey, treePart] // by commit
	subtrees cache[treeKey, treePart] // by tree id
	blobs    cache[string, string]    // by id; a caller learns an id only from a tree that it can read
	// mergeBases is keyed by the path of the comparison.
	mergeBases cache[string, string]
	// largeDirectories holds the paths of directories whose recursive listing GitHub recently truncated.
	largeDirectories cache[treeKey, struct{}]
	// bulkLocks has a lock for each repository that has needed many calls for one tree.
	bulkLocks lazy.Map[string, chan struct{}]
}

// A treeKey identifies a commit, tree or path in one repository.
type treeKey struct{ repo, name string }

func newObjectCache() *objectCache {
	return &objectCache{
		roots:    newPartCache(maxRootCacheBytes),
		subtrees: newPartCache(maxSubtreeCacheBytes),
		blobs: otter.Must(&otter.Options[string, string]{
			MaximumWeight: maxBlobCacheBytes,
			Weigher:       func(_, text string) uint32 { return toWeight(len(text) + 128) },
		}),
		mergeBases: otter.Must(&otter.Options[string, string]{MaximumSize: 10_000}),
		largeDirectories: otter.Must(&otter.Options[treeKey, struct{}]{
			MaximumSize:      10_000,
			ExpiryCalculator: otter.ExpiryWriting[treeKey, struct{}](6 * time.Hour),
		}),
	}
}

func newPartCache(maxBytes uint64) cache[treeKey, treePart] {
	return otter.Must(&otter.Options[treeKey, treePart]{
		MaximumWeight: maxBytes,
		Weigher:       func(_ treeKey, part treePart) uint32 { return toWeight(part.listing.EstimatedBytes() + 512) },
	})
}

func toWeight(bytes int) uint32 {
	return uint32(bytes) //nolint:gosec // no object is larger than a response
}

// cache is the subset of otter.Cache in use. Behind an interface, its generic code is compiled once, not in every
// importing package.
type cache[K comparable, V any] interface {
	GetIfPresent(K) (V, bool)
	Set(K, V) (V, bool)
	Invalidate(K) (V, bool)
}
