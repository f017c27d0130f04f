// Package announce posts to the operator's webhook when new grants await approval or are merged without it.
package announce

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"agentgate/internal/display"

	"agentgate/internal/app/job"
	"agentgate/internal/app/queue"
	"agentgate/internal/app/store"
	"agentgate/internal/app/task"
	"agentgate/internal/model"
	"agentgate/internal/report"
)

const (
	maxLines    = 5
	postTimeout = 10 * time.Second
)

// Register registers the job that posts announcements.
func Register(env *job.Env) {
	queue.Handle(env.Queue, func(ctx context.Context, t task.Announcement, _ queue.Execution) error {
		if env.AnnounceURL == "" {
			return nil
		}
		return postMessage(ctx, env.AnnounceURL, t.Text)
	})
}

// EnqueuePending announces that a review awaits approval. pendingDigest is the digest of its pending grants.
func EnqueuePending(ctx context.Context, j *job.Job, tx *store.Store, r *store.Review, pendingDigest string) error {
	return enqueueMessage(ctx, j, tx, r, pendingDigest, "awaits approval")
}

// EnqueueUnapproved announces the grants that reached the default branch without approval, if there are any.
func EnqueueUnapproved(ctx context.Context, j *job.Job, tx *store.Store, r *store.Review, state string) error {
	if len(r.Detail.Pending) == 0 {
		return nil
	}
	if state == store.Direct {
		return enqueueMessage(ctx, j, tx, r, state, "was pushed directly, with no review")
	}
	return enqueueMessage(ctx, j, tx, r, state, "was merged without approval")
}

// enqueueMessage queues a message, once for each commit and eventKey.
func enqueueMessage(
	ctx context.Context,
	j *job.Job,
	tx *store.Store,
	r *store.Review,
	eventKey, description string,
) error {
	if j.AnnounceURL == "" {
		return nil
	}
	link := fmt.Sprintf("<%s|%s#%d>", j.FormatWebURL("/pull/%d", r.Number), j.Repo.FullName(), r.Number)
	if r.Number == 0 {
		link = fmt.Sprintf("<%s|%s@%.7s>", j.FormatWebURL("/commit/%s", r.HeadSHA), j.Repo.FullName(), r.HeadSHA)
	}
	id := model.Digest(link, r.HeadSHA, eventKey)
	isFirst, err := tx.RecordDelivery(ctx, "announcement "+id)
	if err != nil || !isFirst {
		return err
	}
	lines := []string{link + " " + description + ":"}
	for _, group := range report.GroupGrants(report.Abridge(r.Detail)) {
		if group.Pending && len(lines) <= maxLines {
			lines = append(lines, "• "+escapeForSlack(group.FormatLine(3)))
		}
	}
	return j.EnqueueBackground(ctx, tx, task.Announcement{ID: id, Text: strings.Join(lines, "\n")})
}

// escapeForSlack keeps a repository's text from becoming a link or a mention.
func escapeForSlack(text string) string {
	return strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "@", "@\u200b", "://", ":\u200b//").Replace(text)
}

// postMessage sends a message in the form that Slack's incoming webhooks take. Its errors leave out the address, which
// is a secret.
func postMessage(ctx context.Context, address, text string) error {
	ctx, cancel := context.WithTimeout(ctx, postTimeout)
	defer cancel()
	body, err := display.MarshalJSON(map[string]string{"text": text})
	if err != nil {
		return err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return errors.New("the announcement webhook's address is malformed")
	}
	req.Header.Set("Content-Type", "application/json")
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return errors.New("the announcement webhook cannot be reached")
	}
	_ = resp.Body.Close()
	if resp.StatusCode/100 != 2 {
		return fmt.Errorf("the announcement webhook answered %d", resp.StatusCode)
	}
	return nil
}
