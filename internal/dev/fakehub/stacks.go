package fakehub

import "slices"

// CreateStack links pull requests into a native stack, bottom first. Each layer keeps its base, in a merge queue too.
func (r *Repo) CreateStack(layers ...*Pull) {
	r.hub.applyChange(func() []*Event {
		var events []*Event
		for _, layer := range layers {
			layer.stack = layers
			events = append(events, layer.newEvent("stacked", layer.author, object{}))
		}
		return events
	})
}

// MergeStack merges every layer of the pull request's stack with one merge commit, and returns that commit.
func (p *Pull) MergeStack(login string) string {
	repo := p.Repo
	branch := p.stack[0].Base()
	commits := p.stack[len(p.stack)-1].createMergeCommits(login, MergeCommit, repo.GetTip(branch))
	repo.hub.applyChange(func() []*Event {
		var closeEvents []*Event
		for _, layer := range p.stack {
			closeEvents = append(closeEvents, layer.markMerged(login, commits))
		}
		update := refUpdate{kind: pullMerge, actor: login, branch: branch, after: commits[0]}
		return append(repo.updateRef(update), closeEvents...)
	})
	return commits[0]
}

// getTargetBranch returns the base branch of the pull request's stack, or else its own. The hub must be locked.
func (p *Pull) getTargetBranch() string {
	if len(p.stack) == 0 {
		return p.base
	}
	return p.stack[0].base
}

func (p *Pull) toStackJSON() object {
	bottom := p.stack[0]
	return object{
		"number":   bottom.Number,
		"size":     len(p.stack),
		"position": slices.Index(p.stack, p) + 1,
		"base":     object{"ref": bottom.base, "sha": bottom.baseSHA},
	}
}
