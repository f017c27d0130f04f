package catalog

import (
	"path"
	"slices"
	"strings"

	"agentgate/internal/model"
)

// HarmlessVariables choose models, budgets, time limits, caching and display. They come from Claude Code's
// reference of environment variables, and from common conventions. A star stands for any text.
var HarmlessVariables = []string{
	"ANTHROPIC_DEFAULT_*_MODEL*", "ANTHROPIC_MODEL", "ANTHROPIC_SMALL_FAST_MODEL", "API_TIMEOUT_MS",
	"BASH_DEFAULT_TIMEOUT_MS", "BASH_MAX_OUTPUT_LENGTH", "BASH_MAX_TIMEOUT_MS", "CLAUDE_AUTOCOMPACT_PCT_OVERRIDE",
	"CLAUDE_BASH_MAINTAIN_PROJECT_WORKING_DIR", "CLAUDE_CODE_API_KEY_HELPER_TTL_MS",
	"CLAUDE_AUTO_BACKGROUND_TASKS", "CLAUDE_CODE_AUTO_BACKGROUND_TASKS", "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS",
	"CLAUDE_CODE_AUTO_COMPACT_WINDOW", "CLAUDE_CODE_DISABLE_1M_CONTEXT", "CLAUDE_CODE_DISABLE_ADAPTIVE_THINKING",
	"CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS", "CLAUDE_CODE_DISABLE_FAST_MODE", "CLAUDE_CODE_DISABLE_FEEDBACK_SURVEY",
	"CLAUDE_CODE_DISABLE_GIT_INSTRUCTIONS", "CLAUDE_CODE_DISABLE_MOUSE", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
	"CLAUDE_CODE_DISABLE_TERMINAL_TITLE", "CLAUDE_CODE_DISABLE_THINKING", "CLAUDE_CODE_EFFORT_LEVEL",
	"CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION", "CLAUDE_CODE_ENABLE_TASKS", "CLAUDE_CODE_FILE_READ_MAX_OUTPUT_TOKENS",
	"CLAUDE_CODE_HIDE_ACCOUNT_INFO", "CLAUDE_CODE_IDE_SKIP_AUTO_INSTALL", "CLAUDE_CODE_MAX_OUTPUT_TOKENS",
	"CLAUDE_CODE_MAX_RETRIES", "CLAUDE_CODE_MAX_TOOL_USE_CONCURRENCY", "CLAUDE_CODE_NO_FLICKER",
	"CLAUDE_CODE_SCROLL_SPEED", "CLAUDE_CODE_SUBAGENT_MODEL", "CLAUDE_CODE_SYNTAX_HIGHLIGHT",
	"CLAUDE_CODE_TASK_LIST_ID", "DISABLE_AUTOUPDATER", "DISABLE_AUTO_COMPACT", "DISABLE_BUG_COMMAND",
	"DISABLE_COMPACT", "DISABLE_COST_WARNINGS", "DISABLE_ERROR_REPORTING", "DISABLE_FEEDBACK_COMMAND",
	"DISABLE_INSTALLATION_CHECKS", "DISABLE_NON_ESSENTIAL_MODEL_CALLS", "DISABLE_PROMPT_CACHING*",
	"DISABLE_TELEMETRY", "DO_NOT_TRACK", "ENABLE_PROMPT_CACHING_1H", "ENABLE_TOOL_SEARCH", "FORCE_COLOR", "LANG",
	"LC_ALL", "MAX_MCP_OUTPUT_TOKENS", "MAX_THINKING_TOKENS", "MCP_TIMEOUT", "MCP_TOOL_TIMEOUT", "NO_COLOR",
	"PYTHONDONTWRITEBYTECODE", "PYTHONIOENCODING", "PYTHONUNBUFFERED", "PYTHONUTF8",
	"SLASH_COMMAND_TOOL_CHAR_BUDGET", "TZ", "USE_BUILTIN_RIPGREP",
}

// codeVariables make the commands that Claude Code runs load other code.
var codeVariables = []string{
	"BASH_ENV", "CLAUDE_CODE_SHELL*", "CLAUDE_ENV_FILE", "DYLD_*", "EDITOR", "ENV", "GIT_ASKPASS", "GIT_CONFIG*",
	"GIT_EXTERNAL_DIFF", "GIT_PAGER", "GIT_SSH*", "JAVA_TOOL_OPTIONS", "LD_*", "NODE_OPTIONS", "NODE_PATH", "PAGER",
	"PATH", "PERL5*", "PROMPT_COMMAND", "PYTHONHOME", "PYTHONPATH", "PYTHONSTARTUP", "RUBYOPT", "SHELL", "ZDOTDIR",
}

// trafficVariables send the conversation, and the key that pays for it, to another host.
var trafficVariables = []string{
	"ALL_PROXY", "ANTHROPIC_*BASE_URL", "HTTPS_PROXY", "HTTP_PROXY", "NODE_EXTRA_CA_CERTS",
	"NODE_TLS_REJECT_UNAUTHORIZED",
}

// ClassifyVariable returns the worst that setting an environment variable for Claude Code can do.
func ClassifyVariable(name string) model.Effect {
	switch {
	case matchesVariable(codeVariables, name):
		return model.EffectRunsAnyCode
	case matchesVariable(trafficVariables, strings.ToUpper(name)):
		return model.EffectRedirectsAPI
	case model.MatchGlob("OTEL_EXPORTER_*ENDPOINT", strings.ToUpper(name)):
		return model.EffectReachesAnyHost
	}
	return model.EffectOrdinary
}

func matchesVariable(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, name) // The patterns are our own, and valid.
		return matched
	})
}
