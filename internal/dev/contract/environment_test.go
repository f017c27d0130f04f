package contract

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"agentgate/internal/dev/fakehub"
	"agentgate/internal/github"
)

const (
	// A real GitHub is eventually consistent, and runs workflows asynchronously.
	pollInterval = 2 * time.Second
	pollTimeout  = 5 * time.Minute
)

type object = map[string]any

// An account calls the API about one repository, with a person's token.
type account struct {
	t          *testing.T
	apiURL     string
	repository string // OWNER/NAME
	token      string
}

// A testEnvironment is a scratch repository, and one test's own base branch in it.
type testEnvironment struct {
	account               // the repository's administrator
	client  *github.Repo  // agentgate's client, with that token
	fork    account       // an outsider and their fork; optional on GitHub
	app     *github.App   // optional on GitHub
	standIn *fakehub.Repo // nil on GitHub

	baseBranch string
	rootSHA    string // where baseBranch started
}

func newTestEnvironment(t *testing.T) *testEnvironment {
	t.Helper()
	env := new(testEnvironment)
	if repository := os.Getenv("AGENTGATE_CONTRACT_REPOSITORY"); repository != "" {
		env.connectToGitHub(t, repository)
	} else {
		env.startStandIn(t)
	}
	env.client = env.newClient(env.newHost().NewTokenInstallation(env.token))
	info, err := env.client.FetchInfo(t.Context())
	requireNoError(t, err)
	env.rootSHA, err = env.client.FetchBranchTip(t.Context(), info.DefaultBranch)
	requireNoError(t, err)
	env.baseBranch = env.createBranch(env.rootSHA)
	return env
}

func (env *testEnvironment) connectToGitHub(t *testing.T, repository string) {
	t.Helper()
	getVariable := func(name string) string { return os.Getenv("AGENTGATE_CONTRACT_" + name) }
	apiURL := cmp.Or(getVariable("API_URL"), "https://api.github.com")
	env.account = account{t: t, apiURL: apiURL, repository: repository, token: getVariable("TOKEN")}
	env.fork = account{t: t, apiURL: apiURL, repository: getVariable("FORK"), token: getVariable("FORK_TOKEN")}
	if env.token == "" {
		t.Fatal("AGENTGATE_CONTRACT_TOKEN is not set")
	}
	if getVariable("APP_ID") == "" {
		return
	}
	appID, err := strconv.ParseInt(getVariable("APP_ID"), 10, 64)
	requireNoError(t, err)
	privateKey, err := os.ReadFile(getVariable("APP_KEY_FILE"))
	requireNoError(t, err)
	env.app, err = github.NewApp(env.newHost(), appID, privateKey)
	requireNoError(t, err)
}

func (env *testEnvironment) startStandIn(t *testing.T) {
	t.Helper()
	t.Parallel()
	hub := fakehub.New(t.TempDir())
	t.Cleanup(hub.Close)
	permissions := map[string]string{}
	for _, name := range []string{"actions", "checks", "contents", "pull_requests"} {
		permissions[name] = "write"
	}
	hub.RegisterApp(permissions, nil)
	env.standIn = hub.AddOrganisation("acme").Install().AddRepo("scratch", fakehub.Files{"README.md": "Scratch."})
	env.standIn.MakePublic()
	hub.AddOrganisation("outsider").AddEmptyRepo("scratch").SetPermission("outsider", "admin")
	env.account = account{
		t:          t,
		apiURL:     hub.APIURL,
		repository: "acme/scratch",
		token:      hub.IssueUserToken("admin", true),
	}
	env.fork = account{
		t:          t,
		apiURL:     hub.APIURL,
		repository: "outsider/scratch",
		token:      hub.IssueUserToken("outsider", true),
	}
	var err error
	env.app, err = github.NewApp(env.newHost(), fakehub.AppID, fakehub.GetPrivateKey())
	requireNoError(t, err)
}

func (env *testEnvironment) newHost() *github.Host { return github.NewHost(env.apiURL, "", nil) }

func (env *testEnvironment) newClient(installation *github.Installation) *github.Repo {
	owner, name, _ := strings.Cut(env.repository, "/")
	return installation.NewRepo(owner, name)
}

