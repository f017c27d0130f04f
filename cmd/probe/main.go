// Command probe records what a coding agent's binary does, and lists where agentgate differs.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"agentgate/internal/dev/offline"
	"agentgate/internal/dev/probe"
	"agentgate/internal/provider/claude/catalog"
)

const description = "Runs a coding agent with a scratch home, an empty environment and a network that holds only a " +
	"stand-in for the model."

type options struct {
	Binary   string `arg:"" type:"existingfile" help:"The executable or JavaScript file, from the maker's npm package."`
	Provider string `default:"claude" enum:"claude,codex,copilot,opencode,gemini" help:"The binary's product: ${enum}."`
	Kind     string `default:"agents" enum:"agents,decisions,commands,settings,modes,names,all" help:"What to record of Claude Code: ${enum}."`
	Cases    string `help:"The file of cases. By default it is that of the kind, in the test data." placeholder:"FILE"`
	Only     string `help:"Only the cases whose id starts with one of these, between commas." placeholder:"IDS"`
	Save     bool   `help:"Add the recordings to the file of cases."`
	Generate int    `help:"Try this many generated cases in place of the cases." placeholder:"N"`
	Seed     uint64 `default:"1" help:"The seed of the generated cases."`
	Rules    string `help:"Generate calls for these rule lists, one JSON object a line." placeholder:"FILE"`
	Replay   bool   `help:"Replay the written recordings of a provider other than claude, and list what has changed."`
	Verbose  bool   `help:"Also list the uncertain answers that agree."`
}

// isSelected reports whether --only selects the case with that id.
func (o options) isSelected(id string) bool {
	return slices.ContainsFunc(
		strings.Split(o.Only, ","),
		func(prefix string) bool { return strings.HasPrefix(id, prefix) },
	)
}

func main() {
	if probe.IsStub(os.Args[0]) {
		probe.ServeStub(os.Stdin, os.Stdout, os.Getenv(probe.ReadOnlyToolVariable))
		return
	}
	var opts options
	kong.Parse(&opts, kong.Name("probe"), kong.Description(description))
	status, err := offline.Run(func() (int, error) { return run(context.Background(), opts) })
	if err != nil {
		fmt.Fprintln(os.Stderr, "probe:", err)
		status = 2
	}
	os.Exit(status)
}

// A recorder records one binary.
type recorder struct {
	options
	claude  probe.Claude
	release *catalog.Release
}

// run returns the exit status: 1 if agentgate differs from a recording.
func run(ctx context.Context, opts options) (int, error) {
	if opts.Cases == "" && opts.Save && (opts.Generate > 0 || opts.Rules != "") {
		return 0, errors.New("name a file with --cases to save generated cases")
	}
	if opts.Provider != "claude" {
		return runProvider(ctx, opts)
	}
	claude, err := probe.Open(ctx, opts.Binary)
	if err != nil {
		return 0, err
	}
	release, err := catalog.Lookup(claude.Version)
	if err != nil {
		return 0, err
	}
	kinds := []string{opts.Kind}
	if opts.Kind == "all" {
		if opts.Cases != "" || opts.Generate > 0 || opts.Rules != "" {
			return 0, errors.New("--kind all cannot be combined with --cases, --generate or --rules")
		}
		kinds = []string{"names", "modes", "settings", "decisions", "commands", "agents"}
	}

	// One kind's failure must not hide the differences of the others.
	var errs []error
	total := 0
	for _, name := range kinds {
		r := recorder{options: opts, claude: claude, release: release}
		r.Kind = name
		// The file of commands holds only the catalogue's newest release, and saving would replace that.
		r.Save = opts.Save && (name != "commands" || opts.Kind != "all")
		r.Cases = cmp.Or(opts.Cases, "internal/dev/probe/testdata/"+name+".jsonl")
		differences, err := r.compare(ctx)
		total += differences
		if err != nil {
			errs = append(errs, fmt.Errorf("record %s: %w", name, err))
		}
	}
	return min(total, 1), errors.Join(errs...)
}

// compare records the cases of r.Kind, prints each difference, and returns their number.
func (r recorder) compare(ctx context.Context) (int, error) {
	switch r.Kind {
	case "decisions", "commands":
		return r.recordDecisions(ctx)
	case "settings":
		return r.recordSettings(ctx)
	case "modes":
		return r.compareModes(ctx)
	case "names":
		return r.compareNames(ctx)
	}
	return r.recordAgents(ctx)
}

// kind says how to handle one kind of case.
type kind[Case any] struct {
	generated []*Case
	id        func(*Case) string
	record    func(context.Context, []*Case) error
}

