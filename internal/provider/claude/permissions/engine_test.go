package permissions_test

import (
	"strings"
	"testing"

	"agentgate/internal/provider/claude/permissions"
)

// The recordings in internal/dev/probe test the rest of Decide. These edge cases cannot be recorded there.
func TestDecide(t *testing.T) {
	for _, test := range []struct{ config, call, expected string }{
		{"allow Bash(make:*)", "Bash(make a && ls)", "allow by Bash(make:*)"},
		{"allow Bash | deny Bash(make b) | deny Bash(make:*)", "Bash(ls; make b)", "deny by Bash(make b)"},
		{"deny Bash", "Monitor(ls)", "deny by Bash"},
		{"allow Bash(make)", "Monitor(make)", "allow by Bash(make)"},
		{"deny Read(secrets/**)", "Grep(secrets)", "deny by Read(secrets/**)"},
		{"deny Edit(*.ipynb) | allow NotebookEdit", "NotebookEdit(a.ipynb)", "deny by Edit(*.ipynb)"},
		{"deny Read(~/**)", "Read(README.md)", "maybe allow"},
		{"dir ~/lib", "Read(~/lib/a)", "allow"},
		{"allow Bash", "Bash(rm -rf ~)", "ask"},
		{"allow Bash(make:*)", "Bash(make " + strings.Repeat("a", 10_000) + ")", "ask"},
		{"allow Bash(make:*)", "Bash(make 'a)", "maybe allow"},
		{"allow Skill(kit:*)", "Skill(kit:ship now)", "allow by Skill(kit:*)"},
		{"deny Task(Explore)", "Agent(Explore)", "deny by Task(Explore)"},
		{"", "Teleport", "maybe allow"},
		{"", "WebFetch(https://docs.example.org/a)", "maybe allow"},
		{"", "PowerShell(Get-Item a)", "maybe allow"},

		{"mode auto", "Bash(make)", "maybe allow"},
		{"mode auto | ask Bash(make)", "Bash(make)", "ask by Bash(make)"},
		{"mode dontAsk | ask Bash(ls)", "Bash(ls)", "deny"},
		{"mode bypassPermissions", "Bash(make)", "ask"},
		{"mode bypassPermissions | release 2.1.221", "Bash(make)", "maybe allow"},
		{"sandbox", "Bash(make)", "maybe allow"},
		{"sandbox | deny Bash(make)", "Bash(make)", "deny by Bash(make)"},

		{"hook PreToolUse Bash", "Bash(make)", "maybe allow"},
		{"hook PreToolUse Bash", "Bash(ls)", "maybe allow"},
		{"hook PreToolUse Edit", "Bash(make)", "ask"},
		{"hook PostToolUse Bash", "Bash(make)", "ask"},
		{"hook PreToolUse Bash | deny Bash(make)", "Bash(make)", "deny by Bash(make)"},
		{"hook PreToolUse Bash | ask Bash(make)", "Bash(make)", "maybe ask by Bash(make)"},
		{"hook PermissionRequest Bash | ask Bash(make)", "Bash(make)", "maybe allow"},
		{"hook PermissionRequest Bash", "Bash(ls)", "allow"},

		// A release between the recorded ones is certain only where those agree.
		{"release 2.1.300 | allow Bash | deny Bash(curl:*)", "Bash(curl a)", "deny by Bash(curl:*)"},
		{"release 2.1.300 | allow Bash | deny Bash(curl:*)", "Bash(./curl a)", "maybe allow by Bash"},
	} {
		if got := describeAnswer(newEngine(test.config).Decide(parseCall(t, test.call))); got != test.expected {
			t.Errorf("%.60s with %q: got %q, expected %q", test.call, test.config, got, test.expected)
		}
	}
}

func describeAnswer(answer permissions.Answer) string {
	text := string(answer.Decision)
	if !answer.Certain {
		text = "maybe " + text
	}
	if answer.Rule.Text != "" {
		text += " by " + answer.Rule.Text
	}
	return text
}

func TestWithDoesNotModifyReceiver(t *testing.T) {
	session := newEngine("deny Bash(curl:*)")
	skill := session.With(parseConfig("allow Bash"))
	other := session.With(parseConfig("allow Bash(npm:*)"))
	for _, test := range []struct {
		engine         *permissions.Engine
		call, expected string
	}{
		{session, "Bash(make)", "ask"},
		{skill, "Bash(make)", "allow by Bash"},
		{skill, "Bash(curl a)", "deny by Bash(curl:*)"},
		{other, "Bash(make)", "ask"},
	} {
		if got := describeAnswer(test.engine.Decide(parseCall(t, test.call))); got != test.expected {
			t.Errorf("%s: got %q, expected %q", test.call, got, test.expected)
		}
	}
}

func TestParseCall(t *testing.T) {
	for text, expected := range map[string]string{
		" Bash(git push) ": "Bash(git push)",
		"Bash(echo (a))":   "Bash(echo (a))",
		"Task(a)":          "Agent(a)",
		"mcp__db__query":   "mcp__db__query",
		"WebFetch(a.test)": "WebFetch(a.test)",
		"":                 "",
		"git push":         "",
		"Bash":             "",
		"Bash(git push":    "",
		"Read()":           "",
		"WebFetch(://)":    "",
	} {
		got, err := permissions.ParseCall(text)
		if got.String() != expected || (err == nil) != (expected != "") {
			t.Errorf("%q: got %q and %v, expected %q", text, got, err, expected)
		}
	}
}

func TestFindCallWithoutPrompt(t *testing.T) {
	for _, test := range []struct{ config, pattern, expected string }{
		{"", "Bash(git push:*)", ""},
		{"allow Bash(git:*)", "Bash(git push:*)", "Bash(git push)"},
		{"allow Bash(git push origin main)", "Bash(git push *)", "Bash(git push origin main)"},
		{"allow Bash(git * main)", "Bash(git push *)", "Bash(git push x main)"},
		{"allow Bash(make && git push)", "Bash(git push:*)", "Bash(make && git push)"},
		{"allow Bash(git:*) | ask Bash(git push:*)", "Bash(git push:*)", ""},
		{"allow Bash(git:*) | deny Bash(git push)", "Bash(git push:*)", "Bash(git push x)"},
		{"mode bypassPermissions", "Bash(git push:*)", "Bash(git push)"},
		{"hook PreToolUse Bash", "Bash(git push:*)", ""},
		{"", "Read(.env)", "Read(.env)"},
		{"deny Read(./.env)", "Read(.env)", ""},
		{"deny Read(/.env)", "Read(.env)", "Read(x/.env)"},
		{"allow Edit(src/**)", "Edit(*.pem)", "Write(src/x.pem)"},
		{"allow Edit(src/**)", "Edit(/prod/**)", ""},
		{"allow Write", "Edit(prod/**)", "Write(prod/x)"},
		{"allow Write", "Write(prod/a.tf)", "Write(prod/a.tf)"},
		{"allow mcp__db__drop", "mcp__db", "mcp__db__drop"},
		{"allow WebFetch(domain:a.test)", "WebFetch", "WebFetch(https://a.test/)"},
		{"allow WebFetch", "WebFetch(https://a.test/x)", "WebFetch(https://a.test/)"},
	} {
		example, _, found := newEngine(test.config).FindCallWithoutPrompt(parseRule(test.pattern))
		if example.String() != test.expected || found != (test.expected != "") {
			t.Errorf("%s with %q: got %q, expected %q", test.pattern, test.config, example, test.expected)
		}
	}
}
