package display

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestNearest(t *testing.T) {
	tools := []string{"Read", "Edit", "Grep", "WebFetch", "NotebookEdit", "NotebookEdits"}
	for word, expected := range map[string]string{
		"read": "Read", "Raed": "Read", "Reed": "Read", "Rea": "Read", "eRead": "Read", "WebFecth": "WebFetch",
		"NotbokEdit": "NotebookEdit", "notebookedits": "NotebookEdits", "NotebookEdis": "NotebookEdit",
		"": "", "Re": "", "Rxxd": "", "WbFtch": "", "NtbokEdit": "", "읽기": "",
	} {
		if got, ok := FindNearest(word, tools); got != expected || ok != (expected != "") {
			t.Errorf("Nearest(%q) = %q, %v; expected %q", word, got, ok, expected)
		}
	}
}

func TestFindNearestAcceptsOneEdit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		name := rapid.StringMatching(`[abAB]{2,14}`).Draw(t, "name")
		i := rapid.IntRange(0, len(name)-2).Draw(t, "at")
		for _, word := range []string{
			strings.ToUpper(name), name[:i] + name[i+1:], name[:i] + "b" + name[i:], name[:i] + "c" + name[i+1:],
			name[:i] + name[i+1:i+2] + name[i:i+1] + name[i+2:],
		} {
			if _, ok := FindNearest(word, []string{name}); !ok {
				t.Errorf("%q is not near %q", word, name)
			}
		}
		if _, ok := FindNearest(name[:i]+"ccc"+name[i+2:], []string{name}); ok {
			t.Errorf("three foreign letters are near %q", name)
		}
	})
}
