package claude

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"agentgate/internal/display"
	"agentgate/internal/lazy"
	"agentgate/internal/model"
	"agentgate/internal/provider"
	"agentgate/internal/provider/claude/discovery"
	"agentgate/internal/provider/claude/permissions"
	"agentgate/internal/provider/claude/toolset"
	"agentgate/internal/xslices"
)

// SubjectIndex implements provider.SubjectIndex.
type SubjectIndex struct {
	resolve func() *toolset.Project
	// sessionParts and skillParts hold the evaluator parts that many subjects share.
	sessionParts lazy.Map[*toolset.Scope, provider.EncodedPart]
	skillParts   lazy.Map[*discovery.Scope, provider.EncodedPart]

	sessions           lazy.Map[*toolset.Scope, provider.Subject]
	callsWithoutPrompt lazy.Map[sessionRule, *provider.Evidence]
	// denyEngines holds, by a rule's text, an engine that has only that deny rule.
	denyEngines lazy.Map[string, *permissions.Engine]
}

// NewSubjectIndex returns the index of the project that resolve returns. It calls resolve on each use.
func NewSubjectIndex(resolve func() *toolset.Project) *SubjectIndex {
	return &SubjectIndex{resolve: resolve}
}

// NewSubject returns the provider-neutral view of a caller of the index's project.
func (x *SubjectIndex) NewSubject(caller *toolset.Caller) provider.Subject {
	return subject{index: x, caller: caller, calls: new(callFacts)}
}

// ListSubjects implements provider.SubjectIndex.
func (x *SubjectIndex) ListSubjects() []provider.Subject {
	return xslices.Map(x.resolve().ListCallers(), x.NewSubject)
}

// FindSubject implements provider.SubjectIndex.
func (x *SubjectIndex) FindSubject(directory, name string) (provider.Subject, error) {
	caller, err := x.resolve().GetScopeAt(directory).FindCaller(name)
	if err != nil {
		return nil, err
	}
	return x.NewSubject(caller), nil
}

// ListSkipped implements provider.SubjectIndex. It omits a file that loads by another path.
func (x *SubjectIndex) ListSkipped() []provider.SkippedPath {
	var skipped []provider.SkippedPath
	isLoaded := map[string]bool{}
	addFile := func(file *model.File, foundAt string, problem *model.Problem) {
		if problem == nil {
			isLoaded[file.Path] = true
		} else {
			skipped = append(skipped, provider.SkippedPath{Path: file.Path, FoundAt: foundAt, Reason: problem.Cause})
		}
	}
	for _, scope := range x.resolve().Scopes {
		for _, agent := range scope.Agents {
			addFile(agent.Source, agent.FoundAt, agent.DescribeSkip())
		}
		for _, skill := range scope.Skills {
			addFile(skill.Source, skill.FoundAt, skill.Skip)
		}
		for _, source := range scope.UnreadableSources {
			skipped = append(
				skipped,
				provider.SkippedPath{Path: source.Path, FoundAt: source.Path, Reason: source.Cause},
			)
		}
	}
	return slices.DeleteFunc(skipped, func(entry provider.SkippedPath) bool { return isLoaded[entry.Path] })
}

// ExplainSkipped implements provider.SubjectIndex.
func (x *SubjectIndex) ExplainSkipped(name string) error {
	return x.resolve().ExplainSkippedAgent(name)
}

// subject implements provider.Subject.
type subject struct {
	index  *SubjectIndex
	caller *toolset.Caller
	// calls caches what every entry of `forbid` needs.
	calls *callFacts
}

func (s subject) ID() model.Subject { return s.caller.Subject }

func (s subject) Span() model.Span { return s.caller.Anchor }

func (s subject) ListPaths() []string {
	if s.caller.Kind != model.KindAgent {
		return []string{cmp.Or(s.caller.Path(), s.caller.Scope)}
	}
	var paths []string
	for _, file := range s.caller.Agent.Files() {
		paths = append(paths, file.FoundAt, file.Source.Path)
	}
	return paths
}

func (s subject) Decide(calls ...model.Call) []model.Answer {
	answers := make([]model.Answer, len(calls))
	for i, answer := range s.caller.CanInOrder(calls) {
		answers[i] = convertAnswer(answer)
		answers[i].Reason += s.describeDroppedFiles()
	}
	return answers
}

// describeDroppedFiles returns a clause for each settings or MCP file of the subject's scope that is not in effect.
func (s subject) describeDroppedFiles() string {
	var text strings.Builder
	for _, document := range s.caller.Agent.Scope.Documents() {
		if document.Problem == nil {
			continue
		}
		action := "Claude Code ignores"
		if document.Unreadable {
			action = "agentgate cannot read"
		}
		fmt.Fprintf(&text, "; %s %s, because %s", action, display.Quote(document.Source.Path), document.Problem.Cause)
	}
	return text.String()
}

func (s subject) WithMode(mode string) (provider.Subject, error) {
	caller, err := s.caller.WithMode(mode)
	if err != nil {
		return nil, err
	}
	return s.index.NewSubject(caller), nil
}

func (s subject) NeedsDefinitions(calls ...model.Call) bool {
	// The settings, or a plugin's, may name an agent for the main session.
	scope := s.caller.Agent.Scope
	mayRunAsAgent := scope.LookupSetting("agent") != nil || len(scope.EnabledPlugins()) > 0
	startsDefinition := func(call model.Call) bool { return call.Tool == "Agent" || call.Tool == "Skill" }
	return s.caller.Kind != model.KindSession || mayRunAsAgent || slices.ContainsFunc(calls, startsDefinition)
}

func convertAnswer(answer permissions.Answer) model.Answer {
	return model.Answer{
		Decision: answer.Decision,
		Certain:  answer.Certain,
		Reason:   answer.Reason,
		Span:     answer.Span,
		Rule:     answer.Rule.Text,
		Sandbox:  answer.Sandbox,

		ByClassifier:   answer.ByClassifier,
		ManualDecision: answer.ManualDecision,
		StoppingRule:   answer.StoppingRule,
	}
}
