package webhook

import (
	"errors"
	"strings"
	"time"

	"agentgate/internal/github"
)

// event holds the fields that any handler reads from a payload.
type event struct {
	Action       string            `json:"action"`
	Repository   github.Repository `json:"repository"`
	Sender       github.User       `json:"sender"`
	Installation struct {
		ID int64 `json:"id"`
	} `json:"installation"`

	Pull    github.Pull `json:"pull_request"`
	Changes struct {
		Base          *struct{} `json:"base"`
		DefaultBranch *struct{} `json:"default_branch"`
	} `json:"changes"`
	Issue struct {
		Number int         `json:"number"`
		User   github.User `json:"user"`
		Pull   *struct{}   `json:"pull_request"`
	} `json:"issue"`
	Comment github.Comment `json:"comment"`
	Review  github.Review  `json:"review"`

	CheckRun        github.CheckRun `json:"check_run"`
	CheckSuite      github.CheckRun `json:"check_suite"`
	RequestedAction struct {
		Identifier string `json:"identifier"`
	} `json:"requested_action"`
	MergeGroup github.MergeGroup `json:"merge_group"`

	// A push.
	Ref     string `json:"ref"`
	Before  string `json:"before"`
	After   string `json:"after"`
	Deleted bool   `json:"deleted"`

	RemovedRepositories []github.Repository `json:"repositories_removed"`

	receivedAt time.Time
}

// validateOrigin returns an error unless the event names its installation and repository.
func (e *event) validateOrigin(name string) error {
	if e.Installation.ID == 0 {
		return errors.New("the event names no installation")
	}
	repo := e.Repository
	needsRepo := !strings.HasPrefix(name, "installation")
	if needsRepo && (repo.ID == 0 || repo.Name == "" || repo.Owner.Login == "") {
		return errors.New("the event names no repository")
	}
	return nil
}

func isSHA(text string) bool {
	return len(text) >= 40 && len(text) <= 64 && strings.Trim(text, "0123456789abcdef") == ""
}
