// Package task defines the work that can be queued.
//
// Queued tasks are stored, so a task's kind, its key and its JSON names must never change.
package task

import (
	"fmt"
	"time"

	"agentgate/internal/app/queue"
	"agentgate/internal/app/store"
	"agentgate/internal/approval"
	"agentgate/internal/command"
	"agentgate/internal/github"
	"agentgate/internal/xslices"
)

// Pull makes a pull request's check and comment match its current state.
type Pull struct {
	Repo   int64 `json:"repo"`
	Number int   `json:"number"`
	// Event is the state in the webhook event. It reveals replication lag in GitHub's API.
	Event *EventState `json:"seen,omitempty"`
}

// EventState is a pull request as an event described it.
type EventState struct {
	HeadSHA   string    `json:"headSha"`
	BaseRef   string    `json:"baseRef"`
	State     string    `json:"state"`
	UpdatedAt time.Time `json:"updatedAt"`
}

func (Pull) Kind() string    { return "pull" }
func (t Pull) Key() string   { return fmt.Sprintf("%d#%d", t.Repo, t.Number) }
func (t Pull) RepoID() int64 { return t.Repo }

// NewPullTasks returns a Pull task for each pull request.
func NewPullTasks(pulls []store.Pull) []queue.Task {
	return xslices.Map(pulls, func(pull store.Pull) queue.Task { return Pull{Repo: pull.Repo, Number: pull.Number} })
}

// MergeGroup puts a check on a merge queue's commit.
type MergeGroup struct {
	Repo    int64  `json:"repo"`
	Number  int    `json:"number"` // of the pull request that the group is named after
	HeadSHA string `json:"headSha"`
	BaseSHA string `json:"baseSha"` // the previous entry of the queue, which may not be the branch's tip
	BaseRef string `json:"baseRef"`
}

func (MergeGroup) Kind() string    { return "group" }
func (t MergeGroup) Key() string   { return fmt.Sprintf("%d@%s", t.Repo, t.HeadSHA) }
func (t MergeGroup) RepoID() int64 { return t.Repo }

// Rerun puts a fresh check on a commit, even if nothing has changed.
type Rerun struct {
	Repo int64  `json:"repo"`
	SHA  string `json:"sha"`
}

func (Rerun) Kind() string    { return "rerun" }
func (t Rerun) Key() string   { return fmt.Sprintf("%d@%s", t.Repo, t.SHA) }
func (t Rerun) RepoID() int64 { return t.Repo }

// CancelCheck replaces the passing check of a commit that is no longer the head of an open pull request.
type CancelCheck struct {
	Repo   int64  `json:"repo"`
	Number int    `json:"number"` // of the pull request that the check was made for
	SHA    string `json:"sha"`
	// KeepIfPassing keeps the check if the commit would pass against the default branch without an approval.
	KeepIfPassing bool `json:"keepIfHarmless,omitempty"`
}

func (CancelCheck) Kind() string    { return "cancel-check" }
func (t CancelCheck) Key() string   { return fmt.Sprintf("%d@%s", t.Repo, t.SHA) }
func (t CancelCheck) RepoID() int64 { return t.Repo }

// Command is a user's request through a comment, the Approve button or an approving review.
type Command struct {
	Verb     string `json:"verb"`
	Argument string `json:"argument,omitempty"`
	// IgnoredVerbs lists the comment's other commands, which do not run.
	IgnoredVerbs []string `json:"ignoredVerbs,omitempty"`
	Repo         int64    `json:"repo"`
	Number       int      `json:"number"` // of the pull request; a button's event does not give it
	Login        string   `json:"login"`
	Via          string   `json:"via"`
	// Source is the id of the comment or the review. For a button it is the time of arrival.
	Source int64 `json:"source"`
	// At is the latest time at which the command can have been given.
	At       time.Time `json:"at"`
	ReviewID string    `json:"review,omitempty"` // the review whose button was pressed
	Commit   string    `json:"commit,omitempty"` // the commit of the approving review
}

