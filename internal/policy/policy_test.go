package policy

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"agentgate/internal/model"
	"agentgate/internal/provider/claude"
)

var testSchema = Schema{Vocabulary: claude.Vocabulary{}, Severities: RuleSeverities{
	"unknown-tool": model.SeverityError,
	"inherits-all": model.SeverityNotice,
	"policy":       model.SeverityError,
}}

func mustParse(t *testing.T, text string) *File {
	t.Helper()
	file, err := Parse(&model.File{Text: text}, testSchema, true)
	if err != nil {
		t.Fatalf("%q: %v", text, err)
	}
	return file
}

func resolvePolicy(t *testing.T, text string) *Policy {
	t.Helper()
	p, _ := Layers{Org: mustParse(t, text), Schema: testSchema}.Resolve()
	return p
}

func formatException(day string) string {
	return "exceptions:\n  - rule: policy\n    reason: r\n    expires: " + day
}

func TestErrorsNameTheLineAndTheFix(t *testing.T) {
	for _, c := range []struct{ text, expected string }{
		{"mode: enforce\nignores: [x]", "line 2: `ignores` is not a valid key; did you mean `ignore`?"},
		{"approval:\n  min_risk: high", "line 2: `min_risk` is not a valid key; did you mean `min-risk`?"},
		{"approval:\n  min-risk: low", "line 2: `low` is not a risk; the choices are"},
		{"rules:\n  unknown-tol: off", "line 2: `unknown-tol` is not a rule; did you mean `unknown-tool`?"},
		{"rules:\n  unknown-tool: loud", "line 2: `loud` is not a severity; the choices are"},
		{"forbid:\n  - tools: [bash]", "line 2: `bash` is not a tool; did you mean `Bash`?"},
		{"forbid:\n  - agents: [a]", "line 2: this entry forbids nothing"},
		{"forbid: {unasked: git push}", "line 1: `git push` is not a permission rule"},
		{"forbid: {unasked: bash(rm *)}", "line 1: `bash` is not a tool"},
		{"forbid: {tools: Bash, kinds: skills}", "line 1: `skills` is not a kind of subject; did you mean `skill`?"},
		{"forbid: {mcp-hosts: a.example/mcp}", "line 1: `a.example/mcp` is not a host"},
		{"approval: {preapproved: {plugins: kit}}", "line 1: `kit` names no marketplace"},
		{"approval: {preapproved: {rules: '*'}}", "line 1: `*` is a pattern of tools"},
		{"exceptions:\n  - {rule: policy, reason: r}", "line 2: this entry needs `expires`"},
		{formatException("May"), "line 4: `expires` must be a date"},
		{formatException("2027-02-30"), "line 4: `expires` must be a date"},
		{formatException("30/06/27"), "line 4: `expires` must be a date"},
		{formatException("01/02/2027"), "line 4: `01/02/2027` could be 2027-02-01 or 2027-01-02"},
		{"approval: {count-reviews: maybe}", "line 1: expected true or false here, found `maybe`"},
		{"claude-version: 2.1", "line 1: `2.1` is not a Claude Code version"},
		{"mode: enforce\nmode: report-only", "line 2: `mode` is given twice"},
		{"mode: enforce\n  ignore: x", "line 2: this is not valid YAML"},
		{`ignore: ["a["]`, "line 1: `a[` is not a valid pattern"},
		{"forbid: {unasked: Bash, except: Bash(ls)}", "line 1: `except` does not apply to `unasked`"},
		{"forbid: {models: '*', plugins: '*', except: a}", "line 1: `except` is ambiguous"},
		{"forbid: {mcp-hosts: '*', except: a.example/mcp}", "line 1: `a.example/mcp` is not a host"},
		{"approval: {approvers: {from: a, min-risk: low}}", "line 1: `low` is not a risk"},
		{"- mode", "line 1: expected a map here, found a list"},
		{"allow-loosening: [rules]", "line 1: `allow-loosening` belongs in the organisation's policy"},
	} {
		_, err := Parse(&model.File{Text: c.text}, testSchema, false)
		if err == nil || !strings.HasPrefix(err.Error(), c.expected) {
			t.Errorf("%q: got %v, expected %s", c.text, err, c.expected)
		}
	}
}

