// Package permissions decides whether a tool call runs, asks first or is denied, as Claude Code does. It also compares
// two sets of rules, and says what is wrong with a rule.
//
// The behaviour follows https://code.claude.com/docs/en/permissions, and the recordings in internal/dev/probe where
// they say more.
package permissions

import (
	"slices"

	"agentgate/internal/lazy"
	"agentgate/internal/model"
	"agentgate/internal/provider/claude/catalog"
	"agentgate/internal/provider/claude/settings"
)

// Answer is a decision and its cause.
type Answer struct {
	Decision model.Decision
	// Certain is false where a hook, auto mode or an edge case that is not modelled could change the decision. Decision
	// is then the most permissive plausible one.
	Certain bool
	Reason  string
	Span    model.Span    // of the rule, mode or hook responsible, if there is one
	Rule    settings.Rule // the rule responsible, or the zero Rule
	// Sandbox, ByClassifier, ManualDecision and StoppingRule are as in model.Answer.
	Sandbox        model.Sandbox
	ByClassifier   bool
	ManualDecision model.Decision
	StoppingRule   string
}

// Config is what decides the calls of one session, agent, skill or workflow. Its paths are relative to the directory
// that Claude Code starts in.
type Config struct {
	Release          *catalog.Release
	Allow, Ask, Deny []settings.Rule
	Mode             string
	ModeSpan         model.Span
	// ModeByFlag means that the command line sets Mode. Every release obeys bypassPermissions there.
	ModeByFlag            bool
	AdditionalDirectories []string
	Hooks                 []settings.Hook
	// Sandboxed means that commands run in the sandbox, and need no approval there.
	Sandboxed bool
	// MemoryDir is the directory of an agent's memory, to which it writes without asking.
	MemoryDir string
}

// Engine decides the calls of one caller. It is safe for concurrent use.
type Engine struct {
	release    *catalog.Release
	layers     []*layer
	mode       string
	modeSpan   model.Span
	modeByFlag bool
	sandboxed  bool
	// strict selects the shell checks of the newer releases. See catalog.ShellChecks.
	strict bool
	// log is nil except in a result of withoutRules.
	log *queryLog
}

// A layer is the part of an engine that came from one Config. Engines that are built with With share layers.
type layer struct {
	allow, ask, deny *ruleList
	directories      []string
	memoryDir        string
	hooks            []settings.Hook
	overlaps         lazy.Map[string, []model.Call] // the results of listOverlappingCalls, by rule text
	// defaults is used in an engine's first layer, which is the most widely shared.
	defaults lazy.Map[defaultKey, *defaultSearch]
}

func (l *layer) selectList(name model.Decision) *ruleList {
	switch name {
	case model.DecisionAllow:
		return l.allow
	case model.DecisionAsk:
		return l.ask
	}
	return l.deny
}

// New returns the engine of a configuration.
func New(config Config) *Engine {
	release := config.Release
	if release == nil {
		release = catalog.GetNewestRelease()
	}
	empty := Engine{release: release, strict: release.ShellChecks == catalog.StrictChecks}
	return empty.With(config)
}

// With returns an engine that also has the rules, hooks and directories of config, and its mode if it sets one. It
// costs nothing for the rules that e already has.
func (e *Engine) With(config Config) *Engine {
	added := &layer{
		allow: newRuleList(e.release, config.Allow, model.DecisionAllow),
		ask:   newRuleList(e.release, config.Ask, model.DecisionAsk),
		deny:  newRuleList(e.release, config.Deny, model.DecisionDeny),
		hooks: config.Hooks,
	}
	for _, dir := range config.AdditionalDirectories {
		added.directories = append(added.directories, resolvePath(workingDir, dir))
	}
	if config.MemoryDir != "" {
		added.memoryDir = resolvePath(workingDir, config.MemoryDir)
	}

	with := *e
	with.layers = append(slices.Clip(e.layers), added)
	with.sandboxed = e.sandboxed || config.Sandboxed
	if config.Mode != "" {
		with.mode = config.Mode
		with.modeSpan = config.ModeSpan
		with.modeByFlag = config.ModeByFlag
	}
	return &with
}

// Decide returns the decision for call, assuming that its tool is available.
func (e *Engine) Decide(call model.Call) Answer {
	return e.newAnswer(call, e.applyHooks(call, e.applyMode(call, e.decideByRules(call))))
}

// decideByRules ignores the hooks, and the modes that resolve a prompt automatically.
func (e *Engine) decideByRules(call model.Call) verdict {
	if denyRule := e.findToolRule(model.DecisionDeny, call.Tool); denyRule != nil {
		return newRuleVerdict(denyRule)
	}
	var result verdict
	switch getGoverningTool(call.Tool) {
	case "Bash":
		result = e.decideCommandLine(call)
	case "Read":
		result = e.decideRead(call)
	case "Edit":
		result = e.decideWrite(call)
	default:
		result = e.decideOtherTool(call)
	}
	askRule := e.findToolRule(model.DecisionAsk, call.Tool)
	if askRule != nil && result.decision != model.DecisionDeny {
		return newRuleVerdict(askRule)
	}
	return result
}

