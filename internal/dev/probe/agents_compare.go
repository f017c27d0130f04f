package probe

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"agentgate/internal/model"
	"agentgate/internal/provider"
	"agentgate/internal/provider/claude"
	"agentgate/internal/provider/claude/catalog"
	"agentgate/internal/provider/claude/discovery"
	"agentgate/internal/provider/claude/toolset"
	"agentgate/internal/tree"
)

// shortToolList is the most tools that a written list in the cases has. An agent with more inherits its tools.
const shortToolList = 6

// resolve reads the tree as agentgate does.
func (t Tree) resolve(ctx context.Context, release *catalog.Release) (*toolset.Project, error) {
	options := provider.Options{Registry: provider.NewRegistry(claude.Provider{})}
	options.ClaudeVersion = release.Version
	snapshot, err := t.load(ctx, options)
	if err != nil {
		return nil, err
	}
	return claude.Resolve(snapshot), nil
}

// load reads the tree as `agentgate can` does.
func (t Tree) load(ctx context.Context, options provider.Options) (*provider.Snapshot, error) {
	dir, err := os.MkdirTemp("", "probe-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	if err := t.Write(dir); err != nil {
		return nil, err
	}
	directory, err := tree.OpenDirectory(dir)
	if err != nil {
		return nil, err
	}
	loaded, err := provider.Load(ctx, options, directory)
	if err != nil {
		return nil, err
	}
	return loaded[0], nil
}

// Compare returns how agentgate differs from the case's recording of a release.
func (c *AgentCase) Compare(ctx context.Context, release *catalog.Release) ([]string, error) {
	project, err := c.resolve(ctx, release)
	if err != nil {
		return nil, err
	}
	reported := c.listReportedAgents(project)
	recorded := c.Observed[release.Requested]

	var differences []string
	for _, name := range slices.Sorted(maps.Keys(reported)) {
		if recorded[name] == nil {
			differences = append(differences, fmt.Sprintf("%q does not load, but is reported", name))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(recorded)) {
		agent := reported[name]
		if agent == nil {
			differences = append(differences, fmt.Sprintf("%q loads, but is not reported", name))
			continue
		}
		for i, mode := range []toolset.Toolset{agent.Foreground, agent.Background} {
			difference := compareLaunch(release, mode, recorded[name][modes[i]], listRecordedMCPTools(agent))
			if difference != "" {
				differences = append(differences, fmt.Sprintf("%q in the %s %s", name, modes[i], difference))
			}
		}
	}
	return differences, nil
}

// listReportedAgents returns the agents that agentgate finds where the case starts Claude Code.
func (c *AgentCase) listReportedAgents(project *toolset.Project) map[string]*toolset.Agent {
	agents := map[string]*toolset.Agent{}
	directories := tree.ListAncestors(cmp.Or(c.Plugin, c.Cwd, "."))
	for _, scope := range project.Scopes {
		isPlugin := scope.Kind == discovery.ScopePlugin
		if isPlugin != (c.Plugin != "") || !slices.Contains(directories, scope.Dir) {
			continue
		}
		for _, agent := range slices.Concat(scope.OwnAgents, scope.ListInheritedAgents()) {
			agents[agent.Name] = agent
		}
	}
	return agents
}

// listRecordedMCPTools returns the MCP tools that an agent had when it was recorded: two for each server.
func listRecordedMCPTools(agent *toolset.Agent) []string {
	servers := slices.Concat(agent.Scope.Servers, agent.File().Servers)
	if agent.Scope.Kind == discovery.ScopeProject {
		for _, file := range agent.Scope.Project.MCP {
			servers = append(servers, file.Servers...)
		}
	}
	var tools []string
	for _, server := range servers {
		if server.Config.Get("command").Str() == stubServer {
			prefix := strings.TrimSuffix(server.Pattern(), "*")
			tools = append(tools, prefix+"get", prefix+"put")
		}
	}
	return tools
}

func compareLaunch(release *catalog.Release, ours toolset.Toolset, theirs Launch, stubs []string) string {
	matches := func(globs []string, tool string) bool {
		return slices.ContainsFunc(globs, func(glob string) bool { return model.MatchGlob(glob, tool) })
	}
	isReported := func(tool string) bool { return matches(ours.Tools, tool) && !matches(ours.Except, tool) }
	wasOffered := func(tool string) bool { return slices.Contains(theirs.Tools, tool) }

	// A tool that depends on the account, the model or the system may rightly be absent from a recording.
	expected := slices.Clone(stubs)
	hasSearchTools := !wasOffered("Bash") && len(theirs.Tools) <= shortToolList
	for _, tool := range release.Tools {
		searches := tool.Name == "Grep" || tool.Name == "Glob"
		if tool.Condition == "" || searches && hasSearchTools {
			expected = append(expected, tool.Name)
		}
	}
	expected = slices.DeleteFunc(expected, func(tool string) bool { return !isReported(tool) })
	unreported := slices.DeleteFunc(slices.Clone(theirs.Tools), isReported)
	surplus := slices.DeleteFunc(slices.Clone(expected), wasOffered)

	switch {
	case theirs.Refused && (!ours.Launches || len(ours.Tools) > 0 && len(expected) == 0):
		return ""
	case theirs.Refused:
		return "is refused, but reported as launching"
	case !ours.Launches:
		return "launches, but is reported as refused"
	case len(unreported)+len(surplus) > 0:
		return fmt.Sprintf("has %v that is not reported, and lacks %v that is", unreported, surplus)
	}
	return ""
}
