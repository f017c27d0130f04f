package workflow

import (
	"strings"

	"agentgate/internal/model"
	"agentgate/internal/shell"
	"agentgate/internal/source"
	"agentgate/internal/workflow"
)

// An inputReader adds the effect of one input or flag to a job.
type inputReader func(b *builder, name string, value workflow.Word)

// An inputGroup is a row of the table of inputs.
type inputGroup struct {
	names string // separated by spaces
	// since is the first release that reads the inputs, and until the first that no longer does. Either may be "".
	since, until string
	// replacement is what to write after until.
	replacement string
	read        inputReader // nil for inert inputs
}

// listInputGroups returns the inputs of claude-code-action and of its base action. Any other input is a grant when it
// is added, changed or removed.
func listInputGroups() []inputGroup {
	return []inputGroup{
		// These select the prompt, the model, the account or the format of the comments.
		{names: "anthropic_api_key anthropic_federation_rule_id anthropic_oidc_audience anthropic_organization_id " +
			"anthropic_service_account_id anthropic_workspace_id assignee_trigger bot_id bot_name " +
			"branch_name_template branch_prefix classify_inline_comments claude_code_oauth_token display_report " +
			"include_fix_links label_trigger trigger_phrase use_bedrock use_commit_signing use_foundry " +
			"use_node_cache use_sticky_comment use_vertex"},
		{names: "prompt", since: firstV1},
		{names: "track_progress", since: "v1.0.3"},
		{names: "direct_prompt mode override_prompt prompt_file", until: firstV1, replacement: "`prompt`"},
		{
			names: "anthropic_model model", until: firstV1, replacement: "`--model` in `claude_args`",
			read: (*builder).setModel,
		},
		{names: "fallback_model", until: firstV1, replacement: "`--fallback-model` in `claude_args`"},
		{names: "max_turns", until: firstV1, replacement: "`--max-turns` in `claude_args`"},
		{names: "timeout_minutes", until: firstV1, replacement: "the job's `timeout-minutes`"},
		{
			names: "append_system_prompt custom_instructions system_prompt", until: firstV1,
			replacement: "`--append-system-prompt` in `claude_args`",
		},

		// These are compared by their result.
		{names: "claude_args", since: firstV1, read: (*builder).addClaudeArgs},
		{names: "settings", since: "v0.0.33", read: readValue((*builder).addSettings)},
		{names: "plugins", since: "v1.0.15", read: (*builder).addPlugins},
		{names: "allowed_non_write_users", since: "v1.0.6", read: (*builder).addAllowedUsers},
		{names: "allowed_bots", since: "v0.0.55", read: (*builder).addAllowedBots},
		{names: "additional_permissions", read: (*builder).addAppPermissions},
		{
			names: "allowed_tools", until: firstV1, replacement: "`--allowedTools` in `claude_args`",
			read: readValue((*builder).addAllowRules),
		},
		{
			names: "disallowed_tools", until: firstV1, replacement: "`--disallowedTools` in `claude_args`",
			read: readValue((*builder).addDenyRules),
		},
		{
			names: "mcp_config", until: "v1.0.1", replacement: "`--mcp-config` in `claude_args`",
			read: readValue((*builder).addServers),
		},
		{names: "claude_env", until: firstV1, replacement: "`env` in `settings`", read: (*builder).addVariables},

		// These grant.
		{names: "base_branch", read: (*builder).addBaseBranch},
		{names: "github_token", read: (*builder).addGitHubToken},
		{names: "allow_fork_prs", since: "v1.0.281", read: (*builder).addForkPolicy},
		{names: "restrict_untrusted_prs", since: "v1.0.273", read: grantUnless("true", model.EffectLosesGuard)},
		{names: "show_full_output", since: "v1.0.16", read: grantUnless("false", model.EffectNamesSecrets)},
		{names: "plugin_marketplaces", since: "v1.0.15", read: (*builder).addMarketplaces},
		{names: "experimental_slash_commands_dir ssh_signing_key", read: grant(model.EffectOrdinary)},
		{names: "path_to_bun_executable path_to_claude_code_executable", read: grant(model.EffectRunsAutomatically)},

		// These restrict.
		{names: "include_comments_by_actor", since: "v1.0.37", read: (*builder).AddAllowlist},
		{names: "exclude_comments_by_actor", since: "v1.0.37", read: (*builder).addDenylist},
		{
			names: "experimental_allowed_domains", until: "v1.0.21", replacement: "a firewall on the runner",
			read: (*builder).AddAllowlist,
		},
	}
}

