// Package cli holds the commands that work on local files and local git history.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"agentgate/internal/builtin"
	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/policy"
	"agentgate/internal/report"
	"agentgate/internal/review"
	"agentgate/internal/tree"
)

// ErrNotPassed is returned by a command that completed and has a blocking result.
var ErrNotPassed = errors.New("not passed")

// Env is the standard streams and the version of the process.
type Env struct {
	In       io.Reader
	Out, Err io.Writer
	Color    bool // whether Out supports ANSI colours
	Progress bool // whether Err is a terminal, and can show progress
	Version  string
}

func (e *Env) newTerminal() report.Terminal { return report.Terminal{Out: e.Out, Color: e.Color} }

// WriteWarnings prints warnings to e.Err.
func (e *Env) WriteWarnings(warnings []string) {
	for _, warning := range warnings {
		_, _ = fmt.Fprintln(e.Err, "note:", display.EscapeRunnerCommands(warning))
	}
}

// Result is the outcome of a command. Its exported fields are its JSON.
type Result interface {
	WriteText(report.Terminal)
	RenderMarkdown() string
}

// FormatFlag chooses how a result is printed.
type FormatFlag struct {
	Format string `help:"One of ${enum}." enum:"text,json,markdown" default:"text"`
}

// WriteResult prints r in the selected format.
func (f FormatFlag) WriteResult(env *Env, r Result) error {
	switch f.Format {
	case "json":
		return report.WriteJSON(env.Out, r)
	case "markdown":
		_, err := io.WriteString(env.Out, r.RenderMarkdown())
		return err
	}
	r.WriteText(env.newTerminal())
	return nil
}

// OrgPolicyFlag names the organisation's policy.
type OrgPolicyFlag struct {
	OrgPolicy string `help:"The organisation's agentgate.yml, to apply under the repository's." placeholder:"FILE" env:"AGENTGATE_ORG_POLICY" predictor:"path"`
}

// readOrgPolicy returns nil if the flag is not set.
func (f OrgPolicyFlag) readOrgPolicy() (*model.File, error) {
	if f.OrgPolicy == "" {
		return nil, nil //nolint:nilnil // the policy is optional
	}
	data, err := os.ReadFile(f.OrgPolicy)
	if err != nil {
		return nil, newPathError(f.OrgPolicy, err)
	}
	return &model.File{Path: f.OrgPolicy, Text: string(data)}, nil
}

// PolicyFlags are the flags that replace the inputs that the App reads from GitHub.
type PolicyFlags struct {
	ClaudeVersion string `help:"Judge as this Claude Code release would. Default: the policy's, or else ${newest}." placeholder:"V"`
	OrgPolicyFlag
}

// loadPolicy reads the organisation's policy from its flag, and the repository's from the tree.
func (p PolicyFlags) loadPolicy(ctx context.Context, from tree.Tree) (review.EffectivePolicy, error) {
	repository, err := tree.ReadFile(ctx, from, policy.RepositoryPath)
	if err != nil {
		return review.EffectivePolicy{}, err
	}
	return p.MergePolicy(repository)
}

// MergePolicy merges a repository's policy file, which may be nil, with the organisation's policy and --claude-version.
func (p PolicyFlags) MergePolicy(repository *model.File) (review.EffectivePolicy, error) {
	org, err := p.readOrgPolicy()
	if err != nil {
		return review.EffectivePolicy{}, err
	}
	effective, err := builtin.Engine().LoadPolicy(org, repository)
	if err != nil || p.ClaudeVersion == "" {
		return effective, err
	}
	version, warning, err := builtin.Engine().Providers.GetDefault().ResolveVersion(p.ClaudeVersion)
	if err != nil {
		return review.EffectivePolicy{}, err
	}
	effective.ClaudeVersion = version
	if warning != "" {
		effective.Warnings = append(effective.Warnings, warning)
	}
	return effective, nil
}

// newPathError returns err prefixed with path, without the name of the system call.
func newPathError(path string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("%s: %w", display.Sanitize(path), err)
}
