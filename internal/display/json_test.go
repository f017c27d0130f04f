package display

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func TestMarshalJSON(t *testing.T) {
	type record struct {
		List  []string       `json:"list"`
		Map   map[string]int `json:"map"`
		Count int            `json:"count,omitempty"`
		Flag  bool           `json:"flag,omitempty"`
		Inner *struct{}      `json:"inner,omitempty"`
	}
	for _, c := range []struct {
		value    any
		expected string
	}{
		{record{}, `{"list":[],"map":{}}`},
		{record{Inner: &struct{}{}}, `{"list":[],"map":{},"inner":{}}`},
		{map[string]int{"c": 1, "a": 2, "d": 3, "b": 4}, `{"a":2,"b":4,"c":1,"d":3}`},
		{"<한글 & é>", `"<한글 & é>"`},
		{"a\u202eb\u200b\u2028\u007f\u009b\u3164\U000e0041", `"a\u202eb\u200b\u2028\u007f\u009b\u3164\udb40\udc41"`},
		{"caf\xe9", "\"caf\ufffd\""},
		{"a/##[error]b", `"a/##\u005berror]b"`},
	} {
		if actual, err := MarshalJSON(c.value); string(actual) != c.expected || err != nil {
			t.Errorf("MarshalJSON(%#v) = %s, %v; expected %s", c.value, actual, err, c.expected)
		}
	}
}

func TestMarshalJSONRoundTripsWithoutInvisibleCharacters(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.String().Filter(utf8.ValidString).Draw(t, "text")
		data, err := MarshalJSON(text)
		var decoded string
		if err != nil || json.Unmarshal(data, &decoded) != nil || decoded != text {
			t.Fatalf("%q is encoded as %s (%v)", text, data, err)
		}
		if strings.ContainsFunc(string(data), IsInvisible) {
			t.Fatalf("%q has an invisible character", data)
		}
	})
}
