package workflow

import (
	"strings"
	"testing"

	"agentgate/internal/model"
	"agentgate/internal/provider/claude/catalog"
	"agentgate/internal/source"
	"agentgate/internal/workflow"
)

func readJobs(text string) (jobs []*Job) {
	readFile := func(string) *model.File { return nil }
	reader := &workflow.Reader{Adapter: &Adapter, ReadFile: readFile, ParseYAML: source.ParseYAML}
	steps, _ := reader.Read(&model.File{Path: workflow.Directory + "/w.yml", Text: text})
	for _, step := range steps {
		jobs = append(jobs, NewJob(catalog.GetNewestRelease(), step, readFile))
	}
	return jobs
}

// describeJobs lists each job's allow rules, its mode if it sets one, and the names of its options.
func describeJobs(jobs []*Job) string {
	var described []string
	for _, job := range jobs {
		flags := job.Settings[len(job.Settings)-1]
		parts := []string{"job"}
		for _, rule := range flags.Allow {
			parts = append(parts, rule.Text)
		}
		if job.ModeFlag.Text != "" {
			parts = append(parts, job.ModeFlag.Text)
		}
		for _, option := range job.Options {
			parts = append(parts, "["+option.Name+"]")
		}
		described = append(described, strings.Join(parts, " "))
	}
	return strings.Join(described, "; ")
}

func newWorkflow(key, text string) string {
	const header = "on: push\nenv: {TOOLS: Write}\njobs:\n  j:\n    steps:\n"
	indented := strings.ReplaceAll(text, "\n", "\n            ")
	if key == "run" {
		return header + "      - run: |\n            " + indented + "\n"
	}
	step := "      - uses: anthropics/claude-code-base-action@v1\n        with:\n          " + key + ": |\n"
	return header + step + "            " + indented + "\n"
}

func TestCommandsInARunStep(t *testing.T) {
	for script, expected := range map[string]string{
		`claude -p "fix it" --allowedTools "Bash(git diff:*) Edit"`:   "job Bash(git diff:*) Edit",
		"cat x | claude --print \\\n  --allowed-tools=Read,Bash":      "job Read Bash",
		`npx -y @anthropic-ai/claude-code@2 -p x --allowedTools Edit`: "job Edit",
		`timeout 60 ~/.local/bin/claude -p x --permission-mode auto`:  "job auto",
		`out=$(claude -p x --dangerously-skip-permissions)`:           "job bypassPermissions",
		`bash -c 'claude -p x --allowedTools Edit'`:                   "job Edit",
		`uv run --frozen claude -p x --allowedTools Edit`:             "job Edit",
		`claude -p x --allowedTools "$TOOLS"`:                         "job Write",
		`claude -p x --allowedTools ${{ env.TOOLS }}`:                 "job Write",
		"FLAGS='--allowedTools Bash'\nclaude -p x $FLAGS":             "job Bash",
		"a=(-p x)\na+=(--allowedTools Bash)\nclaude \"${a[@]}\"":      "job Bash",
		`claude -p "$(cat prompt.md)" --model ${{ vars.MODEL }}`:      "job",
		"bin=claude\n$bin -p x --allowedTools Edit":                   "job Edit",
		`claude -p $EXTRA`:                              "job [argument]",
		`claude -p x "${more[@]}"`:                      "job [argument]",
		`claude -p x $EXTRA`:                            "job [argument]",
		`claude -p x --allowedTools "$(cat tools.txt)"`: "job [tools]",
		`claude -p x --mcp-config /tmp/servers.json`:    "job [MCP configuration]",
		"claude -p a\nclaude -p b --allowedTools Edit":  "job; job Edit",
		`claude mcp add db -- npx db`:                   "job [claude mcp] [--]",
		`claude -p x (`:                                 "job [run]",

		`npm install -g @anthropic-ai/claude-code`: "",
		`claude --version`:                         "",
		`claude plugin test .`:                     "",
		`claude plugin validate .`:                 "",
		`echo claude -p`:                           "",
		`git commit -m claude`:                     "",
	} {
		if got := describeJobs(readJobs(newWorkflow("run", script))); got != expected {
			t.Errorf("%s: got %q, expected %q", script, got, expected)
		}
	}
}

func TestClaudeArgs(t *testing.T) {
	for arguments, expected := range map[string]string{
		`--allowedTools Bash(gh:*) Edit`:                        "job Bash(gh:*) Edit",
		"# --allowedTools Bash\n--allowedTools 'Edit,Write'":    "job Edit Write",
		`--allowedTools "Bash(gh pr view ${{ github.ref }}:*)"`: "job Bash(gh pr view ${{ github.ref }}:*)",
		`--append-system-prompt "Do not use --allowedTools"`:    "job",
		`--allowedTools "Edit`:                                  "job [claude_args]",
	} {
		if got := describeJobs(readJobs(newWorkflow("claude_args", arguments))); got != expected {
			t.Errorf("%s: got %q, expected %q", arguments, got, expected)
		}
	}
}

func TestUnboundedExpansionIsUnreadable(t *testing.T) {
	doubling := "x=aaaaaaaa\n" + strings.Repeat("x=$x$x$x$x\n", 40)
	for script, expected := range map[string]string{
		doubling + "claude -p $x":                "job [run]",
		"x=aaaa\nclaude -p ${x//?/$x}":           "job [argument]",
		`claude -p {1..999999999}"x" --model $m`: "job",
	} {
		if got := describeJobs(readJobs(newWorkflow("run", script))); got != expected {
			t.Errorf("%s: got %q, expected %q", script, got, expected)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(newWorkflow("run", "a=(x)\nclaude -p \"${a[@]}\" --settings '{\"env\": {}}' --tools Read"))
	f.Add(newWorkflow("claude_args", `--allowedTools "Bash(${{ matrix.x }})" --mcp-config {}`))
	f.Add("on: {issues: {types: opened}}\njobs: {a: {if: (x || y), needs: a, permissions: read-all, uses: ./claude}}")
	f.Fuzz(func(t *testing.T, text string) {
		for _, job := range readJobs(text) {
			if job.Span.Location().Line < 1 || len(job.Settings) == 0 {
				t.Errorf("the job is incomplete: %+v", job)
			}
		}
	})
}
