package claude

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"slices"
	"strings"

	"agentgate/internal/provider/claude/diff"
	"agentgate/internal/xslices"

	"agentgate/internal/model"
	"agentgate/internal/program"
	"agentgate/internal/provider"
	"agentgate/internal/provider/claude/catalog"
	"agentgate/internal/provider/claude/discovery"
	"agentgate/internal/provider/claude/permissions"
	"agentgate/internal/provider/claude/settings"
	"agentgate/internal/provider/claude/toolset"
	"agentgate/internal/secret"
	"agentgate/internal/source"
)

// The indexes of an evaluator's parts. The skill tables come last, in lookup order. Earlier releases stored none.
const (
	toolsPartIndex = iota
	sessionPartIndex
	ownPartIndex
	firstSkillPartIndex
)

// evaluatorPart is a list of tools, a layer of permission rules or a table of skills. Its JSON is stored, so fields
// may be added but not changed.
type evaluatorPart struct {
	toolset.ToolAccess

	ClaudeVersion string   `json:"claudeVersion,omitempty"` // set only in a session's layer
	Allow         []string `json:"allow,omitempty"`
	Ask           []string `json:"ask,omitempty"`
	Deny          []string `json:"deny,omitempty"`
	Mode          string   `json:"mode,omitempty"`
	// ManualMode is set where auto mode is only the default. It is the mode for a user who has no auto mode.
	ManualMode            string       `json:"manualMode,omitempty"`
	ModeByFlag            bool         `json:"modeByFlag,omitzero"`
	AdditionalDirectories []string     `json:"additionalDirectories,omitempty"`
	Hooks                 []storedHook `json:"hooks,omitempty"`
	Sandboxed             bool         `json:"sandboxed,omitzero"`
	MemoryDirectory       string       `json:"memoryDir,omitempty"`
	DisabledSkills        []string     `json:"disabledSkills,omitempty"`

	Skills map[string]*toolset.SkillAccess `json:"skills,omitempty"`

	// RuleLocations has the line of each rule in Allow. The subject's own file has no path, so that parts stay shared.
	RuleLocations map[string]model.Location `json:"ruleLocations,omitempty"`
	ModeLocation  model.Location            `json:"modeLocation,omitzero"`

	// DecodePart sets config, and for a session's layer also engine.
	config permissions.Config
	engine *permissions.Engine
}

// storedHook omits the hook's command, which does not affect a decision.
type storedHook struct {
	Event         string `json:"event"`
	Matcher       string `json:"matcher,omitempty"`
	NeverApproves bool   `json:"neverApproves,omitzero"`
}

func (p *evaluatorPart) CountItems() int {
	return len(p.Tools) + len(p.Allow) + len(p.Ask) + len(p.Deny) + len(p.Skills)
}

func (s subject) EncodeEvaluator() []provider.EncodedPart {
	scope := s.caller.Agent.Scope
	own := newRuleLayer(s.caller.OwnConfig(), s.caller.Path())
	if mode := s.caller.Agent.PermissionMode().Name; mode != own.Mode {
		own.ManualMode = mode
	}
	parts := []provider.EncodedPart{
		toolsPartIndex:   encodePart(&evaluatorPart{ToolAccess: s.caller.ToolAccess()}),
		sessionPartIndex: s.index.sessionParts.Get(scope, func() provider.EncodedPart { return encodeSession(scope) }),
		ownPartIndex:     encodePart(own),
	}
	for _, table := range scope.Project.ListSkillTables(scope.Scope) {
		parts = append(
			parts,
			s.index.skillParts.Get(table.Owner, func() provider.EncodedPart { return encodeSkills(table) }),
		)
	}
	return parts
}

func encodeSession(scope *toolset.Scope) provider.EncodedPart {
	layer := newRuleLayer(scope.BuildConfig(), "")
	layer.ClaudeVersion = scope.Project.Release.Version
	layer.DisabledSkills = scope.ListDisabledSkills()
	return encodePart(layer)
}

func encodeSkills(table discovery.SkillTable) provider.EncodedPart {
	skills := make(map[string]*toolset.SkillAccess, len(table.Skills))
	for name, skill := range table.Skills {
		name = strings.ToValidUTF8(name, "\ufffd") // so that two keys never encode to the same JSON name
		skills[name] = toolset.NewSkillAccess(skill)
		if table.Owner != nil && table.Owner.Kind == discovery.ScopePlugin {
			// Inside a plugin, the name of its own skill needs no prefix.
			skills[strings.TrimPrefix(name, table.Owner.Plugin+":")] = skills[name]
		}
	}
	return encodePart(&evaluatorPart{Skills: skills})
}

