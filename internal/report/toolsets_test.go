package report_test

import (
	"fmt"
	"strings"
	"testing"

	"agentgate/internal/model"
	"agentgate/internal/report"
)

func newToolsetChange(name string) model.Change {
	readGrant := newToolGrant("Grep", model.CapabilityRead)
	readGrant.Effect = model.EffectOnlyReads
	change := newChange(model.KindAgent, name, newToolGrant("Bash", model.CapabilityShell), readGrant)
	change.Gained = []string{"Agent", "Bash", "Grep"}
	change.Lost = []string{"Write"}
	change.Toolset = &model.ToolsetChange{
		UnchangedCount: 4,
		Foreground:     model.ToolDelta{Gained: change.Gained, Lost: change.Lost},
		Background:     model.ToolDelta{Gained: []string{"Bash", "Grep"}, Lost: change.Lost},
	}
	return change
}

func TestTheToolsetDiffFollowsHighRiskInTheCommentAndTheTerminal(t *testing.T) {
	session := newSessionChange(newAllowGrant("Bash(node:*)", model.EffectRunsAnyCode))
	r := newReview(session, newToolsetChange("a"), newToolsetChange("b"))
	var terminal strings.Builder
	report.Terminal{Out: &terminal}.WriteReview(r)

	for _, text := range []string{report.RenderReview(r, linkOptions), terminal.String()} {
		assertContainsInOrder(t, text, "Bash(node:*)", "@@ agents a, b @@\n", "+ Bash, Grep\n",
			"+ in the foreground: Agent\n", "- Write\n", "  4 unchanged\n", "Can run shell commands")
		if strings.Count(text, "Grep") != 1 || strings.Count(text, "Write") != 1 ||
			strings.Contains(text, "<details>") {
			t.Errorf("a tool is repeated or collapsed:\n%s", text)
		}
	}
}

func TestAStoredReviewWithoutModesHasAToolsetDiff(t *testing.T) {
	change := newToolsetChange("a")
	change.Toolset = nil
	comment := report.RenderReview(newReview(change), linkOptions)
	assertContainsInOrder(t, comment, "```diff\n@@ agent a @@\n+ Bash, Agent, Grep\n- Write\n```\n")
}

func TestALongToolsetDiffIsCollapsed(t *testing.T) {
	var changes []model.Change
	for i := range 10 {
		change := newToolsetChange(fmt.Sprint("a", i))
		change.Toolset.UnchangedCount = i
		changes = append(changes, change)
	}
	comment := report.RenderReview(newReview(changes...), linkOptions)
	assertContainsInOrder(t, comment, "<summary><b>Effective tools</b> of 10 agents</summary>", "@@ agent a9 @@")
}
