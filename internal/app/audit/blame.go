package audit

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"agentgate/internal/app/inventory"
	"agentgate/internal/app/job"
	"agentgate/internal/app/store"
	"agentgate/internal/github"
	"agentgate/internal/model"
	"agentgate/internal/provider"
	"agentgate/internal/pullrequest"
	"agentgate/internal/review"
)

const (
	// maxBlamedCommits is how many of an event's newest commits are compared with their parents.
	maxBlamedCommits = 30
	// maxHistoryCommits is how many older commits are, for the rows that those do not explain.
	maxHistoryCommits = 60
	// maxBlamedGrants bounds the memory of those comparisons. Each row of a larger event names all its authors.
	maxBlamedGrants = 50_000
)

// A commitRange holds the commits of one push or pull request.
type commitRange struct {
	commits []github.Commit
	head    string
	// isForced is set if head does not descend from the commit before the event.
	isForced bool
}

// A blamer finds the commits that introduced an event's rows, as git blame does for lines.
type blamer struct {
	*job.Job
	reader *pullrequest.Reader
	policy review.EffectivePolicy
	pulls  *pullFinder
}

// findAuthors returns who introduced the changes that a range of commits made.
func (b *blamer) findAuthors(ctx context.Context, r commitRange, changes []model.Change) (*authorship, error) {
	commits, err := b.pulls.restoreSquashedCommits(
		ctx,
		pullrequest.NewCommitGraph(r.commits).ListFirstParentFirst(r.head),
	)
	if err != nil {
		return nil, err
	}
	rolesBySHA, err := b.loadRoles(ctx, commits)
	if err != nil {
		return nil, err
	}
	result := newAuthorship(!r.isForced)
	// Most events have one author, and need no commit to be read.
	if result.setAll(commits, rolesBySHA) {
		return result, nil
	}
	if len(commits) > maxBlamedCommits {
		result.explainsAll = false
		commits = commits[len(commits)-maxBlamedCommits:]
	}
	isMerge := func(commit github.Commit) bool { return len(commit.Parents) > 1 }
	if r.isForced && slices.ContainsFunc(commits, isMerge) {
		base := pullrequest.NewCommitGraph(r.commits).FindFirstParentBase(r.head)
		result.inherited, err = b.findDifferences(ctx, pullrequest.Step{To: base})
		if err != nil && !isUnreadable(err) {
			return nil, err
		}
	}
	commits, err = b.filterConfigCommits(ctx, commits)
	if err != nil {
		return nil, err
	}
	grantCount := 0
	for i := range changes {
		grantCount += len(changes[i].Grants) + len(changes[i].Lost)
	}
	if result.setAll(commits, rolesBySHA) || grantCount > maxBlamedGrants {
		return result, nil
	}
	for _, commit := range commits {
		introduced, err := b.findDifferences(ctx, pullrequest.NewCommitStep(commit))
		if err != nil && !isUnreadable(err) {
			return nil, err
		}
		result.addCommit(introduced, rolesBySHA[commit.SHA])
	}
	if result.explainsAll {
		return result, nil
	}
	return result, b.addFileHistories(ctx, result, r, changes)
}

// setAll names the authors of the commits, and reports whether every row is theirs without further comparison.
func (a *authorship) setAll(commits []github.Commit, rolesBySHA map[string]roles) bool {
	a.all = roles{}
	isUniform := true
	for _, commit := range commits {
		first, next := rolesBySHA[commits[0].SHA], rolesBySHA[commit.SHA]
		isUniform = isUniform && slices.Equal(first.authors, next.authors) && slices.Equal(first.pushers, next.pushers)
		a.all = a.all.union(next)
	}
	return isUniform && a.explainsAll
}

// loadRoles returns each commit's author, and who first pushed it if an event said so.
func (b *blamer) loadRoles(ctx context.Context, commits []github.Commit) (map[string]roles, error) {
	graph := pullrequest.NewCommitGraph(commits)
	pushes, err := b.Store.ListPushesOfCommits(ctx, b.Repo.ID, slices.Collect(maps.Keys(graph)))
	pushers := map[string]string{}
	for _, push := range pushes {
		if tip := graph[push.SHA]; tip.Committer.Login == github.WebFlowLogin && len(tip.Parents) > 1 {
			continue // a merge on the website uploads no commit
		}
		earlier := graph.FindAncestors(push.Before)
		for sha := range graph.FindAncestors(push.SHA) {
			if !earlier[sha] {
				pushers[sha] = cmp.Or(pushers[sha], push.Login)
			}
		}
	}
	rolesBySHA := map[string]roles{}
	for sha, commit := range graph {
		rolesBySHA[sha] = roles{
			authors: deduplicateNames(commit.Author.Login),
			pushers: deduplicateNames(pushers[sha]),
			isCopy:  commit.Committer.Login != commit.Author.Login,
		}
	}
	return rolesBySHA, err
}

