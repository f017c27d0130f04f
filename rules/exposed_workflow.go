package rules

import (
	"strings"

	"agentgate/internal/model"
)

var exposedWorkflow = &Rule{
	ID:         "exposed-workflow",
	Group:      GroupSafety,
	Severities: []model.Severity{Warning, Error},
	Summary:    "People without write access can control a workflow's agent.",
	Explanation: "An agent follows instructions in any text that it reads. A job is exposed when an outsider's text " +
		"reaches its agent, the agent can act without a prompt, and the job holds a secret, a token that writes, a " +
		"self-hosted runner or a shared cache. It is an error if anyone can start the job and the agent can run any " +
		"code or reach any host. The rule assumes that the repository is public.",
	Bad:    exposedWorkflowExample + "Bash",
	Good:   exposedWorkflowExample + `"Bash(gh issue edit ${{ github.event.issue.number }} --add-label bug)"`,
	Checks: []Check{exposureCheck(reportExposure)},
}

const exposedWorkflowExample = `-- .github/workflows/triage.yml --
on:
  issues:
    types: [opened]
permissions:
  issues: write
jobs:
  triage:
    runs-on: ubuntu-latest
    steps:
      - uses: anthropics/claude-code-action@v1
        with:
          anthropic_api_key: ${{ secrets.ANTHROPIC_API_KEY }}
          github_token: ${{ github.token }}
          allowed_non_write_users: "*"
          prompt: "Label this issue if it is a bug: ${{ github.event.issue.title }}"
          claude_args: --allowedTools `

func reportExposure(in *exposureInput) {
	severity := Warning
	if in.Exposure.IsSevere {
		severity = Error
	}
	path := strings.Join(in.Exposure.DescribePath(), " ")
	in.ReportAs(severity, in.Exposure.Span(), string(severity), "%s %s", path, in.Exposure.DescribeRemedy())
}