func encodePart(part *evaluatorPart) provider.EncodedPart {
	// Marshal cannot fail: part holds only strings and booleans, and invalid UTF-8 is allowed.
	encoded, _ := json.Marshal(part, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	return provider.EncodedPart{Digest: model.Digest(string(encoded)), JSON: string(encoded)}
}

func newRuleLayer(config permissions.Config, subjectPath string) *evaluatorPart {
	locate := func(span model.Span) model.Location {
		location := span.Location()
		if location.Path == subjectPath {
			location.Path = ""
		}
		return model.Location{Path: location.Path, Line: location.Line}
	}
	layer := &evaluatorPart{
		Allow:                 maskRules(config.Allow),
		Ask:                   maskRules(config.Ask),
		Deny:                  maskRules(config.Deny),
		Mode:                  config.Mode,
		ModeByFlag:            config.ModeByFlag,
		AdditionalDirectories: config.AdditionalDirectories,
		Sandboxed:             config.Sandboxed,
		MemoryDirectory:       config.MemoryDir,
		RuleLocations:         map[string]model.Location{},
		ModeLocation:          locate(config.ModeSpan),
	}
	for i, rule := range slices.Backward(config.Allow) {
		layer.RuleLocations[strings.ToValidUTF8(layer.Allow[i], "\ufffd")] = locate(rule.Span)
	}
	for _, hook := range config.Hooks {
		layer.Hooks = append(layer.Hooks, storedHook{hook.Event, hook.Matcher, hook.NeverApproves})
	}
	return layer
}

// maskRules masks credentials, which users save in rules by approving a command that contains one.
func maskRules(rules []settings.Rule) []string {
	return xslices.Map(rules, func(rule settings.Rule) string { return secret.MaskPattern(rule.Text) })
}

func parseRules(texts []string) []settings.Rule {
	return xslices.Map(texts, func(text string) settings.Rule { return settings.ParseRule(text, model.Span{}) })
}

// Evaluators implements provider.CallParser and provider.EvaluatorDecoder.
type Evaluators struct{}

// ParseCall implements provider.CallParser.
func (Evaluators) ParseCall(text string) (model.Call, error) { return permissions.ParseCall(text) }

// DecodePart implements provider.EvaluatorDecoder.
func (Evaluators) DecodePart(encoded string) (provider.EvaluatorPart, error) {
	part := &evaluatorPart{}
	if err := json.Unmarshal([]byte(encoded), part); err != nil {
		return nil, fmt.Errorf("decode evaluator part: %w", err)
	}
	part.config = permissions.Config{
		Allow:                 parseRules(part.Allow),
		Ask:                   parseRules(part.Ask),
		Deny:                  parseRules(part.Deny),
		Mode:                  part.Mode,
		ModeByFlag:            part.ModeByFlag,
		AdditionalDirectories: part.AdditionalDirectories,
		Sandboxed:             part.Sandboxed,
		MemoryDir:             part.MemoryDirectory,
	}
	if part.ModeLocation.Line > 0 {
		part.config.ModeSpan.File = &model.File{} // the only span that an answer can have, by which Locate knows the cause
	}
	for _, hook := range part.Hooks {
		part.config.Hooks = append(part.config.Hooks, settings.Hook{
			Event:         hook.Event,
			Matcher:       hook.Matcher,
			NeverApproves: hook.NeverApproves,
			Definition:    program.Definition{Config: &source.Value{}},
		})
	}
	if part.ClaudeVersion != "" {
		// An invalid version gives nil, for which the engine uses the newest release.
		part.config.Release, _ = catalog.Lookup(part.ClaudeVersion)
		part.engine = permissions.New(part.config)
	}
	return part, nil
}

// NewEvaluator implements provider.EvaluatorDecoder.
func (Evaluators) NewEvaluator(decoded []provider.EvaluatorPart) (provider.Evaluator, error) {
	var parts evaluator
	for i, candidate := range decoded {
		part, ok := candidate.(*evaluatorPart)
		if !ok {
			return nil, fmt.Errorf("evaluator part %d has type %T, expected a result of DecodePart", i, candidate)
		}
		parts = append(parts, part)
	}
	if len(parts) < firstSkillPartIndex || parts[sessionPartIndex].engine == nil {
		return nil, fmt.Errorf("%d evaluator parts do not start with tools, session rules and own rules", len(parts))
	}
	return parts, nil
}

// evaluator implements provider.Evaluator.
type evaluator []*evaluatorPart

func (e evaluator) Decide(call model.Call) model.Answer {
	session := e[sessionPartIndex]
	access := toolset.Access{
		ToolAccess:     e[toolsPartIndex].ToolAccess,
		FindSkill:      e.findSkill,
		DisabledSkills: session.DisabledSkills,
	}
	// Adding a layer compiles its rules, which an absent tool does not need.
	if access.Offers(catalog.ResolveAlias(call.Tool)) {
		access.Engine = session.engine.With(e[ownPartIndex].config)
	}
	return convertAnswer(access.Can(call))
}

func (e evaluator) Locate(answer model.Answer) model.Location {
	own, session := e[ownPartIndex], e[sessionPartIndex]
	if answer.Rule == "" && !answer.Span.IsZero() {
		return own.ModeLocation
	}
	return cmp.Or(session.RuleLocations[answer.Rule], own.RuleLocations[answer.Rule])
}

func (e evaluator) Compare(base provider.Evaluator) []model.Grant {
	other, _ := base.(evaluator)
	release := cmp.Or(e[sessionPartIndex].config.Release, catalog.GetNewestRelease())
	noRules := permissions.New(permissions.Config{Release: release})
	newAccess := func(parts evaluator) toolset.Access {
		own := parts[ownPartIndex].config
		own.Mode = parts.getConfiguredMode()
		own.ModeByFlag = true // the stored mode is the effective one
		return toolset.Access{ToolAccess: parts[toolsPartIndex].ToolAccess, Engine: noRules.With(own)}
	}
	return diff.CompareAccess(release, newAccess(other), newAccess(e), other.getConfiguredMode(), e.getConfiguredMode())
}

func (e evaluator) getConfiguredMode() string {
	return cmp.Or(e[ownPartIndex].ManualMode, e[ownPartIndex].Mode)
}

func (e evaluator) findSkill(name string) *toolset.SkillAccess {
	for _, table := range e[firstSkillPartIndex:] {
		if skill := table.Skills[name]; skill != nil {
			return skill
		}
	}
	return nil
}