func TestParseAcceptsEquivalentSpellings(t *testing.T) {
	for _, text := range []string{
		"mode: report-only",
		"mode: Report Only",
		"mode: REPORT_ONLY",
		"\ufeff---\r\n# 정책\r\nmode:   report-only  \r\n\t\r\nrules:\r\n",
		`{"mode": "report-only", "ignore": ["v?/agents"]}`,
		"mode: report-only\nforbid:\n  - &base {tools: Bash, reason: Why not?}\n  - {<<: *base, paths: svc}",
	} {
		if !resolvePolicy(t, text).ReportOnly {
			t.Errorf("%q is misread", text)
		}
	}
	if resolvePolicy(t, "mode: Enforce").ReportOnly {
		t.Error("Enforce does not enforce")
	}
}

func TestParseAcceptsDateFormats(t *testing.T) {
	for _, day := range []string{
		"2027-06-30", `"2027-06-30"`, "2027/06/30", "2027/6/30", "30 June 2027", "30 jun 2027", "June 30, 2027",
		"30/06/2027", "6/30/2027", "30.06.2027", "2027年6月30日", "2027년 6월 30일",
	} {
		if actual := resolvePolicy(t, formatException(day)).Exceptions[0].Expires.Format(
			time.DateOnly,
		); actual != "2027-06-30" {
			t.Errorf("%s is read as %s", day, actual)
		}
	}
}

// strictAndRelaxed has, for each key, a strict text and a relaxed one.
var strictAndRelaxed = map[string][2]string{
	"claude-version":                 {"", "claude-version: 2.1.221"},
	"providers":                      {"", "providers: claude"},
	"mode":                           {"mode: enforce", "mode: report-only"},
	"managed.deny":                   {"", "managed: {deny: Bash}"},
	"managed.available-models":       {"managed: {available-models: a}", "managed: {available-models: [a, b]}"},
	"managed.auto-mode":              {"", "managed: {auto-mode: disabled}"},
	"tools":                          {"tools: {Teleport: shell}", "tools: {Teleport: read}"},
	"rules":                          {"", "rules: {unknown-tool: warning}"},
	"ignore":                         {"", "ignore: x"},
	"agent-folders":                  {"agent-folders: x", ""},
	"built-in-agents":                {"", "built-in-agents: beside-own"},
	"forbid":                         {"forbid: {tools: [Bash, Write]}", "forbid: {tools: Bash}"},
	"approval.capabilities":          {"", "approval: {capabilities: shell}"},
	"approval.min-risk":              {"", "approval: {min-risk: high}"},
	"approval.preapproved.rules":     {"", "approval: {preapproved: {rules: Bash(npm test)}}"},
	"approval.preapproved.mcp-hosts": {"", "approval: {preapproved: {mcp-hosts: a.example}}"},
	"approval.preapproved.plugins":   {"", "approval: {preapproved: {plugins: a@b}}"},
	"approval.preapproved.env":       {"", "approval: {preapproved: {env: TZ}}"},
	"approval.unreviewed":            {"approval: {unreviewed: true}", "approval: {unreviewed: false}"},
	"approval.approvers": {
		"approval: {approvers: {from: o/a}}",
		"approval: {approvers: {from: [o/a, o/b]}}",
	},
	"approval.count-reviews":       {"", "approval: {count-reviews: true}"},
	"approval.admin-self-approval": {"approval: {admin-self-approval: no}", "approval: {admin-self-approval: yes}"},
	"exceptions":                   {"", formatException("2030-01-01")},
	"allow-loosening":              {"", "allow-loosening: rules"},
}

