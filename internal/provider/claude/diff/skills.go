package diff

import (
	"slices"

	"agentgate/internal/compare"
	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/provider/claude/discovery"
	"agentgate/internal/provider/claude/permissions"
	"agentgate/internal/provider/claude/settings"
	"agentgate/internal/provider/claude/toolset"
	"agentgate/internal/xslices"
)

// A skillPair is one skill on both sides, with the scope that it runs in there. A new skill has no before.
type skillPair struct {
	*comparison
	baseScope, headScope *toolset.Scope
	before, after        *discovery.Skill
}

func getSkillProse(skill *discovery.Skill) compare.Prose {
	return compare.NewProse(skill.Description, skill.Body.Text())
}

// compareSkills compares what each skill's or command's name resolves to in each scope.
func (c *comparison) compareSkills(scopes []scopePair) {
	var matchings []*compare.Matching[*discovery.Skill]
	baseScopes := map[*discovery.Scope]*toolset.Scope{}
	scopes = slices.DeleteFunc(slices.Clone(scopes), func(pair scopePair) bool {
		return pair.hasSameContext() && pair.base.ContentHash() == pair.head.ContentHash()
	})
	for _, pair := range scopes {
		baseScopes[pair.base.Scope] = pair.base
		removed := filterSkillsMissingIn(pair.head, pair.base.LoadedSkills())
		added := filterSkillsMissingIn(pair.base, pair.head.LoadedSkills())
		matchings = append(matchings, compare.NewMatching(removed, added))
	}
	lineage := compare.TraceLineage(matchings, getSkillProse)

	for _, pair := range scopes {
		for _, name := range listOwnSkillNames(pair) {
			p := skillPair{
				comparison: c,
				baseScope:  pair.base,
				headScope:  pair.head,
				before:     pair.base.FindSkill(name),
				after:      pair.head.FindSkill(name),
			}
			if pair.isDeleted {
				p.after = nil
			}
			current := definition{skill: p.after, scope: pair.head}
			predecessor := lineage.Predecessors[p.after]
			switch {
			case p.after == nil && (p.before == nil || lineage.HasSuccessor[p.before]):
			case p.after == nil:
				removed := pair.base.NewSkillCaller(p.before)
				c.add(model.NewChange(removed.Subject, removed.Path(), model.StatusRemoved))
				c.removedDefinitions = append(c.removedDefinitions, definition{skill: p.before, scope: pair.base})
			case predecessor != nil:
				p.before = predecessor
				p.baseScope = baseScopes[predecessor.Home]
				if c.isWiderScope(predecessor.Home, pair.head.Scope) {
					p.before = nil
				}
				change := p.compare()
				previous := definition{skill: predecessor, scope: p.baseScope}
				if p.before == nil {
					c.addLostRestrictions(&change, previous, current)
				}
				change.AddGrants(c.listEscapedRules(previous.getInvocation(), current.getInvocation()))
				change.SetPreviousIdentity(predecessor.Name, predecessor.Home.Dir)
				c.add(change)
			case p.before == nil:
				c.addNewDefinition(current, p.compare())
			case !pair.hasSameContext() || p.before.Skill != p.after.Skill:
				c.add(p.compare())
			}
		}
	}
}

func filterSkillsMissingIn(scope *toolset.Scope, skills []*discovery.Skill) []*discovery.Skill {
	return slices.DeleteFunc(skills, func(skill *discovery.Skill) bool { return scope.FindSkill(skill.Name) != nil })
}

func listOwnSkillNames(pair scopePair) []string {
	var names []string
	for _, skill := range slices.Concat(pair.base.LoadedSkills(), pair.head.LoadedSkills()) {
		names = append(names, skill.Name)
	}
	return xslices.SortUnique(names)
}

func (p skillPair) compare() model.Change {
	caller := p.headScope.NewSkillCaller(p.after)
	change := model.NewChange(caller.Subject, caller.Path(), model.StatusModified)
	var hooksBefore []toolset.Hook
	var commandsBefore []toolset.Command
	var scriptsBefore []toolset.AllowedScript
	if p.before == nil {
		change.Status = model.StatusAdded
	} else {
		hooksBefore = p.baseScope.ListSkillHooks(p.before)
		scriptsBefore = p.base.AttachScriptCode(p.before.Home.Dir, p.before.AllowedScripts)
		commandsBefore = dropDeniedCommands(p.baseScope.ListSkillCommands(p.before))
	}
	hooksAfter := p.headScope.ListSkillHooks(p.after)
	commandsAfter := dropDeniedCommands(p.headScope.ListSkillCommands(p.after))

	change.AddGrants(p.listRuleGrants())
	scriptsAfter := p.head.AttachScriptCode(p.after.Home.Dir, p.after.AllowedScripts)
	change.AddGrants(p.compareAllowedScripts(scriptsBefore, scriptsAfter, change.Grants))
	change.AddGrants(p.CompareHooks(convertHooks(hooksBefore), convertHooks(hooksAfter), p.explainLoss))
	change.AddGrants(p.compareCommands(commandsBefore, commandsAfter))
	change.AddGrants(p.listInvocationGrants())
	change.AddGrants(p.listForkGrants(&change))
	change.AddGrants(p.listFieldGrants())
	p.addNotes(&change)
	for i := range change.Grants {
		cause := &change.Grants[i].Cause
		cause.Shared = cause.Path != change.Path
	}
	return change
}

