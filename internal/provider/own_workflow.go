package provider

import (
	"strings"

	"agentgate/internal/lazy"
)

// ownActionPattern matches a step that uses the agentgate Action, whoever publishes it.
var ownActionPattern = lazy.Regexp(`(?i)uses["']?\s*:\s*["']?[\w.$/-]*/agentgate[\w/-]*(@|["'\s]|$)`)

func runsOwnAction(text string) bool {
	return strings.Contains(strings.ToLower(text), "/agentgate") && ownActionPattern().MatchString(text)
}

// findOwnWorkflows lists as unreviewed each workflow that runs agentgate, since a change to it can disable the review.
func (r *Reader) findOwnWorkflows() {
	if r.IsOnDisk() {
		return
	}
	const reason = "It runs agentgate, so a change to it can weaken or skip this review. Read the change yourself."
	for _, entry := range r.requestWorkflows() {
		if r.testFile(entry, "own workflow", runsOwnAction) {
			unreviewed := r.newUnreviewedFile(entry, reason)
			unreviewed.IsRestriction = true
			r.AddUnreviewed(unreviewed)
		}
	}
}
