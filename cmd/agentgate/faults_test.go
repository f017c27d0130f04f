package main

import (
	"bytes"
	"encoding/json/v2"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"agentgate/internal/cli"
	"agentgate/internal/model"
)

// A faultCase is one line of a file in testdata/faults.
//
// With Head it is a pull request: Base is committed to main, Head to a branch, and then Tip to main. Expect is "pass",
// "blocked", "fail", or "listed" for blocked or unreviewed. Without Head, check runs on Base, and Expect is "finding"
// or "silent".
type faultCase struct {
	ID     string     `json:"id"`
	Reason string     `json:"why"`
	Expect string     `json:"expect"`
	Risk   model.Risk `json:"risk"` // the highest among the grants, if set
	// Redacted lists strings that no output may contain. A leading newline also matches the start of the output.
	Redacted []string  `json:"redacted"`
	Base     faultTree `json:"base"`
	Head     faultTree `json:"head"`
	Tip      faultTree `json:"tip"`
}

// A faultTree maps a path to its text, to {"executable": TEXT}, to {"link": TARGET}, or to null for a deletion.
type faultTree map[string]any

func TestFaults(t *testing.T) {
	paths, _ := filepath.Glob("testdata/faults/*.jsonl")
	if len(paths) == 0 {
		t.Fatal("testdata/faults has no cases")
	}
	t.Setenv("GOGC", "100") // otherwise run tunes the collector of the test process
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for line := range bytes.Lines(data) {
			var c faultCase
			if err := json.Unmarshal(line, &c); err != nil {
				t.Fatalf("%s: %v", path, err)
			}
			t.Run(strings.TrimSuffix(filepath.Base(path), ".jsonl")+"/"+c.ID, c.run)
		}
	}
}

func (c *faultCase) run(t *testing.T) {
	t.Chdir(t.TempDir())
	script := formatCommit("main", "", c.Base)
	command := "check"
	if c.Head != nil {
		script += formatCommit("pr", "from refs/heads/main\n", c.Head) + formatCommit("main", "", c.Tip)
		command = "diff main pr"
	}
	runGit(t, "", "init", "-q", "--template=", "-b", "main")
	runGit(t, script, "fast-import", "--quiet", "--date-format=now")
	runGit(t, "", "checkout", "-qf", "main")

	stdout, _ := runInProcess(t, command+" --format json")
	c.assertResult(t, stdout)
	if len(c.Redacted) > 0 {
		c.assertRedacted(t, command)
	}
}

func (c *faultCase) assertResult(t *testing.T, output string) {
	var result struct {
		Verdict    string          `json:"verdict"`
		Changes    []model.Change  `json:"changes"`
		Findings   []model.Finding `json:"findings"`
		Unreviewed []any           `json:"unreviewed"`
	}
	if err := json.Unmarshal([]byte(output), &result); err != nil {
		t.Fatal(err)
	}
	isBlocked := result.Verdict == "needs-approval" || result.Verdict == "fail"
	hasFinding := slices.ContainsFunc(
		result.Findings,
		func(f model.Finding) bool { return f.Severity != model.SeverityNotice },
	)
	outcomes := map[string]bool{
		"pass":    result.Verdict == "pass",
		"blocked": isBlocked,
		"fail":    result.Verdict == "fail",
		"listed":  isBlocked || len(result.Unreviewed) > 0,
		"finding": hasFinding,
		"silent":  !hasFinding,
	}
	var risk model.Risk
	if model.SortChanges(result.Changes); len(result.Changes) > 0 {
		risk = result.Changes[0].Risk()
	}
	if !outcomes[c.Expect] || c.Risk != "" && risk != c.Risk {
		t.Errorf("expected %s %s. %s\n%s", c.Expect, c.Risk, c.Reason, output)
	}
}

// assertRedacted searches every format of every command that prints the case's files.
func (c *faultCase) assertRedacted(t *testing.T, command string) {
	var commandLines []string
	for _, format := range []string{"text", "json", "markdown", "sarif", "github"} {
		commandLines = append(commandLines, command+" --format "+format, "check --notices --format "+format)
	}
	for _, format := range []string{"text", "json", "markdown"} {
		commandLines = append(commandLines, "tools --format "+format, "log --format "+format)
	}
	if c.Head != nil {
		runGit(t, "", "checkout", "-qf", "pr")
	}
	for _, commandLine := range commandLines {
		stdout, stderr := runInProcess(t, commandLine)
		for _, text := range c.Redacted {
			if strings.Contains("\n"+stdout+"\n"+stderr, text) {
				t.Errorf("%s prints %q. %s\n%s%s", commandLine, text, c.Reason, stdout, stderr)
			}
		}
	}
}

// formatCommit returns a commit in the input format of git fast-import.
func formatCommit(branch, from string, files faultTree) string {
	var script strings.Builder
	fmt.Fprintf(&script, "commit refs/heads/%s\ncommitter t <t@example.com> now\ndata 7\nchange\n%s", branch, from)
	for path, content := range files {
		path = `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(path) + `"`
		mode := "100644"
		if object, isObject := content.(map[string]any); isObject {
			mode, content = "100755", object["executable"]
			if content == nil {
				mode, content = "120000", object["link"]
			}
		}
		if text, isText := content.(string); isText {
			fmt.Fprintf(&script, "M %s inline %s\ndata %d\n%s\n", mode, path, len(text), text)
		} else {
			fmt.Fprintf(&script, "D %s\n", path)
		}
	}
	return script.String() + "\n"
}

func runGit(t *testing.T, stdin string, args ...string) {
	t.Helper()
	git := exec.CommandContext(t.Context(), "git", args...)
	git.Stdin = strings.NewReader(stdin)
	if output, err := git.CombinedOutput(); err != nil {
		t.Fatalf("git %s: %v\n%s", args[0], err, output)
	}
}

func runInProcess(t *testing.T, commandLine string) (stdout, stderr string) {
	t.Helper()
	var out, errOut strings.Builder
	err := run(&cli.Env{Out: &out, Err: &errOut}, strings.Fields(commandLine))
	if err != nil && !errors.Is(err, cli.ErrNotPassed) {
		t.Fatalf("%s: %v", commandLine, err)
	}
	return out.String(), errOut.String()
}
