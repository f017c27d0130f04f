// Package publish writes a review to GitHub: as a check run, a comment and suggested fixes. It needs a GitHub client
// but no database, so the App and the Action share it.
//
// Any write can succeed although its reply is lost. Every method can therefore be called again without posting
// anything twice.
package publish

import (
	"context"
	"log/slog"

	"agentgate/internal/github"
	"agentgate/internal/pullrequest"
)

// Publisher writes to one repository.
type Publisher struct {
	GitHub *github.Repo
	Log    *slog.Logger
	// IsOwnComment reports whether a comment is by the account that GitHub calls are made as.
	IsOwnComment func(context.Context, github.Comment) (bool, error)
}

func (p *Publisher) ignoreRejection(err error) error { return pullrequest.IgnoreRejection(p.Log, err) }
