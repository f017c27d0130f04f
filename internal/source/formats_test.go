package source

import (
	"strings"
	"testing"

	"agentgate/internal/model"
)

func parseFrontmatter(file *model.File) (*Value, error) { return SplitFrontmatter(file).ParseYAML() }

func TestFormats(t *testing.T) {
	tests := []struct {
		parse          func(*model.File) (*Value, error)
		text, expected string // expected is empty for an error
	}{
		{
			ParseTOML,
			model.BOM + "k = 'v'\r\n[a.b]\r\nc = [1, {d = true}]\r\n",
			`{"a": {"b": {"c": [1, {"d": true}]}}, "k": "v"}`,
		},
		{ParseTOML, "k = 'v'\n[[a]]\n[[a.b]]\nc.d = 1\n[[a]]\n", `{"a": [{"b": [{"c": {"d": 1}}]}, {}], "k": "v"}`},
		{ParseTOML, "k = 1\nk = 2\n", ""},
		{ParseTOML, "k = 'v\n", ""},
		{ParseTOML, "k = " + strings.Repeat("[", 500_000), ""},
		{ParseJSONC, model.BOM + "{/* a */ \"k\": // b\n \"v\",} // c", `{"k": "v"}`},
		{ParseJSONC, "{// a\n \"k\" 1}", ""},
		{ParseJSONC, "{\"k\": /* a", ""},
		{ParseJSONC, "[/*", ""},
		{ParseJSONC, strings.Repeat("[", 1<<20), ""},
		{parseFrontmatter, model.BOM + "---\r\nk: v\r\n---\r\nbody", `{"k": "v"}`},
		{parseFrontmatter, "---\nk: v\n", "null"},
		{parseFrontmatter, "---\nk: [\n---\n", ""},
	}
	for i, test := range tests {
		root, err := test.parse(&model.File{Text: test.text})
		if (err != nil) != (test.expected == "") || err == nil && root.Canonical() != test.expected {
			t.Errorf("case %d: got %s and error %v, expected %q", i, root.Canonical(), err, test.expected)
		}
		if value := root.Get("k"); value != nil && strings.Trim(value.Span.Text(), `"'`) != "v" {
			t.Errorf("case %d: the value's span covers %q", i, value.Span.Text())
		}
	}
}

func TestMergeKeepsFirstPositionOfKey(t *testing.T) {
	lower, _ := ParseJSON(&model.File{Text: `{"a": {"x": 1}, "b": [1]}`})
	upper, _ := ParseJSON(&model.File{Text: `{"b": [2], "a": {"y": 2}}`})
	merged := Merge(nil, lower, upper, nil)
	if merged.Canonical() != `{"a": {"x": 1, "y": 2}, "b": [2]}` || merged.Fields[0].Key != "a" ||
		lower.Get("a").Get("y") != nil {
		t.Errorf("got %s from %s", merged.Canonical(), lower.Canonical())
	}
}

func FuzzFormats(f *testing.F) {
	f.Add("[a]\nb = [1, {c = 'd'}]\n")
	f.Add("{\"a\": 1, // b\n}")
	f.Add("---\na: b\n---\n")
	f.Fuzz(func(t *testing.T, text string) {
		for _, parse := range []func(*model.File) (*Value, error){ParseTOML, ParseJSONC, parseFrontmatter} {
			root, _ := parse(&model.File{Text: text})
			for _, field := range root.Entries() {
				if field.Value.Span.Location().Line < 1 {
					t.Errorf("key %q has no location", field.Key)
				}
			}
		}
	})
}
