package store

import (
	"context"
	"strings"

	"agentgate/internal/provider"
	"agentgate/internal/xslices"
)

// EvaluatorKey is the space-separated digests of an evaluator's parts. It is empty for a subject that makes no calls.
type EvaluatorKey string

func newEvaluatorKey(parts []provider.EncodedPart) EvaluatorKey {
	digests := xslices.Map(parts, func(part provider.EncodedPart) string { return part.Digest })
	return EvaluatorKey(strings.Join(digests, " "))
}

// ListDigests returns the digests of the parts, in order.
func (k EvaluatorKey) ListDigests() []string { return strings.Fields(string(k)) }

// LoadEvaluatorParts returns the stored parts that have the digests.
func (s *Store) LoadEvaluatorParts(ctx context.Context, digests []string) ([]provider.EncodedPart, error) {
	into := func(part *provider.EncodedPart) columns { return columns{&part.Digest, &part.JSON} }
	return queryAllByID(ctx, s, into, `SELECT id, MIN(detail) FROM access_parts %s GROUP BY id`, digests)
}
