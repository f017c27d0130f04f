package compare_test

import (
	"slices"
	"testing"

	"agentgate/internal/compare"
	"agentgate/internal/model"
	"agentgate/internal/source"
)

func TestCompareSettings(t *testing.T) {
	table := compare.Table{
		{Class: compare.Inert, Patterns: []string{"theme", "sandbox.enabled=false", "servers.*.timeout"}},
		{Class: compare.Delegated, Patterns: []string{"servers.*.command"}},
		{Class: compare.Restricts, Patterns: []string{"sandbox.enabled", "deny*"}},
		{Class: compare.Grants, Patterns: []string{"directories"}},
		{Class: compare.Allowlist, Patterns: []string{"hosts"}},
	}
	parse := func(text string) *source.Value {
		value, err := source.ParseJSON(&model.File{Path: "config.json", Text: text})
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
	for _, test := range []struct {
		before, after string
		expected      []string
	}{
		{`{"theme": "a"}`, `{"theme": {"b": 1}}`, nil},
		{`{}`, `{"servers": {"db": {"command": "x", "timeout": 1}}}`, nil},
		{`{}`, `{"servers": {"db": {"trust": true}}}`, []string{"servers.db.trust: true"}},
		{`{}`, `{"future": 1}`, []string{"future: 1"}},
		{`{"future": 1}`, `{"future": 2}`, []string{"future: 2"}},
		{`{"future": 1}`, `{}`, []string{"without future: 1"}},
		{`{"future": []}`, `{}`, []string{"without future: []"}},
		{`{"future": [1, 2]}`, `{"future": [2, 1]}`, []string{"future: [2, 1]"}},
		{`{"future": [1]}`, `{"future": [1, 2]}`, []string{"future: 2"}},
		{`{}`, `{"sandbox": {"enabled": true}}`, nil},
		{`{"sandbox": {"enabled": true}}`, `{"sandbox": {"enabled": false}}`, []string{"without sandbox.enabled: true"}},
		{`{"denyPaths": ["a"]}`, `{"denyPaths": ["b", "a"]}`, nil},
		{`{"denyPaths": ["a", "b"]}`, `{"denyPaths": ["b"]}`, []string{"without denyPaths: a"}},
		{`{"directories": ["a", "b"]}`, `{"directories": ["b", "c"]}`, []string{"directories: c"}},
		{`{}`, `{"hosts": ["a"]}`, nil},
		{`{"hosts": ["a", "b"]}`, `{"hosts": ["a"]}`, nil},
		{`{"hosts": []}`, `{"hosts": ["a"]}`, []string{"hosts: a"}},
		{`{"hosts": ["a"]}`, `{}`, []string{"without hosts: []"}},
	} {
		comparer := compare.New("Agent", func() []model.ConfigFile { return nil })
		var labels []string
		for _, grant := range comparer.CompareSettings(table, parse(test.before), parse(test.after)) {
			labels = append(labels, grant.Label)
		}
		if !slices.Equal(labels, test.expected) {
			t.Errorf("%s to %s: grants are %q, expected %q", test.before, test.after, labels, test.expected)
		}
	}
}
