package catalog

import "agentgate/internal/model"

// NewestVersion is the newest release whose behaviour was recorded.
const NewestVersion = "2.1.358"

// history lists each change of behaviour at the first release that has it.
var history = []struct {
	since string
	apply func(*Quirks)
}{
	{"", func(q *Quirks) { q.SpawnDepth = 5 }},
	{"2.1.198", func(q *Quirks) { q.BackgroundByDefault = true }},
	{"2.1.200", func(q *Quirks) { q.KnowsManualMode = true }},
	{"2.1.208", func(q *Quirks) { q.RefusesEmptyToolset = true }},
	{"2.1.208", func(q *Quirks) { q.ReadDenyStopsEdit = true }},
	{"2.1.211", func(q *Quirks) { q.SharesLocalSettings = true }},
	{"2.1.217", func(q *Quirks) { q.SpawnDepth = 1 }},
	{"2.1.217", func(q *Quirks) { q.ReadsSpawnDepth = true }},
	{"2.1.218", func(q *Quirks) { q.RejectsColonInName = true }},
	{"2.1.219", func(q *Quirks) { q.SpawnDepth = 3 }},
	{"2.1.222", func(q *Quirks) { q.ShellChecks = EitherChecks }},
	{"2.1.228", func(q *Quirks) { q.ReadDenyStopsWrite = true }},
	{"2.1.229", func(q *Quirks) { q.RejectsNUL = true }},
	{"2.1.239", func(q *Quirks) { q.DropsBOM = true }},
	{"2.1.246", func(q *Quirks) { q.DropsManifestBOM = true }},
	{"2.1.257", func(q *Quirks) { q.RejectsBadGuards = true }},
	{"2.1.284", func(q *Quirks) { q.StartsInAutoMode = true }},
	{"2.1.285", func(q *Quirks) { q.PrintsInAutoMode = true }},
	{"2.1.292", func(q *Quirks) { q.MaxName = 256 }},
	{"2.1.333", func(q *Quirks) { q.RepairsCRLF = true }},
	{"2.1.339", func(q *Quirks) { q.RepairKeepsComments = true }},
	{"2.1.358", func(q *Quirks) { q.ShellChecks = StrictChecks }},
	{"2.1.358", func(q *Quirks) { q.IgnoresProjectBypass = true }},
}

const (
	someAccounts = "on some accounts"
	someModels   = "with some models"
	withMCP      = "with an MCP server"
	notNative    = "native builds search through Bash when the agent has it"
)

