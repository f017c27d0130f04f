package job

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"agentgate/internal/app/queue"
	"agentgate/internal/app/store"
	"agentgate/internal/app/task"
	"agentgate/internal/github"
	"agentgate/internal/lazy"
	"agentgate/internal/policy"
	"agentgate/internal/pullrequest"
)

// PolicyMaxAge is the maximum age of a stored policy for work whose verdict no policy could change.
const PolicyMaxAge = 10 * time.Minute

// LoadFreshPolicy returns the policy as fetched no earlier than the job's start.
func (j *Job) LoadFreshPolicy(ctx context.Context) (pullrequest.Policy, error) {
	return j.LoadPolicySince(ctx, j.StartedAt, j.StartedAt)
}

// LoadCachedPolicy returns a policy that is at most PolicyMaxAge old.
func (j *Job) LoadCachedPolicy(ctx context.Context) (pullrequest.Policy, error) {
	oldest := j.StartedAt.Add(-PolicyMaxAge)
	return j.LoadPolicySince(ctx, oldest, oldest)
}

// LoadPolicySince reads the organisation's and the repository's file from their default branches. It uses the stored copy
// of a file that was fetched since the given time.
func (j *Job) LoadPolicySince(ctx context.Context, orgSince, repoSince time.Time) (pullrequest.Policy, error) {
	orgFile := policyFile{repoName: policy.OrgRepository, path: policy.OrgPath}
	repoFile := policyFile{repoID: j.Repo.ID, repoName: j.Repo.Name, path: policy.RepositoryPath}
	readOrg := lazy.Go(func() (policyLayer, error) { return j.readPolicy(ctx, orgFile, orgSince) })
	repo, err := j.readPolicy(ctx, repoFile, repoSince)
	if err != nil {
		return pullrequest.Policy{}, err
	}
	org, err := readOrg()
	if err != nil {
		return pullrequest.Policy{}, err
	}
	return pullrequest.NewPolicy(org.toPolicyFile(j.Repo.Owner), repo.toPolicyFile(j.Repo.Owner))
}

// A policyFile locates one layer of the policy.
type policyFile struct {
	repoID   int64 // 0 for the organisation's
	repoName string
	path     string
}

func (f policyFile) isOrg() bool { return f.repoID == 0 }

// A policyLayer is one file's location and stored state.
type policyLayer struct {
	policyFile
	store.Policy
	transientErr error
}

func (l policyLayer) toPolicyFile(owner string) pullrequest.PolicyFile {
	return pullrequest.PolicyFile{
		Name:         owner + "/" + l.repoName + ":" + l.path,
		Present:      l.Present,
		Text:         l.LastValid,
		Problem:      l.Problem,
		TransientErr: l.transientErr,
	}
}

func (j *Job) readPolicy(ctx context.Context, file policyFile, since time.Time) (policyLayer, error) {
	if j.Background && file.isOrg() {
		// Indexing starts many jobs at once, and one fetch serves them all.
		lock := j.orgPolicyLocks.Get(j.Repo.Installation, func() *sync.Mutex { return new(sync.Mutex) })
		lock.Lock()
		defer lock.Unlock()
	}
	old, err := j.Store.LoadPolicy(ctx, j.Repo.Installation, file.repoID)
	if err != nil {
		return policyLayer{}, err
	}
	if old.FetchedAt.UnixMilli() >= since.UnixMilli() {
		return policyLayer{policyFile: file, Policy: old}, nil
	}
	layer, err := j.fetchPolicy(ctx, file, old)
	if err != nil || layer.transientErr != nil {
		return layer, err
	}
	return layer, j.savePolicy(ctx, file, old, layer.Policy)
}

