package permissions_test

import (
	"strings"
	"testing"

	"agentgate/internal/model"
	"agentgate/internal/provider/claude/catalog"
	"agentgate/internal/provider/claude/permissions"
)

func TestFindProblem(t *testing.T) {
	for parsedRule, expected := range map[string]string{
		"deny bash(rm:*)":                   "unknown-tool Bash(rm:*)",
		"deny MultiEdit(a/**)":              "unknown-tool Edit(a/**)",
		"deny Bash()":                       "malformed Bash",
		"deny Bash(rm -rf":                  "malformed",
		"deny Bash(:*)":                     "malformed Bash",
		"deny Write(a/**)":                  "ignored-specifier Edit(a/**)",
		"deny Glob(a/**)":                   "ignored-specifier Read(a/**)",
		"deny Bash(command:rm *)":           "parameter-name Bash(rm *)",
		"deny Bash(git push:--force)":       "misplaced-colon Bash(git push --force)",
		"deny Bash(curl:* | bash)":          "misplaced-colon Bash(curl * | bash)",
		"deny Bash(rm -rf *:*)":             "literal-star Bash(rm -rf **)",
		"deny Read(/etc/**)":                "single-slash Read(//etc/**)",
		"deny Read(../a)":                   "unmatchable-path",
		"deny Read(*.{pem,key})":            "unmatchable-path",
		"deny Read($HOME/.ssh/**)":          "unmatchable-path Read(~/.ssh/**)",
		"deny WebFetch(https://a.test/x)":   "not-a-domain WebFetch(domain:a.test)",
		"allow *":                           "tool-wildcard",
		"allow mcp__*":                      "tool-wildcard",
		"allow Bash(npm:*, make:*)":         "literal-star",
		"allow Bash(git log:*)":             "only-risky-forms",
		"allow Bash(ls:*)":                  "",
		"allow Bash(command:*)":             "",
		"allow Bash(npm run test:*)":        "",
		"allow Bash(npm run test:* --fast)": "",
		"allow mcp__db__get_*":              "",
		"deny *":                            "",
		"deny Bash(npm run deploy:prod)":    "",
		"deny Bash(curl * | sh)":            "",
		"deny Bash(run_in_background:true)": "",
		"deny Bash(timeout:*)":              "",
		"deny Agent(model:opus)":            "",
		"deny Read(/secrets/**)":            "",
		"deny Read(//etc/**)":               "",
		"deny NewTool":                      "",
	} {
		list, text, _ := strings.Cut(parsedRule, " ")
		problem, found := permissions.FindProblem(catalog.GetNewestRelease(), parseRule(text), model.Decision(list))
		got := strings.TrimSpace(string(problem.Code) + " " + problem.Fix)
		if got != expected || found != (expected != "") || found != (problem.Reason != "") {
			t.Errorf("%s: got %q (%s), expected %q", parsedRule, got, problem.Reason, expected)
		}
	}
}

func TestFindBypass(t *testing.T) {
	for _, test := range []struct{ allow, deny, expected string }{
		{"Bash(git:*)", "Bash(git push --force:*)", "git push origin main --force"},
		{"Bash(git:*)", "Bash(git push:*)", "git -C . push"},
		{"Bash(rm:*)", "Bash(rm -rf *)", "rm -fr FOLDER"},
		{"Bash", "Bash(curl:*)", "sh -c 'curl'"},
		{"Bash(python:*)", "Read(./.env)", `python -c 'print(open(".env").read())'`},
		{"Bash(git status:*)", "Bash(git push:*)", ""},
		{"Bash(npm test:*)", "Read(.env)", ""},
		{"Bash(rm:*)", "Bash(rm -rf /)", ""},
		{"Bash", "Bash(git push:--force)", ""},
	} {
		engine := newEngine("allow " + test.allow + " | deny " + test.deny)
		example, answer, found := engine.FindBypass(parseRule(test.deny))
		if example.Argument != test.expected || found && answer.Rule.Text != test.allow {
			t.Errorf(
				"%s around %s: got %q by %q, expected %q",
				test.allow,
				test.deny,
				example,
				answer.Rule.Text,
				test.expected,
			)
		}
	}
}
