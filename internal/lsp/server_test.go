package lsp

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.lsp.dev/protocol"

	"agentgate/internal/dev/treetest"
	"agentgate/internal/model"
)

const (
	agentPath    = treetest.Path
	settingsPath = ".claude/settings.json"
)

func newAgent(fields string) string { return treetest.Agent("a", fields) }

func TestDiagnosticsFollowTheBuffer(t *testing.T) {
	t.Parallel()
	c := startClient(t, newDirectory(t, newAgent("tools: Grep, Raed")), Command{})
	c.setText(agentPath, newAgent("tools: Read"))
	c.expectDiagnostics(agentPath)

	mistake := newAgent("tools: [\"mcp__😀é__*\", Read, Grpe]")
	for _, text := range []string{mistake, model.BOM + strings.ReplaceAll(mistake, "\n", "\r\n")} {
		c.setText(agentPath, text)
		expected := protocol.Range{
			Start: protocol.Position{Line: 3, Character: 29},
			End:   protocol.Position{Line: 3, Character: 33},
		}
		diagnostics := c.published[c.identify(agentPath).URI].Diagnostics
		if !slices.ContainsFunc(diagnostics, func(each protocol.Diagnostic) bool { return each.Range == expected }) {
			t.Errorf("no diagnostic at %v: %v", expected, diagnostics)
		}
	}

	c.setText(agentPath, newAgent("tools: Read"))
	c.closeFile(agentPath)
	c.expectDiagnostics(agentPath, "unknown-tool 4")
}

func TestABurstOfEditsEndsAtTheLastVersion(t *testing.T) {
	t.Parallel()
	c := startClient(t, newDirectory(t, newAgent("")), Command{})
	for i := range 200 {
		c.sendText(agentPath, newAgent("tools: Read, Gre"+strings.Repeat("x", i)))
	}
	c.setText(agentPath, newAgent("tools: Read, Grpe"))
	c.expectDiagnostics(agentPath, "unknown-tool Grpe")
}

func TestUnsavedFilesOfEveryProviderAreChecked(t *testing.T) {
	t.Parallel()
	c := startClient(t, newRepository(t, "-- README.md --\n"), Command{})
	for _, test := range []struct{ path, text, expected string }{
		{"app/.claude/agents/new.md", newAgent("tools: Read, Grpe"), "unknown-tool Grpe"},
		{".codex/config.toml", "sandbox_mode = \n", "invalid-settings"},
		{".github/agents/a.agent.md", "---\nname: a\n---\nWork.\n", "not-loaded ---"},
		{".gemini/agents/a.md", newAgent("tools: [Bash]"), "not-loaded Bash"},
		{"opencode.json", `{"permission": {"shell": "deny"}}`, "dead-rule"},
		{".cursor/cli.json", `{"permissions": {"deny": ["Bash(rm)"]}}`, `dead-rule "Bash(rm)"`},
		{".vscode/mcp.json", `{"servers": {"a": {"command": "npx", "args": ["-y", "db"]}}}`, "unpinned-mcp"},
		{".github/agentgate.yml", "rules: {unknown-tol: off}\n", "policy unknown-tol"},
	} {
		c.setText(test.path, test.text)
		actual := c.listDiagnostics(test.path)
		if !slices.ContainsFunc(actual, func(each string) bool { return strings.HasPrefix(each, test.expected) }) {
			t.Errorf("%s: diagnostics are %q, expected %q", test.path, actual, test.expected)
		}
	}
}

func TestAnEditChangesTheDiagnosticsOfOtherFiles(t *testing.T) {
	t.Parallel()
	const otherPath = ".claude/agents/b.md"
	root := newDirectory(t, "-- "+otherPath+" --\n"+treetest.Agent("b", "tools: Read, Bash"))
	c := startClient(t, root, Command{})
	c.setText(".github/agentgate.yml", "forbid: [{tools: [Bash], agents: [b], reason: No shell.}]\n")
	c.expectDiagnostics(otherPath, "policy 4")
	c.setText(settingsPath, `{"permissions": {"deny": ["Bash"]}}`)
	c.waitUntil(func() bool { return !slices.Contains(c.listDiagnostics(otherPath), "policy 4") })
}

