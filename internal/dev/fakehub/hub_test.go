package fakehub

import (
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"
)

// These tests pin the ways in which the hub is as strict as GitHub. Without them, tests of the service could pass
// because the hub had become easy.

func newRepo(t *testing.T) *Repo {
	t.Helper()
	hub := New(t.TempDir())
	t.Cleanup(hub.Close)
	hub.RegisterApp(map[string]string{"contents": "read", "pull_requests": "read"}, []string{"push", "merge_group"})
	return hub.AddOrganisation("acme").Install().AddRepo("app", Files{"README.md": "Read me."})
}

// assertResponse checks the status of a GET by an admin, and that the reply contains a text.
func assertResponse(t *testing.T, hub *Hub, address string, status int, text string) {
	t.Helper()
	req := must(http.NewRequestWithContext(t.Context(), http.MethodGet, address, nil))
	req.Header.Set("Authorization", "Bearer "+hub.IssueUserToken("admin", true))
	resp, err := http.DefaultTransport.RoundTrip(req)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = resp.Body.Close() }()
	if body := string(must(io.ReadAll(resp.Body))); resp.StatusCode != status || !strings.Contains(body, text) {
		t.Errorf("%s: got %d %s, expected %d with %q", address, resp.StatusCode, body, status, text)
	}
}

func TestReadsLagUntilEndLag(t *testing.T) {
	repo := newRepo(t)
	hub := repo.hub
	api := hub.APIURL + "/repos/acme/app"
	pull := repo.Propose(Files{"a": "one"})
	oldHead := pull.Head()
	oldTip := repo.GetTip("main")

	hub.Configure(func(b *Behaviour) { b.ReadLag = time.Hour })
	pull.Push("author", Files{"a": "two"})
	pull.Comment("author", "A remark.")
	repo.Push("admin", "main", Files{"b": "one"})
	repo.Propose(Files{"c": "one"})
	assertResponse(t, hub, api+"/pulls/1", http.StatusOK, oldHead)
	assertResponse(t, hub, api+"/issues/1/comments", http.StatusOK, "[]")
	assertResponse(t, hub, api+"/git/ref/heads/main", http.StatusOK, oldTip)
	assertResponse(t, hub, api+"/pulls/2", http.StatusNotFound, "")

	hub.EndLag()
	assertResponse(t, hub, api+"/pulls/1", http.StatusOK, pull.Head())
	assertResponse(t, hub, api+"/issues/1/comments", http.StatusOK, "A remark.")
	assertResponse(t, hub, api+"/git/ref/heads/main", http.StatusOK, repo.GetTip("main"))
	assertResponse(t, hub, api+"/pulls/2", http.StatusOK, "")
}

func TestGitHubRejections(t *testing.T) {
	repo := newRepo(t)
	hub := repo.hub
	api := hub.APIURL + "/repos/acme/app"
	empty := repo.Push("admin", "main", Files{"README.md": Delete})
	assertResponse(t, hub, api+"/git/trees/"+empty, http.StatusNotFound, "")

	repo.installation.UseFreePlan()
	assertResponse(t, hub, api+"/rules/branches/main", http.StatusForbidden, "Upgrade to GitHub Pro")
	repo.MakePublic()
	assertResponse(t, hub, api+"/rules/branches/main", http.StatusOK, "")

	query := url.Values{"client_id": {ClientID}, "state": {"s"}, "code_challenge_method": {"S256"}}
	signIn := hub.WebURL + "/login/oauth/authorize?" + query.Encode()
	hub.SignInAs("contractor")
	assertResponse(t, hub, signIn, http.StatusFound, "")
	hub.AddOutsider("contractor")
	assertResponse(t, hub, signIn, http.StatusNotFound, "")
}

func TestAMergeQueueBuildsOnItsPreviousEntry(t *testing.T) {
	for _, method := range []MergeMethod{Squash, MergeCommit, Rebase} {
		repo := newRepo(t)
		queue := repo.NewMergeQueue("main", method)
		first := queue.Add("admin", repo.Propose(Files{"first": "text"}))
		removed := queue.Add("admin", repo.Propose(Files{"removed": "text"}))
		last := queue.Add("admin", repo.Propose(Files{"last": "text"}))
		if first.BaseSHA != repo.GetTip("main") || last.BaseSHA != removed.HeadSHA {
			t.Errorf("%s: the groups are %v", method, queue.Groups())
		}
		queue.Remove(removed.Pull)
		queue.Merge(last.Pull)

		api := repo.hub.APIURL + "/repos/acme/app"
		assertResponse(t, repo.hub, api+"/contents/first", http.StatusOK, "")
		assertResponse(t, repo.hub, api+"/contents/removed", http.StatusNotFound, "")
		assertResponse(t, repo.hub, api+"/contents/last", http.StatusOK, "")
		assertResponse(t, repo.hub, api+"/pulls/1", http.StatusOK, `"merged":true`)
	}
}

func TestAPushIsForcedOnlyIfItLosesCommits(t *testing.T) {
	repo := newRepo(t)
	first := repo.GetTip("main")
	repo.ForcePush("admin", "main", repo.Commit("admin", first, nil))
	repo.ForcePush("admin", "main", first)
	if got := repo.updates[1].kind + " " + repo.updates[2].kind; got != "push force_push" {
		t.Errorf("got %s", got)
	}
}
