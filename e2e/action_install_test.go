package e2e

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"agentgate/internal/dev/fakehub"
)

// A release is a copy of the Action as a release's tag has it, and a server with that release's archive.
type release struct {
	actionDir string
	serverURL string
	archive   string
}

func newRelease(t *testing.T, actionDir, program string) release {
	t.Helper()
	copyFile(t, "../action.yml", filepath.Join(actionDir, "action.yml"))
	copyFile(t, "../deploy/install.sh", filepath.Join(actionDir, "deploy", "install.sh"))

	served := t.TempDir()
	name := fmt.Sprintf("agentgate-v1.2.3-%s-%s", runtime.GOOS, runtime.GOARCH)
	archive := filepath.Join(served, name+".tar.gz")
	copyFile(t, program, filepath.Join(served, name, "agentgate"))
	pack := exec.CommandContext(t.Context(), "sh", "-c", `tar -cf - "$0" | gzip -1 >"$0.tar.gz"`, name)
	pack.Dir = served
	requireNoError(t, pack.Run())
	data, err := os.ReadFile(archive)
	requireNoError(t, err)
	sums := fmt.Sprintf("%064d  agentgate-v1.2.3-plan9-386.tar.gz\n%x  %s.tar.gz\n", 0, sha256.Sum256(data), name)
	requireNoError(t, os.WriteFile(filepath.Join(actionDir, "deploy", "SHA256SUMS"), []byte(sums), 0o600))

	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasSuffix(r.URL.Path, "/releases/download/v1.2.3/"+name+".tar.gz") {
			http.NotFound(w, r)
			return
		}
		http.ServeFile(w, r, archive)
	}))
	t.Cleanup(server.Close)
	return release{actionDir: actionDir, serverURL: server.URL, archive: archive}
}

func copyFile(t *testing.T, from, to string) {
	t.Helper()
	data, err := os.ReadFile(from)
	requireNoError(t, err)
	requireNoError(t, os.MkdirAll(filepath.Dir(to), 0o700))
	requireNoError(t, os.WriteFile(to, data, 0o700))
}

// install runs the install script, and returns what it and then the installed program print.
func (r release) install(t *testing.T) string {
	t.Helper()
	directory := t.TempDir()
	script := filepath.Join(r.actionDir, "deploy", "install.sh")
	log, _ := exec.CommandContext(t.Context(), script, directory, r.serverURL+"/o/r/releases/download").CombinedOutput()
	printed, _ := exec.CommandContext(t.Context(), filepath.Join(directory, "agentgate")).Output()
	return string(log) + string(printed)
}

func TestActionInstall(t *testing.T) {
	t.Parallel()
	program := filepath.Join(t.TempDir(), "program")
	requireNoError(t, os.WriteFile(program, []byte("#!/bin/sh\necho from the archive\n"), 0o700))
	r := newRelease(t, t.TempDir(), program)
	source := "package main\n\nimport \"os\"\n\nfunc main() { os.Stdout.WriteString(\"from the source\") }\n"
	requireNoError(t, os.MkdirAll(filepath.Join(r.actionDir, "cmd", "agentgate"), 0o700))
	requireNoError(t, os.WriteFile(filepath.Join(r.actionDir, "cmd", "agentgate", "main.go"), []byte(source), 0o600))
	requireNoError(t, os.WriteFile(filepath.Join(r.actionDir, "go.mod"), []byte("module agentgate\n"), 0o600))

	expect := func(description, suffix string) {
		t.Helper()
		if actual := strings.TrimSpace(r.install(t)); !strings.HasSuffix(actual, suffix) {
			t.Errorf("%s: the output does not end with %q:\n%s", description, suffix, actual)
		}
	}
	expect("a release", "Installed agentgate v1.2.3.\nfrom the archive")

	sums := filepath.Join(r.actionDir, "deploy", "SHA256SUMS")
	original, err := os.ReadFile(r.archive)
	requireNoError(t, err)
	requireNoError(t, os.WriteFile(r.archive, append(original, 0), 0o600))
	expect("a changed archive", fmt.Sprintf("but this release expects %x", sha256.Sum256(original)))

	requireNoError(t, os.Remove(r.archive))
	expect("a missing archive", "from the source")
	requireNoError(t, os.Remove(sums))
	expect("no release", "from the source")
}

