package review_test

import (
	"testing"

	"agentgate/internal/review"
)

func TestExistingViolationInSettingsIsNotNew(t *testing.T) {
	base := files{
		policyPath:   "forbid: {permission-modes: acceptEdits}",
		settingsPath: `{"permissions": {"defaultMode": "acceptEdits"}}`,
		agentPath:    newAgentA("tools: Read"),
	}
	result := runReview(t, base, files{".claude/commands/greet.md": "Say hello."})
	if result.Verdict != review.Pass || result.ExistingCount != 1 {
		t.Errorf("verdict %s with %d existing findings, expected pass with 1", result.Verdict, result.ExistingCount)
	}
}
