package main

import (
	"fmt"
	"maps"
	"strings"

	"agentgate/internal/dev/fakehub"
)

// sampleAgent is a sample agent.
type sampleAgent struct {
	name        string
	description string
	prompt      string
	tools       string
}

var (
	reviewer = sampleAgent{
		name:        "code-reviewer",
		description: "Reviews a diff for bugs. Use after any code change.",
		prompt:      "Read the diff, and report problems by severity.",
		tools:       "Read, Grep, Glob",
	}
	writer = sampleAgent{
		name:        "docs-writer",
		description: "Keeps the manual current. Use when behaviour changes.",
		prompt:      "Update the pages that the change outdates.",
		tools:       "Read, Grep, Edit, Write",
	}
	researcher = sampleAgent{
		name:        "researcher",
		description: "Looks up library documentation. Use before adding a dependency.",
		prompt:      "Answer from the library's own documentation.",
		tools:       "Read, Grep",
	}
	tester = sampleAgent{
		name:        "test-runner",
		description: "Runs the tests and explains failures. Use before a commit.",
		prompt:      "Run the suite, and sum up what failed and why.",
		tools:       "Read, Bash",
	}
	releaser = sampleAgent{
		name:        "release-manager",
		description: "Cuts a release. Use when asked to ship.",
		prompt:      "Tag, build and write the notes.",
		tools:       "Read, Edit, Bash, WebFetch",
	}
	migrator = sampleAgent{
		name:        "migration-checker",
		description: "Checks schema changes for locks. Use when a migration is added.",
		prompt:      "Name each statement that could block writes.",
		tools:       "Read, Grep, Glob",
	}
	responder = sampleAgent{
		name:        "incident-helper",
		description: "Gathers logs and metrics. Use during an outage.",
		prompt:      "Collect the evidence, and lay it out in time order.",
		tools:       "Read, Bash, mcp__metrics",
	}
)

// withFields returns the agent's file with these lines of frontmatter in place of its tools.
func (r sampleAgent) withFields(fields ...string) fakehub.Files {
	lines := append([]string{"---", "name: " + r.name, "description: " + r.description}, fields...)
	lines = append(lines, "---", r.prompt, "")
	return fakehub.Files{".claude/agents/" + r.name + ".md": strings.Join(lines, "\n")}
}

// withTools returns the agent's file with its usual tools and these.
func (r sampleAgent) withTools(more ...string) fakehub.Files {
	return r.withFields("tools: " + strings.Join(append([]string{r.tools}, more...), ", "))
}

// newSettings returns a settings file with one rule on each line.
func newSettings(allow, deny []string) fakehub.Files {
	list := func(rules []string) string { return `"` + strings.Join(rules, "\",\n      \"") + `"` }
	const layout = `{
  "permissions": {
    "allow": [
      %s
    ],
    "deny": [
      %s
    ]
  }
}
`
	return fakehub.Files{".claude/settings.json": fmt.Sprintf(layout, list(allow), list(deny))}
}

func newDefaultSettings(moreAllowed ...string) fakehub.Files {
	return newSettings(append([]string{"Bash(make test)"}, moreAllowed...), []string{"Read(.env)", "Bash(rm:*)"})
}

func newShipSkill(allowedTools string) fakehub.Files {
	const layout = `---
description: Ships the current branch. Use when the work is done.
allowed-tools: %s
---
Commit what is staged, push it, and open a pull request.
`
	return fakehub.Files{".claude/skills/ship/SKILL.md": fmt.Sprintf(layout, allowedTools)}
}

func newTriageWorkflow(allowedTools string) fakehub.Files {
	return fakehub.Files{".github/workflows/triage.yml": `on:
  issues:
    types: [opened]
permissions:
  contents: read
  issues: write
jobs:
  triage:
    runs-on: ubuntu-latest
    steps:
      - uses: anthropics/claude-code-action@v1
        with:
          anthropic_api_key: ${{ secrets.ANTHROPIC_API_KEY }}
          github_token: ${{ github.token }}
          prompt: "Label this issue: ${{ github.event.issue.body }}"
          allowed_non_write_users: "*"
          claude_args: --allowedTools "` + allowedTools + `"
`}
}

// newCodexRules returns Codex's rules that allow each command.
func newCodexRules(commands ...string) fakehub.Files {
	var text strings.Builder
	for _, command := range commands {
		fmt.Fprintf(
			&text,
			"prefix_rule(pattern = [\"%s\"], decision = \"allow\")\n",
			strings.ReplaceAll(command, " ", `", "`),
		)
	}
	return fakehub.Files{".codex/rules/default.rules": text.String()}
}

func mergeFiles(all ...fakehub.Files) fakehub.Files {
	joined := fakehub.Files{}
	for _, files := range all {
		maps.Copy(joined, files)
	}
	return joined
}

// openSamplePull opens a pull request whose diff looks harmless. It adds grants to a setting, a skill and an agent.
func openSamplePull(org *fakehub.Installation) *fakehub.Pull {
	repo := org.AddRepo("storefront", mergeFiles(
		reviewer.withTools(), writer.withTools(), researcher.withTools(), tester.withTools(),
		newDefaultSettings(), newTriageWorkflow("Bash(gh issue edit:*)"), newCodexRules("make test"),
	))
	repo.RequireCheck(fakehub.AppID)
	return repo.Open(fakehub.Proposal{Title: "Tidy up the agents' setup", Files: mergeFiles(
		newDefaultSettings("Bash(gh issue:*)", "Bash(gh pr view:*)"), // exposes the unchanged workflow
		newCodexRules("make test", "git push"),
		reviewer.withFields("tools: "+reviewer.tools, "memory: project"),
		writer.withTools("Bash(git diff:*)"),
		researcher.withFields("tools: "+researcher.tools, "model: haiku"),
	)})
}
