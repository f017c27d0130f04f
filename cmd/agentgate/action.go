package main

import (
	"context"
	"errors"

	"agentgate/internal/action"
	"agentgate/internal/cli"
)

type actionCommand struct {
	OrgPolicy string `help:"The organisation's agentgate.yml, to apply under the repository's." placeholder:"FILE" env:"AGENTGATE_ORG_POLICY" predictor:"path"`
}

func (actionCommand) Help() string {
	return `Reads the runner's GITHUB_* variables, and a token from GITHUB_TOKEN. Most people use it through action.yml.

For a pull request or a merge group, it writes the review to the job's summary, and exits with 1 while the change
fails or awaits approval. For a comment that approves or revokes, it re-runs the pull request's job.`
}

func (c *actionCommand) Run(ctx context.Context, env *cli.Env) error {
	err := action.Run(ctx, c.OrgPolicy, env.Out, env.Err)
	if errors.Is(err, action.ErrBlocked) {
		return cli.ErrNotPassed
	}
	return err
}
