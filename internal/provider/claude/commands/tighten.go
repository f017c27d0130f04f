package commands

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"agentgate/internal/cli"
	"agentgate/internal/display"
	"agentgate/internal/provider/claude"
	"agentgate/internal/provider/claude/discovery"
	"agentgate/internal/provider/claude/tighten"
	"agentgate/internal/provider/claude/toolset"
	"agentgate/internal/provider/claude/transcript"
	"agentgate/internal/tree"
)

// Tighten is the tighten command.
type Tighten struct {
	Name    string `arg:"" optional:"" help:"An agent. Default: all of them."`
	Write   bool   `help:"Put the proposed lines into the agents' files."`
	MinRuns int    `help:"How many runs of an agent are enough evidence." default:"5" placeholder:"N"`
	cli.FormatFlag
	cli.PolicyFlags
}

// Help is shown under the command's summary.
func (Tighten) Help() string {
	return `Reads Claude Code's transcripts of this project on this machine. It never adds a tool, and prints
nothing from a transcript but the names of tools and how often they were called.

Examples:

    agentgate tighten
    agentgate tighten reviewer --write`
}

// Run proposes a smaller list of tools for each agent.
func (c *Tighten) Run(ctx context.Context, env *cli.Env) error {
	if c.MinRuns < 1 {
		return errors.New("--min-runs must be at least 1")
	}
	p, err := cli.OpenProject(ctx, c.PolicyFlags)
	if err != nil {
		return err
	}
	env.WriteWarnings(p.Policy.Warnings)
	project := claude.Resolve(p.Snapshot)
	agents, err := c.selectAgents(project)
	if err != nil {
		return err
	}
	runs, err := loadRunsByPath(project, p.Root())
	if err != nil {
		return err
	}
	result := tightenReport{}
	for _, agent := range agents {
		proposal := tighten.Propose(agent, runs[agent.File().Source.Path], c.MinRuns)
		result.Agents = append(result.Agents, proposal)
	}
	if c.Write {
		if err := writeProposals(p, result.Agents); err != nil {
			return err
		}
	}
	return c.WriteResult(env, result)
}

// selectAgents returns the agents that c.Name selects. A file that loads in several scopes is returned once.
func (c *Tighten) selectAgents(project *toolset.Project) ([]*toolset.Agent, error) {
	var agents []*toolset.Agent
	var names []string
	seen := map[string]bool{}
	for _, scope := range project.Scopes {
		for _, agent := range scope.OwnAgents {
			names = append(names, agent.Name)
			path := agent.File().Source.Path
			if !seen[path] && (c.Name == "" || c.Name == agent.Name) {
				seen[path] = true
				agents = append(agents, agent)
			}
		}
	}
	if c.Name != "" && len(agents) == 0 {
		return nil, display.NewNotFoundError("agent", c.Name, names)
	}
	return agents, nil
}

// loadRunsByPath reads the project's transcripts, and groups the runs by the path of the agent that ran.
func loadRunsByPath(project *toolset.Project, root string) (map[string][]transcript.Run, error) {
	config, err := claude.FindConfigDirectory()
	if err != nil {
		return nil, err
	}
	runs, err := transcript.ListRuns(os.DirFS(config), root)
	if err != nil {
		return nil, err
	}
	agents := map[string][]*toolset.Agent{}
	for _, scope := range project.Scopes {
		for _, agent := range scope.OwnAgents {
			agents[agent.Name] = append(agents[agent.Name], agent)
		}
	}
	byPath := map[string][]transcript.Run{}
	for _, run := range runs {
		dir, err := filepath.Rel(root, run.Dir)
		if err != nil || !filepath.IsLocal(dir) {
			continue
		}
		if agent := findAgentIn(filepath.ToSlash(dir), agents[run.Agent]); agent != nil {
			path := agent.File().Source.Path
			byPath[path] = append(byPath[path], run)
		}
	}
	return byPath, nil
}

// findAgentIn returns the candidate that runs in dir. The candidates have one name, and outer scopes come first.
func findAgentIn(dir string, candidates []*toolset.Agent) *toolset.Agent {
	var innermost *toolset.Agent
	for _, agent := range candidates {
		if agent.Scope.Kind != discovery.ScopeProject || slices.Contains(tree.ListAncestors(dir), agent.Scope.Dir) {
			innermost = agent
		}
	}
	return innermost
}

func writeProposals(project *cli.Project, proposals []tighten.Proposal) error {
	for i := range proposals {
		proposal := &proposals[i]
		if proposal.Outcome != tighten.OutcomeSmaller {
			continue
		}
		if err := project.ReplaceFile(proposal.File, proposal.NewText); err != nil {
			return fmt.Errorf("cannot write %w", err)
		}
		proposal.Written = true
	}
	return nil
}
