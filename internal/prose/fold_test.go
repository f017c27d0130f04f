package prose_test

import (
	"strings"
	"testing"

	"agentgate/internal/prose"
)

func TestIndexFolded(t *testing.T) {
	for _, text := range []string{
		"", "code", "Codex codex", "cODEX Codex", "CCodeX", strings.Repeat("c", 1022) + "CODEX", strings.Repeat("C", 3000),
	} {
		if actual, expected := prose.IndexFolded(
			text,
			"codex",
		), strings.Index(
			strings.ToLower(text),
			"codex",
		); actual != expected {
			t.Errorf("IndexFolded(%.20q) = %d, expected %d", text, actual, expected)
		}
	}
}
