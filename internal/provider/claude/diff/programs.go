package diff

import (
	"cmp"
	"strings"

	"agentgate/internal/provider/claude/catalog"
	"agentgate/internal/provider/claude/permissions"
	"agentgate/internal/xslices"

	"agentgate/internal/compare"
	"agentgate/internal/model"
	"agentgate/internal/provider/claude/toolset"
)

func convertHooks(hooks []toolset.Hook) []compare.Program {
	return convertHooksWithGuards(hooks, toolset.FilterGuards(hooks))
}

// convertHooksWithGuards takes as guards the hooks that are sure to guard the subject.
func convertHooksWithGuards(hooks, guards []toolset.Hook) []compare.Program {
	isGuard := xslices.ToSetBy(guards, toolset.Hook.Identity)
	programs := make([]compare.Program, len(hooks))
	for i, hook := range hooks {
		programs[i] = compare.Program{
			Kind:       model.ProgramHook,
			Name:       hook.Event,
			Span:       hook.Target().Span,
			Definition: hook.Definition,
			Code:       hook.Code,
			Matcher:    hook.Matcher,
			CanBlock:   hook.CanBlock() || hook.IsEventGuard(),
			IsGuard:    isGuard[hook.Identity()] || hook.IsEventGuard(),
		}
		blocking := hook.GetBlocking()
		programs[i].IsGuardOnlyIfBlocking = blocking == catalog.BlocksIfCoded ||
			blocking == catalog.BlocksUnlessObserver && !hook.Code.IsOpaque(hook.Definition)
		// The default timeout of a command, in seconds. Some events and the other types have shorter ones.
		if hook.Event == "PreToolUse" && hook.Config.Get("command") != nil {
			programs[i].DefaultTimeout = 600
		}
	}
	return programs
}

func convertServers(kind model.ProgramKind, servers ...toolset.Server) []compare.Program {
	programs := make([]compare.Program, len(servers))
	for i, server := range servers {
		programs[i] = compare.Program{
			Kind:            kind,
			Name:            server.Name,
			Span:            server.Span,
			Definition:      server.Definition,
			Code:            server.Code,
			IsNameGenerated: strings.HasPrefix(server.Name, "plugin_"),
		}
	}
	return programs
}

func convertHelpers(helpers []toolset.Helper) []compare.Program {
	programs := make([]compare.Program, len(helpers))
	for i, helper := range helpers {
		programs[i] = compare.Program{
			Kind:       model.ProgramHelper,
			Name:       helper.Name,
			Span:       cmp.Or(helper.Target().Span, helper.Span),
			Definition: helper.Definition,
			Code:       helper.Code,
		}
	}
	return programs
}

func convertCommands(commands []toolset.Command) []compare.Program {
	programs := make([]compare.Program, len(commands))
	for i, command := range commands {
		programs[i] = compare.Program{
			Kind:       model.ProgramInjectedCommand,
			Name:       command.Skill.Name,
			Span:       command.Target().Span,
			Definition: command.Definition,
			Code:       command.Code,
			Effect:     command.Effect(),
		}
	}
	return programs
}

func (c *comparison) compareServers(kind model.ProgramKind, before, after []toolset.Server) []model.Grant {
	return c.CompareServers(convertServers(kind, before...), convertServers(kind, after...))
}

func (c *comparison) compareCommands(before, after []toolset.Command) []model.Grant {
	return c.CompareCommands(convertCommands(before), convertCommands(after))
}

func convertAllowedScripts(scripts []toolset.AllowedScript) []compare.Program {
	programs := make([]compare.Program, len(scripts))
	for i, script := range scripts {
		programs[i] = compare.Program{
			Kind:       model.ProgramAllowedScript,
			Name:       script.Rule.Text,
			Span:       script.Rule.Span,
			Definition: script.Definition,
			Code:       script.Code,
		}
	}
	return programs
}

func (c *comparison) compareAllowedScripts(
	before, after []toolset.AllowedScript,
	ruleGrants []model.Grant,
) []model.Grant {
	return c.CompareAllowedScripts(convertAllowedScripts(before), convertAllowedScripts(after), ruleGrants)
}

// isRuleOfRemovedServer reports whether a deny or ask rule was removed together with the server that it restricts.
func isRuleOfRemovedServer(pair scopePair, ruleChange permissions.Grant) bool {
	rest, isMCP := strings.CutPrefix(ruleChange.Rule.Tool, "mcp__")
	server, _, _ := strings.Cut(rest, "__")
	return isMCP && ruleChange.Change != permissions.AllowAdded && pair.base.HasServer(server) &&
		!pair.head.HasServer(server)
}
