package audit

import (
	"cmp"
	"context"
	"slices"
	"time"

	"agentgate/internal/app/store"
	"agentgate/internal/github"
	"agentgate/internal/pullrequest"
	"agentgate/internal/xslices"
)

// maxSteps is how many commits of one push get a step each. Older ones are combined.
const maxSteps = 100

// A push is one move of the default branch. If GitHub's activity does not list it, it has only Before and After, and
// may stand for several.
type push = github.Push

// A step takes the default branch from the commit before it to this one.
type step struct {
	github.Commit
	push push
	// pushed holds all the commits that the push brought to the branch, oldest first.
	pushed []github.Commit
	// forced is set if the commit does not descend from the one before it.
	forced bool
}

// listNewPushes returns the moves that lead from the ledger's position to the head, oldest first.
func (l *ledger) listNewPushes(ctx context.Context) ([]push, error) {
	activity, err := l.GitHub.ListPushes(ctx, l.Repo.DefaultBranch)
	if err := l.IgnoreRejection(err); err != nil {
		return nil, err
	}
	if l.position.SHA == "" || l.position.Branch == "" || l.position.Branch == l.Repo.DefaultBranch {
		return chainPushes(activity, l.position, l.head.SHA), nil
	}
	change, err := l.Store.LoadDefaultBranchChange(ctx, l.Repo.ID)
	if change.Branch != l.Repo.DefaultBranch || change.At.Before(l.last.At) {
		change = store.DefaultBranchChange{} // the event was lost, and this is an earlier one
	}
	return chainBranchChange(activity, l.position, l.head.SHA, change), err
}

// branchChangeKind is the kind of the synthesized push that stands for a change of default branch.
const branchChangeKind = "default_branch_change"

// chainBranchChange returns a push from the old default branch to the new one, and then the later pushes in activity.
func chainBranchChange(
	activity []push,
	from store.LedgerPosition,
	tip string,
	change store.DefaultBranchChange,
) []push {
	first := push{Kind: branchChangeKind, Before: from.SHA, After: tip, At: change.At}
	first.Actor.Login = change.Login
	for _, branchPush := range activity {
		if change.At.IsZero() || !branchPush.At.After(change.At) {
			first.ID = branchPush.ID
			break
		}
		first.After = cmp.Or(normalizeSHA(branchPush.Before), branchPush.After)
	}
	from = store.LedgerPosition{SHA: first.After, PushID: first.ID, At: change.At}
	return append([]push{first}, chainPushes(activity, from, tip)...)
}

// chainPushes selects from a branch's activity, which is newest first. The activity may lag or be cut short, so a push
// is synthesized for any gap.
func chainPushes(activity []push, from store.LedgerPosition, tip string) []push {
	chain := listPushesSince(activity, from)
	endsAt := func(sha string) bool {
		return slices.ContainsFunc(chain, func(branchPush push) bool { return branchPush.After == sha })
	}
	start := slices.IndexFunc(chain, func(branchPush push) bool { return branchPush.Before == from.SHA })
	isComplete := slices.ContainsFunc(activity, func(branchPush push) bool { return branchPush.ID == from.PushID })
	switch {
	case start >= 0:
		chain = chain[start:] // the earlier ones were recorded while the activity lagged
	case isComplete && endsAt(tip) && !endsAt(from.SHA):
		chain[0].Before = from.SHA // a job stopped in the middle of this push
	default:
		chain = nil
	}

	// Pushes that were made after the tip was read are left to the next update.
	reachesTip := from.SHA == tip || endsAt(tip)
	for reachesTip && len(chain) > 0 && chain[len(chain)-1].After != tip {
		chain = chain[:len(chain)-1]
	}
	if reachesTip {
		return chain
	}
	rest := push{Before: from.SHA, After: tip}
	if len(chain) > 0 {
		rest.Before = chain[len(chain)-1].After
	}
	return append(chain, rest)
}

// listPushesSince returns the pushes that came after a position, oldest first, without deletions of the branch.
func listPushesSince(activity []push, from store.LedgerPosition) []push {
	var pushes []push
	for _, branchPush := range slices.Backward(activity) {
		isNew := branchPush.ID > from.PushID
		if from.PushID == 0 {
			isNew = !branchPush.At.Before(from.At.Truncate(time.Second))
		}
		if isNew && normalizeSHA(branchPush.After) != "" {
			branchPush.Before = normalizeSHA(branchPush.Before)
			pushes = append(pushes, branchPush)
		}
	}
	return pushes
}

// normalizeSHA returns "" for the zeros that stand for no commit.
func normalizeSHA(sha string) string {
	if pullrequest.IsZeroSHA(sha) {
		return ""
	}
	return sha
}

