package commands

import (
	"context"
	"maps"
	"slices"

	"agentgate/internal/cli"
	"agentgate/internal/model"
	"agentgate/internal/provider"
	"agentgate/internal/report"
)

// CompareReleases is the compare-releases command.
type CompareReleases struct {
	From string `arg:"" help:"The Claude Code release in use, such as 2.1.221."`
	To   string `arg:"" help:"The release to move to."`
	cli.FormatFlag
	cli.OrgPolicyFlag
}

// Help is shown under the command's summary.
func (CompareReleases) Help() string {
	return `Shows which agents, skills and settings of this project stop loading, gain or lose tools, or ask less.
Exits with 0 whatever it finds.

Example:

    agentgate compare-releases 2.1.221 2.1.358`
}

// Run compares the project under two releases.
func (c *CompareReleases) Run(ctx context.Context, env *cli.Env) error {
	var snapshots [2]*provider.Snapshot
	for i, version := range []string{c.From, c.To} {
		p, err := cli.OpenProject(ctx, cli.PolicyFlags{ClaudeVersion: version, OrgPolicyFlag: c.OrgPolicyFlag})
		if err != nil {
			return err
		}
		env.WriteWarnings(p.Policy.Warnings)
		snapshots[i] = p.Snapshot
	}
	before, after := snapshots[0].GetProject(model.ProviderClaude), snapshots[1].GetProject(model.ProviderClaude)
	return c.WriteResult(env, releaseComparison{
		From:         before.Version(),
		To:           after.Version(),
		StopLoading:  listLoadedOnlyBy(before, after),
		StartLoading: listLoadedOnlyBy(after, before),
		Changes:      provider.Compare(snapshots[0], snapshots[1], provider.CompareOptions{}),
	})
}

// listLoadedOnlyBy returns the files that project loads and other does not, with other's reason.
func listLoadedOnlyBy(project, other provider.Project) []report.Skipped {
	ownProblems, otherProblems := mapLoadProblems(project), mapLoadProblems(other)
	var files []report.Skipped
	for _, path := range slices.Sorted(maps.Keys(ownProblems)) {
		problem, found := otherProblems[path]
		switch {
		case ownProblems[path] != nil:
		case !found:
			files = append(files, report.Skipped{Path: path, Reason: "its plugin does not load"})
		case problem != nil:
			files = append(files, report.Skipped{Path: path, Reason: problem.Cause})
		}
	}
	return files
}

// mapLoadProblems maps the path of each configuration file to the reason for which it does not load, or to nil.
func mapLoadProblems(project provider.Project) map[string]*model.Problem {
	problems := map[string]*model.Problem{}
	for _, file := range project.ListFiles() {
		problems[file.Path] = file.Problem
	}
	return problems
}
