package cli

import (
	"context"
	"fmt"
	"strings"

	"agentgate/internal/display"
	"agentgate/internal/tree"
)

// isShallow reports whether the clone lacks part of its history, as most clones in CI do.
func isShallow(ctx context.Context, git *tree.Git) bool {
	answer, _ := git.Run(ctx, "rev-parse", "--is-shallow-repository") // on failure, give no advice
	return answer == "true"
}

// fetchesAllBranches is false for a clone made with --single-branch, which --depth implies.
func fetchesAllBranches(ctx context.Context, git *tree.Git) bool {
	refspecs, _ := git.Run(ctx, "config", "--get-all", "remote.origin.fetch") // it fails if there are none
	return strings.Contains(refspecs, "*")
}

// addFetchAdvice adds to an error the command that fetches what a shallow clone lacks.
// The revision is one that could not be found, or "" if only history is missing.
func addFetchAdvice(ctx context.Context, git *tree.Git, err error, revision string) error {
	if !isShallow(ctx, git) {
		return err
	}
	command := strings.TrimSpace("git fetch --unshallow origin " + buildRefspec(revision))
	return fmt.Errorf("%w\nThis clone is shallow. Fetch what it lacks with:\n\n    %s", err, display.Sanitize(command))
}

// buildRefspec returns what to fetch so that the revision can be found under the name that the user gave.
func buildRefspec(revision string) string {
	name := revision
	if i := strings.IndexAny(revision, "~^"); i >= 0 {
		name = revision[:i]
	}
	if branch, ok := strings.CutPrefix(name, "origin/"); ok {
		return "+refs/heads/" + branch + ":refs/remotes/origin/" + branch
	}
	const idLength = 40
	switch {
	case name == "" || name == "HEAD":
		return ""
	case len(name) >= idLength && strings.Trim(name, "0123456789abcdef") == "":
		return name
	}
	return name + ":" + name
}

// resolveRevision returns the commit that a revision names. If there is none, the error says how to get it.
func resolveRevision(ctx context.Context, git *tree.Git, revision string) (string, error) {
	id, err := git.Resolve(ctx, revision)
	if err == nil {
		return id, nil
	}
	if _, remoteErr := git.Resolve(ctx, "origin/"+revision); remoteErr == nil {
		return "", fmt.Errorf("%w; did you mean %s?", err, display.Quote("origin/"+revision))
	}
	return "", addFetchAdvice(ctx, git, err, revision)
}
