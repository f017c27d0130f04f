package model_test

import (
	"testing"

	"agentgate/internal/model"
)

func TestDigestIsStable(t *testing.T) {
	// The first half of the SHA-256 of "1:a0:2:bc".
	const expected = "ed4155066cc5e4ccadca022867774cfe"
	if got := model.Digest("a", "", "bc"); got != expected {
		t.Errorf("got %s", got)
	}
}