// dropDeniedCommands keeps a command that would ask, because many people's own settings allow it.
func dropDeniedCommands(commands []toolset.Command) []toolset.Command {
	return slices.DeleteFunc(commands, func(command toolset.Command) bool {
		return command.Answer.Decision == model.DecisionDeny && command.Answer.Certain && command.Answer.Rule.Text != ""
	})
}

func (p skillPair) explainLoss(previous model.Span) model.Cause {
	cause := p.LocateRemovedIn(p.after.Source, previous)
	if p.after.Broken != nil && p.before.Broken == nil {
		cause.Reason = "Claude Code now loads the skill without its frontmatter, because " + p.after.Broken.Cause
	}
	return cause
}

// listRuleGrants compares both sides' rules on top of the head's settings, because a change of those is the session's.
func (p skillPair) listRuleGrants() []model.Grant {
	var before permissions.Config
	if p.before != nil {
		before = toolset.GetSkillRules(p.before)
	}
	after := toolset.GetSkillRules(p.after)
	if haveSameRules(before.Allow, after.Allow) && haveSameRules(before.Deny, after.Deny) {
		return nil
	}
	session := p.headScope.Permissions()
	var grants []model.Grant
	for _, ruleChange := range permissions.FindGrants(session.With(before), session.With(after)) {
		grant := newRuleGrant(ruleChange, p.explainLoss)
		if ruleChange.Change == permissions.AllowAdded && ruleChange.Rule.Tool == "Skill" {
			p.rateSkillRule(&grant, ruleChange.Rule, session.With(before))
		}
		grants = append(grants, grant)
	}
	return grants
}

func haveSameRules(a, b []settings.Rule) bool {
	return slices.EqualFunc(a, b, func(first, second settings.Rule) bool { return first.Text == second.Text })
}

func (p skillPair) listInvocationGrants() []model.Grant {
	if p.before == nil || p.before.ModelInvocable || !p.after.ModelInvocable {
		return nil
	}
	return []model.Grant{newInvocationGrant(p.explainLoss(p.before.Fields.Field("disable-model-invocation").Span))}
}

func newInvocationGrant(cause model.Cause) model.Grant {
	return model.Grant{
		Kind:       model.GrantTrigger,
		Key:        "model",
		Label:      "invocation by the model",
		Capability: model.CapabilitySpawn,
		Summary:    "can now be invoked by the model, and not only by a person",
		Cause:      cause,
	}
}

// listForkGrants returns what the skill gains by running as another agent. What one agent gains is its own change.
func (p skillPair) listForkGrants(change *model.Change) []model.Grant {
	wasFork := p.before != nil && p.before.Fork
	if !wasFork && !p.after.Fork {
		return nil
	}
	runners := agentPair{
		comparison: p.comparison,
		before:     p.headScope.MainAgent(),
		after:      p.headScope.FindSkillRunner(p.after),
	}
	if wasFork {
		runners.before = p.baseScope.FindSkillRunner(p.before)
	}
	if wasFork == p.after.Fork && runners.before.Name == runners.after.Name {
		return nil
	}

	reason := "the skill now runs in the main conversation"
	var cause model.Cause
	if p.after.Fork {
		reason = "the skill now runs as the agent " + display.Quote(runners.after.Name)
		cause = model.NewCause(getForkSpan(p.after))
	} else {
		cause = p.explainLoss(getForkSpan(p.before))
	}
	change.Gained = runners.after.ListToolsNotIn(runners.before)
	grants := slices.Concat(
		runners.listToolGrants(
			change.Gained,
		),
		runners.listModeGrants(),
		runners.listIsolationGrants(),
		runners.listProgramGrants(),
	)
	for i := range grants {
		grants[i].Cause = cause.WithReason(reason)
	}
	return grants
}

func getForkSpan(skill *discovery.Skill) model.Span {
	if agent := skill.Fields.Get("agent"); agent != nil {
		return agent.Span
	}
	return skill.Fields.Field("context").Span
}

// addNotes says what the skill lost. An edit of its prose is not worth a comment.
func (p skillPair) addNotes(change *model.Change) {
	if p.before == nil {
		return
	}
	before := listRuleTexts(p.before.AllowedTools.Entries)
	if fewer := xslices.Subtract(before, listRuleTexts(p.after.AllowedTools.Entries)); len(fewer) > 0 {
		change.AddNote("no longer pre-approves " + display.QuoteAll(fewer, 3))
	}
	if p.before.ModelInvocable && !p.after.ModelInvocable {
		change.AddNote("can now be invoked only by a person")
	}
}
