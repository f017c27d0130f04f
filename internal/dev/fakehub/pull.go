package fakehub

import (
	"cmp"
	"fmt"
	"time"
)

// Pull is a pull request.
type Pull struct {
	Number int
	Repo   *Repo

	pullState
	earlier    []previousState // oldest first
	openingLag lag

	title, author string
	branch        string
	baseSHA       string // stays as it was at first, as GitHub's may
	createdAt     time.Time
	fromFork      bool
	forkID        int64 // 0 once the fork is deleted
	locked        bool
	stack         []*Pull // the layers of its native stack, bottom first

	mergedCommits []string // what the merge added to the base branch's first-parent history
	mergeLag      lag

	comments    []*Comment
	reviews     []*review
	suggestions []Suggestion
	requested   []string
}

// pullState is the part of a pull request that changes, and that a lagging API may show as it was.
type pullState struct {
	state       string
	head, base  string
	draft       bool
	updatedAt   time.Time
	mergedAt    time.Time
	mergedBy    string
	mergeCommit string
}

// An previousState is shown for as long as the change that replaced it is hidden.
type previousState struct {
	pullState
	lag lag
}

// Proposal says what pull request to open. Only one of Files, Head and Branch is needed.
type Proposal struct {
	Files               Files
	Head                string // a commit, in place of Files
	Branch              string // a branch that exists, in place of Files
	Author, Title, Base string
	Fork, Draft         bool
}

// Propose opens a pull request by the author into main.
func (r *Repo) Propose(files Files) *Pull { return r.Open(Proposal{Files: files}) }

// Open pushes a branch and opens a pull request for it.
func (r *Repo) Open(proposal Proposal) *Pull {
	p := &Pull{
		Repo:      r,
		pullState: pullState{state: "open", base: cmp.Or(proposal.Base, "main"), draft: proposal.Draft},
		author:    cmp.Or(proposal.Author, "author"),
		title:     cmp.Or(proposal.Title, "A change"),
		fromFork:  proposal.Fork,
	}
	p.baseSHA = r.GetTip(p.base)
	p.head = cmp.Or(proposal.Head, r.GetTip(proposal.Branch))
	if p.head == "" {
		p.head = r.Commit(p.author, p.baseSHA, proposal.Files)
	}
	r.hub.applyChange(func() []*Event {
		p.Number = len(r.pulls) + 1
		p.branch = cmp.Or(proposal.Branch, fmt.Sprint("change/", p.Number))
		p.createdAt = r.hub.now()
		p.updatedAt = p.createdAt
		p.openingLag = r.hub.newLag(r.hub.behaviour.ReadLag)
		var events []*Event
		if proposal.Fork {
			p.forkID = r.hub.allocateID()
		} else if proposal.Branch == "" {
			events = r.updateRef(refUpdate{actor: p.author, branch: p.branch, after: p.head})
		}
		r.pulls = append(r.pulls, p)
		return append(events, p.newEvent("opened", p.author, object{}))
	})
	return p
}

func (p *Pull) isOpen() bool { return p.state == "open" }

// beginChange must come before each change to the pull request's state. The hub must be locked.
func (p *Pull) beginChange() {
	hub := p.Repo.hub
	p.earlier = append(p.earlier, previousState{pullState: p.pullState, lag: hub.newLag(hub.behaviour.ReadLag)})
	p.updatedAt = hub.now()
}

// getVisibleState is the state that the API shows.
func (p *Pull) getVisibleState() pullState {
	for _, earlier := range p.earlier {
		if p.Repo.hub.isLagging(earlier.lag) {
			return earlier.pullState
		}
	}
	return p.pullState
}

func (p *Pull) newEvent(action, sender string, payload object) *Event {
	payload["number"] = p.Number
	payload["pull_request"] = p.toJSON(p.pullState)
	return p.Repo.newEvent("pull_request", action, sender, payload)
}

// toListedJSON is the short form of a pull request that lists give.
func (p *Pull) toListedJSON(state pullState) object {
	repo := p.Repo.toJSON()
	head := object{"ref": p.branch, "sha": state.head, "repo": nil}
	if !p.fromFork {
		head["repo"] = repo
	} else if p.forkID != 0 {
		head["repo"] = object{"id": p.forkID, "name": p.Repo.name, "owner": renderUser(p.author)}
	}
	pull := object{
		"number":     p.Number,
		"state":      state.state,
		"title":      p.title,
		"draft":      state.draft,
		"user":       renderUser(p.author),
		"created_at": p.createdAt,
		"updated_at": state.updatedAt,
		"merged_at":  nil,
		"stack":      nil,
		"head":       head,
		"base":       object{"ref": state.base, "sha": p.baseSHA, "repo": repo},
	}
	if len(p.stack) > 0 {
		pull["stack"] = p.toStackJSON()
	}
	if state.mergeCommit != "" {
		pull["merged_at"] = state.mergedAt
		pull["merge_commit_sha"] = state.mergeCommit
	}
	if state.state == "closed" {
		pull["closed_at"] = state.updatedAt
	}
	return pull
}