// tools lists the built-in tools. A later entry for a name replaces an earlier one.
var tools = []Tool{
	{Name: "Bash", Capability: model.CapabilityShell, Asks: true},
	{
		Name:       "Monitor",
		Capability: model.CapabilityShell,
		Asks:       true,
		Needs:      "Bash",
		RuledBy:    "Bash",
		Condition:  someAccounts,
	},
	{Name: "PowerShell", Capability: model.CapabilityShell, Asks: true, Condition: "on Windows"},

	{Name: "Edit", Capability: model.CapabilityWrite, Asks: true},
	{Name: "NotebookEdit", Capability: model.CapabilityWrite, Asks: true, RuledBy: "Edit"},
	{Name: "Write", Capability: model.CapabilityWrite, Asks: true, RuledBy: "Edit"},

	{Name: "Artifact", Capability: model.CapabilityNetwork, Asks: true, Condition: someAccounts},
	{Name: "PushNotification", Capability: model.CapabilityNetwork, Reach: ForegroundOnly, Condition: someAccounts},
	{Name: "SendUserFile", Capability: model.CapabilityNetwork, Reach: ForegroundOnly, Condition: someAccounts},
	{
		Name:       "ShareOnboardingGuide",
		Capability: model.CapabilityNetwork,
		Asks:       true,
		Reach:      ForegroundOnly,
		Condition:  someAccounts,
	},
	{Name: "WebFetch", Capability: model.CapabilityNetwork, Asks: true},
	{Name: "WebSearch", Capability: model.CapabilityNetwork, Asks: true},

	{Name: "ListMcpResourcesTool", Capability: model.CapabilityMCP, Reach: ForegroundOnly, Condition: withMCP},
	{Name: "ReadMcpResourceTool", Capability: model.CapabilityMCP, Reach: ForegroundOnly, Condition: withMCP},

	{Name: "Agent", Capability: model.CapabilitySpawn},
	{Name: "CronCreate", Capability: model.CapabilitySpawn, Reach: ForegroundOnly},
	{Name: "RemoteTrigger", Capability: model.CapabilitySpawn, Reach: ForegroundOnly, Condition: someAccounts},
	{Name: "SendMessage", Capability: model.CapabilitySpawn},
	{Name: "Skill", Capability: model.CapabilitySpawn, Asks: true},

	{Name: "Glob", Capability: model.CapabilityRead, RuledBy: "Read", Condition: notNative},
	{Name: "Grep", Capability: model.CapabilityRead, RuledBy: "Read", Condition: notNative},
	{
		Name:       "LSP",
		Capability: model.CapabilityRead,
		Reach:      ForegroundOnly,
		RuledBy:    "Read",
		Condition:  "with a language server plugin",
	},
	{Name: "Read", Capability: model.CapabilityRead},

	{Name: "CronDelete", Capability: model.CapabilityOther, Reach: ForegroundOnly},
	{Name: "CronList", Capability: model.CapabilityOther, Reach: ForegroundOnly},
	{Name: "EnterWorktree", Capability: model.CapabilityOther, Asks: true},
	{Name: "ExitPlanMode", Capability: model.CapabilityOther, Asks: true, Reach: PlanModeOnly},
	{Name: "ExitWorktree", Capability: model.CapabilityOther},
	{Name: "ListAgents", Capability: model.CapabilityOther, Reach: ForegroundOnly, Condition: someAccounts},
	{Name: "ReportFindings", Capability: model.CapabilityOther, Reach: ForegroundOnly},
	{Name: "TaskCreate", Capability: model.CapabilityOther, Reach: ForegroundOnly, Condition: someModels},
	{Name: "TaskGet", Capability: model.CapabilityOther, Reach: ForegroundOnly, Condition: someModels},
	{Name: "TaskList", Capability: model.CapabilityOther, Reach: ForegroundOnly, Condition: someModels},
	{Name: "TaskStop", Capability: model.CapabilityOther},
	{Name: "TaskUpdate", Capability: model.CapabilityOther, Reach: ForegroundOnly, Condition: someModels},
	{Name: "TodoWrite", Capability: model.CapabilityOther, Condition: someModels},
	{Name: "ToolSearch", Capability: model.CapabilityOther, Condition: "when tool search is on"},

	{Name: "AskUserQuestion", Capability: model.CapabilityOther, Reach: MainOnly},
	{Name: "EndConversation", Capability: model.CapabilityOther, Reach: MainOnly},
	{Name: "EnterPlanMode", Capability: model.CapabilityOther, Reach: MainOnly},
	{Name: "ScheduleWakeup", Capability: model.CapabilityOther, Reach: MainOnly},
	{Name: "TaskOutput", Capability: model.CapabilityOther, Reach: MainOnly},
	{Name: "WaitForMcpServers", Capability: model.CapabilityOther, Reach: MainOnly},
	{Name: "Workflow", Capability: model.CapabilityOther, Asks: true, Reach: MainOnly},
}

// MemoryTools are added to any agent that has a memory.
var MemoryTools = []string{"Edit", "Read", "Write"}

// aliases are old names that still work.
var aliases = map[string]string{
	"Task": "Agent", "KillShell": "TaskStop", "KillBash": "TaskStop", "ListPeers": "ListAgents",
}

// retired maps a tool that is gone to the one that does its job now, if any.
var retired = map[string]string{
	"MultiEdit": "Edit", "LS": "Glob", "NotebookRead": "Read", "TodoRead": "", "SlashCommand": "Skill",
	"BashOutput": "", "BashOutputTool": "", "AgentOutputTool": "", "MCPSearch": "ToolSearch",
	"TeamCreate": "", "TeamDelete": "",
}