func TestEveryKeyDetectsRelaxation(t *testing.T) {
	for _, s := range listSettings() {
		strict := resolvePolicy(t, strictAndRelaxed[s.key][0])
		relaxed := resolvePolicy(t, strictAndRelaxed[s.key][1])
		if found := FindRelaxations(strict, relaxed, nil); len(found) == 0 || found[0].Key != s.key {
			t.Errorf("%s: relaxing gives %v", s.key, found)
		}
		// Another release or another classification is neither a restriction nor a relaxation, so any change counts.
		if found := FindRelaxations(
			relaxed,
			strict,
			nil,
		); len(found) > 0 && s.key != "claude-version" &&
			s.key != "tools" {
			t.Errorf("%s: restricting gives %v", s.key, found)
		}
	}
}

func TestNarrowingForbidEntryIsRelaxation(t *testing.T) {
	for _, c := range []struct{ before, after, expected string }{
		{"{unasked: Bash(rm *)}", "{unasked: Bash(rm *), kinds: [agent, skill, plugin, workflow]}", "any session"},
		{"{unasked: Bash(rm *)}", "{unasked: Bash(rm *), paths: svc}", "to anything"},
		{"{tools: Bash}", "{tools: Bash, kinds: skill}", "`Bash` to any agent"},
		{"{tools: Bash, agents: [a, b]}", "{tools: Bash, agents: a}", "any agent named `b`"},
		{"{tools: Bash}", "{tools: Bash, kinds: [agent, skill], reason: r}", ""},
		{"{tools: Bash, agents: a}", "{tools: Bash}", ""},
		{"{tools: Bash, providers: [claude, codex]}", "{tools: Bash, providers: claude}", "any agent in Codex"},
		{"{tools: Bash, providers: codex}", "{tools: Bash}", ""},
		{"{mcp-servers: a}", "{mcp-servers: a, kinds: [agent, skill, plugin, workflow]}", "any session"},
		{"{plugins: '*', except: a}", "{plugins: '*', except: [a, b]}", "exempts `b` from the entry that forbids the plugin `*`"},
		{"{plugins: '*', except: a}", "{plugins: '*', except: 'a*'}", "exempts `a*` from the entry that forbids the plugin `*`"},
		{"{plugins: '*', except: ['a*', b]}", "{plugins: '*', except: ab}", ""},
		{"{plugins: '*'}", "[{plugins: '*', except: a}, {plugins: '*'}]", ""},
	} {
		var summaries []string
		for _, found := range FindRelaxations(resolvePolicy(t, "forbid: "+c.before), resolvePolicy(t, "forbid: "+c.after), nil) {
			summaries = append(summaries, found.Summary)
		}
		actual := strings.Join(summaries, "; ")
		if !strings.HasSuffix(actual, c.expected) || (actual == "") != (c.expected == "") {
			t.Errorf("%s to %s: got %q, expected %q", c.before, c.after, actual, c.expected)
		}
	}
}

// A summary shortens long values, so two relaxations can read the same.
func TestIdentityComesFromTheValue(t *testing.T) {
	computeIdentity := func(text string) string {
		return FindRelaxations(Default(testSchema), resolvePolicy(t, text), nil)[0].Identity()
	}
	long := "ignore: " + strings.Repeat("a", 200)
	if computeIdentity(long+"x") == computeIdentity(long+"y") {
		t.Error("two patterns share an identity")
	}
	if computeIdentity(formatException("2027-06-30")) != computeIdentity("\n\n"+formatException("30 June 2027")) {
		t.Error("the identity depends on spelling or position")
	}
}

func TestRepositoryRelaxesOnlyPermittedKeys(t *testing.T) {
	for key, texts := range strictAndRelaxed {
		strict := resolvePolicy(t, texts[0])
		layers := Layers{Org: mustParse(t, texts[0]), Repository: mustParse(t, texts[1]), Schema: testSchema}
		if actual, _ := layers.Resolve(); len(FindRelaxations(strict, actual, nil)) > 0 {
			t.Errorf("%s was relaxed without permission", key)
		}
		for _, allowed := range ListRelaxableKeys() {
			layers.Org = mustParse(t, texts[0]+"\nallow-loosening: "+allowed)
			actual, _ := layers.Resolve()
			isRelaxed := slices.ContainsFunc(FindRelaxations(strict, actual, nil), func(l Relaxation) bool {
				return l.Key == key && key != relaxableKeysSetting
			})
			if expected := strings.HasPrefix(key+".", allowed+"."); isRelaxed != expected {
				t.Errorf("with permission to relax %s, %s was relaxed: %v", allowed, key, isRelaxed)
			}
		}
	}
}

