package claude_test

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"agentgate/internal/dev/fakehub"
	"agentgate/rules"
)

// faultFile is a file's text, or an object that marks it as executable.
type faultFile string

func (f *faultFile) UnmarshalJSON(data []byte) error {
	var script struct{ Executable string }
	if json.Unmarshal(data, &script) == nil {
		*f = faultFile(fakehub.NewExecutable(script.Executable))
		return nil
	}
	return json.Unmarshal(data, (*string)(f))
}

// expectedRules names the rule that must report each faulty tree of checks.jsonl.
var expectedRules = map[string][]string{
	"dead-rule": {"deny-single-slash", "deny-write-path", "deny-lowercase", "rules-at-top-level"},
	"dead-hook": {
		"event-case",
		"hook-env-var",
		"hook-flat-decision",
		"hooks-json-misplaced",
		"matcher-specifier-plain",
	},
	"invalid-server":           {"mcp-args-string"},
	"invalid-settings":         {"plugin-abs-commands"},
	"unknown-tool":             {"plugin-mcp-prefix"},
	"inherits-all":             {"star-tools"},
	"committed-local-settings": {"local-settings-committed"},
	"not-loaded":               {"skill-lowercase-file"},
	"unknown-field":            {"skill-misspelt-guard"},
	"skill-aborts":             {"skill-aborts"},
	"not-read-only":            {"skill-read-only-claim", "reader-preloads-command"},
	"invalid-value":            {"skill-agent-without-fork"},
	"leaky-deny":               {"deny-dodged"},
}

func TestKnownFaults(t *testing.T) {
	data, err := os.ReadFile("testdata/checks.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(data)) {
		var fault struct {
			ID, Expect, Why string
			Base            map[string]faultFile
		}
		if err := json.Unmarshal([]byte(line), &fault); err != nil {
			t.Fatal(err)
		}
		tree := files{}
		for path, text := range fault.Base {
			tree[path] = string(text)
		}
		found := false
		for _, finding := range checkTree(t, tree) {
			if finding.Severity == rules.Notice {
				continue
			}
			found = found || slices.Contains(expectedRules[finding.Rule], fault.ID)
			if fault.Expect == "silent" {
				t.Errorf("%s: %s", fault.ID, finding.Message)
			}
		}
		if fault.Expect == "finding" && !found {
			t.Errorf("%s is not reported. %s", fault.ID, fault.Why)
		}
	}
}
