package claude_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"agentgate/internal/builtin"
	"agentgate/internal/dev/fakehub"
	"agentgate/internal/dev/treetest"
	"agentgate/internal/model"
	"agentgate/internal/policy"
	"agentgate/internal/provider"
	"agentgate/rules"
)

type files = treetest.Files

var today = time.Date(2027, 1, 2, 12, 0, 0, 0, time.UTC)

var registry = builtin.Engine().Rules

// loadTree loads tree under its own policy file.
func loadTree(t testing.TB, tree files) (*provider.Snapshot, rules.Options) {
	t.Helper()
	effective, err := builtin.Engine().LoadPolicy(nil, &model.File{Text: tree[policy.RepositoryPath]})
	if err != nil {
		t.Fatal(err)
	}
	options := provider.Options{Settings: effective.Settings(), Registry: builtin.Engine().Providers}
	snapshots, err := provider.Load(t.Context(), options, treetest.Trees(tree)...)
	if err != nil {
		t.Fatal(err)
	}
	return snapshots[0], rules.Options{Policy: effective.Policy, Now: today}
}

func checkTree(t testing.TB, tree files) []*model.Finding {
	t.Helper()
	findings, err := registry.Check(loadTree(t, tree))
	if err != nil {
		t.Fatal(err)
	}
	return findings
}

// A fixture is a tree and every finding that it must give, each as "LINE SEVERITY RULE".
// Notices count only in a fixture that expects some, or that expects noFindings.
type fixture struct {
	files    files
	expected string
}

const noFindings = "not even a notice"

func runFixtures(t *testing.T, fixtures map[string]fixture) {
	t.Helper()
	for name, f := range fixtures {
		t.Run(name, func(t *testing.T) {
			var actual, messages []string
			for _, finding := range checkTree(t, f.files) {
				counts := finding.Severity != rules.Notice || strings.Contains(f.expected, "notice")
				if counts && finding.Suppressed == "" {
					actual = append(actual, fmt.Sprint(finding.Line, " ", finding.Severity, " ", finding.Rule))
					messages = append(messages, finding.Message)
				}
				if strings.Count(finding.Message, "`")%2 != 0 || strings.Contains(finding.Message, "%!") {
					t.Errorf("a malformed message: %q", finding.Message)
				}
			}
			if expected := strings.TrimPrefix(f.expected, noFindings); strings.Join(actual, ", ") != expected {
				t.Errorf("got  %s\nexpected %s\n%s", strings.Join(actual, ", "), expected, strings.Join(messages, "\n"))
			}
		})
	}
}

// newAgentTree is an agent whose fields start on line 4.
func newAgentTree(text string) files { return files{treetest.Path: treetest.Agent("a", text)} }

// newPromptTree is an agent whose prompt starts on line 6.
func newPromptTree(tools, prompt string) files {
	return files{treetest.Path: "---\nname: a\ndescription: Use when needed.\n" + tools + "\n---\n" + prompt + "\n"}
}

func newDescriptionTree(description, tools string) files {
	return files{treetest.Path: "---\nname: a\ndescription: " + description + "\n" + tools + "\n---\nWork.\n"}
}

func newRawAgentTree(text string) files { return files{treetest.Path: text} }

func addFiles(tree files, pairs ...string) files {
	for pair := range slices.Chunk(pairs, 2) {
		tree[pair[0]] = pair[1]
	}
	return tree
}

const (
	settingsPath = ".claude/settings.json"
	skillPath    = ".claude/skills/ship/SKILL.md"
)

func addPolicy(tree files, text string) files { return addFiles(tree, policy.RepositoryPath, text) }

func addSettings(tree files, text string) files { return addFiles(tree, settingsPath, text) }

// formatSkill is a skill whose fields start on line 3.
func formatSkill(fields, prompt string) string {
	return "---\ndescription: Cuts a release.\n" + fields + "\n---\n" + prompt + "\n"
}

func newSkillTree(fields string) files { return files{skillPath: formatSkill(fields, "Ship it.")} }

