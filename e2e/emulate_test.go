package e2e

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"agentgate/internal/app/setup"
	"agentgate/internal/dev/fakehub"
)

// An emulator is npm's emulate, with one repository. It is an independent implementation of GitHub's API.
type emulator struct{ *testEnvironment }

func startEmulator(t *testing.T) emulator {
	script := os.Getenv("AGENTGATE_TEST_EMULATE")
	if script == "" {
		t.Skip("AGENTGATE_TEST_EMULATE is not set")
	}
	t.Parallel()
	e := emulator{newUnstartedEnvironment(t)}
	addr := findFreeAddr(t)
	e.Config.APIURL = "http://" + addr
	e.Config.WebURL = "http://" + addr
	e.startServer()

	dir := t.TempDir()
	requireNoError(t, os.WriteFile(filepath.Join(dir, "seed.json"), []byte(e.writeSeedFile()), 0o600))
	host, port, _ := net.SplitHostPort(addr)
	args := []string{script, "start", "--service", "github", "--host", host, "--port", port, "--seed", "seed.json"}
	cmd := exec.CommandContext(t.Context(), cmp.Or(os.Getenv("AGENTGATE_TEST_NODE"), "node"), args...)
	cmd.Dir = dir
	cmd.Env = []string{"HOME=" + dir}
	cmd.Stderr = e.log
	requireNoError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	e.waitUntilListening("emulate", addr)
	return e
}

func (e emulator) writeSeedFile() string {
	manifest := setup.LoadManifest()
	const installations = `[{"installation_id": 100, "account": "author", "repository_selection": "all"}]`
	app, err := json.Marshal(map[string]any{
		"app_id":         fakehub.AppID,
		"slug":           fakehub.Slug,
		"name":           manifest.Name,
		"permissions":    manifest.Permissions,
		"events":         manifest.Events,
		"private_key":    string(fakehub.GetPrivateKey()),
		"webhook_url":    e.Server.URL + "/webhook",
		"webhook_secret": fakehub.WebhookSecret,
		"installations":  json.RawMessage(installations),
	})
	requireNoError(e.t, err)
	return fmt.Sprintf(`{"tokens": {"author": {"login": "author"}}, "github": {
		"users": [{"login": "author"}],
		"repos": [{"owner": "author", "name": "app", "auto_init": true}],
		"apps": [%s]}}`, app)
}

// callAPI calls the repository's API as its owner.
func (e emulator) callAPI(method, path, body string) string {
	e.t.Helper()
	address := e.Config.APIURL + "/repos/author/app" + path
	req, err := http.NewRequestWithContext(e.t.Context(), method, address, strings.NewReader(body))
	requireNoError(e.t, err)
	req.Header.Set("Authorization", "Bearer author")
	resp, err := http.DefaultClient.Do(req)
	requireNoError(e.t, err)
	defer func() { _ = resp.Body.Close() }()
	reply, err := io.ReadAll(resp.Body)
	requireNoError(e.t, err)
	if resp.StatusCode >= 300 {
		e.t.Fatalf("%s %s: %s", method, path, reply)
	}
	return string(reply)
}

// putAgent commits the agent at agentAPath, over an old blob if one is given.
func (e emulator) putAgent(branch, oldBlob string, agent files) (blob, commit string) {
	fields := map[string]string{
		"message": "A change",
		"branch":  branch,
		"content": base64.StdEncoding.EncodeToString([]byte(agent[agentAPath])),
	}
	if oldBlob != "" {
		fields["sha"] = oldBlob
	}
	body, err := json.Marshal(fields)
	requireNoError(e.t, err)
	type reply struct{ Content, Commit struct{ SHA string } }
	written := decodeJSON[reply](e.t, []byte(e.callAPI(http.MethodPut, "/contents/"+agentAPath, string(body))))
	return written.Content.SHA, written.Commit.SHA
}

func (e emulator) findNewestRun(sha string) (newest fakehub.Run) {
	type reply struct {
		Runs []fakehub.Run `json:"check_runs"`
	}
	for _, run := range decodeJSON[reply](e.t, []byte(e.callAPI(http.MethodGet, "/commits/"+sha+"/check-runs", ""))).Runs {
		if run.ID > newest.ID {
			newest = run
		}
	}
	return newest
}

func TestAgainstAThirdPartyEmulator(t *testing.T) {
	e := startEmulator(t)
	blob, base := e.putAgent("main", "", readOnlyAgent)
	e.callAPI(http.MethodPost, "/git/refs", fmt.Sprintf(`{"ref": "refs/heads/change", "sha": %q}`, base))
	_, head := e.putAgent("change", blob, agentWithBash)
	e.callAPI(http.MethodPost, "/pulls", `{"title": "A change", "head": "change", "base": "main"}`)

	e.waitUntil("the check", func() bool { return e.findNewestRun(head).Conclusion != "" })
	run := e.findNewestRun(head)
	assertEqual(t, "the conclusion", run.Conclusion, actionRequired)
	annotations := e.callAPI(http.MethodGet, fmt.Sprintf("/check-runs/%d/annotations", run.ID), "")
	e.assertContains(annotations, `"start_line":4`, "shell commands")
	e.assertContains(e.callAPI(http.MethodGet, "/issues/1/comments", ""), "Needs approval: 1 agent gets new grants")

	// Its comment events do not say that they are on a pull request, so commands cannot be tried here.
	e.callAPI(http.MethodPatch, "/pulls/1", `{"state": "closed"}`)
	e.callAPI(http.MethodPatch, "/pulls/1", `{"state": "open"}`)
	e.waitUntil("the reviews", func() bool {
		state, err := e.Server.Store.LoadQueueState(t.Context())
		return err == nil && state.Urgent == 0
	})
	comments := e.callAPI(http.MethodGet, "/issues/1/comments", "")
	assertEqual(t, "review comments", strings.Count(comments, "agentgate:review"), 1)
}
