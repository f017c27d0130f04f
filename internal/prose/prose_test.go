package prose

import (
	"slices"
	"strings"
	"testing"
)

func TestScan(t *testing.T) {
	var scanner Scanner
	scanner.Add(1, "read-only", "read")
	scanner.Add(2, "대화")
	got := scanner.Scan("READ-Only 대화 rea")
	expected := []Hit{
		{Cue: "read-only", Group: 1, Start: 0, End: 9},
		{Cue: "read", Group: 1, Start: 0, End: 4},
		{Cue: "대화", Group: 2, Start: 10, End: 16},
	}
	if !slices.Equal(got, expected) {
		t.Errorf("got %v", got)
	}
}

func TestSentence(t *testing.T) {
	for text, expected := range map[string]string{
		"One. Two HERE too. Three.":           "Two HERE too.",
		"One\r\nHERE\r\nThree":                "HERE",
		"最初。次はHERE。最後。":                       "次はHERE。",
		"```\ncode\n```\nHERE":                "HERE",
		"````\n```\nHERE\n````":               "",
		"<example>\nHERE\n</example>":         "",
		"<example>one line</example>\nHERE":   "HERE",
		"> HERE":                              "",
		`Say "it is HERE" to them.`:           "",
		"「HERE」と言う":                           "",
		`After a "quotation" HERE it counts.`: `After a "quotation" HERE it counts.`,
	} {
		start, end, _ := NewText(text).FindSentence(strings.Index(text, "HERE"))
		if got := text[start:end]; got != expected {
			t.Errorf("%q: got %q, expected %q", text, got, expected)
		}
	}
}

func TestDetect(t *testing.T) {
	for text, expected := range map[string]Language{
		"Security expert":     English,
		"API 코드를 리뷰":          Korean,
		"テストのヘルパー":            Japanese,
		"Experto en security": Other,
		"代码审查专家":              Other,
		"":                    Other,
	} {
		if got := Detect(text); got != expected {
			t.Errorf("%q: got %d, expected %d", text, got, expected)
		}
	}
}
