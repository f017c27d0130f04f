package github

import (
	"cmp"
	"encoding/json"
	"strings"
	"time"
)

// WebFlowLogin commits what people edit or merge on GitHub's website.
const WebFlowLogin = "web-flow"

// User is a user, a bot or an organisation.
type User struct {
	Login string `json:"login"`
	Type  string `json:"type"`
}

// IsBot reports whether the user is an App's.
func (u User) IsBot() bool { return u.Type == "Bot" || strings.HasSuffix(u.Login, "[bot]") }

// Repository is a repository as responses and events give it.
type Repository struct {
	ID            int64           `json:"id"`
	Name          string          `json:"name"`
	Owner         User            `json:"owner"`
	DefaultBranch string          `json:"default_branch"`
	Private       *bool           `json:"private"`
	Archived      bool            `json:"archived"`
	OpenIssues    int             `json:"open_issues_count"`
	PushedAt      json.RawMessage `json:"pushed_at"` // a string, or in push events a number
}

// IsPublic reports whether GitHub said that everyone can read the repository.
func (r Repository) IsPublic() bool { return r.Private != nil && !*r.Private }

// PushTime returns when GitHub received the push that a push event is about, or the zero time for any other event.
func (r Repository) PushTime() time.Time {
	var seconds int64
	if json.Unmarshal(r.PushedAt, &seconds) != nil || seconds == 0 {
		return time.Time{}
	}
	return time.Unix(seconds, 0)
}

// PullRef is the head or the base of a pull request.
type PullRef struct {
	Ref  string     `json:"ref"`
	SHA  string     `json:"sha"`
	Repo Repository `json:"repo"` // zero where a fork was deleted
}

// Stack is a native stack of pull requests. It is zero for a pull request that is in none.
type Stack struct {
	Base PullRef `json:"base"` // the branch that every layer finally merges into
	// Position is the layer's index, from 1 at the bottom.
	Position int `json:"position"`
}

// Pull is a pull request.
type Pull struct {
	Number    int       `json:"number"`
	State     string    `json:"state"`
	Title     string    `json:"title"`
	Draft     bool      `json:"draft"`
	User      User      `json:"user"`
	Head      PullRef   `json:"head"`
	Base      PullRef   `json:"base"`
	Stack     Stack     `json:"stack"`
	Comments  *int      `json:"comments"` // absent in lists
	CreatedAt time.Time `json:"created_at"`
	UpdatedAt time.Time `json:"updated_at"`
	MergedAt  time.Time `json:"merged_at"`
	MergedBy  User      `json:"merged_by"` // absent in lists
	// MergeCommitSHA is what the base branch was at after the merge. Before a merge it is only a test merge.
	MergeCommitSHA string `json:"merge_commit_sha"`
}

// GetHeadBranch returns the pull request's branch, or "" if that is in a fork.
func (p Pull) GetHeadBranch() string {
	if p.Head.Repo.ID != p.Base.Repo.ID {
		return ""
	}
	return p.Head.Ref
}

// IsStacked reports whether the pull request is a layer of a native stack.
func (p Pull) IsStacked() bool { return p.Stack.Base.Ref != "" }

// GetTargetBranch returns the branch that a merge puts the pull request on. A stack's upper layer has another as its base.
func (p Pull) GetTargetBranch() string { return cmp.Or(p.Stack.Base.Ref, p.Base.Ref) }

// Comment is a comment on a pull request, or on a line of one.
type Comment struct {
	ID        int64     `json:"id"`
	Body      string    `json:"body"`
	User      User      `json:"user"`
	CreatedAt time.Time `json:"created_at"`
	UpdatedAt time.Time `json:"updated_at"` // to the second, so an edit within the first second may not show
	Via       struct {
		ID int64 `json:"id"`
	} `json:"performed_via_github_app"`
}

// ObjectRef points at a commit or a tree.
type ObjectRef struct {
	SHA string `json:"sha"`
}

// Commit is a commit, with the accounts that GitHub takes its author and committer for.
type Commit struct {
	SHA       string      `json:"sha"`
	Author    User        `json:"author"`
	Committer User        `json:"committer"`
	Parents   []ObjectRef `json:"parents"`
	Detail    struct {
		Committer struct {
			Date time.Time `json:"date"`
		} `json:"committer"`
	} `json:"commit"`
}

// InstallationInfo is an installation of the App.
type InstallationInfo struct {
	ID          int64             `json:"id"`
	Account     User              `json:"account"`
	SuspendedAt time.Time         `json:"suspended_at"`
	Selection   string            `json:"repository_selection"`
	Permissions map[string]string `json:"permissions"`
}
