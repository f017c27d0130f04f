package diff_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// A stepOption is a flag, an input or a variable of a step, with two values. The expectations are written here, and not
// derived from the tables under test.
type stepOption struct {
	section, first, second string
	// needsApproval lists the mutations that are grants: "add", "remove", and "change" from first to second.
	needsApproval string
}

func listStepOptions(random *rand.Rand) []stepOption {
	const always = "add change remove"
	unknown := fmt.Sprint("future", random.IntN(1000))
	return []stepOption{
		{"flag", "--" + unknown + " a", "--" + unknown + " b", always},
		{"with", unknown + ": a", unknown + ": b", always},
		{"env", strings.ToUpper(unknown) + ": a", strings.ToUpper(unknown) + ": b", always},
		{
			"env",
			"CLAUDE_CODE_" + strings.ToUpper(unknown) + ": a",
			"CLAUDE_CODE_" + strings.ToUpper(unknown) + ": b",
			always,
		},
		{"flag", "--setting-sources user", "--setting-sources project", always},
		{"flag", "--plugin-dir a", "--plugin-dir b", always},
		{"flag", "--settings /tmp/a.json", "--settings /tmp/b.json", always},
		{"flag", "--safe-mode", "--safe-mode", "add remove"},

		{"flag", "--allowedTools 'Bash(make a)'", "--allowedTools 'Bash(make b)'", "add change"},
		{"flag", "--add-dir ../a", "--add-dir ../b", "add change"},
		{"flag", "--chrome", "--chrome", "add"},
		{"with", "allow_fork_prs: 'true'", "allow_fork_prs: 'false'", "add"},
		{"with", "restrict_untrusted_prs: 'true'", "restrict_untrusted_prs: 'false'", "change"},
		{"with", "base_branch: main", "base_branch: ${{ github.head_ref }}", "change"},
		{"with", "show_full_output: 'false'", "show_full_output: 'true'", "change"},

		{"flag", "--disallowedTools WebFetch", "--disallowedTools WebSearch", "change remove"},
		{"flag", "--restricted", "--restricted", "remove"},
		{"flag", "--strict-mcp-config", "--strict-mcp-config", "remove"},
		{"with", "include_comments_by_actor: a", "include_comments_by_actor: a,b", "change remove"},
		{"with", "exclude_comments_by_actor: a", "exclude_comments_by_actor: a,b", "remove"},

		{"flag", "--model a", "--model b", ""},
		{"flag", "--max-turns 3", "--max-turns 30", ""},
		{"flag", "--verbose", "--verbose", ""},
		{"with", "use_sticky_comment: 'true'", "use_sticky_comment: 'false'", ""},
		{"with", "allowed_tools: Edit", "allowed_tools: Bash", ""},
		{"env", "PR_NUMBER: '1'", "PR_NUMBER: '2'", ""},
		{"env", "MCP_TIMEOUT: '1'", "MCP_TIMEOUT: '2'", ""},
	}
}

// renderStep returns a workflow whose step has the first value of each option.
func renderStep(options []stepOption, mode string, usesAction bool) string {
	sections := map[string][]string{"flag": {"--permission-mode " + mode}}
	for _, option := range options {
		sections[option.section] = append(sections[option.section], option.first)
	}
	flags := strings.Join(sections["flag"], " ")
	step := "run: claude -p report " + flags
	if usesAction {
		inputs := slices.Concat(sections["with"], []string{"prompt: report", "claude_args: " + flags})
		step = "uses: anthropics/claude-code-action@v1\n        with:\n          " + strings.Join(
			inputs,
			"\n          ",
		)
	}
	env := strings.Join(append(sections["env"], "CI: '1'"), "\n          ")
	return "on: workflow_dispatch\njobs:\n  j:\n    steps:\n      - " + step + "\n        env:\n          " + env + "\n"
}

func TestOnlyInertAndRestrictingMutationsOfAStepPass(t *testing.T) {
	random := rand.New(rand.NewPCG(21, 1))
	for range 4 {
		options := listStepOptions(random)
		for i, option := range options {
			others := slices.DeleteFunc(slices.Delete(slices.Clone(options), i, i+1),
				func(stepOption) bool { return random.IntN(4) > 0 })
			mode := []string{"default", "auto", "acceptEdits"}[random.IntN(3)]
			usesAction := option.section == "with" || random.IntN(2) == 0
			position := random.IntN(len(others) + 1)
			render := func(text string) files {
				mutated := slices.Insert(
					slices.Clone(others),
					position,
					stepOption{section: option.section, first: text},
				)
				return files{workflowPath: renderStep(mutated, mode, usesAction)}
			}
			for mutation, values := range map[string][2]string{
				"add": {"", option.first}, "change": {option.first, option.second}, "remove": {option.first, ""},
			} {
				base, head := render(values[0]), render(values[1])
				changes := compareTrees(t, base, head)
				isGrant := formatNonRoutineGrants(changes) != ""
				if expected := strings.Contains(option.needsApproval, mutation); isGrant != expected {
					t.Errorf("%s %q: got grants %q, expected a grant: %v\n%s",
						mutation, option.first, formatNonRoutineGrants(changes), expected, head[workflowPath])
				}
			}
		}
	}
}
