package dashboard

import (
	"context"
	"maps"
	"slices"

	"github.com/maypok86/otter/v2"

	"agentgate/internal/app/store"
	"agentgate/internal/builtin"
	"agentgate/internal/provider"
	"agentgate/internal/xslices"
)

// maxCachedItems limits the tools, rules, skills, callers and commands in each cache of evaluatorCache.
const maxCachedItems = 500_000

// evaluatorCache rebuilds the evaluators that the inventory stored.
type evaluatorCache struct {
	store     *store.Store
	providers *provider.Registry
	// These are keyed by digest, so an entry is never outdated.
	parts   loadingCache[provider.EvaluatorPart]
	indexes loadingCache[*callIndex]
}

func newEvaluatorCache(db *store.Store) *evaluatorCache {
	weighPart := func(_ string, part provider.EvaluatorPart) uint32 {
		return uint32(10 + part.CountItems()) //nolint:gosec // files have a size limit
	}
	weighIndex := func(_ string, index *callIndex) uint32 {
		return uint32(10 + index.itemCount) //nolint:gosec // an index has limits
	}
	options := &otter.Options[string, provider.EvaluatorPart]{MaximumWeight: maxCachedItems, Weigher: weighPart}
	return &evaluatorCache{
		store:     db,
		providers: builtin.Engine().Providers,
		parts:     otter.Must(options),
		indexes:   otter.Must(&otter.Options[string, *callIndex]{MaximumWeight: maxCachedItems, Weigher: weighIndex}),
	}
}

// loadEvaluators returns the evaluator of each key. It returns errIndexing if a part was deleted after the keys were
// read, because its repository was indexed again.
func (c *evaluatorCache) loadEvaluators(
	ctx context.Context, keys ...store.EvaluatorKey,
) (map[store.EvaluatorKey]provider.Evaluator, error) {
	digestsByKey := map[store.EvaluatorKey][]string{}
	digests := map[string]bool{}
	for _, key := range keys {
		if digestsByKey[key] == nil {
			digestsByKey[key] = key.ListDigests()
			for _, digest := range digestsByKey[key] {
				digests[digest] = true
			}
		}
	}
	loader := otter.BulkLoaderFunc[string, provider.EvaluatorPart](c.decodeParts)
	parts, err := c.parts.BulkGet(ctx, slices.Collect(maps.Keys(digests)), loader)
	if err != nil {
		return nil, err
	}
	if len(parts) < len(digests) {
		return nil, errIndexing
	}
	getPart := func(digest string) provider.EvaluatorPart { return parts[digest] }
	evaluators := make(map[store.EvaluatorKey]provider.Evaluator, len(digestsByKey))
	for key, digests := range digestsByKey {
		decoder, err := c.providers.FindDecoder(digests[0])
		if err != nil {
			return nil, err
		}
		evaluators[key], err = decoder.NewEvaluator(xslices.Map(digests, getPart))
		if err != nil {
			return nil, err
		}
	}
	return evaluators, nil
}

func (c *evaluatorCache) decodeParts(ctx context.Context, digests []string) (map[string]provider.EvaluatorPart, error) {
	stored, err := c.store.LoadEvaluatorParts(ctx, digests)
	if err != nil {
		return nil, err
	}
	parts := make(map[string]provider.EvaluatorPart, len(stored))
	for _, part := range stored {
		decoder, err := c.providers.FindDecoder(part.Digest)
		if err != nil {
			return nil, err
		}
		parts[part.Digest], err = decoder.DecodePart(part.JSON)
		if err != nil {
			return nil, err
		}
	}
	return parts, nil
}

// callIndex is a store.CallIndex with its evaluators.
type callIndex struct {
	*store.CallIndex
	evaluators []provider.Evaluator // in the order of CallIndex.Evaluators
	itemCount  int                  // as a measure of its memory
}

// loadCallIndexes returns the indexes of repos by their digests.
func (c *evaluatorCache) loadCallIndexes(ctx context.Context, repos []store.Repo) (map[string]*callIndex, error) {
	digests := map[string]bool{}
	for i := range repos {
		digests[repos[i].CallIndexDigest] = true
	}
	delete(digests, "")
	loader := otter.BulkLoaderFunc[string, *callIndex](c.decodeCallIndexes)
	indexes, err := c.indexes.BulkGet(ctx, slices.Collect(maps.Keys(digests)), loader)
	if err == nil && len(indexes) < len(digests) {
		return nil, errIndexing
	}
	return indexes, err
}

func (c *evaluatorCache) decodeCallIndexes(ctx context.Context, digests []string) (map[string]*callIndex, error) {
	stored, err := c.store.LoadCallIndexes(ctx, digests)
	if err != nil {
		return nil, err
	}
	var keys []store.EvaluatorKey
	for _, index := range stored {
		keys = append(keys, index.Evaluators...)
	}
	evaluators, err := c.loadEvaluators(ctx, keys...)
	if err != nil {
		return nil, err
	}
	indexes := make(map[string]*callIndex, len(stored))
	for digest, index := range stored {
		decoded := &callIndex{CallIndex: index, itemCount: len(index.Evaluators) + len(index.AllowedCalls)}
		decoded.evaluators = xslices.Map(
			index.Evaluators,
			func(key store.EvaluatorKey) provider.Evaluator { return evaluators[key] },
		)
		for i := range index.Callers {
			decoded.itemCount += 1 + len(index.Callers[i].Placements) + len(index.Callers[i].Commands)
		}
		indexes[digest] = decoded
	}
	return indexes, nil
}
