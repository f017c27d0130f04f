package cursor

import (
	"path"
	"strings"

	"agentgate/internal/compare"
	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/provider/base"
	"agentgate/internal/source"
)

// guardEvents lists the events whose hooks can stop a call. The last one is Claude Code's spelling.
var guardEvents = []string{"beforeShellExecution", "beforeMCPExecution", "beforeReadFile", "preToolUse", "PreToolUse"}

func getGuardedTools(event string) string {
	switch event {
	case "beforeShellExecution":
		return "Bash"
	case "beforeMCPExecution":
		return model.MCPPrefix + "*"
	case "beforeReadFile":
		return "Read"
	}
	return "*"
}

// addHooks adds the hooks of events, and those that Cursor imports from Claude Code's settings.
func addHooks(loader *base.Loader, session *base.Subject, events *source.Value) {
	hooks := base.ListHooks(events, nil, guardEvents...)
	for _, name := range []string{"settings.json", "settings.local.json"} {
		imported := loader.ReadFile(path.Join(session.Scope, ".claude", name), base.JSON).GetRoot()
		hooks = append(hooks, base.ListHooks(imported.Get("hooks"), nil, guardEvents...)...)
	}
	for _, hook := range hooks {
		loader.FollowCode(&hook, session.Scope, session.Scope)
		if hook.CanBlock {
			tools := []string{getGuardedTools(hook.Name)}
			session.CallHooks = append(session.CallHooks, base.NewCallHook(hook, tools, model.DecisionAsk))
		}
		session.Programs = append(session.Programs, hook)
	}
}

func addCommand(session *base.Subject, event string, command *source.Value) {
	if command.Str() != "" {
		session.Programs = append(session.Programs, base.NewProgram(model.ProgramHook, event, command))
	}
}

// addWorktreeCommands adds the setup of a worktree, which is a list of commands or the path of a script in .cursor.
func addWorktreeCommands(loader *base.Loader, session *base.Subject, root *source.Value) {
	for _, entry := range root.Entries() {
		if !strings.HasPrefix(entry.Key, "setup-worktree") {
			continue
		}
		for _, command := range entry.Value.Elements() {
			addCommand(session, entry.Key, command)
		}
		script := *entry.Value
		if name := path.Join(".cursor", script.Text); loader.Resolve(path.Join(session.Scope, name)).IsFile() {
			script.Text = "sh " + name
		}
		addCommand(session, entry.Key, &script)
	}
}

// addEnvironment adds what a cloud agent's machine runs before the agent starts.
func addEnvironment(loader *base.Loader, session *base.Subject, root *source.Value) {
	for _, key := range []string{"install", "update", "start"} {
		addCommand(session, key, root.Get(key))
	}
	for _, terminal := range root.Get("terminals").Elements() {
		addCommand(session, "terminals", terminal.Get("command"))
	}
	name := root.Get("build").Get("dockerfile").Str()
	if name == "" {
		return
	}
	if file := loader.ReadFile(path.Join(session.Scope, ".cursor", name), base.Text); file != nil {
		session.Grants = append(session.Grants, model.Grant{
			Kind:       model.GrantSetting,
			Key:        model.Digest("dockerfile", file.Text),
			Label:      compare.FormatLabel(file.FoundAt),
			Capability: model.RiskyCapabilities,
			Effect:     model.EffectRunsAutomatically,
			Setting:    "build.dockerfile",
			Summary:    "builds a cloud agent's image from a new or changed " + display.Quote(file.FoundAt),
			Cause:      model.NewCause(file.LineAt(0)),
		})
	}
}