// fetchPolicy reads a file from GitHub. Where the file cannot be used, the last valid text is kept.
func (j *Job) fetchPolicy(ctx context.Context, file policyFile, old store.Policy) (policyLayer, error) {
	layer := policyLayer{policyFile: file, Policy: old}
	layer.FetchedAt = time.Now()
	layer.Problem = ""

	client := j.App.GetInstallation(j.Repo.Installation).NewRepo(j.Repo.Owner, file.repoName)
	text, err := client.FetchFile(ctx, file.path)
	absent := github.IsNotFound(err)
	if absent && file.isOrg() && (old.Present || old.Problem != "") {
		// GitHub answers 404 both for a deleted file and for a repository that we can no longer see.
		_, err = client.FetchInfo(ctx)
		absent = err == nil
	}
	switch {
	case absent:
		layer.Present = false
		layer.LastValid = ""
	case queue.IsPostponed(err) || ctx.Err() != nil:
		return policyLayer{}, cmp.Or(err, ctx.Err())
	case err != nil:
		layer.Problem = fmt.Sprintf("cannot be read (%v)", err)
		if !github.IsPermanent(err) {
			layer.transientErr = err
		}
	default:
		layer.Problem = pullrequest.FindPolicyProblem(text, file.isOrg())
		if layer.Problem == "" {
			layer.Present = true
			layer.LastValid = text
		}
	}
	return layer, nil
}

// savePolicy stores a fetched file. If it has changed, everything that it applies to is reviewed or indexed again.
func (j *Job) savePolicy(ctx context.Context, file policyFile, old, fetched store.Policy) error {
	textChanged := old.Present != fetched.Present || old.LastValid != fetched.LastValid
	return j.Store.InTx(ctx, func(tx *store.Store) error {
		if err := tx.SavePolicy(ctx, j.Repo.Installation, file.repoID, fetched); err != nil {
			return err
		}
		if !textChanged && old.Problem == fetched.Problem || old.FetchedAt.IsZero() {
			return nil
		}
		if !file.isOrg() {
			pulls, err := tx.ListOpenPulls(ctx, file.repoID)
			if err != nil {
				return err
			}
			return j.enqueueReviews(ctx, tx, pulls, textChanged)
		}
		pulls, err := tx.ListInstallationPulls(ctx, j.Repo.Installation)
		if err != nil {
			return err
		}
		if err := j.enqueueReviews(ctx, tx, pulls, textChanged); err != nil {
			return err
		}
		return j.reindexInstallation(ctx, tx)
	})
}

// enqueueReviews queues open pull requests and their merge groups after a change of policy.
//
// The policy decides which paths are configuration, so a new text can also change the verdict of a pull request that
// affected none. Those are the majority, and are queued as background tasks.
func (j *Job) enqueueReviews(ctx context.Context, tx *store.Store, pulls []store.Pull, textChanged bool) error {
	var urgent, background []store.Pull
	numbersByRepo := map[int64][]int{}
	for _, pull := range pulls {
		numbersByRepo[pull.Repo] = append(numbersByRepo[pull.Repo], pull.Number)
		if pull.AffectsConfig {
			urgent = append(urgent, pull)
		} else if textChanged {
			background = append(background, pull)
		}
	}
	for repo, numbers := range numbersByRepo {
		isOpen := func(group store.Review) bool { return slices.Contains(numbers, group.Number) }
		if err := j.EnqueueMergeGroups(ctx, tx, repo, isOpen); err != nil {
			return err
		}
	}
	if err := j.Enqueue(ctx, tx, task.NewPullTasks(urgent)...); err != nil {
		return err
	}
	return j.EnqueueBackground(ctx, tx, task.NewPullTasks(background)...)
}

func (j *Job) reindexInstallation(ctx context.Context, tx *store.Store) error {
	repos, err := tx.ListRepos(ctx, j.Repo.Installation)
	if err != nil {
		return err
	}
	var tasks []queue.Task
	for _, repo := range repos {
		if repo.NeedsCheck() {
			tasks = append(tasks, task.Branch{Repo: repo.ID})
		}
	}
	return j.EnqueueBackground(ctx, tx, tasks...)
}
