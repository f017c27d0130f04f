package lsp

import (
	"strings"
	"testing"
	"unicode/utf8"

	"go.lsp.dev/protocol"

	"agentgate/internal/model"
	"agentgate/internal/provider"
)

func TestPositionsCountUTF16Units(t *testing.T) {
	for prefix, expected := range map[string]protocol.Position{
		"é語":          {Character: 2},
		"a😀":          {Character: 3},
		"a\r\nb\rc\n": {Line: 3},
		"\n\xff":      {Line: 1, Character: 1},
	} {
		if actual := toPosition(prefix+"x", len(prefix)); actual != expected {
			t.Errorf("position after %q = %v, expected %v", prefix, actual, expected)
		}
	}
	onDisk := &model.File{Text: model.BOM + "ab"}
	if actual := toLineRange(onDisk.Span(4, 5), false); actual.Start.Character != 1 || actual.End.Character != 2 {
		t.Errorf("range after a BOM on disk = %v", actual)
	}
}

func FuzzCursor(f *testing.F) {
	for _, seed := range []string{
		"---\nhooks:\n  a:\n  - b: [😀\r\n---\n", `{"a": [{"b": /* c */ "d\"`, "[a.b]\r\nc.d = \"é\"\r[", "{/*", "]:\n:\n :",
	} {
		f.Add(seed)
	}
	schema := provider.NewSchema("a.*.b").WithValues("a", "c")
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) {
			return // the protocol carries only Unicode
		}
		for offset := range text {
			for _, path := range []string{"a.md", "a.json", "a.toml"} {
				listCompletions(schema, &model.File{Path: path, Text: text}, offset)
			}
			isInLineEnd := strings.HasSuffix(text[:offset], "\r") && text[offset] == '\n'
			if actual := toOffset(text, toPosition(text, offset)); actual != offset && !isInLineEnd {
				t.Errorf("offset %d of %q became %d", offset, text, actual)
			}
		}
	})
}
