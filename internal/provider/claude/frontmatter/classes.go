package frontmatter

import (
	"sync"

	"agentgate/internal/compare"
)

// metadataKeys holds keys that describe a file for people and catalogues.
const metadataKeys = `
	author authors capabilities categories category color compatibility created date deprecated description
	displayName display_name emoji example examples expertise homepage icon id keywords language last_updated license maintainer
	metadata modified origin owner priority repo repository role source status summary tag tags title triggers type
	updated version
`

// AgentTable classifies the fields of an agent's frontmatter.
var AgentTable = sync.OnceValue(func() compare.Table {
	return compare.Table{
		compare.NewRow(compare.Delegated, `
			background disallowedTools hooks isolation=worktree mcpServers memory name permissionMode=acceptEdits
			permissionMode=auto permissionMode=bypassPermissions permissionMode=default permissionMode=dontAsk
			permissionMode=manual permissionMode=plan skills tools
		`),
		compare.NewRow(compare.Inert, metadataKeys+`
			autoCompactWindow effort experimental.cacheTtl initialPrompt isolation=none maxTurns model omitClaudeMd
		`),
		// Claude Code ignores these in an agent, and the rules report them.
		compare.NewRow(compare.Inert, `
			Tools allowed-tools allowedTools allowed_tools argument-hint disallowed-tools disallowed_tools max_turns
			permission-mode permission_mode temperature when_to_use
		`),
	}
})

// SkillTable classifies the fields of a skill's or a command's frontmatter.
var SkillTable = sync.OnceValue(func() compare.Table {
	return compare.Table{
		compare.NewRow(compare.Delegated, `
			agent allowed-tools context=fork disable-model-invocation disallowed-tools disallowedTools hooks name
		`),
		compare.NewRow(compare.Inert, metadataKeys+`
			argument-hint arguments background context=inline effort model paths shell=bash user-invocable when_to_use
		`),
		// Claude Code ignores these in a skill. They are misspellings, or other agents' fields.
		compare.NewRow(compare.Inert, `
			allowedTools allowed_tools argument_hint command globs subtask tools user_invocable when-to-use
		`),
		// Another shell gives the injected commands another meaning.
		compare.NewRow(compare.GrantsAndRestricts, "shell"),
	}
})
