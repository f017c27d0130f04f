package pullrequest

import (
	"agentgate/internal/provider"
	"agentgate/internal/review"
	"agentgate/rules"
)

// Cache keeps one repository's parsed files, followed code and findings from one review to the next. Its entries are
// validated against each tree, so no pull request affects the review of another. It serves one task at a time.
type Cache struct {
	parsed   *provider.Cache
	findings rules.Cache
	policy   Policy // the last argument of InternPolicy
}

// NewCache returns an empty cache.
func NewCache() *Cache { return &Cache{parsed: provider.NewCache()} }

// InternPolicy returns the previous review's policy if p has the same text, because findings are cached by its address.
func (c *Cache) InternPolicy(p Policy) review.EffectivePolicy {
	if c.policy.Digest != p.Digest {
		c.policy = p
	}
	p.Policy = c.policy.Policy
	return p.EffectivePolicy
}
