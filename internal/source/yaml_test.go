package source

import (
	"errors"
	"strings"
	"testing"

	"agentgate/internal/model"
)

func TestParseYAMLValues(t *testing.T) {
	for text, expected := range map[string]string{
		"":                                      "null",
		"# only a comment\n":                    "null",
		"on: [push]\nday: 2027-06-30":           `{"day": "2027-06-30", "on": ["push"]}`,
		"\ufeff---\r\na: True\r\n\t\r\nb: 1.5":  `{"a": true, "b": 1.5}`,
		"paths: [v?/agents, 'a?'] # caf\xe9":    `{"paths": ["v?/agents", "a?"]}`,
		"a: &x {k: 1, l: 2}\nb: {<<: *x, l: 3}": `{"a": {"k": 1, "l": 2}, "b": {"k": 1, "l": 3}}`,
		"a: 1\n---\n":                           `{"a": 1}`,
		"{\n\t\"a\": [\"b\"]\n}":                `{"a": ["b"]}`,
	} {
		root, err := ParseYAML(&model.File{Text: text})
		if err != nil || root.Canonical() != expected {
			t.Errorf("%q: got %s (%v), expected %s", text, root.Canonical(), err, expected)
		}
	}
}

func TestParseYAMLSpans(t *testing.T) {
	root, err := ParseYAML(&model.File{Text: "\ufeff이름: plain\nquoted: \"a b\"\nblock: |\n  one\n  two\nlast: x\n"})
	if err != nil {
		t.Fatal(err)
	}
	for key, expected := range map[string]string{"이름": "plain", "quoted": `"a b"`, "block": "|\n  one\n  two"} {
		field := root.Field(key)
		if field.Span.Text() != key || field.Value.Span.Text() != expected {
			t.Errorf("%s: the spans hold %q and %q", key, field.Span.Text(), field.Value.Span.Text())
		}
	}
}

func TestParseYAMLErrors(t *testing.T) {
	for text, line := range map[string]int{
		"a: 1\n  b: 2":          2,
		"a: 1\n---\nb: 2":       2,
		"a: 1\nb:\u00a02\nc: 3": 2,
		"a\x00":                 1,
	} {
		_, err := ParseYAML(&model.File{Text: text})
		if syntax, ok := errors.AsType[*SyntaxError](err); !ok || syntax.Span.Location().Line != line {
			t.Errorf("%q: got %v, expected an error on line %d", text, err, line)
		}
	}
	thousand := func(item string) string { return "[" + strings.Repeat(item+",", 1000) + "]\n" }
	for _, text := range []string{"a: &a [*a]", "a: &a " + thousand("x") + "b: " + thousand("*a")} {
		if _, err := ParseYAML(&model.File{Text: text}); !errors.Is(err, ErrTooComplex) {
			t.Errorf("%.20q: got %v", text, err)
		}
	}
}