func TestPublishRelease(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("a private release contains only the Linux archives")
	}
	t.Parallel()
	for _, test := range []struct {
		version, visibility string
		isPrerelease        bool
	}{{"v1.2.3", "private", false}, {"v1.2.3-rc", "public", true}} {
		root := t.TempDir()
		program := filepath.Join(root, "program")
		requireNoError(t, os.WriteFile(program, []byte("#!/bin/sh\necho from the archive\n"), 0o700))
		ghStub := []byte("#!/bin/sh\necho gh \"$@\"\n")
		requireNoError(t, os.WriteFile(filepath.Join(root, "gh"), ghStub, 0o700))
		source := filepath.Join(root, "source")
		r := newRelease(t, source, program)
		copyFile(t, "../deploy/publish.sh", filepath.Join(source, "deploy", "publish.sh"))
		copyFile(t, r.archive, filepath.Join(source, "dist", filepath.Base(r.archive)))

		const script = `set -e; mv deploy/SHA256SUMS dist/; git init -q; git init -q --bare ../origin
git remote add origin ../origin; git add deploy; deploy/publish.sh "$0" "$1"; git clone -q -b "$0" ../origin ../tag`
		cmd := exec.CommandContext(t.Context(), "sh", "-c", script, test.version, test.visibility)
		cmd.Dir = source
		cmd.Env = []string{"HOME=" + root, "PATH=" + root + string(os.PathListSeparator) + os.Getenv("PATH")}
		output, err := cmd.CombinedOutput()
		if err != nil || !strings.Contains(string(output), "gh release create "+test.version) {
			t.Fatalf("publishing %s: %v\n%s", test.version, err, output)
		}
		assertEqual(
			t,
			test.version+" is a pre-release",
			strings.Contains(string(output), "--prerelease"),
			test.isPrerelease,
		)

		requireNoError(t, os.Remove(r.archive)) // the download now answers 404, as for a private repository
		r.actionDir = filepath.Join(root, "tag")
		isInstalled := strings.Contains(r.install(t), "from the archive")
		assertEqual(t, "installed from the "+test.visibility+" tag alone", isInstalled, test.visibility == "private")
	}
}

// TestActionWithAct runs the documented workflow and action.yml in nektos/act, on this machine and not in a container.
func TestActionWithAct(t *testing.T) {
	act := os.Getenv("AGENTGATE_TEST_ACT")
	if act == "" {
		t.Skip("set AGENTGATE_TEST_ACT to the path of act")
	}
	action := newActionEnvironment(t, readOnlyAgent)
	r := newRelease(t, t.TempDir(), buildBinary())
	workspace := t.TempDir()
	workflow, err := os.ReadFile("../deploy/workflow.yml")
	requireNoError(t, err)
	workflow = append(workflow, "        with:\n          org-policy: ${{ vars.POLICY }}\n"...)
	requireNoError(t, os.MkdirAll(filepath.Join(workspace, ".github", "workflows"), 0o700))
	requireNoError(t, os.WriteFile(filepath.Join(workspace, workflowPath), workflow, 0o600))

	runAct := func(event string, body payload, policy string) (log string, passed bool) {
		t.Helper()
		text, err := json.Marshal(body)
		requireNoError(t, err)
		home := t.TempDir()
		requireNoError(t, os.WriteFile(filepath.Join(home, "event.json"), text, 0o600))
		cmd := exec.CommandContext(t.Context(), act, event,
			"--eventpath", filepath.Join(home, "event.json"),
			"--platform", "ubuntu-latest=-self-hosted",
			"--local-repository", "OWNER/agentgate@VERSION="+r.actionDir,
			"--container-daemon-socket", "-", "--action-offline-mode", "--no-cache-server",
			"--secret", "GITHUB_TOKEN="+action.token,
			"--var", "POLICY="+policy,
			"--env", "GITHUB_REPOSITORY=acme/app",
			"--env", "GITHUB_WORKFLOW_REF=acme/app/"+workflowPath+"@refs/heads/main",
			"--env", "GITHUB_API_URL="+action.Hub.APIURL,
			"--env", "GITHUB_GRAPHQL_URL="+action.Hub.APIURL+"/graphql",
			"--env", "GITHUB_SERVER_URL="+r.serverURL,
		)
		cmd.Dir = workspace
		cmd.Env = []string{
			"HOME=" + home,
			"PATH=" + os.Getenv("PATH"),
			"ACT_DISABLE_VERSION_CHECK=1",
			"DOCKER_HOST=unix://" + filepath.Join(home, "none.sock"), // so that it does not look for a real one
		}
		output, err := cmd.CombinedOutput()
		return string(output), err == nil
	}

	pull := action.repo.Propose(agentWithBash)
	log, passed := runAct("pull_request", newPullPayload(pull), "")
	action.assertContains(log, "Installed agentgate v1.2.3", "Needs approval")
	line := approvalLinePattern.FindString(log)
	if passed || line == "" {
		t.Fatalf("the job should fail and print a line to post:\n%s", log)
	}

	run := action.addWorkflowRun(pull)
	comment := newCommentPayload(pull, pull.Comment("maintainer", line), "maintainer", line)
	log, passed = runAct("issue_comment", comment, "")
	if !passed || action.repo.GetWorkflowRun(run).Attempt != 2 {
		t.Fatalf("the comment's job should re-run the check:\n%s", log)
	}
	log, passed = runAct("pull_request", newPullPayload(pull), "")
	if !passed {
		t.Errorf("the job should pass once approved:\n%s", log)
	}
	log, passed = runAct("pull_request", newPullPayload(pull), noShell)
	if passed || !strings.Contains(log, "No shells.") {
		t.Errorf("the job should fail under the organisation's policy:\n%s", log)
	}
	assertEqual(t, "the comment's author", pull.Comments()[0].Login, fakehub.ActionsLogin)
}

func TestTheDocsShowTheWorkflowThatIsTested(t *testing.T) {
	workflow, err := os.ReadFile("../deploy/workflow.yml")
	requireNoError(t, err)
	page, err := os.ReadFile("../docs/action.md")
	requireNoError(t, err)
	if !strings.Contains(string(page), string(workflow)) {
		t.Error("docs/action.md does not show deploy/workflow.yml")
	}
}
