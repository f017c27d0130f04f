package rules

import (
	"sync/atomic"

	"agentgate/internal/lazy"
	"agentgate/internal/model"
	"agentgate/internal/policy"
	"agentgate/internal/xslices"
)

// A Cache evicts what it has not used lately once it has served this many runs, or has checked this many bytes.
const (
	evictionRunCount  = 32
	evictionByteCount = 2 << 20
)

// Cache keeps findings from one run to the next. Its size follows that of the snapshots that were checked recently. Its
// zero value is ready, and it is safe for concurrent use.
type Cache struct {
	documents lazy.Map[documentKey, *documentResult]
	findings  lazy.Map[findingsKey, []*model.Finding] // never modified
	// runCount and byteCount count from the last eviction.
	runCount, byteCount atomic.Int64
}

type findingsKey struct {
	policy *policy.Policy
	inputs any
}

// countRun is called before each run, and evicts entries at intervals.
func (c *Cache) countRun() {
	if c.runCount.Add(1) < evictionRunCount && c.byteCount.Load() < evictionByteCount {
		return
	}
	c.runCount.Store(0)
	c.byteCount.Store(0)
	c.documents.Evict()
	c.findings.Evict()
}

// Memoize returns the findings of check, or those of an earlier run under the same policy. getKey is called only if
// there is a cache, and its result must identify check and everything else that the findings depend on.
func (r *Run) Memoize[K comparable](getKey func() K, check func() []*model.Finding) []*model.Finding {
	if r.Cache == nil {
		return check()
	}
	cached := r.Cache.findings.Get(findingsKey{policy: r.Policy, inputs: getKey()}, check)
	return xslices.Map(cached, func(finding *model.Finding) *model.Finding { return new(*finding) })
}
