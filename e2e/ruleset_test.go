package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"agentgate/internal/dev/fakehub"
	"agentgate/internal/github"
	"agentgate/internal/pullrequest/publish"
)

func readShippedRuleset(t *testing.T, name string) string {
	t.Helper()
	return strings.Replace(readRepositoryFile(t, "deploy/"+name), `"APP_ID"`, fmt.Sprint(fakehub.AppID), 1)
}

func TestGitHubWouldAcceptTheRulesets(t *testing.T) {
	if loadAPIDescription() == nil {
		t.Skip("AGENTGATE_TEST_OPENAPI is not set")
	}
	// The description has only the organisation's call. A repository's takes the same, less the choice of repositories.
	allRepositories := `"conditions": {"repository_name": {"include": ["~ALL"], "exclude": []},`
	for _, ruleset := range []string{
		readShippedRuleset(t, "ruleset.json"),
		strings.Replace(readShippedRuleset(t, "ruleset-repository.json"), `"conditions": {`, allRepositories, 1),
	} {
		body := strings.NewReader(ruleset)
		req := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/orgs/acme/rulesets", body)
		req.Header.Set("Content-Type", "application/json")
		requireNoError(t, validateCall(req))
	}
}

func TestTheRulesetsStopACommitThatPassedAgainstAnotherBase(t *testing.T) {
	env := newTestEnvironment(t)
	repo := env.addRepo(readOnlyAgent)
	repo.Push("author", "side", agentWithBash)
	pull := repo.Open(fakehub.Proposal{Base: "side", Files: readme})
	env.expectConclusion(pull, success)
	repo.RequireCheck(fakehub.AppID)
	if err := repo.CheckPush(pull.Head()); err != nil {
		t.Fatal("the required check alone should let the commit through, but: ", err)
	}

	client, err := github.NewApp(
		github.NewHost(env.Hub.APIURL, env.Hub.WebURL, nil),
		fakehub.AppID,
		fakehub.GetPrivateKey(),
	)
	requireNoError(t, err)
	for _, name := range []string{"ruleset.json", "ruleset-repository.json"} {
		requireNoError(t, repo.SetRuleset([]byte(readShippedRuleset(t, name))))
		if repo.CheckPush(pull.Head()) == nil {
			t.Errorf("%s lets the commit be pushed to main", name)
		}
		_, pinned, err := client.GetInstallation(env.org.ID).
			NewRepo("acme", "app").
			FetchCheckRequirement(t.Context(), "main", publish.CheckName)
		requireNoError(t, err)
		assertEqual(t, name+" pins the check to the App", pinned, true)
	}
}