// newPermissionsTree is a settings file whose allow rules are on line 2, and whose deny rules are on line 3.
func newPermissionsTree(allow, deny string) files {
	return files{settingsPath: "{\"permissions\": {\n\"allow\": [" + allow + "],\n\"deny\": [" + deny + "]}}"}
}

func TestExamples(t *testing.T) {
	for _, rule := range registry.ListRules() {
		hasFinding := func(example string) bool {
			findings := checkTree(t, treetest.Parse(example))
			return slices.ContainsFunc(findings, func(f *model.Finding) bool { return f.Rule == rule.ID })
		}
		if rule.Summary == "" || rule.Explanation == "" || rule.Good == "" {
			t.Errorf("%s has no documentation", rule.ID)
		}
		// A scope over the budget is too long to print; TestDelegation has one.
		if rule.ID != "description-budget" && !hasFinding(rule.Bad) {
			t.Errorf("%s is silent on its bad example", rule.ID)
		}
		if hasFinding(rule.Good) {
			t.Errorf("%s fires on its good example", rule.ID)
		}
	}
}

func TestOrderDoesNotDependOnScheduling(t *testing.T) {
	tree := files{}
	for i := range 300 {
		name := fmt.Sprint("n", i/2)
		tree[fmt.Sprintf(".claude/agents/%d.md", i)] = treetest.Agent(name, "tools: Grap, LSP\nmodel: gpt")
	}
	formatFindings := func() string {
		var b strings.Builder
		for _, f := range checkTree(t, tree) {
			fmt.Fprintln(&b, f.Location, f.Message)
		}
		return b.String()
	}
	if first := formatFindings(); first == "" || first != formatFindings() || first != formatFindings() {
		t.Error("the findings differ between runs")
	}
}

func TestFindingsMarkTheToken(t *testing.T) {
	for text, expected := range map[string]string{
		"---\nname: a\ndescription: 사용 시점: 리뷰\ntools: 읽기, Grap\n---\nx":                 "4:12-16",
		"\ufeff---\r\nname: a\r\ndescription: b\r\ntools: [Read, \"Grap\"]\r\n---\r\nx": "4:16-20",
		"---\nname: a\ndescription: \"\x1b\u2028\"\ntools:\n\t- Read\n\t- Grap\n---\nx": "6:4-8",
		"---\nname: a\ndescription: b\ntools: >\n  Read,\n  Grap\n---\nx":               "6:3-7",
		"---\nname: a\ndescription: it's: b\ntools: Bash(it's *), Grap\n---\nx":         "4:22-26",
	} {
		findings := checkTree(t, newRawAgentTree(text))
		i := slices.IndexFunc(findings, func(f *model.Finding) bool { return f.Value == "Grap" })
		if i < 0 || fmt.Sprintf("%d:%d-%d", findings[i].Line, findings[i].Column, findings[i].EndColumn) != expected {
			t.Errorf("%q: expected Grap at %s, got %+v", text, expected, findings)
		}
	}
}

func TestFindingsNameTheirSubject(t *testing.T) {
	tree := addFiles(newAgentTree("tools: Read, Grap"),
		skillPath, formatSkill("agent: a", "Ship it."),
		"svc/"+settingsPath, "{",
		"kit/.claude-plugin/plugin.json", `{"name": "tools"}`,
		"kit/hooks/hooks.json", "{",
		".claude/agents/b.md", fakehub.Link("gone.md"))
	var actual []string
	for _, f := range checkTree(t, tree) {
		actual = append(actual, fmt.Sprintf("%s %s in %s (%s)", f.Kind, f.Name, f.Scope, f.Agent))
	}
	expected := []string{
		"agent a in . (a)", "source .claude/agents/b.md in . ()", "skill ship in . ()", "plugin tools in kit ()",
		"session main in svc ()",
	}
	if !slices.Equal(actual, expected) {
		t.Errorf("got %q", actual)
	}
}

