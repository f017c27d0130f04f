package permissions_test

import (
	"flag"
	"strings"
	"testing"

	"agentgate/internal/model"
	"agentgate/internal/program"
	"agentgate/internal/provider/claude/catalog"
	"agentgate/internal/provider/claude/permissions"
	"agentgate/internal/provider/claude/settings"
	"agentgate/internal/source"
)

// TestMain seeds the property tests. -rapid.seed tries others.
func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	m.Run()
}

func parseRule(text string) settings.Rule { return settings.ParseRule(text, model.Span{}) }

// parseConfig parses a short notation, such as "allow Bash(make) | deny Read(.env) | mode plan".
func parseConfig(text string) permissions.Config {
	c := permissions.Config{Release: catalog.GetNewestRelease()}
	for entry := range strings.SplitSeq(text, " | ") {
		switch kind, value, _ := strings.Cut(entry, " "); kind {
		case "allow":
			c.Allow = append(c.Allow, parseRule(value))
		case "ask":
			c.Ask = append(c.Ask, parseRule(value))
		case "deny":
			c.Deny = append(c.Deny, parseRule(value))
		case "mode":
			c.Mode = value
		case "dir":
			c.AdditionalDirectories = append(c.AdditionalDirectories, value)
		case "sandbox":
			c.Sandboxed = true
		case "release":
			c.Release, _ = catalog.Lookup(value)
		case "hook":
			event, matcher, _ := strings.Cut(value, " ")
			program := program.Definition{Config: &source.Value{}}
			c.Hooks = append(c.Hooks, settings.Hook{Event: event, Matcher: matcher, Definition: program})
		}
	}
	return c
}

func newEngine(text string) *permissions.Engine { return permissions.New(parseConfig(text)) }

func parseCall(t *testing.T, text string) model.Call {
	t.Helper()
	parsed, err := permissions.ParseCall(text)
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}
