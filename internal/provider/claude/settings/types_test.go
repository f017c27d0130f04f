package settings_test

import (
	"strings"
	"testing"

	"agentgate/internal/model"
	"agentgate/internal/provider/claude/catalog"
	"agentgate/internal/provider/claude/settings"
)

func TestIsChecked(t *testing.T) {
	file := settings.Read(&model.File{Text: `{
		"model": "opus", "theme": 7, "_note": 1, "futureKey": true, "sandbox.enabled": 7,
		"env": {"A": 1},
		"sandbox": {"enabled": true, "network": {"futureKey": 1}, "credentials": {"files": [{}]}},
		"extraKnownMarketplaces": {"a": {"source": {"source": "npm"}}}
	}`}, catalog.GetNewestRelease())
	if file.Problem != nil {
		t.Fatal(file.Problem.Cause)
	}
	for keys, expected := range map[string]bool{
		"model":                     true,
		"theme":                     true,
		"_note":                     true,
		"env A":                     true,
		"sandbox enabled":           true,
		"absent":                    true,
		"futureKey":                 false,
		"sandbox.enabled":           false,
		"sandbox":                   false,
		"sandbox network futureKey": false,
		"sandbox credentials":       false,
		"extraKnownMarketplaces a":  false,
	} {
		if got := file.IsChecked(strings.Fields(keys)...); got != expected {
			t.Errorf("%s: got %v", keys, got)
		}
	}
}

func TestParseRule(t *testing.T) {
	for text, wantKey := range map[string]string{
		"Bash(git:*)":  "Bash(git *)",
		"Bash(*)":      "Bash",
		"Task(a)":      "Agent(a)",
		"Skill(a:*)":   "Skill(a:*)",
		"mcp__db":      "mcp__db__*",
		"mcp__db__get": "mcp__db__get",
		`Bash(a\)`:     `Bash(a\)`,
		"":             "",
	} {
		if got := settings.ParseRule(text, model.Span{}).Key(); got != wantKey {
			t.Errorf("%q: got the key %q, expected %q", text, got, wantKey)
		}
	}
}
