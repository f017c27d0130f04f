package vscode

import (
	"testing"

	"agentgate/internal/dev/providertest"
	"agentgate/internal/dev/treetest"
)

func TestDecide(t *testing.T) {
	files := treetest.Files{".vscode/settings.json": `{"chat.tools.terminal.autoApprove": {
		"make": true,
		"/^npm (test|ci)$/": true,
		"make deploy": false,
		"/^a && b$/": {"approve": true, "matchCommandLine": true}},
		"chat.tools.edits.autoApprove": {"docs/**": false},
		"chat.tools.urls.autoApprove": {"https://*.example.com/*": true}}`}
	providertest.CheckUncertainAnswers(t, New(), files, []providertest.ExpectedAnswer{
		{Call: "Bash(ls)", Decision: "allow"},
		{Call: "Bash(make build)", Decision: "allow", Line: 2},
		{Call: "Bash(makefile)", Decision: "ask"},
		{Call: "Bash(make && rm x)", Decision: "ask"},
		{Call: "Bash(npm ci)", Decision: "allow", Line: 3},
		{Call: "Bash(make deploy)", Decision: "ask", Line: 4},
		{Call: "Bash(a && b)", Decision: "allow", Line: 5},
		{Call: "Write(a.go)", Decision: "allow"},
		{Call: "Write(.vscode/tasks.json)", Decision: "ask"},
		{Call: "Write(docs/a.md)", Decision: "ask", Line: 6},
		{Call: "WebFetch(https://docs.example.com/a)", Decision: "allow", Line: 7},
		{Call: "WebFetch(https://example.org/)", Decision: "ask"},
	})
}
