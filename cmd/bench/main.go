//go:build linux

// Command bench measures everything that users wait for, and prints the tables of docs/performance.md.
package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"agentgate/internal/dev/offline"
)

type options struct {
	Parts  []string      `arg:"" optional:"" help:"Some of ${parts}. Default: all."`
	Repos  []string      `type:"existingdir" help:"Checkouts of real repositories. They are copied, not changed." placeholder:"DIR"`
	Corpus string        `env:"AGENTGATE_TEST_CORPUS" help:"Real agents, as cases for cmd/probe. Without it, agents are generated." placeholder:"FILE"`
	Peers  string        `type:"existingdir" help:"A directory with cclint, claudelint and claude. Those that are there are timed too." placeholder:"DIR"`
	Binary string        `type:"existingfile" help:"The agentgate to measure. Default: a build of this checkout." placeholder:"FILE"`
	Repeat time.Duration `default:"1s" help:"For how long to repeat each command."`
	Agents int           `default:"20000" help:"How many agents the part merge adds."`
	Keep   string        `type:"path" help:"Work in this directory and leave the inputs there, for profiling." placeholder:"DIR"`
}

// A bench is one run. Its methods panic on a failure, because no figure would be right after one.
type bench struct {
	options
	ctx        context.Context //nolint:containedctx // the run's
	dir        string
	agentTexts []string
}

// A part prints one section of the document.
type part struct {
	name string
	run  func(*bench)
}

var parts = []part{
	{"real", (*bench).measureRealRepositories},
	{"check", (*bench).measureCheck},
	{"growth", (*bench).measureGrowth},
	{"repository", (*bench).measureLargeRepository},
	{"limits", (*bench).measureLimits},
	{"review", (*bench).measureReviews},
	{"load", (*bench).measureLoad},
	{"index", (*bench).measureIndexing},
	{"dashboard", (*bench).measureDashboard},
	{"components", (*bench).measureComponents},
	{"merge", (*bench).measureLargeMerge},
}

func main() {
	var names []string
	for _, p := range parts {
		names = append(names, p.name)
	}
	const description = "Run it from the top of the repository. It runs in a network namespace with only loopback."
	var o options
	parser := kong.Parse(&o, kong.Description(description), kong.Vars{"parts": strings.Join(names, ", ")})
	for _, name := range o.Parts {
		if !slices.Contains(names, name) {
			parser.Fatalf("there is no part %q; choose from %s", name, strings.Join(names, ", "))
		}
	}
	status, err := offline.Run(func() (int, error) {
		run(o)
		return 0, nil
	})
	parser.FatalIfErrorf(err)
	os.Exit(status)
}

func run(o options) {
	b := &bench{options: o, ctx: context.Background(), dir: o.Keep, agentTexts: loadAgentTexts(o.Corpus)}
	if b.dir == "" {
		b.dir = must(os.MkdirTemp("", "agentgate-bench-"))
		defer func() { _ = os.RemoveAll(b.dir) }()
	}
	if b.Binary == "" {
		// As deploy/release.sh builds it.
		b.Binary = filepath.Join(b.createDirectory("bin"), "agentgate")
		build := []string{"go", "build", "-trimpath", "-ldflags=-s -w", "-o", b.Binary, "./cmd/agentgate"}
		b.exec(".", append([]string{"env", "CGO_ENABLED=0"}, build...)...)
	}
	for _, p := range parts {
		if len(o.Parts) == 0 || slices.Contains(o.Parts, p.name) {
			fmt.Printf("\n## %s\n", p.name)
			start := time.Now()
			p.run(b)
			fmt.Fprintf(os.Stderr, "%s took %.0f s\n", p.name, time.Since(start).Seconds())
		}
	}
}

func must[T any](value T, err error) T {
	panicOnError(err)
	return value
}

func panicOnError(err error) {
	if err != nil {
		panic(err)
	}
}

// createDirectory returns a new, empty directory.
func (b *bench) createDirectory(name string) string {
	dir := filepath.Join(b.dir, name)
	panicOnError(os.RemoveAll(dir))
	panicOnError(os.MkdirAll(dir, 0o750))
	return dir
}

// exec runs a command that must succeed, and returns its output.
func (b *bench) exec(dir string, command ...string) string {
	cmd := exec.CommandContext(b.ctx, command[0], command[1:]...) //nolint:gosec // our own commands
	cmd.Dir = dir
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		panic(fmt.Sprintf("%v: %v", command, err))
	}
	return strings.TrimSpace(string(out))
}

// printHeader starts a table.
func printHeader(columns ...string) {
	fmt.Println()
	printRow(columns...)
	fmt.Println("|" + strings.Repeat(" --- |", len(columns)))
}

func printRow(cells ...string) { fmt.Println("| " + strings.Join(cells, " | ") + " |") }

func computePercentile(times []time.Duration, p int) time.Duration {
	return slices.Sorted(slices.Values(times))[(len(times)*p-1)/100]
}

func formatMillis(d time.Duration) string {
	if d < 20*time.Millisecond {
		return fmt.Sprintf("%.1f ms", d.Seconds()*1000)
	}
	return fmt.Sprintf("%d ms", d.Milliseconds())
}

func formatRatio(a, b time.Duration) string { return fmt.Sprintf("%.1f", float64(a)/float64(b)) }
