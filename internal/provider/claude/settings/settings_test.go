package settings_test

import (
	"fmt"
	"strings"
	"testing"

	"agentgate/internal/model"
	"agentgate/internal/program"
	"agentgate/internal/provider/claude/catalog"
	"agentgate/internal/provider/claude/settings"
	"agentgate/internal/source"
)

func parse(t *testing.T, text string) *source.Value {
	t.Helper()
	value, err := source.ParseJSON(&model.File{Text: text})
	if err != nil {
		t.Fatal(err)
	}
	return value
}

func TestMatcher(t *testing.T) {
	for matcher, expected := range map[string]string{
		"":             "Agent Bash Edit Read",
		"*":            "Agent Bash Edit Read",
		"Task":         "Agent",
		"Edit | Bash":  "Bash Edit",
		"Edit,Read":    "Edit Read",
		"^(?!Read)":    "Agent Bash Edit",
		"^(Ba|Ed).*":   "Bash Edit",
		"Edit Bash":    "",
		"bash":         "",
		"(?i)bash":     "",
		"Bash(make *)": "",
	} {
		var got []string
		for _, tool := range []string{"Agent", "Bash", "Edit", "Read"} {
			if (settings.Hook{Matcher: matcher}).Matches(tool) {
				got = append(got, tool)
			}
		}
		if strings.Join(got, " ") != expected {
			t.Errorf("%q matches %v, expected %s", matcher, got, expected)
		}
	}
}

// Approvals that were stored by the first release hash this key.
func TestProgramKey(t *testing.T) {
	config := parse(t, `{"type": "stdio", "env": {}, "description": "x", "command": "a", "args": ["b"]}`)
	if got := (program.Definition{Config: config}).Key(); got != `{"args": ["b"], "command": "a"}` {
		t.Errorf("got %s", got)
	}
}

func TestHelpers(t *testing.T) {
	text := `{"apiKeyHelper": "./key.sh", "statusLine": {"type": "command", "command": "./line.sh", "padding": 1}}`
	var got []string
	for _, helper := range settings.Read(&model.File{Text: text}, catalog.GetNewestRelease()).ListHelpers() {
		got = append(got, helper.Name+" "+helper.Key())
	}
	if expected := `[apiKeyHelper {"command": "./key.sh"} statusLine {"command": "./line.sh"}]`; fmt.Sprint(
		got,
	) != expected {
		t.Errorf("got %s", got)
	}
}

func TestServerProblems(t *testing.T) {
	for definition, expected := range map[string]string{
		`{"command": "a"}`:                  "",
		`{"type": "http", "url": "${URL}"}`: "",
		`{"command": "a", "args": "b"}`:     "must be a list",
		`{"url": "https://example.com"}`:    "no `type`",
		`{"type": "local", "command": "a"}`: "not a type of server",
	} {
		got := ""
		for _, problem := range settings.ListServerProblems(parse(t, `{"s": `+definition+`}`)) {
			got += problem.Cause
		}
		if !strings.Contains(got, expected) || expected == "" && got != "" {
			t.Errorf("%s: got %q, expected %q", definition, got, expected)
		}
	}
}

func TestListingOrigin(t *testing.T) {
	for entry, expected := range map[string]string{
		`"source": "./a/../b/"`:                     "./b",
		`"source": "c"`:                             "./plugins/c",
		`"source": {"repo": "o/r"}, "version": "2"`: `{"repo": "o/r"}`,
		`"source": {"repo": "o/r"}, "hooks": "./h"`: `{"repo": "o/r"} with {"hooks": "./h"}`,
	} {
		marketplace := parse(t, `{"metadata": {"pluginRoot": "./plugins"}, "plugins": [{"name": "p", `+entry+`}]}`)
		if got := settings.ParseListings(marketplace)[0].Origin(); got != expected {
			t.Errorf("%s: got %s, expected %s", entry, got, expected)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(`{"permissions": {"deny": ["Bash(a)", 3]}}`)
	f.Add(`{"hooks": {"Stop": [{"matcher": "^(?!a)", "hooks": [{"type": "command", "command": "sh -c './a | b'"}]}]}}`)
	f.Add("\ufeff{\"mcpServers\": {\"a\": {\"command\": \"\", \"args\": [\"a.js\"]}}, \"a\": [1e3, null]}")
	f.Fuzz(func(t *testing.T, text string) {
		file := &model.File{Text: text}
		read := settings.Read(file, catalog.GetNewestRelease())
		for _, hook := range read.Hooks.List {
			_ = fmt.Sprint(hook.Calls(), hook.Key(), hook.Matches("Bash"))
		}
		for _, server := range settings.ReadMCP(file, true).Servers {
			_ = fmt.Sprint(server.Calls(), server.Pattern())
		}
		if read.Problem != nil && (len(read.Deny) > 0 || read.Problem.Span.Location().Line < 1) {
			t.Errorf("%q is dropped, yet has rules or no line", text)
		}
	})
}