// findInputGroup returns the row of the input name. An unknown input gets a row that reads it as unknown.
func findInputGroup(name string) inputGroup {
	for _, group := range listInputGroups() {
		if shell.ContainsWord(group.names, name) {
			return group
		}
	}
	return inputGroup{read: (*builder).addUnknownOption}
}

func (g inputGroup) isIgnoredBy(version actionVersion) bool {
	return g.since != "" && version.isBefore(g.since) || g.until != "" && version.isAtLeast(g.until)
}

func readValue(read func(*builder, workflow.Word)) inputReader {
	return func(b *builder, _ string, value workflow.Word) { read(b, value) }
}

func grant(effect model.Effect) inputReader {
	return func(b *builder, name string, value workflow.Word) { b.AddOption(name, value, effect) }
}

func grantUnless(safeValue string, effect model.Effect) inputReader {
	return func(b *builder, name string, value workflow.Word) {
		if value.Text != safeValue {
			b.AddOption(name, value, effect)
		}
	}
}

func (b *builder) addUnknownOption(name string, value workflow.Word) {
	b.AddUnknownOption(name, value, model.EffectOrdinary)
}

func (b *builder) addPlugins(_ string, list workflow.Word) {
	for _, plugin := range list.Split("\n") {
		b.setValue(plugin.Span, source.Bool, "true", "enabledPlugins", plugin.Text)
	}
}

func (b *builder) addMarketplaces(name string, list workflow.Word) {
	for _, marketplace := range list.Split("\n") {
		b.AddOption(name, marketplace, model.EffectOrdinary)
	}
}

func (b *builder) addVariables(_ string, list workflow.Word) {
	for _, line := range list.Split("\n") {
		if name, text, found := strings.Cut(line.Text, ":"); found && !strings.HasPrefix(name, "#") {
			b.addVariable(strings.TrimSpace(name), line.Slice(strings.TrimSpace(text)))
		}
	}
}

func (b *builder) addAllowedUsers(_ string, list workflow.Word) { b.AllowedUsers = list.Split(",") }

func (b *builder) addAllowedBots(_ string, list workflow.Word) { b.AllowedBots = list.Split(",") }

func (b *builder) addDenylist(name string, list workflow.Word) {
	for _, item := range list.Split(",\n") {
		b.AddRestriction(name, item)
	}
}

func (b *builder) addGitHubToken(name string, value workflow.Word) {
	if !workflow.IsJobToken(value.Text) {
		b.AddOption(name, value, model.EffectUnreadable)
	}
}

// addBaseBranch reads the branch from which the action restores Claude Code's configuration in an outsider's pull
// request. A fixed name is inert.
func (b *builder) addBaseBranch(name string, value workflow.Word) {
	switch {
	case !workflow.HasUnknownPart(value.Text) || value.Text == "${{ github.event.repository.default_branch }}":
	case strings.Contains(value.Text, "head"):
		b.AddOption(name, value, model.EffectOpenToOutsiders)
	default:
		b.AddOption(name, value, model.EffectOrdinary)
	}
}

// addForkPolicy reads whether the action runs on pull requests from forks, which it did by default in early releases.
func (b *builder) addForkPolicy(name string, value workflow.Word) {
	mayAllow := strings.EqualFold(strings.TrimSpace(value.Text), "true") || workflow.HasUnknownPart(value.Text)
	b.SkipsForks = !mayAllow && b.version != ""
	isAllowedByDefault := b.version.isBefore(firstSkippingForks)
	if mayAllow && !isAllowedByDefault {
		b.AddOption(name, value, model.EffectOpenToOutsiders)
	} else if !mayAllow && isAllowedByDefault {
		b.AddRestriction(name, value)
	}
}
