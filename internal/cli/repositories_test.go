package cli

import (
	"errors"
	"os/exec"
	"strings"
	"testing"

	"agentgate/internal/report"
)

const invalidSettings = `{"permissions": {"deny": ["Bash(git push:*)"],}}`

func TestCanAndToolsNameADroppedFile(t *testing.T) {
	enterProject(t, map[string]string{".git/HEAD": "", ".claude/settings.json": invalidSettings})
	can := Can{Calls: []string{"Bash(git push)"}, As: "main", FormatFlag: FormatFlag{"json"}}
	answers, err := runCommand[report.Answers](t, can.Run)
	requireNoError(t, err)
	if reason := answers.Answers[0].Reason; !strings.Contains(
		reason,
		"`.claude/settings.json`, because it is not valid",
	) {
		t.Errorf("reason %q does not name the file and the cause", reason)
	}
	for _, name := range []string{"", "main"} {
		tools := Tools{Name: name, FormatFlag: FormatFlag{"json"}}
		listing, err := runCommand[report.Listing](t, tools.Run)
		requireNoError(t, err)
		if len(listing.Skipped) != 1 || !strings.Contains(listing.Skipped[0].Reason, "not valid JSON") {
			t.Errorf("tools %q: skipped is %+v, expected the settings file", name, listing.Skipped)
		}
	}
}

func TestCheckReadsHeadOfABareRepository(t *testing.T) {
	enterProject(t, map[string]string{".claude/settings.json": invalidSettings})
	for _, arguments := range []string{
		"init -q --template=", "add -f .", "-c user.name=t -c user.email=t@example.com commit -qm initial",
		"clone -q --bare . bare.git",
	} {
		requireNoError(t, exec.CommandContext(t.Context(), "git", strings.Fields(arguments)...).Run())
	}
	t.Chdir("bare.git")
	check := Check{Format: "json"}
	result, err := runCommand[report.Check](t, check.Run)
	if !errors.Is(err, ErrNotPassed) || len(result.Findings) != 1 {
		t.Errorf("error is %v and findings are %+v, expected one error finding", err, result.Findings)
	}
}

func TestToolsListsTheWorkflowsOfClones(t *testing.T) {
	const workflow = "on: push\njobs:\n  c:\n    steps:\n      - uses: anthropics/claude-code-action@v1\n"
	enterProject(t, map[string]string{
		"a/.git/HEAD": "", "a/.github/workflows/c.yml": workflow,
		"org/b/.git/HEAD": "", "org/b/.github/workflows/c.yml": workflow,
	})
	tools := Tools{FormatFlag: FormatFlag{"json"}}
	listing, err := runCommand[report.Listing](t, tools.Run)
	requireNoError(t, err)
	var paths []string
	for _, job := range listing.Workflows {
		paths = append(paths, job.Path)
	}
	const expected = "a/.github/workflows/c.yml org/b/.github/workflows/c.yml"
	if actual := strings.Join(paths, " "); actual != expected {
		t.Errorf("workflows are %q, expected %q", actual, expected)
	}
}