func TestOnlyEditsOmitsExistingFindingsInOtherFiles(t *testing.T) {
	t.Parallel()
	const otherPath = ".claude/agents/b.md"
	root := newDirectory(t, "-- "+otherPath+" --\n"+treetest.Agent("b", "tools: Read, Grpe"))
	c := startClient(t, root, Command{OnlyEdits: true})
	c.setText(agentPath, newAgent("tools: Read"))
	c.setText(agentPath, newAgent("tools: Grep"))
	if actual := c.listDiagnostics(otherPath); actual != nil {
		t.Errorf("diagnostics are %q", actual)
	}
	c.setText(".github/agentgate.yml", "forbid: [{tools: [Read], agents: [b], reason: No files.}]\n")
	c.expectDiagnostics(otherPath, "policy 4", "unknown-tool 4")
}

func TestChangesOnDiskAreNoticed(t *testing.T) {
	t.Parallel()
	const otherPath = "app/.claude/agents/b.md"
	root := newDirectory(t, newAgent("tools: Read"))
	c := startClient(t, root, Command{})
	c.setText(agentPath, newAgent("tools: Read"))
	notify := func() { check(t, c.server.DidChangeWatchedFiles(t.Context(), &protocol.DidChangeWatchedFilesParams{})) }

	writeFiles(t, root, "-- "+otherPath+" --\n"+treetest.Agent("b", "tools: Read, Grpe"))
	notify()
	c.expectDiagnostics(otherPath, "unknown-tool 4")
	writeFiles(t, root, "-- "+otherPath+" --\n"+treetest.Agent("b", "\ntools: Read,Grpe"))
	c.setText(agentPath, newAgent("tools: Grep")) // for a client that watches no files
	c.expectDiagnostics(otherPath, "unknown-tool 5")
	check(t, os.Remove(filepath.Join(root, otherPath)))
	notify()
	c.expectDiagnostics(otherPath)
}

func TestAFileCanBeOpenedThroughALink(t *testing.T) {
	t.Parallel()
	root := newDirectory(t, "-- shared/a.md --\n"+newAgent("tools: Read")+"-- .claude/settings.json --\n{}")
	check(t, os.Symlink("../shared", filepath.Join(root, ".claude/agents")))
	c := startClient(t, root, Command{})
	c.setText(agentPath, newAgent("tools: Read, Grpe"))
	c.expectDiagnostics(agentPath, "unknown-tool Grpe")
	c.closeFile(agentPath)
	c.expectDiagnostics(agentPath)
}

func TestLinesThatNeedApprovalAreMarked(t *testing.T) {
	t.Parallel()
	const localPath = ".claude/settings.local.json"
	root := newRepository(t, "-- .gitignore --\n*.local.json\n-- "+agentPath+" --\n"+newAgent("tools: Read"))
	runGit(t, root, "switch", "--create", "topic")
	c := startClient(t, root, Command{})
	c.setText(localPath, `{"permissions": {"allow": ["Bash(make test)"]}}`)
	c.setText(agentPath, newAgent("tools:\n- Read\n- Grep\n- WebFetch"))
	c.expectDiagnostics(agentPath, "needs-approval WebFetch")
	if actual := c.listDiagnostics(localPath); actual != nil {
		t.Errorf("a file that git ignores has %q", actual)
	}

	c.setText(agentPath, newAgent("model: haiku\ntools:\n- Read\n- Grep\n- WebFetch"))
	if actual := c.listDiagnostics(agentPath); !slices.Equal(actual, []string{"needs-approval WebFetch"}) {
		t.Errorf("after an edit above the mark, the diagnostics are %q", actual)
	}

	// A commit on the branch still needs approval, and one on the default branch does not.
	writeFiles(t, root, c.texts[agentPath])
	runGit(t, root, "commit", "--all", "--message=fetch")
	c.setText(".codex/config.toml", "sandbox_mode = \"danger-full-access\"\n")
	c.waitUntil(func() bool {
		return slices.Contains(c.listDiagnostics(".codex/config.toml"), `needs-approval "danger-full-access"`)
	})
	c.expectDiagnostics(agentPath, "needs-approval WebFetch")
	runGit(t, root, "branch", "--force", "main", "topic")
	check(t, c.server.DidSave(t.Context(), &protocol.DidSaveTextDocumentParams{TextDocument: c.identify(agentPath)}))
	c.expectDiagnostics(agentPath)
}