// ParseComment returns the command in a comment on a pull request. A bot's comment has none. now bounds the
// command's time.
func ParseComment(repoID int64, number int, comment github.Comment, now time.Time) (t Command, found bool) {
	if comment.User.IsBot() {
		return Command{}, false
	}
	parsed, found := command.Parse(comment.Body)
	return Command{
		Verb:         parsed.Verb,
		Argument:     parsed.Argument,
		IgnoredVerbs: parsed.IgnoredVerbs,
		Repo:         repoID,
		Number:       number,
		Login:        comment.User.Login,
		Via:          approval.ViaComment,
		Source:       comment.ID,
		At:           approval.ComputeLatestTime(comment.CreatedAt, now),
	}, found
}

func (Command) Kind() string    { return "order" }
func (t Command) Key() string   { return fmt.Sprintf("%d-%s-%d", t.Repo, t.Via, t.Source) }
func (t Command) RepoID() int64 { return t.Repo }

// ReviewWithdrawal records that a review was dismissed, or that its reviewer requested changes.
type ReviewWithdrawal struct {
	Repo      int64     `json:"repo"`
	Number    int       `json:"number"`
	Source    int64     `json:"source"` // the id of the review on GitHub
	Dismissed bool      `json:"dismissed,omitempty"`
	Login     string    `json:"login"`
	At        time.Time `json:"at"`
}

func (ReviewWithdrawal) Kind() string    { return "review-withdrawal" }
func (t ReviewWithdrawal) Key() string   { return fmt.Sprintf("%d-%d-%t", t.Repo, t.Source, t.Dismissed) }
func (t ReviewWithdrawal) RepoID() int64 { return t.Repo }

// ReconcileDecisions recovers the approvals and withdrawals of a pull request whose events were lost.
type ReconcileDecisions struct {
	Repo   int64 `json:"repo"`
	Number int   `json:"number"`
}

func (ReconcileDecisions) Kind() string    { return "reconcile-decisions" }
func (t ReconcileDecisions) Key() string   { return fmt.Sprintf("%d#%d", t.Repo, t.Number) }
func (t ReconcileDecisions) RepoID() int64 { return t.Repo }

// Branch handles an update of a branch. It reviews the pull requests into it again, and indexes a default branch.
type Branch struct {
	Repo int64  `json:"repo"`
	Name string `json:"name"` // empty for the default branch
}

func (Branch) Kind() string    { return "branch" }
func (t Branch) Key() string   { return fmt.Sprintf("%d:%s", t.Repo, t.Name) }
func (t Branch) RepoID() int64 { return t.Repo }

// ReconcileRepo finds a repository's open pull requests that have no check, and whether the check is required.
type ReconcileRepo struct {
	Repo int64 `json:"repo"`
}

func (ReconcileRepo) Kind() string    { return "survey" }
func (t ReconcileRepo) Key() string   { return fmt.Sprint(t.Repo) }
func (t ReconcileRepo) RepoID() int64 { return t.Repo }

// History records the changes that a repository had shortly before the App was installed.
type History struct {
	Repo int64  `json:"repo"`
	SHA  string `json:"sha"`
}

func (History) Kind() string    { return "history" }
func (t History) Key() string   { return fmt.Sprint(t.Repo) }
func (t History) RepoID() int64 { return t.Repo }

// SyncInstallation makes an installation and its list of repositories match GitHub's.
type SyncInstallation struct {
	Installation int64 `json:"installation"`
}

func (SyncInstallation) Kind() string  { return "sync" }
func (t SyncInstallation) Key() string { return fmt.Sprint(t.Installation) }

// Sweep recovers events that were missed.
type Sweep struct{}

func (Sweep) Kind() string { return "sweep" }
func (Sweep) Key() string  { return "" }

// Announcement posts a message to the operator's webhook.
type Announcement struct {
	ID   string `json:"id"`
	Text string `json:"text"`
}

func (Announcement) Kind() string  { return "announcement" }
func (t Announcement) Key() string { return t.ID }

// Among background tasks, checks run first, then these in order of rank.

func (Branch) Rank() int        { return 1 }
func (ReconcileRepo) Rank() int { return 2 }
func (History) Rank() int       { return 3 }
