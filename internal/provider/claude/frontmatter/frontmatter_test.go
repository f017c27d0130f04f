package frontmatter_test

import (
	"slices"
	"strings"
	"testing"

	"agentgate/internal/model"
	"agentgate/internal/provider/claude/catalog"
	"agentgate/internal/provider/claude/frontmatter"
	"agentgate/internal/source"
)

func newFile(text string) *model.File { return &model.File{Path: "a.md", Text: text} }

func addFences(yaml string) string { return "---\n" + yaml + "\n---\nBody.\n" }

func TestFields(t *testing.T) {
	for yaml, expected := range map[string]string{
		"a: yes\nb: 0x1F\nc: ~\nd: TRUE":      `{"a": "yes", "b": 0x1F, "c": null, "d": true}`,
		"a: 1\na: 2":                          `{"a": 2}`,
		"base: &x {a: 1, b: 2}\n<<: *x\nb: 3": `{"a": 1, "b": 3, "base": {"a": 1, "b": 2}}`,
		`a: "\/\ud83d\ude00"`:                 `{"a": "/😀"}`,
		"a: b --- c\nlost: 1":                 `{"a": "b"}`,
		"a: Use when: it fails\nb: x # y":     `{"a": "Use when: it fails", "b": "x # y"}`,
		"a:\n\t- b":                           `{"a": ["b"]}`,
		"a: one\r\nb: [c, d]\r":               `{"a": "one", "b": ["c", "d"]}`,
	} {
		head := frontmatter.ReadFrontmatter(newFile(addFences(yaml)), catalog.GetNewestRelease())
		if got := head.Fields.Canonical(); got != expected {
			t.Errorf("%q: got %s, expected %s", yaml, got, expected)
		}
	}
}

func TestWhyAnAgentIsSkipped(t *testing.T) {
	const valid = "name: a\ndescription: b"
	for text, expected := range map[string]model.ProblemCode{
		"\n" + addFences(valid):                         frontmatter.NoFrontmatter,
		"\xff\xfe-\x00-\x00":                            frontmatter.BadEncoding,
		"---\n" + valid:                                 frontmatter.Unclosed,
		addFences(valid + "\n  x: [\ny"):                frontmatter.InvalidYAML,
		addFences("just text"):                          frontmatter.NotAMap,
		addFences(valid + "\nx: &x [*x]"):               frontmatter.TooComplex,
		addFences("name: a"):                            frontmatter.MissingField,
		addFences("name: -a\ndescription: b"):           frontmatter.BadName,
		addFences(valid + "\nhooks: {PreToolUse: [1]}"): frontmatter.BadHooks,
	} {
		if skip := frontmatter.Parse(
			newFile(text),
			catalog.GetNewestRelease(),
		).Skip; skip == nil ||
			skip.Code != expected {
			t.Errorf("%q: got %+v, expected %s", text, skip, expected)
		}
	}
}

// Each body was recorded on 2.1.358, with a command that leaves a trace.
func TestInjectedCommands(t *testing.T) {
	for body, expected := range map[string][]string{
		"State: !`x`":         {"x"},
		"!`x`":                {"x"},
		"a\u00a0!`x`":         {"x"},
		"<!-- !`x` -->":       {"x"},
		"```md\n!`x`\n```":    {"x"},
		"see `` !`x` `` here": {"x"},
		"`a` !`x` `b`":        {"x"},
		"`a !` and !`x`":      {"x"},
		"!`true\nx`":          {"true\nx"},
		"```!\nx\n```":        {"x"},
		"  ```!\n  x\n  ```":  {"x"},
		"````!\nx\n````":      {"x"},
		"a ```! x``` b":       {"x"},
		"```!bash\nx\n```":    {"bash\nx"},
		"KEY=!`x`":            nil,
		"(!`x`)":              nil,
		"use `a !`x` b":       nil,
		"~~~!\nx\n~~~":        nil,
		"```!\nx":             nil,
	} {
		var got []string
		for _, command := range frontmatter.ParseSkill(newFile("---\na: b\n---\n"+body+"\n"), catalog.GetNewestRelease(), ".").Commands {
			got = append(got, command.Line())
			if place := command.Target().Span.Text(); place != command.Line() {
				t.Errorf("%q: the command %q lies at %q", body, command.Line(), place)
			}
		}
		if !slices.Equal(got, expected) {
			t.Errorf("%q: got %q, expected %q", body, got, expected)
		}
	}
}