// filterConfigCommits returns the commits whose configuration differs from that of each parent, or cannot be read.
func (b *blamer) filterConfigCommits(ctx context.Context, commits []github.Commit) ([]github.Commit, error) {
	for _, commit := range commits {
		b.reader.FetchTree(ctx, commit.SHA)
	}
	markChanged := func(provider.Proposal) (map[string]bool, error) { return map[string]bool{"": true}, nil }
	var kept []github.Commit
	for _, commit := range commits {
		changed, err := b.reader.FindIntroduced(ctx, b.policy, pullrequest.NewCommitStep(commit), markChanged)
		if err != nil && !isUnreadable(err) {
			return nil, err
		}
		if err != nil || len(changed) > 0 {
			kept = append(kept, commit)
		}
	}
	return kept, nil
}

// A difference is a row that a step introduced, or with no row a subject that it changed.
type difference struct {
	subject model.Subject
	row     *store.LedgerRow
}

// findDifferences returns what a step introduced. A row's key is that of formatRowKey.
func (b *blamer) findDifferences(ctx context.Context, step pullrequest.Step) (map[string]difference, error) {
	index := func(proposal provider.Proposal) (map[string]difference, error) {
		changes, err := review.ListChanges(b.policy, b.IsOrgRepository(), proposal.Base, proposal.Head)
		if err != nil {
			return nil, err
		}
		differences := map[string]difference{}
		for i := range changes {
			differences[store.ComputeSubjectID(b.Repo.ID, changes[i].Subject)] = difference{subject: changes[i].Subject}
		}
		rows := diffGrants(
			&inventory.State{Snapshot: proposal.Base},
			&inventory.State{Snapshot: proposal.Head},
			changes,
		)
		for i := range rows {
			differences[formatRowKey(&rows[i])] = difference{subject: rows[i].Subject, row: &rows[i]}
		}
		return differences, nil
	}
	return b.reader.FindIntroduced(ctx, b.policy, step, index)
}

// addFileHistories looks for the rows that are still unexplained in the history of each changed subject's file.
func (b *blamer) addFileHistories(ctx context.Context, a *authorship, r commitRange, changes []model.Change) error {
	budget := maxHistoryCommits
	for i := range changes {
		change := &changes[i]
		// No commit removed what a force push dropped.
		hasCommit := func(row *store.LedgerRow) bool { return row.Direction == store.Gained || !r.isForced }
		rows := listReviewedRows(change)
		isExplained := func() bool {
			return len(rows) > 0 && change.OldName == "" && !slices.ContainsFunc(rows, func(row store.LedgerRow) bool {
				_, isFound := a.byRow[formatRowKey(&row)]
				return !isFound && hasCommit(&row)
			})
		}
		if budget <= 0 || isExplained() {
			continue
		}
		budget--
		history, err := b.GitHub.ListCommits(ctx, r.head, change.Path, time.Time{}, maxBlamedCommits)
		if err := b.IgnoreRejection(err); err != nil {
			return err
		}
		slices.Reverse(history)
		history, err = b.pulls.restoreSquashedCommits(ctx, history)
		if err != nil {
			return err
		}
		for _, commit := range slices.Backward(history) {
			if budget <= 0 || isExplained() {
				break
			}
			budget--
			introduced, err := b.findDifferences(ctx, pullrequest.NewCommitStep(commit))
			if err != nil && !isUnreadable(err) {
				return err
			}
			for key, d := range introduced {
				if _, isFound := a.byRow[key]; !isFound && d.row != nil && d.subject == change.Subject &&
					hasCommit(d.row) {
					a.byRow[key] = roles{authors: deduplicateNames(commit.Author.Login)}
				}
			}
		}
	}
	return nil
}
