package publish

import (
	"context"
	"fmt"
	"log/slog"
	"testing"

	"agentgate/internal/dev/fakehub"
	"agentgate/internal/github"
	"agentgate/internal/review"
)

// newTestPull returns a pull request on the stand-in, and a publisher that writes to it with a workflow's token.
func newTestPull(t *testing.T) (*fakehub.Pull, *Publisher) {
	t.Helper()
	hub := fakehub.New(t.TempDir())
	t.Cleanup(hub.Close)
	repo := hub.AddOrganisation("acme").AddRepo("app", fakehub.Files{"a": "1"})
	token := repo.IssueWorkflowToken(map[string]string{"pull_requests": "write"})
	return repo.Propose(fakehub.Files{"a": "2"}), &Publisher{
		GitHub: github.NewHost(hub.APIURL, hub.WebURL, nil).NewTokenInstallation(token).NewRepo("acme", "app"),
		Log:    slog.New(slog.DiscardHandler),
		IsOwnComment: func(_ context.Context, comment github.Comment) (bool, error) {
			return comment.User.Login == fakehub.ActionsLogin, nil
		},
	}
}

func TestPublishCommentKeepsOneComment(t *testing.T) {
	pull, publisher := newTestPull(t)
	var last PostedComment
	expect := func(description string, desired Comment, expected string) {
		t.Helper()
		desired.Number = pull.Number
		comments, err := publisher.GitHub.ListComments(t.Context(), pull.Number)
		if err != nil {
			t.Fatal(err)
		}
		last, err = publisher.PublishComment(t.Context(), desired, comments, last)
		if err != nil {
			t.Fatal(err)
		}
		actual := ""
		for _, comment := range pull.Comments() {
			actual += fmt.Sprintf("[%s]", comment.Body[len(Marker)+1:])
		}
		if actual != expected {
			t.Errorf("%s: the comments are %s, expected %s", description, actual, expected)
		}
	}

	pull.Comment("author", Marker+"\nimitation")
	expect("nothing to say", Comment{Markdown: "quiet"}, "[imitation]")
	expect("the first", Comment{Markdown: "one", ContentDigest: "1", Create: true}, "[imitation][one]")
	expect("only the links differ", Comment{Markdown: "one again", ContentDigest: "1"}, "[imitation][one]")
	pull.EditComment("author", last.ID, Marker+"\ntampered")
	expect("after an edit", Comment{Markdown: "one", ContentDigest: "1"}, "[imitation][one]")
	pull.Comment(fakehub.ActionsLogin, Marker+"\nits reply was lost")
	expect("a second one is deleted", Comment{Markdown: "two", ContentDigest: "2"}, "[imitation][two]")
	pull.DeleteComment("author", last.ID)
	expect("after a deletion", Comment{Markdown: "two", ContentDigest: "2", Create: true}, "[imitation][two]")
}

func TestGetConclusion(t *testing.T) {
	for verdict, expected := range map[review.Verdict][2]string{
		review.Pass:          {Success, Success},
		review.NeedsApproval: {ActionRequired, Neutral},
		review.Fail:          {Failure, Neutral},
		review.Incomplete:    {Failure, Failure},
	} {
		enforced := GetConclusion(&review.Review{Verdict: verdict})
		reportOnly := GetConclusion(&review.Review{Verdict: verdict, ReportOnly: true})
		if actual := [2]string{enforced, reportOnly}; actual != expected {
			t.Errorf("%s, enforced and in report-only mode: got %v, expected %v", verdict, actual, expected)
		}
	}
}

func TestIsInOneHunk(t *testing.T) {
	const patch = "@@ -1,3 +1,4 @@\n a\n+b\n c\n d\n@@ -20 +21 @@ heading\n-x\n+y"
	for lines, expected := range map[[2]int]bool{{1, 4}: true, {4, 5}: false, {21, 21}: true, {22, 22}: false, {4, 21}: false} {
		if actual := isInOneHunk(patch, lines[0], lines[1]); actual != expected {
			t.Errorf("lines %v: got %t", lines, actual)
		}
	}
}