// invented maps, in lower case, a word that people take for a tool to the tool that they mean, if any.
var invented = map[string]string{
	"shell": "Bash", "terminal": "Bash", "exec": "Bash", "execute": "Bash", "run": "Bash", "command": "Bash",
	"git": "Bash", "docker": "Bash", "python": "Bash", "npm": "Bash", "runcommand": "Bash",
	"delete": "", "remove": "", "move": "", "rename": "", "deletefile": "",
	"create": "Write", "writefile": "Write", "createfile": "Write", "editfile": "Edit", "update": "Edit",
	"view": "Read", "readfile": "Read", "search": "Grep", "find": "Glob", "list": "Glob", "ls": "Glob",
	"fetch": "WebFetch", "web": "WebFetch", "browser": "",
	"all": "", "none": "", "inherit": "", "default": "", "any": "", "tools": "", "readonly": "",
}

// fields lists the keys of an agent's frontmatter.
var fields = []struct{ name, since string }{
	{"name", ""}, {"description", ""}, {"tools", ""}, {"disallowedTools", ""}, {"model", ""},
	{"permissionMode", ""}, {"maxTurns", ""}, {"skills", ""}, {"mcpServers", ""}, {"hooks", ""},
	{"memory", ""}, {"background", ""}, {"effort", ""}, {"isolation", ""}, {"color", ""}, {"initialPrompt", ""},
	{"experimental", "2.1.248"}, {"omitClaudeMd", "2.1.271"}, {"autoCompactWindow", "2.1.296"},
}

// SkillFields lists the keys that Claude Code reads in a skill or a command.
var SkillFields = []string{
	"name",
	"description",
	"when_to_use",
	"argument-hint",
	"arguments",
	"disable-model-invocation",
	"user-invocable",
	"allowed-tools",
	"disallowed-tools",
	"disallowedTools",
	"model",
	"effort",
	"context",
	"agent",
	"background",
	"hooks",
	"paths",
	"shell",
}

// The values that fields take.
var (
	Models          = []string{"inherit", "sonnet", "opus", "haiku", "fable", "best", "default", "opusplan"}
	PermissionModes = []string{"default", "manual", "acceptEdits", "auto", "dontAsk", "bypassPermissions", "plan"}
	MemoryScopes    = []string{"user", "project", "local"}
	Efforts         = []string{"low", "medium", "high", "xhigh", "max"}
	Isolations      = []string{"worktree"}
	Colors          = []string{"red", "blue", "green", "yellow", "purple", "orange", "pink", "cyan"}
)

// GuardEvents are the hook events at which a tool call can be stopped.
var GuardEvents = []string{"PreToolUse", "PermissionRequest"}

// HookEvents lists every event that takes hooks.
var HookEvents = []string{
	"PreToolUse", "PostToolUse", "PostToolUseFailure", "PostToolBatch", "PermissionRequest", "PermissionDenied",
	"Stop", "StopFailure", "SubagentStart", "SubagentStop", "SessionStart", "SessionEnd", "Setup",
	"UserPromptSubmit", "UserPromptExpansion", "Notification", "MessageDisplay", "PreCompact", "PostCompact",
	"ConfigChange", "CwdChanged", "DirectoryAdded", "FileChanged", "InstructionsLoaded", "Elicitation",
	"ElicitationResult", "TaskCreated", "TaskCompleted", "TeammateIdle", "WorktreeCreate", "WorktreeRemove",
	"PreModelSwitch", "PostModelSwitch", "PreSkillShellCommand", "Interrupt",
}

// explorer is the frontmatter of the built-in agents that only read.
const explorer = "disallowedTools: Agent, Edit, ExitPlanMode, NotebookEdit, Write"

// BuiltIns lists the agents that exist in every project.
var BuiltIns = []BuiltIn{
	{"Explore", explorer},
	{"Plan", explorer},
	{"claude", ""},
	{"claude-code-guide", "tools: Bash, Glob, Grep, Read, WebFetch, WebSearch"},
	{"general-purpose", ""},
	{"statusline-setup", "tools: Edit, Read"},
}
