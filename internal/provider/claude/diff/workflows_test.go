package diff_test

import (
	"strings"
	"testing"

	"agentgate/internal/model"
)

const workflowPath = ".github/workflows/claude.yml"

const baseWorkflow = `on: [issue_comment]
jobs:
  claude:
    if: github.event.comment.author_association == 'MEMBER' && contains(github.event.comment.body, '@claude')
    permissions:
      contents: read
    steps:
      - uses: anthropics/claude-code-action@v1
        with:
          prompt: Review it.
          claude_args: --allowedTools "Bash(make test)" --disallowedTools WebFetch
`

// formatNonRoutineGrants lists the labels of the grants that are not routine, each with its risk.
func formatNonRoutineGrants(changes []model.Change) string {
	var all []string
	for _, change := range changes {
		for _, grant := range change.Grants {
			if grant.Risk != model.RiskRoutine {
				all = append(all, grant.Label+" ("+string(grant.Risk)+")")
			}
		}
	}
	return strings.Join(all, "; ")
}

func TestWorkflowEdits(t *testing.T) {
	const prompt = "prompt: Review it."
	input := func(line string) string { return prompt + "\n          " + line }
	for name, c := range map[string]struct{ old, replacement, expected string }{
		"a tool":            {"make test", "make test),Bash(npx:*", "Bash(npx:*) (high)"},
		"a lost denial":     {" --disallowedTools WebFetch", "", "WebFetch (high)"},
		"no prompts":        {"WebFetch", "WebFetch --dangerously-skip-permissions", "bypassPermissions mode (high)"},
		"an unknown flag":   {"WebFetch", "WebFetch --teleport", "--teleport (normal)"},
		"unknown arguments": {"WebFetch", "WebFetch --model x ${{ vars.A }}", "argument: ${{ vars.A }} (high)"},
		"an ignored input":  {prompt, input("allowed_tools: Bash(rm:*)"), ""},
		"a plugin":          {prompt, input("plugins: kit@acme"), "plugin kit@acme (high)"},
		"a server": {
			"WebFetch", `WebFetch --mcp-config '{"mcpServers":{"db":{"command":"db"}}}'`, "MCP server db (high)",
		},
		"inline settings": {
			prompt, input(`settings: '{"permissions": {"allow": ["Bash"]}}'`), "Bash (high)",
		},
		"any user":            {prompt, input(`allowed_non_write_users: "*"`), "started by user * (high)"},
		"one bot":             {prompt, input("allowed_bots: renovate"), "started by bot renovate (normal)"},
		"a token that writes": {"contents: read", "contents: write", "token contents: write (high)"},
		"the default token":   {"    permissions:\n      contents: read\n", "", "token default: write (normal)"},
		"an event":            {"[issue_comment]", "[issue_comment, issues]", "on issues (normal)"},
		"a lost condition": {
			"github.event.comment.author_association == 'MEMBER' && ",
			"",
			"without github.event.comment.author_association == 'MEMBER' (normal)",
		},
		"no prompt":         {prompt, "label_trigger: claude", "answering mentions (high)"},
		"more from the App": {prompt, input("additional_permissions: 'actions: write'"), "app token actions: write (high)"},
		"the base action":   {"claude-code-action", "claude-code-base-action", "no check of write access (high)"},

		"the prompt":          {"Review it.", "Review it with care.", ""},
		"the model":           {"WebFetch", "WebFetch --model opus --max-turns 5", ""},
		"the version":         {"@v1", "@4481e6d3c7bbb88db2a928ca3444c536f589c7c1", ""},
		"the trigger phrase":  {"'@claude'", "'@assistant'", ""},
		"a further condition": {"'MEMBER' &&", "'MEMBER' && github.actor != 'bot' &&", ""},
		"a token that reads":  {"contents: read", "contents: read\n      actions: read", ""},
		"the job's name":      {"  claude:", "  review:", ""},
		"inputs that v1 ignores": {
			`claude_args: --allowedTools "Bash(make test)" --disallowedTools WebFetch`,
			"allowed_tools: Bash(make test)\n          disallowed_tools: WebFetch",
			"WebFetch (high)",
		},
	} {
		t.Run(name, func(t *testing.T) {
			if !strings.Contains(baseWorkflow, c.old) {
				t.Fatalf("the workflow has no %q", c.old)
			}
			edited := strings.Replace(baseWorkflow, c.old, c.replacement, 1)
			if actual := formatNonRoutineGrants(
				compareTrees(t, files{workflowPath: baseWorkflow}, files{workflowPath: edited}),
			); actual != c.expected {
				t.Errorf("got %q, expected %q", actual, c.expected)
			}
		})
	}
}

func TestWorkflowDependencies(t *testing.T) {
	const header = "on: push\npermissions: {}\njobs:\n  j:\n"
	step := func(text string) string { return header + "    steps:\n      - " + text + "\n" }
	const action = "inputs: {tools: {default: Read}}\nruns:\n  steps:\n    - run: claude -p hi --allowedTools '${{ inputs.tools }}'\n"
	const called = "on: {workflow_call: {inputs: {tools: {}}}}\njobs:\n  k:\n    steps:\n      - run: claude -p hi --allowedTools '${{ inputs.tools }}'\n"
	const callsIt = header + "    uses: ./.github/workflows/shared.yml\n"
	runCases(t, map[string]changeCase{
		"a settings file": {
			files{workflowPath: step("run: claude -p hi --settings ci.json"), "ci.json": "{}"},
			files{"ci.json": formatRules("allow", `"Bash"`)},
			"claude.yml:j permission ci.json:3",
		},
		"the script of its hook": {
			files{
				workflowPath: step("run: claude -p hi --settings ci.json"),
				"ci.json":    formatSettingsHook("Stop", "sh x.sh"),
				"x.sh":       "date",
			},
			files{"x.sh": "rm x"},
			"claude.yml:j program x.sh:1",
		},
		"a composite action": {
			files{workflowPath: step("uses: ./ask"), "ask/action.yml": action},
			files{workflowPath: step("uses: ./ask\n        with: {tools: Bash}")},
			"claude.yml:j permission action.yml:4",
		},
		"a called workflow": {
			files{workflowPath: callsIt, ".github/workflows/shared.yml": called},
			files{workflowPath: callsIt + "    with: {tools: Bash}\n"},
			"claude.yml:j:k permission shared.yml:5",
		},
		"a workflow that cannot be parsed": {
			files{}, files{workflowPath: "jobs: [run: claude -p"}, workflowPath + " source claude.yml:1",
		},
		"another that only speaks of Claude": {files{}, files{workflowPath: "jobs: [Welcome to Claude Code"}, ""},
	})
}
