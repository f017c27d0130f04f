package action

import (
	"context"
	"errors"
	"fmt"
	"time"

	"agentgate/internal/approval"
	"agentgate/internal/github"
	"agentgate/internal/lazy"
	"agentgate/internal/policy"
	"agentgate/internal/pullrequest"
)

const (
	maxAttempts    = 4
	initialBackoff = 500 * time.Millisecond
	// maxBackoff is the longest that a job waits for a rate limit. Runner minutes are billed.
	maxBackoff = 2 * time.Minute
)

// A session is one attempt at the job's reads. It fetches each resource once.
type session struct {
	*job
	reader      *pullrequest.Reader
	policy      pullrequest.Policy
	permissions lazy.FutureMap[string, github.Permission]
}

// runInSession runs read with retries. Each attempt gets a new session.
func (j *job) runInSession(ctx context.Context, read func(*session) error) error {
	return j.retry(ctx, func() error {
		effectivePolicy, err := j.readPolicy(ctx)
		if err != nil {
			return err
		}
		reader := pullrequest.NewReader(j.github, j.name == policy.OrgRepository, pullrequest.NewCache())
		return read(&session{job: j, reader: reader, policy: effectivePolicy})
	})
}

// retry runs operation, and runs it again after a temporary failure, such as a commit that the API does not show yet.
func (j *job) retry(ctx context.Context, operation func() error) error {
	for attempt := 1; ; attempt++ {
		err := operation()
		backoff := initialBackoff << (attempt - 1)
		if rateLimit, ok := errors.AsType[*github.RateLimitError](err); ok {
			backoff = time.Until(rateLimit.RetryAt())
		}
		isPermanent := pullrequest.IsPermanent(err) || github.IsPermanent(err) && !github.IsNotFound(err)
		if err == nil || isPermanent || attempt == maxAttempts || backoff > maxBackoff {
			return err
		}
		j.log.Warn("retrying", "error", err)
		if err := sleep(ctx, backoff); err != nil {
			return err
		}
	}
}

// readPolicy reads the repository's policy from its default branch, so that a pull request cannot configure its own
// review.
func (j *job) readPolicy(ctx context.Context) (pullrequest.Policy, error) {
	own := pullrequest.PolicyFile{Name: fmt.Sprintf("%s/%s:%s", j.owner, j.name, policy.RepositoryPath)}
	text, err := j.github.FetchFile(ctx, policy.RepositoryPath)
	switch {
	case err == nil:
		own.Present = true
		own.Text = text
	case github.IsNotFound(err):
	case github.IsRejected(err):
		own.Problem = fmt.Sprintf("cannot be read (%v)", err)
		if github.IsTemporary(err) {
			own.TransientErr = err
		}
	default:
		return pullrequest.Policy{}, err
	}
	return pullrequest.NewPolicy(j.orgPolicy, own)
}

func (s *session) fetchPermission(ctx context.Context, login string) (github.Permission, error) {
	return s.permissions.Go(login, func() (github.Permission, error) { return s.github.FetchPermission(ctx, login) })()
}

// A pullRequestReview is a pull request's review, with the approvals in its comments applied.
type pullRequestReview struct {
	pullrequest.MergeReview
	pull     github.Pull
	comments []github.Comment
	// commentsErr is set if the comments could not be read. No approval counts then.
	commentsErr error
	approvals   []approval.Approval
	// revokedComments contains the comments that precede the last revoke.
	revokedComments []github.Comment
	// rejections maps a comment id to the reason why an approval does not count, or counts only in part.
	rejections map[int64]string
}

func (s *session) reviewPullRequest(ctx context.Context, pull github.Pull) (*pullRequestReview, error) {
	comments := lazy.Go(func() ([]github.Comment, error) { return s.github.ListComments(ctx, pull.Number) })
	merge, err := s.reader.ReviewMerge(ctx, s.policy, pull.Base.Ref, pull.Head.SHA)
	if err != nil {
		return nil, err
	}
	result := &pullRequestReview{MergeReview: merge, pull: pull, rejections: map[int64]string{}}
	result.comments, result.commentsErr = comments()
	if len(result.Pending) == 0 {
		return result, nil
	}
	if result.commentsErr != nil && !github.IsRejected(result.commentsErr) {
		return nil, result.commentsErr
	}
	if err := s.readApprovals(ctx, result); err != nil {
		return nil, err
	}
	result.ApplyApprovals(s.policy.Policy, result.approvals)
	return result, nil
}

func sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(duration):
		return nil
	}
}