func (p *Pull) toJSON(state pullState) object {
	pull := p.toListedJSON(state)
	pull["comments"] = len(p.listVisibleComments())
	pull["merged"] = state.mergeCommit != ""
	pull["merged_by"] = nil
	if state.mergeCommit != "" {
		pull["merged_by"] = renderUser(state.mergedBy)
	}
	return pull
}

func (p *Pull) getState() pullState {
	defer p.Repo.hub.lock()()
	return p.pullState
}

// Head returns the pull request's current commit.
func (p *Pull) Head() string { return p.getState().head }

// Base returns the name of the pull request's base branch.
func (p *Pull) Base() string { return p.getState().base }

// Push adds a commit.
func (p *Pull) Push(login string, files Files) {
	sha := p.Repo.Commit(login, p.Head(), files)
	if p.fromFork {
		p.ForcePush(login, sha)
		return
	}
	p.Repo.push(login, p.branch, sha, plainPush)
}

// ForcePush puts the pull request at any commit.
func (p *Pull) ForcePush(login, sha string) {
	if p.fromFork {
		p.Repo.hub.applySingleEventChange(func() *Event { return p.moveHead(login, sha) })
		return
	}
	p.Repo.ForcePush(login, p.branch, sha)
}

// UpdateBranch merges the base branch into the pull request.
func (p *Pull) UpdateBranch(login string) {
	p.ForcePush(login, p.Repo.MergeCommit(login, p.Head(), p.Repo.GetTip(p.Base()), nil))
}

// Rebase replays the pull request's commits on the base branch, and force-pushes them. They keep their authors.
func (p *Pull) Rebase(login string) {
	hub := p.Repo.hub
	copies := hub.git.rebase(login, hub.getBehaviour().now(), p.Repo.GetTip(p.Base()), p.Head())
	p.ForcePush(login, copies[len(copies)-1])
}

func (p *Pull) moveHead(login, sha string) *Event {
	payload := object{"before": p.head, "after": sha}
	p.beginChange()
	p.head = sha
	return p.newEvent("synchronize", login, payload)
}

// Retarget changes the base branch.
func (p *Pull) Retarget(base string) {
	p.Repo.hub.applySingleEventChange(func() *Event {
		changes := object{"base": object{"ref": object{"from": p.base}, "sha": object{"from": p.baseSHA}}}
		p.beginChange()
		p.base = base
		return p.newEvent("edited", p.author, object{"changes": changes})
	})
}

// MarkReady ends a draft.
func (p *Pull) MarkReady() {
	p.Repo.hub.applySingleEventChange(func() *Event {
		p.beginChange()
		p.draft = false
		return p.newEvent("ready_for_review", p.author, object{})
	})
}

// Close closes the pull request without merging it.
func (p *Pull) Close() { p.setState("closed", "closed") }

// Reopen opens it again.
func (p *Pull) Reopen() { p.setState("open", "reopened") }

func (p *Pull) setState(state, action string) {
	p.Repo.hub.applySingleEventChange(func() *Event {
		p.beginChange()
		p.state = state
		return p.newEvent(action, p.author, object{})
	})
}

// DeleteFork deletes the fork that the pull request comes from.
func (p *Pull) DeleteFork() {
	defer p.Repo.hub.lock()()
	p.forkID = 0
}

// Lock locks the conversation, so that the App cannot comment.
func (p *Pull) Lock() {
	defer p.Repo.hub.lock()()
	p.locked = true
}

// Check returns the newest check run on the current commit, which is the one that decides.
func (p *Pull) Check() Run { return p.Repo.Check(p.Head()) }

// WarmGitCache runs the git commands that a review of the pull request will need, so that a benchmark does not time
// git.
func (p *Pull) WarmGitCache() {
	git := p.Repo.hub.git
	head := p.Head()
	tip := p.Repo.GetTip(p.Base())
	base := must(git.findMergeBase(tip, head))
	git.listCommitsBetween(tip, head)
	git.listPatches(base, head)
	for _, sha := range []string{base, head, tip} {
		must(git.listTree(sha, true))
	}
}
