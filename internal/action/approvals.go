package action

import (
	"context"
	"slices"

	"agentgate/internal/approval"
	"agentgate/internal/command"
	"agentgate/internal/github"
	"agentgate/internal/pullrequest"
)

// The reasons why a comment is not an approval. The rules on who may approve have their own messages, in package
// approval.
const (
	missingCodeMessage   = "An approval here needs the review's code. Copy the whole line from the review."
	invalidCodeMessage   = "That code does not stand for this pull request's new grants. Copy the line from the newest review."
	editedCommentMessage = "An edited comment does not count as an approval. Post the line in a new comment."
)

// maxApprovalCount is how many of the approvals since the last revoke are read. Each can cost a review of its own.
const maxApprovalCount = 20

// readApprovals finds the approvals in a pull request's comments that no later comment revokes.
func (s *session) readApprovals(ctx context.Context, result *pullRequestReview) error {
	for i, comment := range slices.Backward(result.comments) {
		parsed, _ := command.Parse(comment.Body)
		if !command.IsDecision(parsed.Verb) || comment.User.IsBot() {
			continue
		}
		permission, err := s.fetchPermission(ctx, comment.User.Login)
		if err != nil {
			return err
		}
		issuer := pullrequest.Issuer{Login: comment.User.Login, Permission: permission}
		if !issuer.MayIssue(parsed.Verb, result.pull.User.Login) {
			continue
		}
		if parsed.Verb == command.Revoke {
			result.revokedComments = result.comments[:i]
			break
		}
		if len(result.approvals) == maxApprovalCount {
			break
		}
		a, rejection, err := s.readApproval(ctx, result, comment, parsed.Argument)
		if err != nil {
			return err
		}
		result.rejections[comment.ID] = rejection
		if len(a.Covers) > 0 {
			result.approvals = append(result.approvals, a)
		}
	}
	slices.Reverse(result.approvals)
	return nil
}

// readApproval computes what one approving comment, by someone with write access, covers.
func (s *session) readApproval(
	ctx context.Context,
	current *pullRequestReview,
	comment github.Comment,
	argument string,
) (a approval.Approval, rejection string, err error) {
	code, reason := approval.SplitArgument(argument)
	switch {
	case isEdited(comment):
		return a, editedCommentMessage, nil
	case code == "":
		return a, missingCodeMessage, nil
	}
	shown, found, err := s.reviewCommitOfCode(ctx, current.MergeReview, code)
	if err != nil || !found {
		return a, invalidCodeMessage, err
	}
	approved, found, err := s.reader.FindApprovedVersion(ctx, shown, code)
	if err != nil || !found {
		return a, invalidCodeMessage, err
	}

	login := comment.User.Login
	permission, err := s.fetchPermission(ctx, login)
	if err != nil {
		return a, "", err
	}
	request := approval.Request{
		Login:      login,
		IsAdmin:    permission.IsAdmin(),
		Via:        approval.ViaComment,
		PullAuthor: current.pull.User.Login,
		Grants:     shown.Grants(),
	}
	request.Teams, err = pullrequest.ListApproverTeams(ctx, s.teamsClient, s.policy.Policy, login)
	if err != nil {
		return a, "", err
	}
	request.Authored, err = s.reader.FindAuthoredGrants(ctx, s.log, s.policy.EffectivePolicy, pullrequest.AuthorQuery{
		Login:       login,
		ApprovedAt:  comment.CreatedAt,
		HeadRef:     current.pull.GetHeadBranch(),
		Version:     shown.Version,
		Grants:      request.Grants,
		KnownPushes: s.event.listPushes(current.pull),
	})
	if err != nil {
		return a, "", err
	}

	a.Decision = approval.Decision{
		Kind:   approval.Approve,
		Via:    approval.ViaComment,
		Source: comment.ID,
		Login:  login,
		Teams:  request.Teams,
		Reason: approval.SanitizeReason(reason),
		At:     comment.CreatedAt,
	}
	a.Covers, rejection = request.Evaluate(s.policy.Policy)
	a.Shown = request.Grants.IDs()
	err = s.reader.CompareWithApproved(ctx, s.policy.EffectivePolicy, &a, approved, current.Version)
	return a, rejection, err
}

// reviewCommitOfCode reviews the commit that a code names against today's base.
func (s *session) reviewCommitOfCode(
	ctx context.Context,
	current pullrequest.MergeReview,
	code approval.Code,
) (shown pullrequest.MergeReview, found bool, err error) {
	switch code.Commit() {
	case "":
		return shown, false, nil
	case current.Version.Head:
		shown = current
	default:
		shown, err = s.reader.ReviewMerge(ctx, s.policy, current.Version.BaseRef, code.Commit())
		if github.IsRejected(err) || pullrequest.IsPermanent(err) {
			return shown, false, nil // there is no such commit, or it cannot have been reviewed
		}
		if err != nil {
			return shown, false, err
		}
	}
	return shown, true, nil
}

// listPushes returns the push to pull that started this job, if one did. For a fork it is the only push that is known.
func (e event) listPushes(pull github.Pull) []github.Push {
	if e.Action != "synchronize" || e.Pull.Number != pull.Number {
		return nil
	}
	return []github.Push{{Before: e.Before, After: pull.Head.SHA, Actor: e.Sender}}
}