// recordCases records the chosen cases and returns them. What was recorded is saved even if a later case fails.
func recordCases[Case any](ctx context.Context, opts options, k kind[Case]) ([]*Case, error) {
	all := k.generated
	if len(all) == 0 {
		var err error
		all, err = probe.ReadCases[Case](opts.Cases)
		if err != nil {
			return nil, err
		}
	}
	chosen := slices.DeleteFunc(slices.Clone(all), func(one *Case) bool { return !opts.isSelected(k.id(one)) })
	recordErr := k.record(ctx, chosen)
	if opts.Save {
		if err := probe.WriteCases(opts.Cases, all); err != nil {
			return nil, err
		}
	}
	return chosen, recordErr
}

func (r recorder) recordAgents(ctx context.Context) (differing int, err error) {
	cases, err := recordCases(ctx, r.options, kind[probe.AgentCase]{
		generated: probe.Generate(r.Seed, r.Generate),
		id:        func(c *probe.AgentCase) string { return c.ID },
		record:    r.claude.RecordAgents,
	})
	if err != nil {
		return 0, err
	}
	for _, c := range cases {
		differences, err := c.Compare(ctx, r.release)
		if err != nil {
			return 0, err
		}
		if len(differences) == 0 {
			continue
		}
		differing++
		fmt.Printf("%s: %s\n", c.ID, differences[0])
		if r.Generate > 0 {
			fmt.Printf("    %q\n", c.Files[".claude/agents/"+c.ID+".md"])
		}
	}
	fmt.Printf("%d of %d cases agree with Claude Code %s\n", len(cases)-differing, len(cases), r.claude.Version)
	return differing, nil
}

func (r recorder) recordDecisions(ctx context.Context) (differing int, err error) {
	generated, err := r.generateDecisions()
	if err != nil {
		return 0, err
	}
	cases, err := recordCases(ctx, r.options, kind[probe.DecisionCase]{
		generated: generated,
		id:        func(c *probe.DecisionCase) string { return c.ID },
		record:    r.claude.RecordDecisions,
	})
	if err != nil {
		return 0, err
	}
	var tally probe.Tally
	for _, c := range cases {
		comparisons, err := c.Compare(ctx, r.release)
		if err != nil {
			return 0, err
		}
		printComparisons(c.ID, comparisons, r.Verbose, &tally)
	}
	fmt.Printf("Claude Code %s, %s\n", r.claude.Version, tally)
	return tally.CertainButWrong + tally.Unsafe, nil
}

func (r recorder) generateDecisions() ([]*probe.DecisionCase, error) {
	if r.Kind == "commands" {
		return probe.NewCommandCases(), nil
	}
	if r.Rules == "" {
		return probe.GenerateDecisions(r.Seed, probe.GenerateRuleLists(r.Seed, r.Generate)), nil
	}
	lists, err := probe.ReadCases[probe.RuleList](r.Rules)
	return probe.GenerateDecisions(r.Seed, lists), err
}

func (r recorder) recordSettings(ctx context.Context) (differing int, err error) {
	cases, err := recordCases(ctx, r.options, kind[probe.SettingCase]{
		id:     (*probe.SettingCase).ID,
		record: r.claude.RecordSettings,
	})
	if err != nil {
		return 0, err
	}
	for _, c := range cases {
		if difference := c.Compare(r.release); difference != "" {
			differing++
			fmt.Printf("%s: %s\n", c.ID(), difference)
		}
	}
	fmt.Printf("%d of %d values agree with Claude Code %s\n", len(cases)-differing, len(cases), r.claude.Version)
	return differing, nil
}

func (r recorder) compareModes(ctx context.Context) (differing int, err error) {
	cases, err := recordCases(ctx, r.options, kind[probe.ModeCase]{
		id:     func(c *probe.ModeCase) string { return c.ID },
		record: r.claude.RecordModes,
	})
	if err != nil {
		return 0, err
	}
	for _, c := range cases {
		difference, err := c.Compare(ctx, r.release)
		if err != nil {
			return 0, err
		}
		if difference != "" {
			differing++
			fmt.Printf("%s: %s\n", c.ID, difference)
		}
	}
	fmt.Printf(
		"%d of %d starting modes agree with Claude Code %s\n",
		len(cases)-differing,
		len(cases),
		r.claude.Version,
	)
	return differing, nil
}

func (r recorder) compareNames(ctx context.Context) (int, error) {
	names, err := r.claude.RecordNames(ctx)
	if err != nil {
		return 0, err
	}
	differences := names.Compare(r.release)
	for _, difference := range differences {
		fmt.Println(difference)
	}
	fmt.Printf("Claude Code %s lists %d flags, %d events and %d tools, with %d differences\n",
		r.claude.Version, len(names.Flags), len(names.Events), len(names.Tools), len(differences))
	return len(differences), nil
}
