package cli

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"agentgate/internal/display"
	"agentgate/internal/provider"
	"agentgate/internal/report"
	"agentgate/internal/review"
	"agentgate/internal/tree"
)

// Log is the log command.
type Log struct {
	Range    string `arg:"" optional:"" default:"HEAD" help:"A revision or a range, as for git log. Default: HEAD."`
	MaxCount int    `short:"n" help:"Read at most this many commits." placeholder:"N"`
	All      bool   `help:"Also list commits that edit Claude Code's files and change no grant."`
	FormatFlag
	PolicyFlags
}

// Help is shown under the command's summary.
func (Log) Help() string {
	return `Reviews each commit against its first parent, so a merged pull request counts once. Git knows of
no approvals, so the verdict is the one before anyone approved. Exits with 0 whatever the verdicts are.

Examples:

    agentgate log
    agentgate log v1.0..main
    agentgate log -n 500 --org-policy draft.yml      what would need approval under this policy?`
}

// loggedCommit is a commit with its first parent, which is "" if the clone has none.
type loggedCommit struct {
	report.Commit
	parent string
}

// Run reviews the commits of the range, the newest first.
func (c *Log) Run(ctx context.Context, env *Env) error {
	git, err := tree.OpenGit(ctx, ".")
	if err != nil {
		return err
	}
	defer git.Close()
	orgPolicy, err := c.MergePolicy(nil)
	if err != nil {
		return err
	}
	commits, err := c.listCommits(ctx, git)
	if err != nil {
		return err
	}
	log := &report.Log{}
	if c.Format == "json" {
		log.JSONOutput = env.Out
	}
	log.Warnings = append(log.Warnings, orgPolicy.Warnings...)
	if last := len(commits) - 1; last >= 0 && commits[last].parent == "" && isShallow(ctx, git) {
		commits = commits[:last] // it would seem to add every file
		warning := "This clone is shallow, so older commits are missing. `git fetch --unshallow` gets them."
		log.Warnings = append(log.Warnings, warning)
	}

	h := &history{
		git:      git,
		flags:    c.PolicyFlags,
		policies: map[string]review.EffectivePolicy{"": orgPolicy},
		cache:    provider.NewCache(),
	}
	progress := newProgress(env, "Reviewing commit", len(commits))
	defer progress.clear()
	for result := range h.reviewCommits(ctx, commits) {
		progress.show(log.Totals.Commits)
		switch {
		case result.err != nil:
			return fmt.Errorf("commit %.10s: %w", result.ID, result.err)
		case result.review == nil:
			log.AddUnaffected()
		default:
			if err := log.AddCommit(result.Commit, result.review, c.All); err != nil {
				return err
			}
		}
	}
	progress.clear()
	log.Warnings = append(log.Warnings, h.warnings...)
	if log.JSONOutput != nil {
		return log.FinishJSON()
	}
	return c.WriteResult(env, log)
}

// listCommits lists the range along first parents.
func (c *Log) listCommits(ctx context.Context, git *tree.Git) ([]loggedCommit, error) {
	for revision := range strings.SplitSeq(strings.Replace(c.Range, "...", "..", 1), "..") {
		if revision == "" {
			continue
		}
		if _, err := resolveRevision(ctx, git, revision); err != nil {
			return nil, err
		}
	}
	args := []string{"rev-list", "--first-parent", "--no-commit-header", "--format=%H%x00%P%x00%aN%x00%ct%x00%s"}
	if c.MaxCount > 0 {
		args = append(args, "--max-count="+strconv.Itoa(c.MaxCount))
	}
	output, err := git.Run(ctx, append(args, "--end-of-options", c.Range, "--")...)
	if err != nil {
		return nil, err
	}
	var commits []loggedCommit
	for line := range strings.Lines(output) {
		fields := strings.SplitN(strings.TrimSuffix(line, "\n"), "\x00", 5)
		if len(fields) < 5 {
			return nil, fmt.Errorf("git rev-list printed %s, which is not a commit", display.Quote(line))
		}
		parent, _, _ := strings.Cut(fields[1], " ")
		seconds, _ := strconv.ParseInt(fields[3], 10, 64) // a commit may have no date
		commit := report.Commit{ID: fields[0], Author: fields[2], Date: time.Unix(seconds, 0).UTC(), Subject: fields[4]}
		commits = append(commits, loggedCommit{Commit: commit, parent: parent})
	}
	return commits, nil
}
