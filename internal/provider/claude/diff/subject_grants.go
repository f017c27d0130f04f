package diff

import (
	"slices"

	"agentgate/internal/model"
	"agentgate/internal/provider"
	"agentgate/internal/provider/claude/discovery"
	"agentgate/internal/provider/claude/permissions"
	"agentgate/internal/provider/claude/toolset"
)

// ListSubjectGrants returns every subject of project with all its grants and guards. newView supplies each View.
func ListSubjectGrants(
	project *toolset.Project, newView func(*toolset.Caller) provider.Subject,
) []provider.SubjectGrants {
	empty := toolset.Resolve(&discovery.Snapshot{Release: project.Release, Managed: project.Managed})
	gaining := newComparison(empty, project, provider.Comparison{})
	gaining.Watched |= model.CapabilityOther
	losing := newComparison(project, empty, provider.Comparison{})

	var subjects []provider.SubjectGrants
	for _, caller := range project.ListCallers() {
		subjects = append(subjects, provider.SubjectGrants{
			Subject:    caller.Subject,
			Path:       caller.Path(),
			View:       newView(caller),
			ListGrants: func() []model.Grant { return gaining.compareWithEmpty(caller).Grants },
			ListGuards: func() []model.Grant { return losing.listGuards(caller) },
		})
	}

	for _, scope := range project.Scopes {
		gaining.compareSources(scopePair{base: empty.NewEmptyScopeLike(scope), head: scope})
	}
	gaining.compareListings()
	gaining.compareMarketplaceFields()
	gaining.compareUnreadableWorkflows()
	for _, change := range gaining.changes {
		subjects = append(subjects, provider.NewOpaqueSubject(change))
	}
	return subjects
}

func (c *comparison) compareWithEmpty(caller *toolset.Caller) model.Change {
	scope := caller.Agent.Scope
	switch caller.Kind {
	case model.KindAgent:
		return c.compareAgent(caller.Scope, nil, caller.Agent)
	case model.KindSkill:
		change := skillPair{comparison: c, headScope: scope, after: caller.Skill}.compare()
		change.AddGrants(c.listSkillRuleGrants(scope, caller.Skill))
		return change
	case model.KindWorkflow:
		return c.compareJob(nil, caller.Job)
	}
	return c.compareSession(scopePair{base: c.base.NewEmptyScopeLike(scope), head: scope, status: model.StatusAdded})
}

// listSkillRuleGrants returns what a skill's rules allow, including what the session's allow rules do too.
func (c *comparison) listSkillRuleGrants(scope *toolset.Scope, skill *discovery.Skill) []model.Grant {
	if len(skill.AllowedTools.Entries) == 0 {
		return nil
	}
	config := scope.BuildConfig()
	config.Allow = nil
	session := permissions.New(config)
	var grants []model.Grant
	for _, ruleChange := range permissions.FindGrants(session, session.With(toolset.GetSkillRules(skill))) {
		grants = append(grants, newRuleGrant(ruleChange, c.LocateRemoved))
	}
	return grants
}

// listGuards compares a caller of the base with the same caller stripped of everything.
func (c *comparison) listGuards(caller *toolset.Caller) []model.Grant {
	scope := caller.Agent.Scope
	var grants []model.Grant
	switch caller.Kind {
	case model.KindAgent:
		stripped := agentPair{comparison: c, before: caller.Agent, after: c.head.Root().MainAgent()}
		grants = slices.Concat(stripped.listIsolationGrants(), stripped.listProgramGrants())
	case model.KindSkill:
		grants = c.CompareHooks(convertHooks(scope.ListSkillHooks(caller.Skill)), nil, c.LocateRemoved)
		if denied := caller.Skill.DisallowedTools.Entries; len(denied) > 0 {
			session := scope.Permissions()
			for _, ruleChange := range permissions.FindGrants(session.With(permissions.Config{Deny: denied}), session) {
				grants = append(grants, newRuleGrant(ruleChange, c.LocateRemoved))
			}
		}
	case model.KindWorkflow:
		grants = c.compareSettings(scopePair{base: c.base.NewJobScope(caller.Job), head: c.head.NewJobScope(nil)})
	default:
		grants = c.compareSettings(scopePair{base: scope, head: c.head.NewEmptyScopeLike(scope)})
	}

	guards := model.NewChange(caller.Subject, caller.Path(), model.StatusModified)
	for _, grant := range grants {
		if grant.Effect == model.EffectLosesGuard {
			grant.Cause.Deleted = false
			guards.AddGrant(grant.Key, grant)
		}
	}
	return guards.Grants
}
