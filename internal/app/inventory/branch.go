package inventory

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"

	"agentgate/internal/app/job"
	"agentgate/internal/app/queue"
	"agentgate/internal/app/store"
	"agentgate/internal/app/task"
	"agentgate/internal/display"
	"agentgate/internal/github"
	"agentgate/internal/lazy"
	"agentgate/internal/model"
	"agentgate/internal/policy"
	"agentgate/internal/pullrequest"
	"agentgate/internal/tree"
)

// followDefaultBranch updates the inventory, and enqueues the pull requests whose base configuration changed.
func followDefaultBranch(ctx context.Context, j *job.Job, listener Listener) error {
	// A future returns a panic as an error, so that it too marks the inventory as outdated.
	head, err := lazy.NewFuture(func() (*State, error) { return indexDefaultBranch(ctx, j) })()
	switch {
	case errors.Is(err, errNoBranch) && j.Repo.IndexedSHA == "":
		return recordEmpty(ctx, j)
	case errors.Is(err, errNoBranch):
		return recordProblem(ctx, j, "The default branch "+display.Quote(j.Repo.DefaultBranch)+" was not found.")
	case pullrequest.IsPermanent(err):
		return recordProblem(ctx, j, pullrequest.DescribeFailure(err))
	case err == nil:
		err = listener(ctx, j, head)
	}
	isWaiting := queue.IsPostponed(err) || errors.Is(err, ErrNotReady)
	if err != nil && !isWaiting && j.Attempt >= job.SilentAttempts {
		return cmp.Or(recordProblem(ctx, j, pullrequest.DescribeFailure(err)), err) // the task is still retried
	}
	return err
}

var errNoBranch = errors.New("the default branch was not found")

// indexDefaultBranch reads the branch's newest commit, and stores its subjects.
func indexDefaultBranch(ctx context.Context, j *job.Job) (*State, error) {
	tip, err := j.GitHub.FetchBranchTip(ctx, j.Repo.DefaultBranch)
	if isMissingBranch(err) {
		return nil, errNoBranch
	}
	if err != nil {
		return nil, err
	}
	head, err := readTip(ctx, j, tip)
	if err != nil {
		return nil, err
	}
	if err := enqueueOutdatedPulls(ctx, j, j.Repo.DefaultBranch, head.Fingerprint()); err != nil {
		return nil, err
	}
	return head, updateInventory(ctx, j, head)
}

// isMissingBranch reports whether a branch was deleted, or its repository has no commit.
func isMissingBranch(err error) bool {
	return github.GetStatusCode(err) == http.StatusNotFound || github.GetStatusCode(err) == http.StatusConflict
}

func followSideBranch(ctx context.Context, j *job.Job, name string) error {
	tip, err := j.GitHub.FetchBranchTip(ctx, name)
	if isMissingBranch(err) {
		return nil
	}
	if err != nil {
		return err
	}
	p, err := j.LoadCachedPolicy(ctx)
	if err := cmp.Or(err, p.TransientErr); err != nil {
		return err
	}
	snapshot, err := j.NewReader().LoadSnapshot(ctx, p.EffectivePolicy, tip)
	if pullrequest.IsPermanent(err) {
		return nil // each pull request's own review reports the error
	}
	if err != nil {
		return err
	}
	return enqueueOutdatedPulls(ctx, j, name, snapshot.Fingerprint())
}

// enqueueOutdatedPulls enqueues the open pull requests that were reviewed against another state of the branch.
func enqueueOutdatedPulls(ctx context.Context, j *job.Job, branch, fingerprint string) error {
	pulls, err := j.Store.ListOpenPulls(ctx, j.Repo.ID)
	if err != nil {
		return err
	}
	outdated := slices.DeleteFunc(pulls, func(pull store.Pull) bool {
		return pull.BaseRef != branch || pull.BaseFingerprint == fingerprint
	})
	return j.Enqueue(ctx, j.Store, task.NewPullTasks(outdated)...)
}

