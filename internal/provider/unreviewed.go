package provider

import (
	"path"
	"slices"

	"agentgate/internal/model"
	"agentgate/internal/tree"
)

// AgentsMarker is the name of a directory that may hold the agents of a plugin without a manifest.
const AgentsMarker = "agents"

// Unreviewed is something that agentgate names but does not judge, such as another coding agent's settings.
type Unreviewed struct {
	Path string
	// Reason says why the file is not reviewed, and what to do about it.
	Reason string
	// Identity changes when the file does.
	Identity string
	// IsRestriction is set for a file that restricts, so that it is also listed when a change makes Reason untrue.
	IsRestriction bool
}

// An unsupportedAgent is a coding agent whose files are unreviewed unless its provider is active. Its patterns match, in
// lower case, the entries of its marker that hold agents, permissions, hooks or MCP servers. Files that only hold
// instructions are left out.
type unsupportedAgent struct {
	provider model.Provider // the product's name, for an agent that has no provider
	marker   string
	patterns []string
}

var unsupportedAgents = []unsupportedAgent{
	{model.ProviderClaude, ".claude", []string{"*.json", "agents", "skills", "commands", "hooks"}},
	{model.ProviderClaude, ".claude-plugin", []string{"*.json"}},
	{model.ProviderClaude, ".mcp.json", nil},
	{model.ProviderCopilot, ".github", []string{"agents", "hooks", "copilot", "mcp.json"}},
	{model.ProviderVSCode, ".vscode", []string{"mcp.json"}},
	{model.ProviderCodex, ".codex", []string{"*.toml", "*.json", "agents", "rules", "hooks"}},
	{model.ProviderOpenCode, ".opencode", []string{"agent*", "mode*", "plugin*", "tool*", "command*"}},
	{model.ProviderOpenCode, "opencode.json", nil},
	{model.ProviderOpenCode, "opencode.jsonc", nil},
	{model.ProviderCursor, ".cursor", []string{"*.json", "agents", "hooks"}},
	{model.ProviderGemini, ".gemini", []string{"*.json", "agents", "policies", "hooks", "commands"}},
	{"a chat mode of VS Code", ".github", []string{"chatmodes"}},
	{"Kiro", ".kiro", []string{"settings", "agents", "hooks"}},
	{"Amazon Q", ".amazonq", []string{"*.json", "cli-agents", "agents"}},
	{"Cline", ".clinerules", []string{"hooks"}},
	{"Cline", ".cline", []string{"*.json", "hooks", "plugins"}},
	{"Roo Code", ".roo", []string{"*.json", "tools"}},
	{"Roo Code", ".roomodes", nil},
	{"Kilo Code", ".kilocode", []string{"*.json"}},
	{"Windsurf", ".windsurf", []string{"*.json", "hooks"}},
	{"Continue", ".continue", []string{"*.json", "*.yaml", "mcpservers", "agents"}},
	{"Amp", ".amp", []string{"*.json", "*.jsonc", "plugins"}},
	{"Factory", ".factory", []string{"*.json", "droids", "hooks"}},
	{"Pi", ".pi", []string{"*.json", "agents", "extensions"}},
	{"Qwen Code", ".qwen", []string{"*.json", "agents", "commands"}},
}

func listUnreviewedMarkers() []string {
	names := []string{AgentsMarker}
	for _, agent := range unsupportedAgents {
		names = append(names, agent.marker)
	}
	return names
}

func (r *Reader) findUnreviewedFiles() {
	if r.IsOnDisk() {
		return
	}
	for _, agent := range unsupportedAgents {
		cause := "which agentgate does not review"
		if r.isExcluded(agent.provider) {
			cause = "which the policy's `providers` omits"
		} else if r.Registry.Get(agent.provider) != nil {
			continue
		}
		reason := "It configures " + agent.provider.GetProductName() + ", " + cause + ". Read the change yourself."
		for _, marker := range r.FindMarkers(agent.marker) {
			for _, entry := range r.listAgentEntries(agent, marker) {
				r.AddUnreviewedFiles(r.ListFiles(entry), reason)
			}
		}
	}
}

func (r *Reader) listAgentEntries(agent unsupportedAgent, marker string) []tree.Entry {
	if entry, _ := r.FindChild(tree.Split(marker)); entry.Kind != tree.KindDirectory {
		if entry.Kind == tree.KindFile && agent.patterns != nil {
			return nil // a file with a directory's name, such as .clinerules, contains instructions
		}
		return []tree.Entry{entry}
	}
	var entries []tree.Entry
	for _, entry := range r.List(marker) {
		name := tree.FoldCase(entry.Name())
		matches := slices.ContainsFunc(agent.patterns, func(pattern string) bool {
			matched, _ := path.Match(pattern, name)
			return matched
		})
		if matches && name != "agents.md" {
			entries = append(entries, entry)
		}
	}
	return entries
}

// AddUnreviewedFiles lists the files that policy does not ignore as unreviewed.
func (r *Reader) AddUnreviewedFiles(files []tree.Entry, reason string) {
	if r.IsOnDisk() {
		return
	}
	for _, file := range files {
		if !r.isIgnored(file.Path) {
			r.AddUnreviewed(r.newUnreviewedFile(file, reason))
		}
	}
}

// unreviewedFactPrefix starts the keys of the facts that stand for unreviewed files.
const unreviewedFactPrefix = "unreviewed\x00"

// newUnreviewedFile also adds the file's identity to the digest.
func (r *Reader) newUnreviewedFile(file tree.Entry, reason string) Unreviewed {
	identity := r.Identify(file)
	r.AddFact(unreviewedFactPrefix+file.Path, identity)
	return Unreviewed{Path: file.Path, Reason: reason, Identity: identity}
}

// HasUnreviewedFile reports whether AddUnreviewedFiles has listed the path.
func (r *Reader) HasUnreviewedFile(path string) bool { return r.HasInput(unreviewedFactPrefix + path) }

// AddUnreviewed lists something as unreviewed whose identity is already part of the digest.
func (r *Reader) AddUnreviewed(unreviewed Unreviewed) {
	r.snapshot.Unreviewed = append(r.snapshot.Unreviewed, unreviewed)
}
