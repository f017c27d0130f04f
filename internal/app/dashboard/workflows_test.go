package dashboard

import (
	"strings"
	"testing"

	"agentgate/internal/dev/treetest"
)

func TestOverviewListsExposedWorkflowsFirst(t *testing.T) {
	d := newTestDashboard(t)
	d.addRepo(treetest.Files{
		".claude/agents/bypasser.md": "---\nname: bypasser\ndescription: d\npermissionMode: bypassPermissions\n---\nx",
		".github/workflows/triage.yml": `on: issues
permissions: {issues: write}
jobs:
  label:
    steps:
      - run: claude -p label --permission-mode default --allowedTools "Bash(gh api:*)"
        env: {ANTHROPIC_API_KEY: "${{ secrets.MODEL_KEY }}"}
`,
	})
	overview, err := d.fetchPage("/")
	requireNoError(t, err)
	before, _, found := strings.Cut(overview, "<strong>triage.yml:label</strong>")
	if !found || strings.Contains(before, "bypasser") || !strings.Contains(overview, ">exposed<") {
		t.Fatalf("the exposed workflow is not first in the overview:\n%s", overview)
	}

	_, link, _ := strings.CutLast(before, `href="`)
	link, _, _ = strings.Cut(link, `"`)
	page, err := d.fetchPage(link)
	requireNoError(t, err)
	for _, expected := range []string{"Triggers: <code>issues", "Secrets: <code>MODEL_KEY", "Token: <code>issues: write"} {
		if !strings.Contains(page, expected) {
			t.Errorf("%s does not contain %q", link, expected)
		}
	}
}
