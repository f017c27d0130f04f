package program_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"agentgate/internal/program"
)

func TestRepeatedFunctionCalls(t *testing.T) {
	var nested strings.Builder
	nested.WriteString("f0() { sh h/first.sh; }\n")
	for depth := 1; depth <= 20; depth++ {
		fmt.Fprintf(&nested, "f%d() { f%d; f%[2]d; }\n", depth, depth-1)
	}
	cases := map[string]string{
		"nested calls":       nested.String() + "f20; sh h/second.sh",
		"another argument":   `run() { sh "$1"; }; run h/first.sh; run h/second.sh`,
		"a changed variable": `run() { sh "$X"; }; X=h/first.sh; run; run; X=h/second.sh; run`,
		"reused output":      `dir() { echo h; }; sh "$(dir)/first.sh"; sh "$(dir)/second.sh"`,
	}
	for name, script := range cases {
		t.Run(name, func(t *testing.T) {
			code := followHook(t, script, files{"h/first.sh": "true", "h/second.sh": "true"})
			if len(code.Gaps) > 0 {
				t.Errorf("expected no gap, got %v", code.Gaps)
			}
			for _, expected := range []string{"h/first.sh", "h/second.sh"} {
				if !slices.ContainsFunc(code.Files, func(file program.File) bool { return file.Path == expected }) {
					t.Errorf("%s was not followed", expected)
				}
			}
		})
	}
}