// readTip reads the default branch's newest commit, under the current policy.
func readTip(ctx context.Context, j *job.Job, tip string) (*State, error) {
	reader := j.NewReader()
	files, err := reader.FetchTree(ctx, tip)()
	if err != nil {
		return nil, err
	}
	if err := confirmStoredPolicy(ctx, j, files); err != nil {
		return nil, err
	}
	orgSince := j.StartedAt.Add(-job.PolicyMaxAge)
	if j.IsOrgRepository() {
		orgSince = j.StartedAt
	}
	p, err := j.LoadPolicySince(ctx, orgSince, j.StartedAt)
	if err := cmp.Or(err, p.TransientErr); err != nil {
		return nil, err
	}
	snapshot, err := reader.LoadSnapshot(ctx, p.EffectivePolicy, tip)
	return &State{SHA: tip, Policy: p, Snapshot: snapshot}, err
}

// confirmStoredPolicy marks the stored copy of the repository's policy as fresh if the tree has the same file. That
// saves a call for most repositories.
func confirmStoredPolicy(ctx context.Context, j *job.Job, files tree.Tree) error {
	stored, err := j.Store.LoadPolicy(ctx, j.Repo.Installation, j.Repo.ID)
	if err != nil {
		return err
	}
	entry, exists := files.Lookup(policy.RepositoryPath)
	same := exists == stored.Present && (!exists || entry.ID == tree.ComputeBlobID(stored.LastValid))
	if !same || stored.Problem != "" {
		return nil
	}
	stored.FetchedAt = j.StartedAt
	return j.Store.SavePolicy(ctx, j.Repo.Installation, j.Repo.ID, stored)
}

// recordEmpty initializes the inventory and the ledger of a repository that has no commit yet.
func recordEmpty(ctx context.Context, j *job.Job) error {
	return j.Store.InTx(ctx, func(tx *store.Store) error {
		if err := tx.SetLedgerPosition(ctx, j.Repo.ID, store.LedgerPosition{At: j.Repo.AddedAt}); err != nil {
			return err
		}
		repo := j.Repo
		repo.IndexProblem = ""
		return saveIndexed(ctx, j, tx, repo)
	})
}

// recordProblem keeps the stored subjects, and marks them as outdated.
func recordProblem(ctx context.Context, j *job.Job, problem string) error {
	repo, err := j.Store.LoadRepo(ctx, j.Repo.ID) // the job may have updated the row
	if err != nil {
		return store.IgnoreNotFound(err)
	}
	repo.IndexProblem = problem
	return j.Store.InTx(ctx, func(tx *store.Store) error { return saveIndexed(ctx, j, tx, repo) })
}

// updateInventory replaces the repository's subjects, unless the configuration, the policy and the release are unchanged.
func updateInventory(ctx context.Context, j *job.Job, head *State) error {
	repo := j.Repo
	repo.IndexedBy = j.Indexer
	repo.IndexedSHA = head.SHA
	repo.IndexedFingerprint = model.Digest(head.Fingerprint(), head.Policy.Digest, j.Indexer)
	repo.IndexProblem = ""
	if head.Policy.Unusable != nil {
		repo.IndexProblem = pullrequest.DescribeFailure(head.Policy.Unusable)
	}
	if repo.IndexedFingerprint == j.Repo.IndexedFingerprint {
		return j.Store.SetIndexed(ctx, repo)
	}
	if err := indexComponents(ctx, j, head); err != nil {
		return err
	}
	return head.SaveSubjects(ctx, j.Store, repo.ID, func(tx *store.Store, subjectCount int) error {
		repo.SubjectCount = subjectCount
		return saveIndexed(ctx, j, tx, repo)
	})
}

// saveIndexed stores the result of indexing. It enqueues task.ReconcileRepo the first time, and when the repository
// starts to need the check.
func saveIndexed(ctx context.Context, j *job.Job, tx *store.Store, repo store.Repo) error {
	if j.Repo.IndexedAt.IsZero() || repo.NeedsCheck() && !j.Repo.NeedsCheck() {
		if err := j.EnqueueBackground(ctx, tx, task.ReconcileRepo{Repo: repo.ID}); err != nil {
			return err
		}
	}
	repo.IndexedBy = j.Indexer
	return tx.SetIndexed(ctx, repo)
}