func TestFixesAreCodeActions(t *testing.T) {
	t.Parallel()
	c := startClient(t, newDirectory(t, newAgent("")), Command{})
	for kind, expected := range map[protocol.CodeActionKind]string{
		"quickfix":      "tools: Read, Grep # 😀\nmax_turns: 3",
		"source.fixAll": "tools: Read, Grep # 😀\nmaxTurns: 3",
	} {
		at := c.setCursor(agentPath, newAgent("|tools: Read, grep # 😀\nmax_turns: 3"))
		actions, err := c.server.CodeAction(t.Context(), &protocol.CodeActionParams{
			TextDocument: at.TextDocument,
			Range:        protocol.Range{Start: at.Position, End: at.Position},
			Context:      protocol.CodeActionContext{Only: []protocol.CodeActionKind{kind}},
		})
		check(t, err)
		if len(actions) != 1 {
			t.Fatalf("%s: %d actions", kind, len(actions))
		}
		action, _ := actions[0].(*protocol.CodeAction)
		if actual := c.applyEdits(
			agentPath,
			action.Edit.Changes[at.TextDocument.URI]...); actual != newAgent(
			expected,
		) {
			t.Errorf("%s gives:\n%s", kind, actual)
		}
	}
}

func TestHover(t *testing.T) {
	t.Parallel()
	c := startClient(
		t,
		newDirectory(t, "-- .claude/settings.json --\n"+`{"permissions": {"deny": ["WebFetch"]}}`),
		Command{},
	)
	for _, test := range []struct {
		path, text string
		expected   []string
	}{
		{agentPath, newAgent("to|ols: Read, WebFetch"), []string{"`Read`: ", "a.md:4", "`WebFetch`: ", "settings.json:1"}},
		{agentPath, newAgent("") + "Pro|se.", nil},
		{settingsPath, `{"permissions": {"allow": ["Bash(make)", "Bash(no|de:*)"]}}`, []string{"high risk", "`Bash(node ", "runs"}},
		{settingsPath, `{"permissions": {"allow": ["Bash(ma|ke test)", "Bash(node:*)"]}}`, []string{"normal risk", "`Bash(make test)`"}},
		{settingsPath, `{"permissions": {"allow": ["Bash(no|de:*)"], "deny": ["Bash(node:*)"]}}`, []string{"is denied"}},
		{settingsPath, `{"permissions": {"deny": ["Bash(git pu|sh:*)"]}}`, []string{"Deny rule", "high risk", "is denied"}},
		{".claude/skills/s/SKILL.md", "---\nallowed-tools: Bash(cu|rl:*)\n---\nFetch.", []string{"high risk", "`Bash(curl"}},
		{".codex/rules/a.rules", `prefix_rule(pattern = ["no|de"], decision = "allow")`, []string{"high risk", "`Bash(node "}},
		{".codex/agents/a.toml", "name = 'a'\ndescription = 'b'\ndeveloper_|instructions = 'c'", []string{"Codex", "`Bash`"}},
		{".github/agents/b.agent.md", "---\ndescription: B\ntools: [re|ad]\n---\n", []string{"Copilot", "`Read`: configured"}},
		{".gemini/settings.json", `{"tools": {"allowed": ["run_shell_command(no|de)"]}}`, []string{"high risk", "`Bash(node "}},
		{"opencode.json", `{"permission": {"bash": {"*": "ask", "git pu|sh *": "deny"}}}`, []string{"`Bash(git push", "is denied"}},
		{".cursor/cli.json", `{"permissions": {"allow": ["Shell(no|de)"]}}`, []string{"high risk", "probably"}},
		{".vscode/settings.json", `{"chat.tools.terminal.autoApprove": {"no|de": true}}`, []string{"high risk"}},
	} {
		hover, err := c.server.Hover(t.Context(), &protocol.HoverParams{
			TextDocumentPositionParams: c.setCursor(test.path, test.text),
		})
		check(t, err)
		actual := ""
		if hover != nil {
			content, _ := hover.Contents.(*protocol.MarkupContent)
			actual = content.Value
		}
		t.Log(actual)
		isMissing := func(part string) bool { return !strings.Contains(actual, part) }
		if slices.ContainsFunc(test.expected, isMissing) || test.expected == nil && actual != "" {
			t.Errorf("%s: expected %q in:\n%s", test.text, test.expected, actual)
		}
		c.closeFile(test.path)
	}
}

