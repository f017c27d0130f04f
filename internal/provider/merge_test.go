package provider

import (
	"slices"
	"testing"

	"agentgate/internal/model"
)

func TestMergeSharedChanges(t *testing.T) {
	newChange := func(name model.Provider, path string, keys ...string) model.Change {
		subject := model.NewSessionSubject(".")
		subject.Provider = name
		change := model.NewChange(subject, path, model.StatusModified)
		for _, key := range keys {
			change.AddGrant(key, model.Grant{Kind: model.GrantProgram, Cause: model.Cause{Path: path}})
		}
		return change
	}
	merged := mergeSharedChanges([]model.Change{
		newChange(model.ProviderClaude, ".mcp.json", "a"),
		newChange(model.ProviderCodex, ".codex/config.toml", "a"),
		newChange(model.ProviderCopilot, ".mcp.json", "a"),
		newChange(model.ProviderCursor, ".mcp.json", "a", "b"),
	})
	if len(merged) != 3 || !slices.Equal(merged[0].OtherProviders, []model.Provider{model.ProviderCopilot}) {
		t.Errorf("got %+v, expected only Copilot's change to be merged into the first", merged)
	}
}
