// Package workflow is Claude Code's adapter for GitHub Actions: it recognizes the action and the command line, and
// converts their inputs and flags to settings.
//
// The meaning of the inputs follows the source of anthropics/claude-code-action and its base action, up to v1.0.298.
package workflow

import (
	"maps"
	"path"
	"slices"
	"strings"

	"agentgate/internal/model"
	"agentgate/internal/provider/claude/catalog"
	"agentgate/internal/provider/claude/settings"
	"agentgate/internal/workflow"
)

// Adapter recognizes the steps that run Claude Code.
var Adapter = workflow.Adapter{
	Product:       "Claude Code",
	Keyword:       "claude",
	IsAction:      isClaudeAction,
	IsProgram:     isClaudeProgram,
	StartsSession: startsSession,
	HeadlessFlags: []string{"-p", "--print", "--dangerously-skip-permissions", "--permission-mode", "--allowedTools"},
	KeyMarkers:    []string{"anthropic", "claude_code_oauth"},
	EmbeddingMarkers: []string{
		"claude-agent-sdk", "claude_agent_sdk", "claude_code_sdk", `from "@anthropic-ai/claude-code"`,
		"from '@anthropic-ai/claude-code'", "claudecode.allowdangerouslyskippermissions",
		"claudecode.initialpermissionmode", "bypasspermissions",
	},
	ConfigPatterns: []string{
		".claude", `.claude/\*`, ".claude/{settings*,\\*.json}", ".claude/{agents,commands,hooks,plugins,skills}/**",
		".claude.json", ".mcp.json", "managed-{mcp,settings}.json",
	},
	UserSettingsPath: "~/.claude/settings.json",
}

// Job is one step that runs Claude Code.
type Job struct {
	workflow.Job
	// Settings contains the settings that the step passes. The last file is built from the step's flags and inputs,
	// so that the same code evaluates them and a project's settings.
	Settings []*settings.File
	Servers  []settings.Server
	// Mentions contains what the action allows when it answers a mention. It is nil if the action never does.
	Mentions *settings.File

	// The first of these that is set gives the permission mode: ModeFlag, which is the step's own flag; ImpliedMode,
	// which the action passes; the settings; and StartsInAutoMode.
	ModeFlag         workflow.Word
	ImpliedMode      string
	StartsInAutoMode bool

	// IgnoredInputs contains the inputs that the pinned release of the action does not read. Inputs omits them.
	IgnoredInputs []IgnoredInput
}

// IgnoredInput is an input that only other releases of the action read.
type IgnoredInput struct {
	workflow.Input
	// Replacement is a message that names what replaced an old input. FirstRelease is set for a new input.
	Replacement, FirstRelease string
}

// NewJob interprets the variables, inputs and flags of step. readFile returns a file of the repository, or nil.
func NewJob(release *catalog.Release, step *workflow.Job, readFile func(path string) *model.File) *Job {
	b := &builder{Job: &Job{Job: *step}, release: release, readFile: readFile, flags: newEmptySettings(step.Span)}
	for _, name := range slices.Sorted(maps.Keys(step.Env)) {
		b.addVariable(name, step.Env[name])
	}
	userSettings := workflow.Word{Text: Adapter.UserSettingsPath, Span: step.Span}
	if content, copiedPath := step.ResolveFile(userSettings); content.Text != "" || copiedPath != "" {
		b.addSettings(userSettings)
	}
	if step.Action != "" {
		b.addAction()
	} else {
		b.StartsInAutoMode = b.commandStartsInAutoMode()
	}
	b.addFlags(step.Arguments)
	b.Settings = append(b.Settings, b.flags)
	return b.Job
}

// isClaudeAction also matches forks and vendored copies.
func isClaudeAction(name string) bool {
	return strings.Contains(name, "claude-code-action") || strings.Contains(name, "claude-code-base-action")
}

func isClaudeProgram(word string) bool {
	name := strings.TrimSuffix(path.Base(word), ".exe")
	return name == "claude" || word == "@anthropic-ai/claude-code" ||
		strings.HasPrefix(word, "@anthropic-ai/claude-code@") || strings.HasSuffix(word, "/claude-code/cli.js")
}

// startsSession also returns true for a subcommand that adds a plugin or a server.
func startsSession(arguments []workflow.Word) bool {
	first := arguments[0].Text
	if first == "plugin" || first == "mcp" {
		return len(arguments) > 1 && !slices.Contains([]string{"get", "list", "test", "validate"}, arguments[1].Text)
	}
	return !slices.Contains([]string{"--help", "--version", "-h", "-v", "doctor", "install", "update"}, first)
}