func TestCompletion(t *testing.T) {
	t.Parallel()
	c := startClient(t, newDirectory(t, "-- .mcp.json --\n"+`{"mcpServers": {"db": {"command": "db"}}}`), Command{})
	// expected is the text after label is chosen, or "" if label must not be offered.
	for _, test := range []struct{ path, text, label, expected string }{
		{agentPath, "---\ntools: Read, Gr|", "Grep", "---\ntools: Read, Grep"},
		{agentPath, "---\r\ntools: [😀, G|r]\r\n---\r\n", "Grep", "---\r\ntools: [😀, Grep]\r\n---\r\n"},
		{agentPath, "---\ntools:\n- Read\n- m|", "mcp__db__*", "---\ntools:\n- Read\n- mcp__db__*"},
		{agentPath, "---\nname: a\ndis|\n---\n", "disallowedTools", "---\nname: a\ndisallowedTools: \n---\n"},
		{agentPath, "---\nto|: Read\n---\n", "tools", "---\ntools: Read\n---\n"},
		{agentPath, "---\nhooks:\n  Pre|", "PreToolUse", "---\nhooks:\n  PreToolUse: "},
		{agentPath, "---\nmodel: |", "haiku", "---\nmodel: haiku"},
		{agentPath, "---\ntools: Bash(|", "Read", ""},
		{agentPath, "---\ndescription: Re|", "Read", ""},
		{agentPath, "---\nname: a\n---\n|", "tools", ""},
		{agentPath, "---\n|", "allowed-tools", ""},
		{".claude/skills/s/SKILL.md", "---\nallowed-|", "allowed-tools", "---\nallowed-tools: "},
		{settingsPath, `{"permissions": {"deny": ["Read", "We|"]}}`, "WebFetch", `{"permissions": {"deny": ["Read", "WebFetch"]}}`},
		{settingsPath, `{"env": {"a": "b"}, "permissions": {|`, "deny", `{"env": {"a": "b"}, "permissions": {"deny": `},
		{settingsPath, `{"model": "x" "per|"}`, "permissions", `{"model": "x" "permissions"}`},
		{settingsPath, `{"hooks": {"Stop": [], "PreToolUse": [{"matcher": |`, "Bash", `{"hooks": {"Stop": [], "PreToolUse": [{"matcher": "Bash"`},
		{settingsPath, `{"permissions": {|`, "model", ""},
		{".codex/config.toml", "sandbox_mode = |", "read-only", `sandbox_mode = "read-only"`},
		{".codex/config.toml", "[mcp_servers.db]\nen|", "enabled_tools", "[mcp_servers.db]\nenabled_tools"},
		{".codex/config.toml", "|", "notify", ""},
		{".github/agents/a.agent.md", "---\ntools: ['ex|']", "execute", "---\ntools: ['execute']"},
		{".gemini/agents/a.md", "---\ntools:\n  - r|", "read_file", "---\ntools:\n  - read_file"},
		{".gemini/agents/a.md", "---\ntools:\n  - R|", "Read", ""},
		{"opencode.jsonc", "{ // a\n\"permission\": {\"|", "bash", "{ // a\n\"permission\": {\"bash"},
		{".opencode/agents/a.md", "---\npermission:\n  edit: |", "deny", "---\npermission:\n  edit: deny"},
		{".cursor/cli.json", `{"permissions": {"allow": ["|`, "Shell", `{"permissions": {"allow": ["Shell`},
		{".vscode/settings.json", `{"task.al|"}`, "task.allowAutomaticTasks", `{"task.allowAutomaticTasks"}`},
		{"README.md", "---\n|", "name", ""},
	} {
		result, err := c.server.Completion(t.Context(), &protocol.CompletionParams{
			TextDocumentPositionParams: c.setCursor(test.path, test.text),
		})
		check(t, err)
		items, _ := result.(protocol.CompletionItemSlice)
		actual := ""
		for _, item := range items {
			if edit, _ := item.TextEdit.(*protocol.TextEdit); item.Label == test.label {
				actual = c.applyEdits(test.path, *edit)
			}
		}
		if actual != test.expected {
			t.Errorf("%s in %q gives %q, expected %q", test.label, test.text, actual, test.expected)
		}
		c.closeFile(test.path)
	}
}

func TestInvalidMessagesDoNotEndTheServer(t *testing.T) {
	t.Parallel()
	c := startClient(t, newDirectory(t, newAgent("")), Command{})
	check(t, c.connection.Notify(t.Context(), "$/unknown", nil))
	check(t, c.connection.Notify(t.Context(), protocol.MethodTextDocumentDidOpen, []int{1}))
	if message := <-c.errors; !strings.Contains(message, "invalid parameters of textDocument/didOpen") {
		t.Errorf("the server showed %s", message)
	}
	if _, err := c.connection.Call(t.Context(), "unknown", nil, nil); err == nil {
		t.Error("an unknown request succeeded")
	}
	if hover, err := c.server.Hover(
		t.Context(),
		&protocol.HoverParams{TextDocument: c.identify("closed.md")},
	); hover != nil ||
		err != nil {
		t.Errorf("hover in a closed file = %v, %v", hover, err)
	}
	c.setText(agentPath, strings.Repeat("x", 2<<20))
	c.setText(agentPath, newAgent("tools: Read, Grpe"))
	c.expectDiagnostics(agentPath, "unknown-tool Grpe")
}
