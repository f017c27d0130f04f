package probe

import (
	"context"
	"encoding/json/jsontext"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// WrittenCase is a recording from a provider's own test data. These also cover hooks, agents and invalid files.
type WrittenCase struct {
	ProviderCase
	// Options holds the keys that the recorder does not implement, such as a user's configuration.
	Options map[string]jsontext.Value `json:",embed"`
}

// CanReplay reports whether c is an interactive session in a trusted repository, whose calls the recorder can make.
func (r *Recorder) CanReplay(c *WrittenCase) bool {
	for name := range c.Files {
		if strings.HasPrefix(name, "~/") || strings.HasPrefix(name, "../") {
			return false
		}
	}
	calls := c.Calls
	if name, isAgent := strings.CutPrefix(c.As, "agent:"); isAgent {
		calls = append(slices.Clip(calls), "Agent("+name+")")
	} else if c.As != "main" {
		return false
	}
	return len(c.Options) == 0 && !c.Headless && !slices.ContainsFunc(calls, func(text string) bool {
		call, err := r.adapter.provider.ParseCall(text)
		// A URL in these cases names a server on a fixed port, which the recorder does not have.
		return err != nil || call.Tool == "WebFetch" || r.adapter.convertCall(call).Name == ""
	})
}

// Replay records c again. It returns how the decisions and the started programs differ from those of the
// recorded release, or "".
func (r *Recorder) Replay(ctx context.Context, c *WrittenCase) (string, error) {
	expected := c.Observed[slices.Min(slices.Collect(maps.Keys(c.Observed)))]
	if err := r.Record(ctx, &c.ProviderCase); err != nil {
		return "", err
	}
	actual := c.Observed[r.Version]
	if slices.Equal(actual.Calls, expected.Calls) && slices.Equal(actual.Started, expected.Started) {
		return "", nil
	}
	return fmt.Sprintf("%q gave %v and started %v, expected %v and %v",
		c.Calls, actual.Calls, actual.Started, expected.Calls, expected.Started), nil
}
