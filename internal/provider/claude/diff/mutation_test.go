package diff_test

import (
	"bytes"
	"encoding/json/v2"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"agentgate/internal/compare"
	"agentgate/internal/model"
	"agentgate/internal/provider/claude/catalog"
	"agentgate/internal/provider/claude/frontmatter"
	"agentgate/internal/provider/claude/settings"
	"agentgate/internal/source"
)

// unknownKeys holds keys that are in no table. Some resemble keys that are.
var unknownKeys = []string{"futureKey", "disableFutureCheck", "skipFutureCheck", "allowManagedFuture", "x"}

// unknownValues holds a value of each kind.
var unknownValues = []string{`true`, `false`, `1`, `"all"`, `["a"]`, `{"a": 1}`}

const sampleHooks = `"hooks": {
	"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": "exit 2", "timeout": 5}]}],
	"FutureEvent": [{"hooks": [{"type": "command", "command": "make a"}]}],
	"Stop": [{"futureField": 1, "hooks": [{"type": "wasm", "file": "a.wasm"}]}]}`

// A sampleDocument is a kind of file, with the top-level entries from which its content is generated.
type sampleDocument struct {
	path     string
	table    compare.Table
	required string
	optional []string
}

func listSampleDocuments() []sampleDocument {
	server := `"mcpServers": {"db": {"command": "db", "args": ["--read-only"], "futureField": 1}}`
	return []sampleDocument{
		{
			settingsPath,
			settings.SettingsTable(),
			`"model": "opus"`,
			[]string{
				sampleHooks,
				`"permissions": {"deny": ["WebFetch"], "additionalDirectories": ["../a"], "futureRule": 1}`,
				`"env": {"TZ": "UTC", "SAFE_MODE": "1"}`,
				`"enabledPlugins": {"a@m": true, "b@m": false}`,
				`"sandbox": {"enabled": true, "network": {"deniedDomains": ["a.example"], "allowManagedDomainsOnly": true}}`,
				`"allowedHttpHookUrls": ["https://a.example"]`,
				`"disableWorkflows": true`,
				`"futureList": ["a", "b"]`,
				`"statusLine": {"type": "command", "command": "date", "padding": 1}`,
				`"customHeadersHelper": "date"`,
			},
		},
		{".mcp.json", settings.ComponentTable(), server, []string{`"futureField": {"a": true}`, `"$comment": "a"`}},
		{
			manifestPath,
			settings.ManifestTable(),
			`"name": "kit"`,
			[]string{
				sampleHooks,
				server,
				`"version": "1.0.0"`,
				`"engines": {"claude-code": ">=2"}`,
				`"futureField": "a"`,
				`"userConfig": {"strict": {"type": "boolean", "title": "Strict", "default": true}}`,
				`"defaultEnabled": true`,
			},
		},
		{"kit/hooks/hooks.json", settings.ComponentTable(), sampleHooks, []string{`"description": "a"`, `"future": 1`}},
		{".claude-plugin/marketplace.json", settings.MarketplaceTable(), `"name": "m", "plugins": []`, []string{
			`"owner": {"name": "a"}`, `"renames": {"a": "b"}`, `"futureField": true`,
		}},
		{agentPath, frontmatter.AgentTable(), `"name": "a", "description": "Reviews.", "tools": "Read"`, []string{
			sampleHooks, `"color": "red"`, `"futureField": "a"`, `"experimental": {"cacheTtl": "1h", "future": true}`,
		}},
		{skillPath, frontmatter.SkillTable(), `"description": "Releases."`, []string{
			sampleHooks, `"license": "MIT"`, `"futureField": ["a"]`, `"shell": "bash"`, `"metadata": {"a": "b"}`,
		}},
	}
}

func TestMutationsOfGeneratedFiles(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, document := range listSampleDocuments() {
		for range 100 {
			entries := []string{document.required}
			for _, entry := range document.optional {
				if random.IntN(2) == 0 {
					entries = append(entries, entry)
				}
			}
			checkMutation(t, random, document, parseJSON(t, "{"+strings.Join(entries, ", ")+"}"))
		}
	}
}

func TestMutationsOfRealAgents(t *testing.T) {
	corpus := os.Getenv("AGENTGATE_TEST_CORPUS")
	if corpus == "" {
		t.Skip("AGENTGATE_TEST_CORPUS is not set")
	}
	data, err := os.ReadFile(corpus)
	if err != nil {
		t.Fatal(err)
	}
	random := rand.New(rand.NewPCG(1, 2))
	for line := range bytes.Lines(data) {
		var sample struct {
			Files map[string]string `json:"files"`
		}
		if err := json.Unmarshal(line, &sample); err != nil {
			t.Fatal(err)
		}
		for _, path := range slices.Sorted(maps.Keys(sample.Files)) {
			for range 3 {
				if agent := frontmatter.Parse(
					&model.File{Text: sample.Files[path]},
					catalog.GetNewestRelease(),
				); agent.Skip == nil {
					checkMutation(
						t,
						random,
						sampleDocument{path: agentPath, table: frontmatter.AgentTable()},
						agent.Fields,
					)
				}
			}
		}
	}
}

