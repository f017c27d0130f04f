// Package vscode reviews VS Code's workspace files: automatic tasks, MCP servers and the chat's approval settings.
// Its behaviour is known only from documentation.
package vscode

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"agentgate/internal/model"
	"agentgate/internal/program"
	"agentgate/internal/provider/base"
	"agentgate/internal/source"
	"agentgate/internal/tree"
)

// New returns the provider.
func New() *base.Provider {
	return &base.Provider{
		ID:               model.ProviderVSCode,
		MarkerNames:      []string{".vscode"},
		Conventions:      program.Conventions{ConfigDirectory: ".vscode"},
		ProjectVariables: []string{"workspaceFolder", "workspaceRoot"},
		LoadSubjects:     loadSubjects,
		ListSchemas:      listSchemas,
		NewDefaultAccess: newDefaultAccess,
	}
}

func newDefaultAccess() base.Access {
	return base.Access{
		Tools:     base.NewTools(model.Span{}, "Bash", "Read", "Write", "Edit", "Grep", "Glob", "Agent", "WebFetch"),
		Mode:      base.Mode{Name: "default"},
		Evaluator: &evaluator{},
	}
}

// loadSubjects adds a session for each directory with relevant files. VS Code reads only those of the directory that
// it opens, so a session inherits nothing.
func loadSubjects(loader *base.Loader) {
	for _, scope := range slices.Compact(append([]string{"."}, loader.ListScopes(".vscode")...)) {
		session := &base.Subject{Subject: model.NewSessionSubject(scope), Access: newDefaultAccess()}
		read := func(name string, keywords ...string) *source.Value {
			file := readRelevantFile(loader, path.Join(scope, name), keywords)
			session.File = cmp.Or(session.File, file)
			return file.GetRoot()
		}
		settings := []*source.Value{read(".vscode/settings.json", settingKeywords...)}
		tasks := []*source.Value{read(".vscode/tasks.json", taskKeyword)}
		servers := []*source.Value{read(".vscode/mcp.json", "")}
		for _, entry := range loader.List(scope) {
			if entry.Kind != tree.KindDirectory && strings.HasSuffix(entry.Name(), ".code-workspace") {
				workspace := read(entry.Name(), append([]string{taskKeyword}, settingKeywords...)...)
				settings = append(settings, workspace.Get("settings"))
				tasks = append(tasks, workspace.Get("tasks"))
				servers = append(servers, workspace.Get("mcp"))
			}
		}
		if session.File == nil {
			continue
		}

		flattened := flattenSettings(settings)
		applySettings(session, flattened)
		for _, root := range tasks {
			session.Programs = append(session.Programs, listAutomaticTasks(root)...)
		}
		addServers(session, flattened.Get("mcp.servers"))
		for _, root := range servers {
			addServers(session, root.Get("servers"))
		}
		loader.Add(session)
	}
}

// readRelevantFile returns the file if it can contain any of the lower-case keywords. Other files are not part of the
// snapshot, so a change to them needs no review.
func readRelevantFile(loader *base.Loader, filePath string, keywords []string) *base.File {
	if target := loader.Resolve(filePath); target.IsFile() && !loader.Peek(target.Entry).TooLarge {
		peeked := loader.PeekFile(target.Entry)
		if peeked == nil {
			return nil
		}
		text := strings.ToLower(peeked.Text)
		isMentioned := slices.ContainsFunc(
			keywords,
			func(keyword string) bool { return strings.Contains(text, keyword) },
		)
		if !isMentioned && !strings.Contains(text, `\u`) {
			return nil
		}
	}
	file := loader.ReadFile(filePath, base.JSONC)
	if file != nil && file.Problem != nil && strings.TrimSpace(file.Text) != "" {
		loader.AddUnreadable(file.File, "VS Code may apply a part of it, although "+file.Problem.Cause)
	}
	return file
}

func addServers(session *base.Subject, servers *source.Value) {
	for _, server := range base.ListServers(servers, map[string]string{"gallery": "", "version": ""}) {
		session.Programs = append(session.Programs, server)
		session.Tools = append(session.Tools, base.Tool{Name: base.ToServerPattern(server.Name), Span: server.Span})
	}
}
