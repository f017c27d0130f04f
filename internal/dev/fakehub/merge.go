package fakehub

import (
	"fmt"
	"slices"
)

// MergeMethod is one of GitHub's three ways to merge a pull request.
type MergeMethod string

// The merge methods.
const (
	Squash      MergeMethod = "squash"
	MergeCommit MergeMethod = "merge"
	Rebase      MergeMethod = "rebase"
)

// Merge squashes the pull request onto its base, whatever its check says.
func (p *Pull) Merge(login string) { p.MergeWith(login, Squash) }

// MergeWith merges the pull request, whatever its check says, and returns the base branch's new tip.
func (p *Pull) MergeWith(login string, method MergeMethod) string {
	repo := p.Repo
	commits := p.createMergeCommits(login, method, repo.GetTip(p.Base()))
	tip := commits[len(commits)-1]
	repo.hub.applyChange(func() []*Event {
		closed := p.markMerged(login, commits)
		return append(repo.updateRef(refUpdate{kind: pullMerge, actor: login, branch: p.base, after: tip}), closed)
	})
	return tip
}

// createMergeCommits makes the commits that merging the pull request puts on top of onto, oldest first.
func (p *Pull) createMergeCommits(login string, method MergeMethod, onto string) []string {
	git := p.Repo.hub.git
	head := p.Head()
	now := p.Repo.hub.getBehaviour().now()
	if method == Rebase {
		return git.rebase(login, now, onto, head)
	}
	c := newCommit{committer: WebFlowLogin, at: now, tree: git.mergeTrees(onto, head)}
	if method == Squash {
		c.author = p.author
		c.message = fmt.Sprintf("%s (#%d)", p.title, p.Number)
		c.parents = []string{onto}
	} else {
		c.author = login
		c.message = fmt.Sprintf("Merge pull request #%d from %s", p.Number, p.branch)
		c.parents = []string{onto, head}
	}
	return []string{git.commit(c)}
}

// markMerged needs the hub locked.
func (p *Pull) markMerged(login string, commits []string) *Event {
	hub := p.Repo.hub
	p.beginChange()
	p.state = "closed"
	p.mergedAt = hub.now()
	p.mergedBy = login
	p.mergeCommit = commits[len(commits)-1]
	p.mergedCommits = commits
	p.mergeLag = hub.newLag(max(hub.behaviour.MergeLag, hub.behaviour.ReadLag))
	return p.newEvent("closed", login, object{})
}

// MergeQueue is a branch's merge queue. It is not safe for concurrent use.
type MergeQueue struct {
	repo   *Repo
	branch string
	method MergeMethod
	groups []Group
}

// Group is one entry of a merge queue: a pull request on top of the entries before it.
type Group struct {
	Pull *Pull
	// HeadSHA is the commit that needs the check. BaseSHA is the entry before, and only for the first the branch's tip.
	HeadSHA, BaseSHA string

	addedBy string
	commits []string
}

// NewMergeQueue returns a new, empty queue for a branch.
func (r *Repo) NewMergeQueue(branch string, method MergeMethod) *MergeQueue {
	return &MergeQueue{repo: r, branch: branch, method: method}
}

// Groups returns the entries, with the next to merge first.
func (q *MergeQueue) Groups() []Group { return slices.Clone(q.groups) }

// Add puts a pull request at the end of the queue, whatever its check says, and asks for a check on its group.
func (q *MergeQueue) Add(login string, pull *Pull) Group {
	group := Group{Pull: pull, BaseSHA: q.repo.GetTip(q.branch), addedBy: login}
	if len(q.groups) > 0 {
		group.BaseSHA = q.groups[len(q.groups)-1].HeadSHA
	}
	group.commits = pull.createMergeCommits(login, q.method, group.BaseSHA)
	group.HeadSHA = group.commits[len(group.commits)-1]
	q.groups = append(q.groups, group)
	q.repo.hub.applyChange(group.requestChecks)
	return group
}

// Remove takes a pull request out of the queue. The entries behind it get new groups.
func (q *MergeQueue) Remove(pull *Pull) {
	i := q.findIndex(pull)
	destroyed := slices.Clone(q.groups[i:])
	q.groups = q.groups[:i]
	for _, group := range destroyed {
		q.repo.hub.applyChange(func() []*Event { return group.destroy("dequeued") })
	}
	for _, group := range destroyed[1:] {
		q.Add(group.addedBy, group.Pull)
	}
}

// Merge moves the branch to a pull request's group, whatever the checks say. That also merges the entries before it,
// as GitHub does under HEADGREEN, where only the last of them must pass.
func (q *MergeQueue) Merge(pull *Pull) {
	end := q.findIndex(pull) + 1
	merged := q.groups[:end]
	q.groups = q.groups[end:]
	q.repo.hub.applyChange(func() []*Event {
		tip := merged[end-1].HeadSHA
		events := q.repo.updateRef(refUpdate{kind: queueMerge, actor: MergeQueueLogin, branch: q.branch, after: tip})
		for _, group := range merged {
			events = append(events, group.Pull.markMerged(group.addedBy, group.commits))
			events = append(events, group.destroy("merged")...)
		}
		return events
	})
}

func (q *MergeQueue) findIndex(pull *Pull) int {
	return slices.IndexFunc(q.groups, func(g Group) bool { return g.Pull == pull })
}

// Enqueue asks for a check on one group that contains several pull requests on top of any commit, and returns its
// commit.
func (r *Repo) Enqueue(base string, squash bool, pulls ...*Pull) string {
	method := MergeCommit
	if squash {
		method = Squash
	}
	group := Group{Pull: pulls[len(pulls)-1], BaseSHA: base, HeadSHA: base, addedBy: "maintainer"}
	for _, pull := range pulls {
		group.HeadSHA = pull.createMergeCommits(MergeQueueLogin, method, group.HeadSHA)[0]
	}
	r.hub.applyChange(group.requestChecks)
	return group.HeadSHA
}

func (g Group) formatBranch() string {
	return fmt.Sprintf("gh-readonly-queue/%s/pr-%d-%s", g.Pull.getTargetBranch(), g.Pull.Number, g.BaseSHA)
}

func (g Group) buildPayload() object {
	return object{"merge_group": object{
		"head_sha": g.HeadSHA,
		"head_ref": "refs/heads/" + g.formatBranch(),
		"base_sha": g.BaseSHA,
		"base_ref": "refs/heads/" + g.Pull.getTargetBranch(),
	}}
}

func (g Group) requestChecks() []*Event {
	repo := g.Pull.Repo
	events := repo.updateRef(
		refUpdate{kind: forcePush, actor: MergeQueueLogin, branch: g.formatBranch(), after: g.HeadSHA},
	)
	return append(events, repo.newEvent("merge_group", "checks_requested", g.addedBy, g.buildPayload()))
}

func (g Group) destroy(reason string) []*Event {
	repo := g.Pull.Repo
	payload := g.buildPayload()
	payload["reason"] = reason
	events := repo.updateRef(refUpdate{kind: branchDeletion, actor: MergeQueueLogin, branch: g.formatBranch()})
	return append(events, repo.newEvent("merge_group", "destroyed", g.addedBy, payload))
}