func parseJSON(t *testing.T, text string) *source.Value {
	t.Helper()
	value, err := source.ParseJSON(&model.File{Text: text})
	if err != nil {
		t.Fatal(err)
	}
	return value
}

// A mutation replaces the value at a key path. before is nil for an addition, and after for a deletion.
type mutation struct {
	keys          []string
	before, after *source.Value
	isItem        bool
}

// checkMutation applies one random mutation to root. It fails if that gives no grant although the table requires one,
// and if it gives a grant for a setting that the table calls inert.
func checkMutation(t *testing.T, random *rand.Rand, document sampleDocument, root *source.Value) {
	t.Helper()
	base := files{manifestPath: `{"name": "kit"}`}
	base[document.path] = formatDocument(document.path, root)
	candidates := listMutations(t, random, nil, root)
	applied := candidates[random.IntN(len(candidates))]()
	head := files{document.path: formatDocument(document.path, root)}

	hasGrant := slices.ContainsFunc(
		compareTrees(t, base, head),
		func(change model.Change) bool { return change.Widens },
	)
	isSilenceAllowed, isInert := applied.classify(document.table)
	// In the settings, even an inert value drops the file if it has the wrong type.
	if !hasGrant && !isSilenceAllowed || hasGrant && isInert && document.path != settingsPath {
		t.Errorf("%s: hasGrant is %t after a mutation of %s\nbefore: %s\nafter:  %s",
			document.path, hasGrant, strings.Join(applied.keys, "."), base[document.path], head[document.path])
	}
}

func formatDocument(path string, root *source.Value) string {
	if strings.HasSuffix(path, ".json") {
		return root.Canonical()
	}
	var text strings.Builder
	for _, field := range root.Entries() {
		fmt.Fprintf(&text, "%s: %s\n", field.Key, field.Value.Canonical())
	}
	return "---\n" + text.String() + "---\nDo the work.\n"
}

// listMutations returns a function for each way to add, change or delete one value at or below parent.
func listMutations(t *testing.T, random *rand.Rand, keys []string, parent *source.Value) []func() mutation {
	t.Helper()
	var mutations []func() mutation
	if parent.Is(source.Map) {
		mutations = append(mutations, func() mutation {
			key := unknownKeys[random.IntN(len(unknownKeys))]
			value := parseJSON(t, unknownValues[random.IntN(len(unknownValues))])
			parent.Fields = append(parent.Fields, source.Field{Key: key, Value: value})
			return mutation{keys: append(slices.Clip(keys), key), after: value}
		})
	}
	for i, field := range parent.Fields {
		fieldKeys := append(slices.Clip(keys), field.Key)
		mutations = append(mutations, listMutations(t, random, fieldKeys, field.Value)...)
		if !field.Value.Is(source.Map) {
			mutations = append(mutations, func() mutation {
				parent.Fields = slices.Delete(parent.Fields, i, i+1)
				return mutation{keys: fieldKeys, before: field.Value}
			})
		}
	}
	for i, item := range parent.Items {
		mutations = append(mutations, listMutations(t, random, keys, item)...)
		mutations = append(mutations, func() mutation {
			parent.Items = slices.Delete(parent.Items, i, i+1)
			return mutation{keys: keys, before: item, isItem: true}
		})
	}
	if parent.Is(source.Bool) || parent.Is(source.Number) || parent.Is(source.String) {
		mutations = append(mutations, func() mutation {
			before := *parent
			parent.Text += "0"
			if parent.Is(source.Bool) {
				parent.Text = strconv.FormatBool(before.IsBool(false))
			}
			return mutation{keys: keys, before: &before, after: parent}
		})
	}
	return mutations
}

// classify looks the mutation up in table, without using Table.Diff.
func (m mutation) classify(table compare.Table) (isSilenceAllowed, isInert bool) {
	getClass := func(value *source.Value) compare.Class {
		if value == nil {
			return compare.Inert
		}
		return table.FindRow(m.keys, value).Class
	}
	before, after := getClass(m.before), getClass(m.after)
	if before == compare.Delegated || after == compare.Delegated {
		return !m.affectsUnknownProgramField(), false
	}
	losesNothing := before == compare.Inert || before == compare.Grants || before == compare.Allowlist && m.isItem
	gainsNothing := after == compare.Inert || after == compare.Restricts
	return losesNothing && gainsNothing, before == compare.Inert && after == compare.Inert
}

// affectsUnknownProgramField reports whether the mutation is of an unknown event, or an unknown field of a hook or a
// server. Their comparers decide the known fields, and have tests of their own.
func (m mutation) affectsUnknownProgramField() bool {
	isProgram := m.keys[0] == "hooks" || m.keys[0] == "mcpServers" && len(m.keys) > 2
	return isProgram && slices.ContainsFunc(m.keys, func(key string) bool {
		return slices.Contains(unknownKeys, key) || key == "FutureEvent" || key == "futureField" || key == "file"
	})
}