// newAppClient returns a client with the App's installation token, or skips the test if there is no App.
func (env *testEnvironment) newAppClient() *github.Repo {
	env.t.Helper()
	if env.app == nil {
		env.t.Skip("set AGENTGATE_CONTRACT_APP_ID and AGENTGATE_CONTRACT_APP_KEY_FILE")
	}
	installations, err := env.app.ListInstallations(env.t.Context())
	requireNoError(env.t, err)
	for _, installation := range installations {
		if strings.EqualFold(installation.Account.Login, env.getOwner()) {
			return env.newClient(env.app.GetInstallation(installation.ID))
		}
	}
	env.t.Fatalf("the App is not installed on %s", env.getOwner())
	return nil
}

// openPull opens a pull request that adds one file to baseBranch, whose tip is baseSHA.
func (env *testEnvironment) openPull(baseBranch, baseSHA, path, text string) github.Pull {
	env.t.Helper()
	branch := env.createBranch(baseSHA)
	env.commitFile(branch, path, text)
	return env.createPull(branch, baseBranch)
}

func (env *testEnvironment) openSimplePull() github.Pull {
	env.t.Helper()
	return env.openPull(env.baseBranch, env.rootSHA, "contract.txt", "text")
}

// openForkPull opens a pull request from the fork, or skips the test if there is none.
func (env *testEnvironment) openForkPull(path, text string) github.Pull {
	env.t.Helper()
	if env.fork.repository == "" {
		env.t.Skip("set AGENTGATE_CONTRACT_FORK and AGENTGATE_CONTRACT_FORK_TOKEN")
	}
	branch := env.fork.createBranch(env.rootSHA)
	env.fork.commitFile(branch, path, text)
	outsider := env.fork
	outsider.repository = env.repository
	return outsider.createPull(env.fork.getOwner()+":"+branch, env.baseBranch)
}

// waitUntil polls until condition holds. The stand-in is synchronous, so there it must hold at once.
func (env *testEnvironment) waitUntil(description string, condition func() bool) {
	env.t.Helper()
	deadline := time.Now().Add(pollTimeout)
	for ticks := time.Tick(pollInterval); !condition(); <-ticks {
		if env.standIn != nil || time.Now().After(deadline) {
			env.t.Fatal("timeout while waiting until ", description)
		}
	}
}

func (a account) getOwner() string {
	owner, _, _ := strings.Cut(a.repository, "/")
	return owner
}

// send makes a call under the repository's path, and decodes the response into result unless that is nil.
func (a account) send(method, path string, body object, result any) {
	a.t.Helper()
	var encoded []byte
	if body != nil {
		var err error
		encoded, err = json.Marshal(body)
		requireNoError(a.t, err)
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute) // t.Context ends before the cleanups run
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, method, a.apiURL+"/repos/"+a.repository+path, bytes.NewReader(encoded))
	requireNoError(a.t, err)
	req.Header.Set("Authorization", "Bearer "+a.token)
	resp, err := http.DefaultClient.Do(req)
	requireNoError(a.t, err)
	defer func() { _ = resp.Body.Close() }()
	text, err := io.ReadAll(resp.Body)
	requireNoError(a.t, err)
	if resp.StatusCode >= http.StatusMultipleChoices {
		a.t.Fatalf("%s %s: status %d: %s", method, path, resp.StatusCode, text)
	}
	if result != nil {
		requireNoError(a.t, json.Unmarshal(text, result))
	}
}

// createBranch creates a branch that is deleted after the test, which also closes its pull requests.
func (a account) createBranch(sha string) string {
	a.t.Helper()
	branch := "contract/" + strings.ToLower(rand.Text())
	a.send(http.MethodPost, "/git/refs", object{"ref": "refs/heads/" + branch, "sha": sha}, nil)
	a.t.Cleanup(func() { a.send(http.MethodDelete, "/git/refs/heads/"+branch, nil, nil) })
	return branch
}

// commitFile adds a file to a branch, and returns the commit.
func (a account) commitFile(branch, path, text string) string {
	a.t.Helper()
	var result struct {
		Commit github.ObjectRef `json:"commit"`
	}
	body := object{"branch": branch, "message": "Add " + path + " to " + branch, "content": []byte(text)}
	a.send(http.MethodPut, "/contents/"+path, body, &result)
	return result.Commit.SHA
}

func (a account) createPull(head, base string) (pull github.Pull) {
	a.t.Helper()
	a.send(http.MethodPost, "/pulls", object{"title": a.t.Name(), "head": head, "base": base}, &pull)
	return pull
}

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func assertEqual[T comparable](t *testing.T, description string, actual, expected T) {
	t.Helper()
	if actual != expected {
		t.Errorf("%s: got %v, expected %v", description, actual, expected)
	}
}
