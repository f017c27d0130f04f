// Command agentgate reviews coding agents' configuration, as a GitHub App or on the command line.
package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
	"github.com/mattn/go-isatty"
	"github.com/posener/complete"
	"github.com/willabides/kongplete"

	"agentgate/internal/builtin"
	"agentgate/internal/cli"
	"agentgate/internal/display"
	"agentgate/internal/lsp"
	"agentgate/internal/provider/claude/catalog"
	"agentgate/internal/provider/claude/commands"
)

// version is set by the release build.
var version string

// command is one of agentgate's commands. Its fields and flags are those of the struct that run points to.
type command struct {
	name, group string
	run         any
	help        string
}

// The groups of the help text.
const (
	local        = "On local files:"
	integrations = "For other programs to run:"
	app          = "The GitHub App:"
)

func listCommands() []command {
	return []command{
		{"check", local, new(cli.Check), "Find mistakes in agents, skills and settings."},
		{"tools", local, new(cli.Tools), "Show what each session, agent, skill and workflow can do."},
		{"can", local, new(cli.Can), "Say whether a call runs, asks first or is denied."},
		{"diff", local, new(cli.Diff), "Show which grants a change adds."},
		{"log", local, new(cli.Log), "List the commits that changed grants."},
		{"inventory", local, new(cli.Inventory), "Rank repositories by risk, and list the packages that they run."},
		{
			"compare-releases",
			local,
			new(commands.CompareReleases),
			"Show what changes between two Claude Code releases.",
		},
		{"tighten", local, new(commands.Tighten), "Propose fewer tools for agents, from how they were used."},
		{"explain", local, new(cli.Explain), "Explain a rule."},

		{"action", integrations, new(actionCommand), "Review a pull request inside GitHub Actions."},
		{"hook", integrations, new(commands.Hook), "Check the file that Claude Code has just edited."},
		{"lsp", integrations, new(lsp.Command), "Run a language server for an editor."},
		{"completion", integrations, new(cli.Completion), "Print a script that completes commands in a shell."},

		{"serve", app, new(serveCommand), "Run the GitHub App and its dashboard."},
		{"doctor", app, new(doctorCommand), "Check the App's setup, and say how to fix it."},
		{"copy", app, new(copyCommand), "Back up the database, or move it to another."},
	}
}

// globalFlags go before a command.
type globalFlags struct {
	Version kong.VersionFlag `help:"Print the version."`
}

const description = `Shows what coding agents can really do in a repository, and how a change alters that.

Examples:

    agentgate check                  find mistakes in this directory
    agentgate tools reviewer         why does this agent have each tool?
    agentgate can 'Bash(git push)'   does this run without a prompt?
    agentgate diff                   what does my branch grant?

Exit status: 0 on pass, 1 on an error finding or a change that would be blocked, 2 if the command could not run.`

// The exit statuses.
const (
	exitPassed    = 0
	exitNotPassed = 1
	exitFailed    = 2
)

func main() {
	out := bufio.NewWriterSize(os.Stdout, 64<<10)
	err := run(newEnv(out), os.Args[1:])
	if flushErr := out.Flush(); flushErr != nil {
		err = flushErr
	}
	os.Exit(reportError(err))
}

func newEnv(out io.Writer) *cli.Env {
	supportsEscapes := func(file *os.File) bool {
		return os.Getenv("TERM") != "dumb" && isatty.IsTerminal(file.Fd())
	}
	return &cli.Env{
		In:       os.Stdin,
		Out:      out,
		Err:      os.Stderr,
		Color:    os.Getenv("NO_COLOR") == "" && supportsEscapes(os.Stdout),
		Progress: supportsEscapes(os.Stderr),
		Version:  getBuildVersion(),
	}
}

func run(env *cli.Env, args []string) error {
	if os.Getenv("COMP_LINE") != "" {
		completeLine(newParser(env.Version, listCommands()))
		return nil
	}
	if len(args) == 0 {
		args = []string{"--help"}
	}
	// Building the parser for every command would take a noticeable part of a short run.
	selected := listCommands()
	if i := slices.IndexFunc(selected, func(c command) bool { return c.name == args[0] }); i >= 0 {
		selected = selected[i : i+1]
	}
	parsed, err := newParser(env.Version, selected).Parse(args)
	if err != nil {
		return err
	}
	if parsed.Command() != "serve" && os.Getenv("GOGC") == "" {
		tuneCollector(parsed.Command())
	}
	if parsed.Command() == "serve" && os.Getenv("GOMEMLIMIT") == "" {
		limitMemory()
	}
	return parsed.Run(env)
}

func newParser(version string, selected []command) *kong.Kong {
	options := []kong.Option{
		kong.Name("agentgate"),
		kong.Description(description),
		kong.Vars{
			"newest":  catalog.NewestVersion,
			"version": "agentgate " + version + " (knows Claude Code up to " + catalog.NewestVersion + ")",
		},
		kong.HelpOptions{Compact: true, NoExpandSubcommands: true},
		kong.BindTo(context.Background(), (*context.Context)(nil)),
	}
	for _, c := range selected {
		options = append(options, kong.DynamicCommand(c.name, c.help, c.group, c.run))
	}
	return kong.Must(new(globalFlags), options...)
}

// completeLine prints the completions of the line in COMP_LINE.
func completeLine(parser *kong.Kong) {
	kongplete.Complete(parser, kongplete.WithPredictors(map[string]complete.Predictor{
		"path": complete.PredictFiles("*"),
		"rule": complete.PredictSet(builtin.Engine().Rules.ListIDs()...),
	}))
}

// reportError prints err unless it is cli.ErrNotPassed, and returns the exit status.
func reportError(err error) int {
	switch {
	case err == nil:
		return exitPassed
	case errors.Is(err, cli.ErrNotPassed):
		return exitNotPassed
	}
	fmt.Fprintln(os.Stderr, "agentgate:", display.EscapeRunnerCommands(err.Error()))
	return exitFailed
}

// tuneCollector lets a small run end before its first garbage collection. After that it collects often, which is
// cheap because most of a large heap is the text of files, and has no pointers to follow.
func tuneCollector(command string) {
	const initialPercent = 1200
	steadyPercent := 60
	// The log keeps parsed files from commit to commit, and each collection would scan them all again.
	if strings.HasPrefix(command, "log") {
		steadyPercent = 150
		debug.SetMemoryLimit(min(debug.SetMemoryLimit(-1), 250<<20)) // a soft limit, under which it collects sooner
	}
	debug.SetGCPercent(initialPercent)
	// The cleanup of an unreachable object runs after the first collection.
	runtime.AddCleanup(new([64]byte), func(percent int) { debug.SetGCPercent(percent) }, steadyPercent)
}

// limitMemory makes the service collect garbage as often as it takes to stay below a target. Once the live heap nears
// the target, the limit follows that heap, because a fixed one would have the collector run all the time.
func limitMemory() {
	const (
		targetBytes   = 400 << 20 // leaves room in 512 MiB for the executable and SQLite's caches
		overheadBytes = 16 << 20  // of the runtime, beyond the heap
	)
	liveHeap := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(liveHeap)
	liveBytes := int64(liveHeap[0].Value.Uint64()) //nolint:gosec // the size of a heap
	debug.SetMemoryLimit(max(targetBytes, liveBytes+liveBytes/10+overheadBytes))
	runtime.AddCleanup(new([64]byte), func(struct{}) { limitMemory() }, struct{}{}) // runs after the next collection
}

func getBuildVersion() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "(devel)" {
		return cmp.Or(info.Main.Version, "dev")
	}
	return "dev"
}
