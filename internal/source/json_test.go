package source_test

import (
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"

	"agentgate/internal/model"
	"agentgate/internal/source"
)

// toInterface turns a value into what encoding/json gives, and checks that each span holds the value's own text.
func toInterface(t *testing.T, value *source.Value) any {
	if !json.Valid([]byte(value.Span.Text())) {
		t.Errorf("a value spans %q", value.Span.Text())
	}
	switch value.Kind {
	case source.Bool:
		return value.IsBool(true)
	case source.Number:
		return json.Number(value.Text)
	case source.String:
		return value.Text
	case source.List:
		items := []any{}
		for _, item := range value.Items {
			items = append(items, toInterface(t, item))
		}
		return items
	case source.Map:
		fields := map[string]any{}
		for _, field := range value.Entries() {
			fields[field.Key] = toInterface(t, field.Value)
		}
		return fields
	}
	return nil
}

func FuzzParseJSON(f *testing.F) {
	f.Add(`{"a": [1e3, -0.5, null, true], "b": {"": "\"\\\u00e9\ud83d"}, "a": {}}`)
	f.Add("\ufeff [\r\n\"\xff\", [], 0]")
	f.Add(`{"a": 1,}`)
	f.Add(`7`)
	f.Fuzz(func(t *testing.T, text string) {
		value, err := source.ParseJSON(&model.File{Text: text})
		text = strings.TrimPrefix(text, model.BOM)
		if errors.Is(err, source.ErrTooComplex) || err != nil && !json.Valid([]byte(text)) {
			return
		}
		decoder := json.NewDecoder(strings.NewReader(text))
		decoder.UseNumber()
		var expected any
		if decoder.Decode(&expected) != nil || err != nil || !reflect.DeepEqual(toInterface(t, value), expected) {
			t.Errorf("%q: got %s (%v), expected %v", text, value.Canonical(), err, expected)
		}
	})
}

// The verdicts are those of JavaScript's JSON.parse. The canonical text is hashed into stored grant ids, so it must not
// depend on the release of Go.
func TestParseJSONMatchesJavaScript(t *testing.T) {
	for text, expected := range map[string]string{
		`{"a": 1, "a": 2}`:      `{"a": 2}`,
		`[1E400, -0, 1.0]`:      `[1E400, -0, 1.0]`,
		`"\ud83d\ude00"`:        `"😀"`,
		`"\ud83d-\ude00\u0041"`: "\"\ufffd-\ufffdA\"",
		`"\ud83d\u0041"`:        "\"\ufffdA\"",
		"\"caf\xe9\xff\"":       "\"caf\ufffd\ufffd\"",
		"\"\\u0000\\/<\u2028\"": `"\x00/<\u2028"`,
		" \t\r\nnull\n":         "null",
	} {
		value, err := source.ParseJSON(&model.File{Text: text})
		if err != nil || value.Canonical() != expected {
			t.Errorf("%q: got %s (%v), expected %s", text, value.Canonical(), err, expected)
		}
	}
	for _, text := range []string{
		"", " ", "01", "1.", ".5", "+1", "-", "1e", "NaN", "tru", "'a'", `"\x41"`, `"\u12"`, "\"\t\"", "\"\n\"",
		"[1,]", "[,1]", "[1 2]", `{"a" 1}`, `{"a":}`, `{1: 2}`, `{"a": 1,}`, "[}", "{} {}", "[],", "\f[]", "\u00a0[]",
		"[] // comment", "[",
	} {
		_, err := source.ParseJSON(&model.File{Text: text})
		if _, isSyntaxError := errors.AsType[*source.SyntaxError](err); !isSyntaxError {
			t.Errorf("%q: got %v, expected a syntax error", text, err)
		}
	}
	// JSON.parse has no depth limit, so deep nesting must not be reported as invalid.
	deep := strings.Repeat("[", 20_000) + strings.Repeat("]", 20_000)
	if _, err := source.ParseJSON(&model.File{Text: deep}); !errors.Is(err, source.ErrTooComplex) {
		t.Errorf("deep nesting: got %v", err)
	}
}