func (e *Engine) decideOtherTool(call model.Call) verdict {
	text := normalizeArgument(call)
	for _, list := range []model.Decision{model.DecisionDeny, model.DecisionAsk, model.DecisionAllow} {
		if r := e.findRule(list, call.Tool, text); r != nil {
			if call.Tool == "PowerShell" {
				return allowUncertain("agentgate does not parse PowerShell commands")
			}
			return newRuleVerdict(r)
		}
	}
	if allowRule := e.findToolRule(model.DecisionAllow, call.Tool); allowRule != nil {
		return newRuleVerdict(allowRule)
	}
	tool, known := e.release.LookupTool(call.Tool)
	switch {
	case known && !tool.Asks:
		return newVerdict(model.DecisionAllow, "this tool needs no approval")
	case !known && !catalog.IsMCP(call.Tool):
		return allowUncertain("agentgate does not know this tool")
	case call.Tool == "PowerShell":
		return allowUncertain("agentgate does not parse PowerShell commands")
	case call.Tool == "WebFetch" && catalog.MayBePreapproved(parseHost(call.Argument)):
		return allowUncertain("Claude Code fetches from some documentation sites without asking")
	}
	return askWithoutRule()
}

// applyMode resolves a prompt according to the mode.
func (e *Engine) applyMode(call model.Call, v verdict) verdict {
	if e.mode == "auto" {
		return e.applyAutoMode(call, v)
	}
	if v.decision != model.DecisionAsk {
		return v
	}
	switch {
	case e.mode == "dontAsk":
		return e.newModeVerdict(model.DecisionDeny, "it needs approval, and the mode `dontAsk` refuses such calls").
			requireForCertainty(v.certain)
	case v.rule != nil:
		return v // no mode overrides an ask rule
	case e.mode == "bypassPermissions" && !v.critical && (e.modeByFlag || !e.release.IgnoresProjectBypass):
		return e.newModeVerdict(model.DecisionAllow, "the mode `bypassPermissions` skips the prompt").
			requireForCertainty(e.modeByFlag)
	}
	return v
}

func (e *Engine) newModeVerdict(decision model.Decision, reason string) verdict {
	v := newVerdict(decision, reason)
	v.span = e.modeSpan
	return v
}

// applyHooks makes v uncertain if a hook matches call, because a hook's output is unknown until it runs.
func (e *Engine) applyHooks(call model.Call, v verdict) verdict {
	if v.decision == model.DecisionDeny && v.rule != nil {
		return v // no hook overrides a deny rule
	}
	for _, l := range e.layers {
		for _, hook := range l.hooks {
			answersPrompt := hook.Event == "PermissionRequest" && v.decision == model.DecisionAsk
			if hook.Event != "PreToolUse" && !answersPrompt || !hook.Matches(call.Tool) {
				continue
			}
			// A hook that runs before the call does not skip the prompt of an ask rule or of a critical removal.
			canSkipPrompt := answersPrompt || v.rule == nil && !v.critical
			if v.decision != model.DecisionAllow && canSkipPrompt && !hook.NeverApproves {
				approved := allowUncertain("it needs approval, which a `" + hook.Event + "` hook may give")
				approved.span = hook.Config.Span
				return approved
			}
			if v.decision != model.DecisionDeny {
				v.certain = false
				v.hookMayBlock = true
			}
		}
	}
	return v
}

// findRule returns the first rule of a list that matches the text, or nil.
func (e *Engine) findRule(list model.Decision, group, text string) *rule {
	return e.findRuleFunc(list, group, text, nil)
}

func (e *Engine) findRuleFunc(list model.Decision, group, text string, filter func(*rule) bool) *rule {
	e.log.add(ruleQuery{list: list, group: group, text: text})
	for _, l := range e.layers {
		if r := l.selectList(list).findRule(group, text, filter); r != nil {
			return r
		}
	}
	return nil
}

func (e *Engine) hasRules(list model.Decision, group string) bool {
	e.log.add(ruleQuery{list: list, group: group, isAnyText: true})
	return slices.ContainsFunc(e.layers, func(l *layer) bool { return l.selectList(list).indexes[group] != nil })
}

// findToolRule returns a rule of the list that names the whole tool, or nil.
func (e *Engine) findToolRule(list model.Decision, tool string) *rule {
	if r := e.findRule(list, wholeTool, tool); r != nil {
		return r
	}
	if known, ok := e.release.LookupTool(tool); ok && known.Needs != "" {
		return e.findRule(list, wholeTool, known.Needs)
	}
	return nil
}