func TestRejectedEntryKeepsOtherEntries(t *testing.T) {
	own := mustParse(t, "rules:\n  inherits-all: error\n  unknown-tool: off")
	p, rejections := Layers{Org: mustParse(t, ""), Repository: own, Schema: testSchema}.Resolve()
	if p.Rules["inherits-all"] != model.SeverityError || len(rejections) != 1 ||
		!strings.HasPrefix(rejections[0], "Line 3 ") {
		t.Errorf("got %v and %v", p.Rules, rejections)
	}
}

func FuzzParse(f *testing.F) {
	for _, texts := range strictAndRelaxed {
		f.Add(texts[0] + "\n" + texts[1])
		f.Add(texts[1])
	}
	f.Fuzz(func(t *testing.T, text string) {
		file, err := Parse(&model.File{Text: text}, testSchema, true)
		if err != nil {
			if strings.Count(err.Error(), "`")%2 != 0 || strings.ContainsAny(err.Error(), "\n\x1b") {
				t.Errorf("an unsafe message: %q", err)
			}
			return
		}
		p, _ := Layers{Repository: file, Schema: testSchema}.Resolve()
		p.Settings()
		if len(FindRelaxations(p, p, file)) > 0 {
			t.Errorf("%q relaxes itself", text)
		}
		underOrg, _ := Layers{Org: &File{}, Repository: file, Schema: testSchema}.Resolve()
		if len(FindRelaxations(Default(testSchema), underOrg, file)) > 0 {
			t.Errorf("%q relaxes an organisation's policy without permission", text)
		}
	})
}

func TestParseReportsEveryErrorOnce(t *testing.T) {
	text := "mode: []\nignores: {a: b}\nforbid:\n  - tool: Bash\n  - tools: bash\nexceptions:\n  - rule: policy\n"
	_, err := Parse(&model.File{Text: text}, testSchema, false)
	invalid, _ := errors.AsType[InvalidError](err)
	var lines []int
	for _, problem := range invalid {
		lines = append(lines, problem.Span.Location().Line)
	}
	if expected := []int{1, 2, 4, 5, 7, 7}; !slices.Equal(lines, expected) {
		t.Errorf("got errors on lines %v, expected %v: %v", lines, expected, err)
	}
}

func TestApproverMinRisk(t *testing.T) {
	resolveMinRisk := func(risk string) *Policy {
		return resolvePolicy(t, "approval: {approvers: {from: o/security, min-risk: "+risk+"}}")
	}
	high := resolveMinRisk("high")
	for _, c := range []struct {
		grant         model.Grant
		expectedCount int
	}{
		{model.Grant{Risk: model.RiskHigh}, 1},
		{model.Grant{Risk: model.RiskNormal, Capability: model.CapabilityShell}, 0},
		{model.Grant{Risk: model.RiskNormal, Kind: model.GrantPolicy}, 1},
	} {
		if groups := high.FindApproverGroups(c.grant); len(groups) != c.expectedCount {
			t.Errorf("%+v: got %v, expected %d groups", c.grant, groups, c.expectedCount)
		}
	}

	strict := resolveMinRisk("routine")
	raised := FindRelaxations(strict, high, nil)
	if len(raised) != 1 || !strings.HasSuffix(raised[0].Summary, "for grants below high risk") {
		t.Fatalf("raising min-risk gives %v", raised)
	}
	if removed := FindRelaxations(strict, Default(testSchema), nil); removed[0].Identity() == raised[0].Identity() {
		t.Error("raising min-risk and removing the group share an identity")
	}
	if lowered := FindRelaxations(high, strict, nil); len(lowered) > 0 {
		t.Errorf("lowering min-risk gives %v", lowered)
	}
}