// These were recorded on 2.1.358.
func TestSkillFields(t *testing.T) {
	parse := func(yaml string) *frontmatter.Skill {
		return frontmatter.ParseSkill(newFile(addFences(yaml)), catalog.GetNewestRelease(), ".")
	}
	for value, expected := range map[string]bool{"true": false, "yes": false, "on": false, "1": false, "y": true, "2": true} {
		if got := parse("disable-model-invocation: " + value).ModelInvocable; got != expected {
			t.Errorf("with disable-model-invocation: %s, the model can invoke it: %v", value, got)
		}
	}
	if got := parse("allowed-tools: Bash, *").AllowedTools.Entries; len(got) != 1 || got[0].Text != "*" {
		t.Errorf("a * should replace the other entries, got %v", got)
	}
	both := parse("disallowed-tools: Edit\ndisallowedTools: Bash")
	if got := both.DisallowedTools.Entries; len(got) != 1 || got[0].Text != "Edit" {
		t.Errorf("disallowed-tools should replace disallowedTools, got %v", got)
	}
	if parse("agent: a").Agent != "" || parse("agent: a\ncontext: fork").Agent != "a" {
		t.Error("agent should count only with context: fork")
	}
	broken := parse("allowed-tools: Bash\n  oops: [\nx")
	if broken.Broken == nil || len(broken.AllowedTools.Entries) > 0 {
		t.Error("a skill with broken frontmatter should have none of its keys")
	}
}

func FuzzSplit(f *testing.F) {
	for _, seed := range []string{"Read, Grep Glob", "Bash(a, b),Write", "Bash(a(b), c), d", ",\u00a0x\t,(", ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		entries := frontmatter.Split(text)
		again := frontmatter.Split(strings.Join(entries, ", "))
		if !slices.Equal(again, entries) || slices.Contains(entries, "") {
			t.Errorf("%q splits into %q, and that into %q", text, entries, again)
		}
	})
}

func FuzzFrontmatter(f *testing.F) {
	f.Add("a: b: c\r\nd:\n\t- e")
	f.Add("a: &x [1, {b: \"\\/\\ud83d\\ude00\"}]\n<<: *x")
	f.Add("a: >\n  \tb\n\t\nc: ,d \x1b\xff")
	f.Add("? [a]\n: !!str 'b''c'")
	f.Fuzz(func(t *testing.T, yaml string) {
		head := frontmatter.ReadFrontmatter(newFile(addFences(yaml)), catalog.GetNewestRelease())
		if (head.Fields == nil) == (head.Broken == nil) {
			t.Fatalf("%q is both read and broken, or neither", yaml)
		}
		var checkSpans func(value *source.Value)
		checkSpans = func(value *source.Value) {
			if span := value.Span; span.Start < head.YAML.Start || span.End < span.Start || span.End > head.YAML.End {
				t.Errorf("%q: a value lies at %d to %d", yaml, span.Start, span.End)
			}
			for _, item := range value.Items {
				checkSpans(item)
			}
			for _, field := range value.Fields {
				checkSpans(field.Value)
			}
		}
		if head.Fields != nil {
			checkSpans(head.Fields)
		}
	})
}

func FuzzInjectedCommands(f *testing.F) {
	f.Add("a !`b` `c !`d`\n```!\n e\r\n f ```")
	f.Fuzz(func(t *testing.T, text string) {
		for _, command := range frontmatter.ParseSkill(newFile(text), catalog.GetNewestRelease(), ".").Commands {
			place := command.Target().Span.Text()
			if place == "" || strings.ReplaceAll(place, "\r\n", "\n") != command.Target().Text {
				t.Errorf("%q: the command %q lies at %q", text, command.Target().Text, place)
			}
		}
	})
}
