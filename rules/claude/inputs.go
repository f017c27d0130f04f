package claude

import (
	"slices"
	"strings"

	"agentgate/internal/model"
	"agentgate/internal/prose"
	"agentgate/internal/provider"
	"agentgate/internal/provider/claude"
	"agentgate/internal/provider/claude/discovery"
	"agentgate/internal/provider/claude/frontmatter"
	"agentgate/internal/provider/claude/settings"
	"agentgate/internal/provider/claude/toolset"
	"agentgate/internal/provider/claude/workflow"
	"agentgate/internal/source"
	ci "agentgate/internal/workflow"
	"agentgate/rules"
)

// A rule has one check for each type of input that it inspects.
type (
	agentFileCheck    = rules.CheckFunc[*agentFileInput]
	agentCheck        = rules.CheckFunc[*agentInput]
	skillFileCheck    = rules.CheckFunc[*skillFileInput]
	skillCheck        = rules.CheckFunc[*skillInput]
	jsonCheck         = rules.CheckFunc[*jsonInput]
	settingsFileCheck = rules.CheckFunc[*settingsFileInput]
	permissionsCheck  = rules.CheckFunc[*permissionsInput]
	programsCheck     = rules.CheckFunc[*programsInput]
	jobCheck          = rules.CheckFunc[*jobInput]
	scopeCheck        = rules.CheckFunc[*scopeInput]
	projectCheck      = rules.CheckFunc[*projectInput]
)

// baseInput is embedded in every input.
type baseInput struct {
	rules.Reporter
	*checker
}

func (c *checker) newInput(subject model.Subject, isSingleFile bool) baseInput {
	return baseInput{Reporter: rules.Reporter{Subject: subject, IsSingleFile: isSingleFile}, checker: c}
}

// projectInput is the whole project. Its checks set each finding's subject.
type projectInput struct{ baseInput }

// scopeInput is a project directory, a plugin or a directory of loose agents.
type scopeInput struct {
	baseInput
	Scope *toolset.Scope
}

// jobInput is a workflow step that runs Claude Code.
type jobInput struct {
	baseInput
	Job    *workflow.Job
	Caller *toolset.Caller
	// SplitRules is the result of findSplitRules.
	SplitRules []ci.Word
}

// jsonInput is a settings, MCP or plugin file.
type jsonInput struct {
	baseInput
	settings.Document
}

// permissionsInput is the content of a settings file, or the settings that a workflow job passes.
type permissionsInput struct {
	baseInput
	Scope    *toolset.Scope
	Settings *settings.File
}

// settingsFileInput is a settings file of a project directory.
type settingsFileInput struct{ *permissionsInput }

// programsInput is the hooks, servers and commands of one file, plugin or job.
type programsInput struct {
	baseInput
	Programs claude.ProgramList
}

// markdownInput is the part that agents and skills have in common.
type markdownInput struct {
	baseInput
	*frontmatter.Frontmatter
	Source *model.File
	Scope  *toolset.Scope
	// knownFields lists the keys that Claude Code reads in this kind of file.
	knownFields []string
	keywords    []prose.Hit
	proseText   *prose.Text // set by getProse
}

func (c *checker) newMarkdownInput(
	scope *toolset.Scope, document provider.Document, file *frontmatter.Frontmatter, knownFields []string,
) markdownInput {
	return markdownInput{
		baseInput:   c.newInput(document.Subject, true),
		Source:      document.File,
		Frontmatter: file,
		Scope:       scope,
		knownFields: knownFields,
		keywords:    c.run.ScanKeywords(document),
	}
}

// skillFileInput is a skill or a command, whether or not it loads.
type skillFileInput struct {
	markdownInput
	Skill *discovery.Skill
}

// skillInput is a skill or a command that loads.
type skillInput struct{ *skillFileInput }

// agentFileInput is a file in an agents directory, whether or not it loads.
type agentFileInput struct {
	markdownInput
	File *discovery.Agent
}

// agentInput is an agent file that loads.
type agentInput struct {
	*agentFileInput
	// Agent is what File resolves to, without other files that have the same name.
	Agent          *toolset.Agent
	readOnlyIntent *model.Span // set by getReadOnlyIntent
}

func (in *markdownInput) getProse() *prose.Text {
	if in.proseText == nil {
		in.proseText = prose.NewText(in.Source.Text)
	}
	return in.proseText
}

func (in *markdownInput) isInPlugin() bool { return in.Scope.Kind == discovery.ScopePlugin }

// isInBody reports whether span is in the prompt, and not in the frontmatter.
func (in *markdownInput) isInBody(span model.Span) bool { return span.Start >= in.Body.Start }

// getNonNullField returns a field's value, or nil if it is absent or null.
func (in *markdownInput) getNonNullField(key string) *source.Value {
	value := in.Fields.Get(key)
	if value.Is(source.Null) {
		return nil
	}
	return value
}

func (in *markdownInput) listUnknownFields() []source.Field {
	isKnown := func(field source.Field) bool { return slices.Contains(in.knownFields, field.Key) }
	isUnknown := func(field source.Field) bool { return !isKnown(field) }
	if in.Fields == nil || !slices.ContainsFunc(in.Fields.Fields, isUnknown) {
		return nil
	}
	return slices.DeleteFunc(in.Fields.Entries(), isKnown)
}

// listToolEntries returns the entries of `tools`, each tool once, if the list is in effect.
func (in *agentInput) listToolEntries() []settings.Rule { return listDistinctEntries(in.File.Tools) }

// listDeniedEntries is like listToolEntries, for `disallowedTools`.
func (in *agentInput) listDeniedEntries() []settings.Rule {
	return listDistinctEntries(in.File.Disallowed)
}

func listDistinctEntries(list frontmatter.List) []settings.Rule {
	if !list.IsEffective() {
		return nil
	}
	return list.Distinct
}

func containsTool(entries []settings.Rule, tool string) bool {
	return slices.ContainsFunc(entries, func(entry settings.Rule) bool { return entry.Tool == tool })
}

// hasIgnoredToolsKey reports whether the author intended a `tools` field that Claude Code does not read. Another rule
// reports the cause.
func (in *agentInput) hasIgnoredToolsKey() bool {
	if in.File.Broken != nil || len(in.listTruncatedKeys()) > 0 {
		return true
	}
	return slices.ContainsFunc(in.listUnknownFields(), func(field source.Field) bool {
		return findIntendedRestriction(field.Key) == "tools" || strings.ContainsFunc(field.Key, rules.IsInvisible)
	})
}

// isIntendedAsMain reports whether the agent runs the main conversation, where a subagent's limits do not apply. Only
// a main agent uses `initialPrompt`.
func (in *agentInput) isIntendedAsMain() bool {
	return in.Agent.IsMain() || in.getNonNullField("initialPrompt") != nil
}
