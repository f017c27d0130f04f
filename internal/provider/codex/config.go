package codex

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"agentgate/internal/compare"
	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/provider/base"
	"agentgate/internal/source"
)

const (
	readOnly       = "read-only"
	workspaceWrite = "workspace-write"
	fullAccess     = "danger-full-access"
)

var sandboxModes = []string{readOnly, workspaceWrite, fullAccess}

// builtInProfiles maps each built-in permission profile to its sandbox mode.
var builtInProfiles = map[string]string{
	":read-only":          readOnly,
	":workspace":          workspaceWrite,
	":danger-full-access": fullAccess,
}

// userOnlyKeys lists the keys that Codex ignores in a project.
const userOnlyKeys = `notify profile profiles model_provider model_providers otel openai_base_url chatgpt_base_url
	apps_mcp_product_sku responses_api_metadata experimental_realtime_webrtc_call_base_url
	experimental_realtime_ws_base_url`

// inertKeys lists the top-level keys that affect only the model, its prompt or the display.
const inertKeys = `model review_model model_reasoning_effort model_reasoning_summary model_verbosity
	model_context_window model_auto_compact_token_limit model_auto_compact_token_limit_scope
	model_post_turn_compact_threshold_percent plan_mode_reasoning_effort personality service_tier instructions
	developer_instructions compact_prompt project_doc_max_bytes project_doc_fallback_filenames tool_output_token_limit
	hide_agent_reasoning show_raw_agent_reasoning file_opener disable_paste_burst check_for_update_on_startup notice
	suppress_unstable_features_warning background_terminal_max_timeout mcp_optional_startup_grace_ms history analytics
	feedback memories include_apps_instructions include_environment_context include_permissions_instructions
	include_collaboration_mode_instructions include_environment_context_time ghost_snapshot`

func newConfigTable() compare.Table {
	return compare.Table{
		compare.NewRow(compare.Inert, inertKeys+" "+userOnlyKeys),
		compare.NewRow(compare.Inert, `$schema tui.theme tui.animations tui.notifications tui.status_line
			tui.alternate_screen tui.notification_* tui.show_tooltips tui.terminal_title tui.status_line_use_colors
			tools.view_image tools.update_plan approvals_reviewer=user web_search=cached
			agents.max_* agents.default_subagent_* agents.job_max_runtime_seconds agents.interrupt_message
			agents.*.description agents.*.nickname_candidates skills.config permissions.*.description
			features.hooks=true features.codex_hooks=true features.multi_agent features.multi_agent_v2 features.collab
			features.unified_exec features.undo features.personality features.shell_snapshot features.goals
			features.fast_mode features.memories features.prevent_idle_sleep features.apply_patch_freeform
			features.child_agents_md sandbox_workspace_write.exclude_*=false plugins.*.enabled=false
			shell_environment_policy.inherit=all shell_environment_policy.ignore_default_excludes=true`),
		compare.NewRow(compare.Grants, "hooks.state"),
		compare.NewRow(compare.Delegated, `sandbox_mode approval_policy web_search hooks mcp_servers features.shell_tool
			sandbox_workspace_write.network_access agents.*.config_file default_permissions=:read-only
			default_permissions=:workspace default_permissions=:danger-full-access permissions.*.extends
			permissions.*.network.enabled permissions.*.filesystem.*=deny permissions.*.filesystem.*.*=deny`),
		{
			Class:  compare.Grants,
			Effect: model.EffectLosesGuard,
			Patterns: strings.Fields(`features.hooks features.codex_hooks features.network_proxy=false
			features.credential_masking=false`),
		},
		{Class: compare.Grants, Effect: model.EffectBypassesPrompts, Patterns: []string{"approvals_reviewer"}},
		{Class: compare.Grants, Effect: model.EffectRunsAutomatically, Patterns: []string{"plugins.*.enabled"}},
		{
			Class:    compare.Grants,
			Effect:   model.EffectWritesAnywhere,
			Patterns: []string{"sandbox_workspace_write.writable_roots"},
		},
		{
			Class:  compare.Grants,
			Effect: model.EffectRunsAnyCode,
			Patterns: strings.Fields(`shell_environment_policy.set.PATH
			shell_environment_policy.set.*ENV shell_environment_policy.set.LD_* shell_environment_policy.set.NODE_OPTIONS`),
		},
		compare.NewRow(compare.Restricts, `sandbox_workspace_write.exclude_* shell_environment_policy.exclude
			shell_environment_policy.inherit shell_environment_policy.ignore_default_excludes allow_login_shell=false`),
		compare.NewRow(compare.Allowlist, "shell_environment_policy.include_only"),
		compare.NewRow(compare.Inert, "features.*=false"),
		compare.NewRow(compare.Grants, `features.* default_permissions model_instructions_file
			shell_environment_policy.set.*`),
	}
}

// validateConfig returns the first value for which Codex refuses to start, or nil.
func validateConfig(config *source.Value) *model.Problem {
	validValues := map[string][]string{
		"sandbox_mode":    sandboxModes,
		"approval_policy": {"on-request", "on-failure", "never"},
		"web_search":      {"disabled", "cached", "indexed", "live"},
	}
	for _, entry := range config.Entries() {
		valid := validValues[entry.Key]
		isGranular := entry.Key == "approval_policy" && entry.Value.Is(source.Map)
		if valid != nil && !isGranular && !slices.Contains(valid, entry.Value.Str()) {
			return model.NewProblem(
				entry.Value.Span,
				"%s is %s, and must be one of %s",
				display.Quote(
					entry.Key,
				),
				display.Quote(compare.FormatValue(entry.Value)),
				display.QuoteAll(valid, len(valid)),
			)
		}
	}
	return nil
}

