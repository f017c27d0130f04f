// Command demo runs the real service against a local stand-in for GitHub. It
// opens a pull request, prints what came back, and serves the dashboard.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"

	"agentgate/internal/dev/fakehub"
	"agentgate/internal/dev/rig"
	"agentgate/internal/display"
	"agentgate/internal/tree"
)

type options struct {
	Once bool   `help:"Print the review and exit, without serving the dashboard."`
	Repo string `help:"Review a local git repository in place of the sample, and exit." placeholder:"PATH"`
	Base string `help:"With --repo, the revision to merge into." default:"HEAD~1" placeholder:"REV"`
	Head string `help:"With --repo, the revision to review." default:"HEAD" placeholder:"REV"`
	Addr string `help:"Where to serve the dashboard." default:"127.0.0.1:0"`
}

func main() {
	var o options
	const description = "Runs agentgate against a stand-in for GitHub. " +
		"It needs no account, and talks only to this machine."
	kong.Parse(&o, kong.Name("demo"), kong.Description(description))
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, o, os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(2)
	}
}

func run(ctx context.Context, o options, out io.Writer) (err error) {
	dir, err := os.MkdirTemp("", "agentgate-demo-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	r, err := rig.New(dir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, r.Close(ctx)) }()
	r.Config.Addr = o.Addr
	log := slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))
	if err := r.Start(ctx, log); err != nil {
		return err
	}

	org := r.Hub.AddOrganisation("example-org").Install()
	pull, err := openPull(ctx, org, o)
	if err != nil {
		return err
	}
	if err := r.WaitUntilIdle(ctx); err != nil {
		return err
	}
	printReview(out, pull)
	if o.Once || o.Repo != "" {
		return nil
	}

	_, _ = fmt.Fprintln(out, "Filling the dashboard with a sample organisation…")
	if err := populateOrganisation(ctx, r, org); err != nil {
		return err
	}
	r.Hub.SignInAs("maintainer")
	_, _ = fmt.Fprintf(out, "\nThe comment, rendered: %s/example-org/storefront/pull/1\n", r.Hub.WebURL)
	_, _ = fmt.Fprintf(out, "The dashboard:         %s/login\n\nPress Ctrl-C to stop.\n", r.Server.URL)
	<-ctx.Done()
	return nil
}

// openPull opens the sample pull request, or one made from the local repository that the options name.
func openPull(ctx context.Context, org *fakehub.Installation, o options) (*fakehub.Pull, error) {
	if o.Repo == "" {
		return openSamplePull(org), nil
	}
	git := &tree.Git{Root: o.Repo}
	defer git.Close()
	objects, err := git.Run(ctx, "rev-parse", "--path-format=absolute", "--git-path", "objects")
	if err != nil {
		return nil, fmt.Errorf("%s is not a git repository", display.Quote(o.Repo))
	}
	base, err := git.Resolve(ctx, o.Base)
	if err != nil {
		return nil, err
	}
	head, err := git.Resolve(ctx, o.Head)
	if err != nil {
		return nil, err
	}
	if _, err := git.Run(ctx, "merge-base", base, head); err != nil {
		return nil, errors.New("the two revisions have no commit in common")
	}
	repo := org.AddEmptyRepo("local")
	if err := repo.Import(filepath.Clean(objects), base); err != nil {
		return nil, err
	}
	return repo.Open(fakehub.Proposal{Head: head, Title: "Local change"}), nil
}

func printReview(out io.Writer, pull *fakehub.Pull) {
	printf := func(format string, args ...any) { _, _ = fmt.Fprintf(out, format, args...) }
	check := pull.Check()
	printf("Check %q: %s\n  %s\n\nAnnotations:\n", check.Name, check.Conclusion, check.Output.Title)
	for _, a := range check.Output.Annotations {
		printf("  %s:%d  %s: %s\n", display.Sanitize(a.Path), a.Line, a.Level, a.Title)
		printf("    %s\n", strings.ReplaceAll(a.Message, "\n", "\n    "))
	}
	if len(check.Output.Annotations) == 0 {
		printf("  none\n")
	}
	printf("\nComment:\n")
	for _, c := range pull.Comments() {
		printf("%s\n", c.Body)
	}
	if len(pull.Comments()) == 0 {
		printf("  none\n")
	}
}
