// Package claude is the provider for Claude Code.
package claude

import (
	"agentgate/internal/model"
	"agentgate/internal/provider"
	"agentgate/internal/provider/claude/catalog"
	"agentgate/internal/provider/claude/discovery"
)

// Provider implements provider.Provider.
type Provider struct {
	Evaluators
}

// Name implements provider.Provider.
func (Provider) Name() model.Provider { return model.ProviderClaude }

// Markers implements provider.Provider.
func (Provider) Markers() []string { return discovery.ListMarkers() }

// Load implements provider.Provider.
func (Provider) Load(reader *provider.Reader) provider.Project {
	return newProject(discovery.Load(reader))
}

// ClassifyTool implements provider.Provider.
func (Provider) ClassifyTool(tool string) model.Capability {
	return catalog.GetNewestRelease().GetCapability(tool)
}