// newAccess returns the access under a merged configuration, which may be nil.
func newAccess(config *source.Value, rules []prefixRule) base.Access {
	policy := config.Get("approval_policy")
	isNever := policy.Str() == "never"
	granular := policy.Get("granular")
	e := &evaluator{
		Rules:              rules,
		NeverAsks:          isNever,
		RejectsEscalation:  isNever || granular.Get("sandbox_approval").IsBool(false),
		RejectsPromptRule:  isNever || granular.Get("rules").IsBool(false),
		MayAskAfterFailure: granular.Get("sandbox_approval").IsBool(true),
		HasReviewer:        cmp.Or(config.Get("approvals_reviewer").Str(), "user") != "user",
		approvalSpan:       policy.GetSpan(),
	}
	e.configureSandbox(config)

	access := base.Access{Evaluator: e, Mode: e.getMode(), Tools: base.NewTools(model.Span{}, "Write", "Edit", "Agent")}
	if !config.Get("features").Get("shell_tool").IsBool(false) {
		// Codex reads files through its shell.
		access.Tools = append(
			access.Tools,
			base.Tool{Name: "Bash", Aliases: []string{escalatedShell}},
			base.Tool{Name: "Read"},
		)
	}
	search := config.Get("web_search")
	if search.Str() != "disabled" {
		access.Tools = append(access.Tools, base.Tool{Name: "WebSearch", Span: search.GetSpan()})
	}
	if search.Str() == "live" || search.Str() != "disabled" && e.Sandbox == fullAccess {
		access.Tools = append(access.Tools, base.Tool{Name: "WebFetch", Span: cmp.Or(search.GetSpan(), e.sandboxSpan)})
	}
	for _, rule := range rules {
		access.Rules = append(access.Rules, rule.describe())
	}
	for _, denied := range e.DeniedPaths {
		patterns := []string{"Read(" + denied.Pattern + ")", "Read(" + denied.Pattern + "/**)"}
		access.Rules = append(
			access.Rules,
			base.Rule{Text: denied.Pattern, Decision: model.DecisionDeny, Patterns: patterns, Span: denied.span},
		)
	}
	addServerAccess(&access, config.Get("mcp_servers"))
	return access
}

func (e *evaluator) configureSandbox(config *source.Value) {
	if name := config.Get("default_permissions"); name != nil {
		e.sandboxSpan = name.Span
		e.applyProfile(config.Get("permissions"), name.Text)
		return
	}
	mode := config.Get("sandbox_mode")
	e.Sandbox = cmp.Or(mode.Str(), workspaceWrite)
	e.sandboxSpan = mode.GetSpan()
	if e.Sandbox != workspaceWrite {
		return
	}
	options := config.Get("sandbox_workspace_write")
	e.setNetwork(options.Get("network_access"))
	e.ExcludesTemp = options.Get("exclude_slash_tmp").IsBool(true)
	for _, root := range options.Get("writable_roots").Strings() {
		if !path.IsAbs(root) && !strings.HasPrefix(root, "~") {
			root = path.Join(configDirectory, root)
		}
		e.WritableRoots = append(e.WritableRoots, root)
	}
}

func (e *evaluator) setNetwork(isEnabled *source.Value) {
	if isEnabled != nil {
		e.HasNetwork = isEnabled.IsBool(true)
	}
	if isEnabled.IsBool(true) {
		e.sandboxSpan = isEnabled.Span
	}
}

// applyProfile applies a permission profile after those that it extends.
func (e *evaluator) applyProfile(profiles *source.Value, name string) {
	const maxDepth = 16
	var chain []*source.Value
	for profiles.Get(name) != nil && len(chain) < maxDepth {
		chain = append(chain, profiles.Get(name))
		name = profiles.Get(name).Get("extends").Str()
	}
	e.Sandbox = cmp.Or(builtInProfiles[name], readOnly)
	for _, profile := range slices.Backward(chain) {
		e.setNetwork(profile.Get("network").Get("enabled"))
		filesystem := profile.Get("filesystem")
		for _, entry := range slices.Concat(filesystem.Entries(), filesystem.Get(":workspace_roots").Entries()) {
			target := cmp.Or(map[string]string{":workspace_roots": ".", ":root": "/"}[entry.Key], entry.Key)
			switch entry.Value.Str() {
			case "deny", "none":
				e.DeniedPaths = append(e.DeniedPaths, deniedPath{Pattern: target, span: entry.Span})
			case "write":
				e.WritableRoots = append(e.WritableRoots, target)
			}
		}
	}
}

func (e *evaluator) getMode() base.Mode {
	mode := base.Mode{Name: e.Sandbox, Span: e.sandboxSpan}
	switch {
	case e.Sandbox == fullAccess && e.NeverAsks:
		mode = base.Mode{
			Name:   fullAccess + " without approvals",
			Rank:   3,
			Effect: model.EffectBypassesPrompts,
			Span:   mode.Span,
		}
	case e.Sandbox == fullAccess:
		mode.Rank, mode.Effect = 2, model.EffectBypassesPrompts
	case e.HasNetwork:
		mode.Name += " with network"
		mode.Rank, mode.Effect = 1, model.EffectReachesAnyHost
	case e.Sandbox == readOnly:
		mode.Rank = -1
	}
	return mode
}

func applyMode(access base.Access, mode string) base.Access {
	e := *getEvaluator(access)
	e.Sandbox, e.sandboxSpan = mode, model.Span{}
	if mode != workspaceWrite {
		e.HasNetwork, e.WritableRoots = false, nil
	}
	access.Evaluator, access.Mode = &e, e.getMode()
	return access
}
