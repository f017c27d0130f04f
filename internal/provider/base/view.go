package base

import (
	"cmp"
	"slices"
	"strings"

	"agentgate/internal/compare"
	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/provider"
	"agentgate/internal/secret"
	"agentgate/internal/xslices"
)

// view implements provider.Subject. It is comparable.
type view struct {
	project *Project
	subject *Subject
}

func (p *Project) newView(subject *Subject) view { return view{project: p, subject: subject} }

func (v view) getAccess() *Access { return v.project.getAccess(v.subject) }

func (v view) ID() model.Subject { return v.subject.Subject }

func (v view) Span() model.Span { return v.subject.getSpan() }

func (v view) ListPaths() []string {
	if file := v.subject.File; file != nil {
		return []string{file.FoundAt, file.Path}
	}
	return []string{cmp.Or(v.subject.getPath(), v.subject.Scope)}
}

func (view) NeedsDefinitions(...model.Call) bool { return true }

func (v view) ListAutomaticPrograms() []compare.Program {
	return xslices.Filter(v.subject.Programs, func(each compare.Program) bool {
		return each.Kind != model.ProgramAllowedScript
	})
}

func (v view) EncodeEvaluator() []provider.EncodedPart {
	part := encodeAccess(v.newStoredAccess())
	part.Digest = v.project.provider.ID.String() + ":" + part.Digest
	return []provider.EncodedPart{part}
}

func (v view) WithMode(mode string) (provider.Subject, error) {
	owner := v.project.provider
	if !slices.Contains(owner.ModeNames, mode) {
		return nil, display.NewNotFoundError("permission mode", mode, owner.ModeNames)
	}
	subject := *v.subject
	subject.Access = owner.ApplyMode(v.getAccess().Clone(), mode)
	return v.project.newView(&subject), nil
}

func (v view) Decide(calls ...model.Call) []model.Answer {
	answers := make([]model.Answer, len(calls))
	var invokedSkills []*Subject
	for i, call := range calls {
		answer := v.project.provider.decide(v.getAccess(), call)
		for _, skill := range invokedSkills {
			if answer.Decision == model.DecisionAsk && !v.getAccess().IgnoresSkillRules {
				answer = v.project.provider.decide(&skill.Access, call)
			}
		}
		if call.Tool == "Skill" && answer.Decision != model.DecisionAbsent {
			skill := v.project.findDefinition(v.subject.Scope, model.KindSkill, call.Argument)
			switch {
			case skill == nil:
				answer = newUnknownSkillAnswer(answer)
			case skill.Evaluator != nil && answer.Decision != model.DecisionDeny:
				invokedSkills = append(invokedSkills, skill)
			}
		}
		answers[i] = answer
	}
	return answers
}

func (v view) Summarize() model.Description {
	description := v.describeToolset()
	description.Programs = summarizePrograms(v.subject.Programs)
	inherited := map[ruleKey]Rule{}
	if v.runsInSession() {
		inherited = indexRules(v.project.getSession(v.subject.Scope).Rules)
	}
	description.AllowRules = v.listAllowRules(inherited)
	return description
}

func (v view) ExplainTools() model.Description {
	description := v.describeToolset()
	access := v.getAccess()
	for _, tool := range access.Tools {
		reason := model.ToolReason{
			Tool:       tool.Name,
			Capability: classifyTool(tool.Name),
			Has:        true,
			Reason:     "offered by default",
		}
		if location := tool.Span.Location(); location.Path != "" {
			reason.Reason, reason.Path, reason.Line = "configured", location.Path, location.Line
		}
		description.Reasons = append(description.Reasons, reason)
	}
	slices.SortStableFunc(
		description.Reasons,
		func(a, b model.ToolReason) int { return cmp.Compare(a.Capability, b.Capability) },
	)
	for _, tool := range v.project.provider.NewDefaultAccess().Tools {
		if !access.hasTool(tool.Name) {
			reason := model.ToolReason{
				Tool:       tool.Name,
				Capability: classifyTool(tool.Name),
				Reason:     "removed by its configuration",
			}
			description.Reasons = append(description.Reasons, reason)
		}
	}
	return description
}

func (v view) Explain() model.Description {
	description := v.ExplainTools()
	description.AllowRules = v.listAllowRules(nil)
	description.Programs = summarizePrograms(v.subject.Programs)
	if v.runsInSession() {
		description.Programs = append(
			description.Programs,
			summarizePrograms(v.project.getSession(v.subject.Scope).Programs)...)
	}
	for _, rule := range v.getAccess().Rules {
		if rule.Decision != model.DecisionAllow {
			description.Restrictions = append(description.Restrictions, describeRule(rule))
		}
	}
	return description
}

func (v view) describeToolset() model.Description {
	access := v.getAccess()
	toolset := model.Toolset{Launches: access.Refusal == "", Tools: []string{}, Except: []string{}}
	for _, tool := range access.Tools {
		toolset.Tools = append(toolset.Tools, tool.Name)
	}
	toolset.Tools = xslices.SortUnique(toolset.Tools)
	var summary *model.WorkflowSummary
	if job := v.subject.Job; job != nil {
		summary = job.Describe(v.subject.findExposure())
	}
	return model.Description{
		Workflow:       summary,
		Subject:        v.subject.Subject,
		Path:           v.subject.getPath(),
		Foreground:     toolset,
		Background:     toolset,
		UnknownTools:   []string{},
		Capabilities:   access.computeCapabilities(),
		Model:          compare.FormatLabel(cmp.Or(v.subject.Model.Str(), "inherit")),
		PermissionMode: access.Mode.Name,
		ModeRank:       access.Mode.Rank,
		Purpose:        compare.FormatLabel(strings.Join(strings.Fields(v.subject.Description), " ")),
	}
}

// listAllowRules returns the allow rules that allow some call and are not in excluded, the most harmful first.
func (v view) listAllowRules(excluded map[ruleKey]Rule) []model.PermissionRule {
	access := v.getAccess()
	var rules []model.PermissionRule
	for _, rule := range access.Rules {
		if _, isExcluded := excluded[ruleKey{rule.Text, rule.Decision}]; isExcluded ||
			rule.Decision != model.DecisionAllow {
			continue
		}
		described := describeRule(rule)
		described.Effect = model.EffectUnreadable
		if len(rule.Patterns) > 0 && len(access.Rules) <= maxPatterns {
			each, _, found := findAllowedSample(access, listSamples(rule.Patterns...))
			if !found {
				continue
			}
			described.Effect = each.Effect
		}
		described.Risk = described.Effect.Risk()
		rules = append(rules, described)
	}
	slices.SortStableFunc(rules, func(a, b model.PermissionRule) int { return b.Effect.Rank() - a.Effect.Rank() })
	return rules
}

func describeRule(rule Rule) model.PermissionRule {
	location := rule.Span.Location()
	text := display.Sanitize(secret.Mask(rule.Text))
	return model.PermissionRule{Rule: text, Decision: rule.Decision, Path: location.Path, Line: location.Line}
}

func summarizePrograms(programs []compare.Program) []model.ProgramSummary {
	var summaries []model.ProgramSummary
	for _, each := range programs {
		described, location := each.Describe(), each.Span.Location()
		summaries = append(summaries, model.ProgramSummary{
			Kind:    each.Kind,
			Name:    described.Name,
			Matcher: each.Matcher,
			Command: described.Command,
			Path:    location.Path,
			Line:    location.Line,
		})
	}
	return summaries
}