func (l *ledger) listPushSteps(ctx context.Context, pushes []push) ([]step, error) {
	var steps []step
	for _, branchPush := range pushes {
		commits, err := l.listPushCommits(ctx, branchPush)
		if err != nil {
			return nil, err
		}
		path := findCommitPath(commits, branchPush.Before, branchPush.After)
		isForced := len(path) == 0
		if isForced || branchPush.Kind == branchChangeKind {
			path = nil
			last := github.Commit{SHA: branchPush.After}
			if i := slices.IndexFunc(commits, func(c github.Commit) bool { return c.SHA == branchPush.After }); i >= 0 {
				last = commits[i]
			}
			steps = append(steps, step{Commit: last, push: branchPush, pushed: commits, forced: isForced})
		}
		for _, commit := range path[max(len(path)-maxSteps, 0):] {
			steps = append(steps, step{Commit: commit, push: branchPush, pushed: commits})
		}
	}
	return steps, l.addPushEvents(ctx, steps)
}

func (l *ledger) listPushCommits(ctx context.Context, branchPush push) ([]github.Commit, error) {
	var commits []github.Commit
	var err error
	if branchPush.Before == "" {
		commits, err = l.GitHub.ListCommits(ctx, branchPush.After, "", time.Time{}, maxSteps)
		slices.Reverse(commits)
	} else {
		var comparison github.Comparison
		comparison, err = l.GitHub.CompareCommits(ctx, branchPush.Before, branchPush.After)
		commits = comparison.Commits
	}
	if github.IsNotFound(err) { // the two have no history in common, or one is gone
		return nil, nil
	}
	return commits, err
}

// findCommitPath returns the commits that lead from one commit to another, oldest first, or nil if there are none. It
// prefers first parents. The branch's old tip is a second parent when someone merged it into their own copy and pushed.
func findCommitPath(commits []github.Commit, from, to string) []github.Commit {
	unvisited := xslices.IndexBy(commits, func(commit github.Commit) string { return commit.SHA })
	var pathTo func(sha string) []github.Commit
	pathTo = func(sha string) []github.Commit {
		commit, ok := unvisited[sha]
		if !ok {
			return nil
		}
		delete(unvisited, sha)
		if from == "" && len(commit.Parents) == 0 {
			return []github.Commit{commit}
		}
		for _, parent := range commit.Parents {
			if parent.SHA == from {
				return []github.Commit{commit}
			}
			if path := pathTo(parent.SHA); path != nil {
				return append(path, commit)
			}
		}
		return nil
	}
	return pathTo(to)
}

// addPushEvents says who pushed and when, from the webhook's events, for the steps that the activity does not cover.
func (l *ledger) addPushEvents(ctx context.Context, steps []step) error {
	if !slices.ContainsFunc(steps, func(s step) bool { return s.push.At.IsZero() }) {
		return nil
	}
	events, err := l.Store.ListPushes(ctx, l.Repo.ID, l.Repo.DefaultBranch)
	if err != nil {
		return err
	}
	newest := map[string]store.Push{}
	for _, event := range events {
		if event.At.After(newest[event.SHA].At) {
			newest[event.SHA] = event
		}
	}
	var event store.Push // of the step after this one
	for i := range slices.Backward(steps) {
		s := &steps[i]
		// An event names the last commit of its push, and the one before the first.
		isSamePush := event.Before != "" && event.Before != s.SHA &&
			slices.Contains(steps[i+1].Parents, github.ObjectRef{SHA: s.SHA})
		if _, isPushed := newest[s.SHA]; isPushed || !isSamePush {
			event = newest[s.SHA]
		}
		// A commit that is pushed for a second time still has the event of the first.
		isOld := s.forced && event.At.Before(l.last.At.Truncate(time.Second))
		if event.SHA != "" && !isOld && s.push.At.IsZero() && s.push.Kind != branchChangeKind {
			s.push = push{After: event.SHA, Actor: github.User{Login: event.Login}, At: event.At}
		}
	}
	return nil
}

// newPushEvent returns the event of a step that no pull request made.
func (l *ledger) newPushEvent(s step) store.Event {
	event := store.Event{
		State:    store.Direct,
		SHA:      s.SHA,
		PushedBy: deduplicateNames(s.push.Actor.Login),
		At:       s.push.At,
	}
	if s.push.Kind == branchChangeKind {
		event.PreviousBranch = l.position.Branch
	}
	if event.At.IsZero() {
		// A commit's date is whatever its author says, but the push was made between two updates.
		event.Estimated = true
		event.At = s.Detail.Committer.Date
		if event.At.Before(l.position.At) {
			event.At = l.position.At
		}
		if event.At.After(l.StartedAt) {
			event.At = l.StartedAt
		}
	}
	return event
}

// deduplicateNames returns the names in their order, without repeats and without empty ones.
func deduplicateNames(names ...string) []string {
	var kept []string
	for _, name := range names {
		if name != "" && !slices.Contains(kept, name) {
			kept = append(kept, name)
		}
	}
	return kept
}
