package report

import (
	"fmt"
	"strings"
	"testing"

	"agentgate/internal/model"
	"agentgate/internal/review"
)

func TestAHugeReviewIsAbridgedToItsDistinctGrants(t *testing.T) {
	const agentCount, toolCount = 1001, 20
	r := &review.Review{Verdict: review.NeedsApproval}
	for i := range agentCount {
		change := model.NewChange(
			model.Subject{Kind: model.KindAgent, Name: fmt.Sprint("agent", i)},
			"",
			model.StatusAdded,
		)
		for j := range toolCount {
			tool := fmt.Sprint("mcp__db__tool", j)
			if i == agentCount-1 && j == 0 {
				tool = "mcp__rare__tool"
			}
			change.AddGrant(
				tool,
				model.Grant{Kind: model.GrantTool, Tool: tool, Label: tool, Capability: model.CapabilityMCP},
			)
			r.Pending = append(r.Pending, change.Grants[j].ID)
		}
		r.Changes = append(r.Changes, change)
	}
	abridged := Abridge(r)
	if len(abridged.Changes) != maxRepeats+1 || len(abridged.Pending) != (maxRepeats+1)*toolCount ||
		abridged.Changes[maxRepeats].Grants[0].Tool != "mcp__rare__tool" || len(r.Pending) != agentCount*toolCount {
		t.Errorf("got %d changes and %d pending grants", len(abridged.Changes), len(abridged.Pending))
	}
	comment := RenderReview(r, Options{})
	for _, expected := range []string{FormatHeadline(r), "Only 201 of the 1001 changed subjects"} {
		if !strings.Contains(comment, expected) {
			t.Errorf("%q is not in:\n%s", expected, comment)
		}
	}
}