func TestAStoredFindingWithoutAKindGetsOne(t *testing.T) {
	var finding model.Finding
	err := json.Unmarshal([]byte(`{"rule": "zero-tools", "agent": "a", "scope": "svc"}`), &finding)
	if expected := (model.Subject{Kind: model.KindAgent, Name: "a", Scope: "svc"}); err != nil ||
		finding.Subject != expected {
		t.Errorf("got %v and %v", finding.Subject, err)
	}
}

func TestCachedFindingsEqualFreshFindings(t *testing.T) {
	text := newPromptTree("tools: Read, Bash", "You are read-only. Sign in with "+githubToken)[treetest.Path]
	var cache rules.Cache
	for _, tree := range []files{
		newRawAgentTree(text),
		addSettings(newRawAgentTree(text), `{"permissions": {"deny": ["Bash"]}}`),
		addPolicy(newRawAgentTree(text), "rules: {secret: notice}"),
		addFiles(newRawAgentTree(text), ".claude/.claude-plugin/plugin.json", `{"name": "kit"}`),
		newRawAgentTree(text),
	} {
		snapshot, options := loadTree(t, tree)
		options.Cache = &cache
		cached, err := registry.Check(snapshot, options)
		actual, _ := json.Marshal(cached)
		expected, _ := json.Marshal(checkTree(t, tree))
		if err != nil || string(actual) != string(expected) {
			t.Errorf("got  %s (%v)\nexpected %s", actual, err, expected)
		}
	}
}

func TestSuppression(t *testing.T) {
	const typo = "tools: Read, Grap"
	formatSuppression := func(rule string) string { return "# agentgate-ignore: " + rule + " it is only a test\n" }
	newExceptionTree := func(rest string) files {
		return addPolicy(newAgentTree(typo), "exceptions: {rule: unknown-tool, reason: r, "+rest+"}")
	}
	runFixtures(t, map[string]fixture{
		"with a reason": {newAgentTree(formatSuppression("unknown-tool") + typo), noFindings},
		"in a skill":    {newSkillTree(formatSuppression("invalid-value") + "agent: a"), noFindings},
		"without a reason": {
			newAgentTree("# agentgate-ignore: unknown-tool\n" + typo),
			"4 warning suppression, 5 error unknown-tool",
		},
		"of another rule": {
			newAgentTree(formatSuppression("zero-tools") + typo),
			"4 notice suppression, 5 error unknown-tool",
		},
		"of no rule":    {newAgentTree(formatSuppression("unknown-tol") + "tools: Read"), "4 warning suppression"},
		"after a value": {newAgentTree(typo + " " + formatSuppression("unknown-tool")), "4 error unknown-tool"},
		"inside text": {
			newAgentTree("initialPrompt: |\n  " + formatSuppression("unknown-tool") + "  more\n" + typo),
			"7 error unknown-tool",
		},
		"in the prompt": {newPromptTree(typo, formatSuppression("unknown-tool")), "4 error unknown-tool"},
		"of a secret": {
			newAgentTree(formatSuppression("secret") + "initialPrompt: " + githubToken),
			"4 warning suppression, 5 error secret",
		},
		"of hidden text": {
			newAgentTree(formatSuppression("hidden-text") + "initialPrompt: a\u202eb"),
			"4 warning suppression, 5 error hidden-text",
		},
		"of policy": {
			addPolicy(newAgentTree(formatSuppression("policy")+"tools: Bash"), "forbid: {tools: Bash}"),
			"4 warning suppression, 5 error policy",
		},
		"severity from policy": {
			addPolicy(newAgentTree(typo+", LSP"), "rules: {unknown-tool: off, background-tool: error}"),
			"4 error background-tool",
		},
		"unexpired exception": {newExceptionTree("agents: a, expires: 2027-01-02"), ""},
		"exception expired":   {newExceptionTree("expires: 2027-01-01"), "4 error unknown-tool"},
		"another's exception": {newExceptionTree("agents: b, expires: 2030-01-01"), "4 error unknown-tool"},
	})
}
