package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"agentgate/internal/dev/probe"
)

// runProvider records a provider other than Claude Code. It returns 1 if a certain answer is wrong, or if a call runs
// although agentgate reports that it does not.
func runProvider(ctx context.Context, opts options) (int, error) {
	recorder, err := probe.OpenRecorder(ctx, opts.Provider, opts.Binary)
	if err != nil {
		return 0, err
	}
	defer recorder.Close()
	if opts.Replay {
		return replayRecordings(ctx, opts, recorder)
	}
	generated, err := probe.GenerateProviderCases(opts.Provider, opts.Seed, opts.Generate)
	if err != nil {
		return 0, err
	}
	opts.Cases = cmp.Or(opts.Cases, "internal/dev/probe/testdata/"+opts.Provider+".jsonl")

	var tally probe.Tally
	compareCase := func(ctx context.Context, c *probe.ProviderCase) error {
		if c.Observed[recorder.Version] == nil {
			if err := recorder.Record(ctx, c); err != nil {
				return fmt.Errorf("record %s: %w", c.ID, err)
			}
		}
		comparisons, err := c.Compare(ctx, opts.Provider, recorder.Version)
		printComparisons(c.ID, comparisons, opts.Verbose, &tally)
		return err
	}
	_, err = recordCases(ctx, opts, kind[probe.ProviderCase]{
		generated: generated,
		id:        func(c *probe.ProviderCase) string { return c.ID },
		record: func(ctx context.Context, cases []*probe.ProviderCase) error {
			var errs []error // one failure must not hide the differences of the other cases
			for _, c := range cases {
				errs = append(errs, compareCase(ctx, c))
			}
			return errors.Join(errs...)
		},
	})
	fmt.Printf("%s %s, %s\n", opts.Provider, recorder.Version, tally)
	return min(tally.CertainButWrong+tally.Unsafe, 1), err
}

// replayRecordings returns 1 if the binary differs from the modelled release in a case of the provider's own tests.
func replayRecordings(ctx context.Context, opts options, recorder *probe.Recorder) (int, error) {
	all, err := probe.ReadCases[probe.WrittenCase]("internal/provider/" + opts.Provider + "/testdata/recordings.jsonl")
	if err != nil {
		return 0, err
	}
	var errs []error
	replayedCount, changedCount := 0, 0
	for _, c := range all {
		if !opts.isSelected(c.ID) || !recorder.CanReplay(c) {
			continue
		}
		difference, err := recorder.Replay(ctx, c)
		if err != nil {
			errs = append(errs, fmt.Errorf("record %s: %w", c.ID, err))
			continue
		}
		replayedCount++
		if difference != "" {
			changedCount++
			fmt.Printf("%s: %s\n", c.ID, difference)
		}
	}
	fmt.Printf("%s %s: replayed %d of %d recordings, and %d differ\n",
		opts.Provider, recorder.Version, replayedCount, len(all), changedCount)
	return min(changedCount, 1), errors.Join(errs...)
}

// printComparisons prints the comparisons that disagree, and adds all to tally.
func printComparisons(caseID string, comparisons []probe.Comparison, includesUncertain bool, tally *probe.Tally) {
	for _, comparison := range comparisons {
		tally.Add(comparison)
		if !comparison.Agrees() || includesUncertain && !comparison.Answer.Certain {
			fmt.Printf("%s: %s %.150q\n", caseID, comparison, comparison.Reason)
		}
	}
}
