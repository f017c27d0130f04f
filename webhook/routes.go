package webhook

import (
	"context"
	"errors"
	"slices"
	"strings"

	"agentgate/internal/app/queue"
	"agentgate/internal/app/store"
	"agentgate/internal/app/task"
	"agentgate/internal/approval"
)

// A route validates an event of one kind, and returns the function that stores it.
type route func(*event) (txFunc, error)

// A txFunc runs in the delivery's transaction and returns the tasks to queue. It stores only facts that the API cannot
// return later, such as who pushed, and reads only to omit redundant tasks.
type txFunc func(context.Context, *store.Store) ([]queue.Task, error)

// errIgnored marks a well-formed event that needs no action.
var errIgnored = errors.New("the event is ignored")

func findRoute(name string) route {
	switch name {
	case "pull_request":
		return handlePullRequest
	case "pull_request_review":
		return handleReview
	case "issue_comment":
		return handleComment
	case "check_run":
		return handleCheckRun
	case "check_suite":
		return handleCheckSuite
	case "merge_group":
		return handleMergeGroup
	case "push":
		return handlePush
	case "repository":
		return handleRepository
	case "installation", "installation_repositories", "installation_target":
		return handleInstallation
	}
	return nil
}

// IsEventHandled reports whether agentgate uses events of that name.
func IsEventHandled(name string) bool { return findRoute(name) != nil }

// enqueueOnly returns a txFunc that only queues t.
func enqueueOnly(t queue.Task) txFunc {
	return func(context.Context, *store.Store) ([]queue.Task, error) { return []queue.Task{t}, nil }
}

func handlePullRequest(e *event) (txFunc, error) {
	pull := e.Pull
	if e.Action == "" || pull.Number < 1 {
		return nil, errors.New("the event names no pull request")
	}
	handledActions := []string{"opened", "reopened", "synchronize", "closed", "ready_for_review", "stacked"}
	retargeted := e.Action == "edited" && e.Changes.Base != nil
	if !retargeted && !slices.Contains(handledActions, e.Action) {
		return nil, errIgnored
	}
	if !isSHA(pull.Head.SHA) || pull.Base.Ref == "" {
		return nil, errors.New("the pull request has no head or no base")
	}
	row := store.Pull{
		Repo:    e.Repository.ID,
		Number:  pull.Number,
		Author:  pull.User.Login,
		HeadSHA: pull.Head.SHA,
		BaseRef: pull.Base.Ref,
	}
	state := &task.EventState{
		HeadSHA:   pull.Head.SHA,
		BaseRef:   pull.Base.Ref,
		State:     pull.State,
		UpdatedAt: pull.UpdatedAt,
	}
	return func(ctx context.Context, tx *store.Store) ([]queue.Task, error) {
		if e.Action == "synchronize" {
			push := store.Push{
				Ref:    store.FormatPullRef(pull.Number),
				Before: e.Before,
				SHA:    pull.Head.SHA,
				Login:  e.Sender.Login,
				At:     e.receivedAt,
			}
			if err := tx.AddPush(ctx, row.Repo, push); err != nil {
				return nil, err
			}
		}
		if err := tx.EnsurePull(ctx, row); err != nil {
			return nil, err
		}
		return []queue.Task{task.Pull{Repo: row.Repo, Number: row.Number, Event: state}}, nil
	}, nil
}

func handleCheckSuite(e *event) (txFunc, error) { return handleRerequest(e, e.CheckSuite.HeadSHA) }

func handleRerequest(e *event, sha string) (txFunc, error) {
	if e.Action != "rerequested" {
		return nil, errIgnored
	}
	if !isSHA(sha) {
		return nil, errors.New("the event names no commit")
	}
	return enqueueOnly(task.Rerun{Repo: e.Repository.ID, SHA: sha}), nil
}

func handleMergeGroup(e *event) (txFunc, error) {
	if e.Action != "checks_requested" {
		return nil, errIgnored
	}
	group := e.MergeGroup
	if !isSHA(group.HeadSHA) || !isSHA(group.BaseSHA) || group.Branch() == "" {
		return nil, errors.New("the merge group has no head or no base")
	}
	return enqueueOnly(task.MergeGroup{
		Repo:    e.Repository.ID,
		Number:  group.PullNumber(),
		HeadSHA: group.HeadSHA,
		BaseSHA: group.BaseSHA,
		BaseRef: group.Branch(),
	}), nil
}

func handlePush(e *event) (txFunc, error) {
	branch, isBranch := strings.CutPrefix(e.Ref, "refs/heads/")
	if !isBranch || e.Deleted || strings.HasPrefix(branch, "gh-readonly-queue/") {
		return nil, errIgnored
	}
	repo := e.Repository
	return func(ctx context.Context, tx *store.Store) ([]queue.Task, error) {
		push := store.Push{Ref: branch, Before: e.Before, SHA: e.After, Login: e.Sender.Login, At: e.receivedAt}
		if branch == repo.DefaultBranch {
			// The ledger needs the time of the push itself, even if the event comes days late.
			push.At = approval.ComputeLatestTime(repo.PushTime(), e.receivedAt)
		}
		if err := tx.AddPush(ctx, repo.ID, push); err != nil {
			return nil, err
		}
		if branch == repo.DefaultBranch {
			return []queue.Task{task.Branch{Repo: repo.ID}}, nil
		}
		isBase, err := tx.HasPullsInto(ctx, repo.ID, branch)
		if err != nil || !isBase {
			return nil, err
		}
		return []queue.Task{task.Branch{Repo: repo.ID, Name: branch}}, nil
	}, nil
}

func handleRepository(e *event) (txFunc, error) {
	if e.Action != "edited" {
		return enqueueOnly(task.SyncInstallation{Installation: e.Installation.ID}), nil
	}
	repo := e.Repository
	return func(ctx context.Context, tx *store.Store) ([]queue.Task, error) {
		tasks := []queue.Task{task.Branch{Repo: repo.ID}}
		if e.Changes.DefaultBranch == nil {
			return tasks, nil
		}
		change := store.DefaultBranchChange{Branch: repo.DefaultBranch, Login: e.Sender.Login, At: e.receivedAt}
		return tasks, tx.SetDefaultBranchChange(ctx, repo.ID, change)
	}, nil
}

// handleInstallation marks removed repositories in the delivery's transaction, so that the dashboard hides them before
// the sync runs.
func handleInstallation(e *event) (txFunc, error) {
	if e.Action == "" {
		return nil, errors.New("the event has no action")
	}
	id := e.Installation.ID
	return func(ctx context.Context, tx *store.Store) ([]queue.Task, error) {
		if e.Action == "deleted" {
			return nil, tx.RemoveInstallation(ctx, id, e.receivedAt)
		}
		for _, repo := range e.RemovedRepositories {
			if err := tx.RemoveRepo(ctx, id, repo.ID, e.receivedAt); err != nil {
				return nil, err
			}
		}
		return []queue.Task{task.SyncInstallation{Installation: id}}, nil
	}, nil
}
