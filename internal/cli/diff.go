package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/sourcegraph/conc/pool"

	"agentgate/internal/builtin"
	"agentgate/internal/display"
	"agentgate/internal/provider"
	"agentgate/internal/report"
	"agentgate/internal/review"
	"agentgate/internal/tree"
	"agentgate/rules"
)

// Diff is the diff command.
type Diff struct {
	Base   string `arg:"" optional:"" help:"The revision to merge into. Default: the default branch."`
	Head   string `arg:"" optional:"" help:"The revision to review. Default: the working tree."`
	Format string `help:"One of ${enum}." enum:"text,json,sarif,github,markdown" default:"text"`
	PolicyFlags
}

// Help is shown under the command's summary.
func (Diff) Help() string {
	return `Compares HEAD with its merge base on BASE, under BASE's policy, as the App does.
Exits with 1 unless the verdict is pass or the policy is in report-only mode.

Examples:

    agentgate diff
    agentgate diff main my-branch
    agentgate diff --format markdown v1.0 HEAD`
}

// Run reviews the change.
func (c *Diff) Run(ctx context.Context, env *Env) error {
	git, err := tree.OpenGit(ctx, ".")
	if err != nil {
		return err
	}
	defer git.Close()
	r, _, err := c.Review(ctx, git, EditorState{})
	if err != nil {
		return err
	}
	if err := c.writeReview(env, r); err != nil {
		return err
	}
	if r.Verdict != review.Pass && !r.ReportOnly {
		return ErrNotPassed
	}
	return nil
}

// EditorState is what the language server adds to a review. Each field may be nil.
type EditorState struct {
	// Buffers holds unsaved texts of the working tree, by path.
	Buffers   map[string]string
	Cache     *provider.Cache
	RuleCache *rules.Cache
}

// Review returns the review of the change, and its head.
func (c *Diff) Review(
	ctx context.Context,
	git *tree.Git,
	editor EditorState,
) (*review.Review, tree.Tree, error) {
	trees, err := c.loadTrees(ctx, git)
	if err == nil && len(editor.Buffers) > 0 {
		trees.head, err = git.ApplyBuffers(ctx, trees.head, editor.Buffers)
	}
	if err != nil {
		return nil, nil, err
	}
	effective, err := c.loadPolicy(ctx, cmp.Or(trees.tip, trees.base))
	if err != nil {
		return nil, nil, err
	}
	options := effective.GetLoadOptions(false)
	options.Cache = editor.Cache
	proposal, err := provider.LoadProposal(ctx, options, trees.base, trees.head, trees.tip)
	if err != nil {
		return nil, nil, err
	}
	r, err := review.Run(
		review.Input{Proposal: proposal, Policy: effective, Now: time.Now(), RuleCache: editor.RuleCache},
	)
	return r, trees.head, err
}

func (c *Diff) writeReview(env *Env, r *review.Review) error {
	switch c.Format {
	case "json":
		return report.WriteJSON(env.Out, r)
	case "sarif":
		return report.WriteReviewSARIF(env.Out, r, builtin.Engine().Rules.ListRules(), env.Version)
	case "github":
		report.WriteReviewCommands(env.Out, r)
		_, err := fmt.Fprintln(env.Out, report.FormatHeadline(r))
		return err
	case "markdown":
		_, err := io.WriteString(env.Out, report.RenderReview(r, report.Options{Surface: report.CommandLine}))
		return err
	}
	env.newTerminal().WriteReview(r)
	return nil
}

// changeTrees are the trees of a change. The tip of the base branch is nil if it is the merge base.
type changeTrees struct {
	base, head, tip tree.Tree
}

func (c *Diff) loadTrees(ctx context.Context, git *tree.Git) (changeTrees, error) {
	tipID, err := c.resolveBase(ctx, git)
	if err != nil {
		return changeTrees{}, err
	}
	headName := cmp.Or(c.Head, "HEAD")
	headID, err := resolveRevision(ctx, git, headName)
	if err != nil {
		return changeTrees{}, err
	}

	var trees changeTrees
	steps := pool.New().WithErrors().WithFirstError()
	steps.Go(func() (err error) {
		if c.Head == "" {
			trees.head, err = git.Worktree(ctx)
		} else {
			trees.head, err = git.Tree(ctx, headID)
		}
		return err
	})
	steps.Go(func() error {
		baseIDs, err := git.MergeBases(ctx, tipID, headID)
		if err != nil {
			return err
		}
		if len(baseIDs) == 0 {
			unrelated := fmt.Errorf("%s has no commit in common with the base", display.Quote(headName))
			return addFetchAdvice(ctx, git, unrelated, "")
		}
		trees.base, err = tree.MergeBase(ctx, git, baseIDs)
		if err != nil || baseIDs[0] == tipID {
			return err
		}
		trees.tip, err = git.Tree(ctx, tipID)
		return err
	})
	err = steps.Wait()
	return trees, err
}

// resolveBase returns the commit that the change is to be merged into.
func (c *Diff) resolveBase(ctx context.Context, git *tree.Git) (string, error) {
	if c.Base != "" {
		return resolveRevision(ctx, git, c.Base)
	}
	if id, err := git.Resolve(ctx, "refs/remotes/origin/HEAD"); err == nil {
		// A clone of a single branch points origin/HEAD at that branch, which must not be compared with itself.
		head, _ := git.Resolve(ctx, cmp.Or(c.Head, "HEAD"))
		if id != head || fetchesAllBranches(ctx, git) {
			return id, nil
		}
	}
	conventionalBranches := []string{
		"refs/remotes/origin/main",
		"refs/remotes/origin/master",
		"refs/heads/main",
		"refs/heads/master",
		"refs/heads/trunk",
	}
	for _, branch := range conventionalBranches {
		if id, err := git.Resolve(ctx, branch); err == nil {
			return id, nil
		}
	}
	// GitHub Actions names a pull request's base branch in this variable.
	base := "origin/" + cmp.Or(os.Getenv("GITHUB_BASE_REF"), "main")
	err := fmt.Errorf(
		"cannot tell which branch is the default; name it, as in %s",
		display.Quote("agentgate diff "+base),
	)
	return "", addFetchAdvice(ctx, git, err, base)
}
