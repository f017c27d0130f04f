package base

import (
	"cmp"
	"maps"
	"path"
	"slices"

	"agentgate/internal/compare"
	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/provider"
	"agentgate/internal/source"
	"agentgate/internal/workflow"
	"agentgate/internal/xslices"
)

// comparison is the state of Project.Compare.
type comparison struct {
	*compare.Comparer
	base, head *Project
	// isProviderToggled is set if exactly one of base and head has a session.
	isProviderToggled bool
	// sessionGrants holds the grants of each session, which its agents, skills and nested sessions do not repeat.
	sessionGrants map[string]map[grantKey]bool // by scope
}

type grantKey struct {
	kind model.GrantKind
	key  string
}

func getGrantKey(grant model.Grant) grantKey { return grantKey{grant.Kind, grant.Key} }

func newComparison(base, head *Project) *comparison {
	comparer := compare.New(head.provider.ID.GetProductName(), head.ListFiles)
	return &comparison{Comparer: comparer, base: base, head: head, sessionGrants: map[string]map[grantKey]bool{}}
}

// Compare implements provider.Project.
func (p *Project) Compare(base provider.Project, _ provider.Comparison) []model.Change {
	baseProject, _ := base.(*Project)
	c := newComparison(baseProject, p)
	c.isProviderToggled = (len(baseProject.sessions) == 0) != (len(p.sessions) == 0)
	changes := c.compareSessions()
	changes = append(changes, c.compareDefinitions()...)
	changes = append(changes, c.compareSources()...)
	return slices.DeleteFunc(changes, func(change model.Change) bool {
		if change.Kind != model.KindSession && c.isSharedOnly(change.Path) {
			return true
		}
		// The addition or removal of an agent or a job is worth a line by itself.
		if !change.BuiltIn && (change.Kind == model.KindAgent || change.Kind == model.KindWorkflow) {
			return change.IsEmpty()
		}
		return len(change.Grants)+len(change.Notes) == 0 && !change.ChangesTools()
	})
}

// isSharedOnly reports whether filePath is another provider's file, and only one of the trees configures this provider.
func (c *comparison) isSharedOnly(filePath string) bool {
	return c.isProviderToggled && slices.ContainsFunc(c.head.provider.SharedPatterns, func(pattern string) bool {
		return MatchPath("**/"+pattern, filePath)
	})
}

// compareSessions compares every scope that either tree configures, outer ones first.
func (c *comparison) compareSessions() []model.Change {
	scopes := slices.Concat(slices.Collect(maps.Keys(c.base.sessions)), slices.Collect(maps.Keys(c.head.sessions)))
	slices.SortFunc(scopes, compareDirectories)
	var changes []model.Change
	for _, scope := range slices.Compact(scopes) {
		before, after := c.base.getSession(scope), *c.head.getSession(scope)
		after.Scope = scope
		grants := c.listGrants(before, &after)
		change := c.newChange(before, &after, grants)
		change.Path = cmp.Or(change.Path, before.getPath())
		c.sessionGrants[scope] = xslices.ToSetBy(grants, getGrantKey)
		changes = append(changes, change)
	}
	return changes
}

func compareDirectories(a, b string) int {
	return cmp.Or(model.CompareTrueFirst(a == ".", b == "."), cmp.Compare(a, b))
}

// compareDefinitions compares the subjects other than sessions.
func (c *comparison) compareDefinitions() []model.Change {
	matching := compare.NewMatching(c.base.definitions, c.head.definitions)
	matching.MatchBy(func(subject *Subject) model.Subject { return subject.Subject })
	matching.MatchBy(getRenameKey)
	// An added job continues a removed one, if the comparison of the two has no grant.
	const maxJobRenames = 400
	matching.MatchFunc(maxJobRenames, func(before, after *Subject) bool {
		return before.Job != nil && after.Job != nil && !c.newChange(before, after, c.listGrants(before, after)).Widens
	})
	origins := findOrigins(matching)
	var changes []model.Change
	for _, after := range c.head.definitions {
		before := matching.Predecessors[after]
		switch {
		case before != nil:
			change := c.newChange(before, after, c.listGrants(before, after))
			change.SetPreviousIdentity(before.Name, before.Scope)
			changes = append(changes, change)
		case !after.IsBuiltIn:
			change := c.compareWithEmpty(after)
			if origin := origins[after]; origin != nil {
				grants := c.newChange(origin, after, c.listGrants(origin, after)).Grants
				compare.AddLostRestrictions(&change, origin.Name, grants)
			}
			changes = append(changes, change)
		}
	}
	for _, before := range matching.Removed {
		if !before.IsBuiltIn {
			change := model.NewChange(before.Subject, before.getPath(), model.StatusRemoved)
			change.Before = before.computeCapabilities()
			changes = append(changes, change)
		}
	}
	return changes
}

// findOrigins maps the unmatched agents and skills of the head to those of the same kind that they probably replace.
func findOrigins(matching *compare.Matching[*Subject]) map[*Subject]*Subject {
	getIdentity := func(subject *Subject) compare.Identity {
		return compare.Identity{Name: subject.Name, Prose: compare.NewProse(subject.Description, subject.Body)}
	}
	origins := map[*Subject]*Subject{}
	for _, kind := range []model.Kind{model.KindAgent, model.KindSkill} {
		isCandidate := func(subject *Subject) bool { return subject.Kind == kind && !subject.IsBuiltIn }
		removed, added := xslices.Filter(matching.Removed, isCandidate), xslices.Filter(matching.Added, isCandidate)
		maps.Copy(origins, compare.FindOrigins(removed, added, getIdentity))
	}
	return origins
}

// renameKey is equal for two subjects of one kind that have the same text.
type renameKey struct {
	kind  model.Kind
	prose compare.Prose
	// subject is set if there is no text, so that the key equals no other.
	subject *Subject
}

func getRenameKey(subject *Subject) renameKey {
	key := renameKey{kind: subject.Kind, prose: compare.NewProse(subject.Description, subject.Body)}
	if key.prose == (compare.Prose{}) {
		key.subject = subject
	}
	return key
}

// compareWithEmpty returns the change that adds a subject. Its permissions are compared with those of its session. A
// job is compared with the defaults, because it runs unattended and may not load the session's configuration.
func (c *comparison) compareWithEmpty(after *Subject) model.Change {
	before := &Subject{Subject: after.Subject}
	if after.Evaluator != nil {
		before.Access = c.head.getSession(after.Scope).Access
	}
	switch after.Kind {
	case model.KindAgent:
		before.Tools = nil
	case model.KindWorkflow:
		before.Access = c.head.provider.NewDefaultAccess()
	}
	// The tools of a new agent are its own grants, even if its session gains them too.
	own := &comparison{Comparer: c.Comparer, base: c.base, head: c.head}
	change := own.newChange(before, after, own.listGrants(before, after))
	change.Status = model.StatusAdded
	change.Lost = nil
	return change
}

func (c *comparison) isReportedForSession(scope string, grant model.Grant) bool {
	for !c.sessionGrants[scope][getGrantKey(grant)] {
		if path.Dir(scope) == scope {
			return false
		}
		scope = path.Dir(scope)
	}
	return true
}

func (c *comparison) newChange(before, after *Subject, grants []model.Grant) model.Change {
	change := model.NewChange(after.Subject, after.getPath(), model.StatusModified)
	change.BuiltIn = after.IsBuiltIn
	change.Before = before.computeCapabilities()
	change.After = after.computeCapabilities()
	for _, grant := range grants {
		// A session's new server stands for its tools.
		isServerTool := grant.Kind == model.GrantTool && after.Kind == model.KindSession &&
			grant.Capability == model.CapabilityMCP && !startsServer(before, grant.Tool) && startsServer(after, grant.Tool)
		if isServerTool || c.isSharedOnly(grant.Cause.Path) || c.isReportedForSession(after.Scope, grant) {
			continue
		}
		if grant.Cause.Path == "" {
			grant.Cause = c.locateSubject(before, after).WithReason(grant.Cause.Reason)
		}
		if grant.Kind == model.GrantTool {
			change.Gained = append(change.Gained, grant.Tool)
		}
		change.AddGrant(grant.Key, grant)
	}
	workflow.CompareExposures(before.findExposure(), after.findExposure(), &change)
	if after.Refusal != "" {
		if before.Refusal == "" && after.Kind == model.KindSession {
			change.AddNote("no longer starts, because " + after.Refusal)
		}
		return change
	}
	// A tool that the session loses is not repeated for each of its agents.
	previousSession, session := c.base.getSession(after.Scope), c.head.getSession(after.Scope)
	for _, tool := range before.Tools {
		isLostBySession := after.Kind != model.KindSession && previousSession.hasTool(tool.Name) &&
			!session.hasTool(tool.Name)
		if !after.hasTool(tool.Name) && !isLostBySession && after.Evaluator != nil {
			change.Lost = append(change.Lost, tool.Name)
		}
	}
	if after.Kind == model.KindAgent && change.ChangesTools() {
		delta := model.ToolDelta{Gained: change.Gained, Lost: change.Lost}
		unchangedCount := len(after.Tools) - len(change.Gained)
		change.Toolset = &model.ToolsetChange{UnchangedCount: unchangedCount, Foreground: delta, Background: delta}
	}
	return change
}

func startsServer(subject *Subject, tool string) bool {
	return slices.ContainsFunc(subject.listPrograms(model.ProgramMCPServer), func(server compare.Program) bool {
		return model.MatchGlob(ToServerPattern(server.Name), tool)
	})
}

func (c *comparison) locateSubject(before, after *Subject) model.Cause {
	if span := cmp.Or(after.getSpan(), c.head.getSession(after.Scope).getSpan()); !span.IsZero() {
		return model.NewCause(span)
	}
	return c.LocateRemoved(cmp.Or(before.getSpan(), c.base.getSession(after.Scope).getSpan()))
}

// listGrants returns what after may do and before may not. A subject that stops starting gains nothing, so one that
// starts again is compared with the defaults. If neither starts, they are compared, because another release may.
func (c *comparison) listGrants(before, after *Subject) []model.Grant {
	if after.Refusal != "" && before.Refusal == "" {
		return nil
	}
	if after.Refusal == "" && before.Refusal != "" {
		before = c.head.provider.newDefaultSession()
	}
	serverKinds := []model.ProgramKind{model.ProgramMCPServer, model.ProgramLanguageServer, model.ProgramMonitor}
	helperKinds := []model.ProgramKind{model.ProgramHelper, model.ProgramExecutable}
	const hookKind, commandKind = model.ProgramHook, model.ProgramInjectedCommand
	grants := slices.Concat(
		c.compareAccess(before, after),
		c.CompareHooks(before.listPrograms(hookKind), after.listPrograms(hookKind), c.LocateRemoved),
		c.CompareServers(before.listPrograms(serverKinds...), after.listPrograms(serverKinds...)),
		c.CompareHelpers(before.listPrograms(helperKinds...), after.listPrograms(helperKinds...)),
		c.CompareCommands(before.listPrograms(commandKind), after.listPrograms(commandKind)),
		c.compareSettings(before.Settings, after.Settings),
		xslices.SubtractBy(after.Grants, before.Grants, getGrantKey),
		xslices.SubtractBy(before.Guards, after.Guards, getGrantKey),
	)
	if after.Job != nil {
		grants = append(grants, after.Adapter.CompareJobs(cmp.Or(before.Job, &workflow.Job{}), after.Job)...)
	}
	return grants
}

func (c *comparison) compareAccess(before, after *Subject) []model.Grant {
	if before.Evaluator == nil && after.Evaluator == nil {
		return nil
	}
	pair := accessPair{
		before:      c.base.getAccess(before),
		after:       c.head.getAccess(after),
		forNewTools: &c.head.getSession(after.Scope).Access,
		locate:      c.LocateRemoved,
	}
	if after.Kind == model.KindSession {
		pair.forNewTools = &c.head.provider.newDefaultSession().Access
	}
	return append(pair.listToolGrants(), pair.listCallGrants()...)
}

func (c *comparison) compareSettings(before, after []Settings) []model.Grant {
	previousRoots := map[string]*source.Value{}
	for _, settings := range before {
		previousRoots[settings.Name] = settings.Root
	}
	var grants []model.Grant
	for _, settings := range after {
		grants = append(grants, c.CompareSettings(settings.Table, previousRoots[settings.Name], settings.Root)...)
		delete(previousRoots, settings.Name)
	}
	for _, settings := range before {
		grants = append(grants, c.CompareSettings(settings.Table, previousRoots[settings.Name], nil)...)
	}
	return grants
}

// compareSources returns a change for each path that cannot be reviewed, and that is new or changed.
func (c *comparison) compareSources() []model.Change {
	isKnown := map[string]bool{"": true} // An empty identity stands for a path that has no content.
	for _, unreadable := range c.base.unreadable {
		isKnown[unreadable.Identity] = true
	}
	var changes []model.Change
	for _, unreadable := range c.head.unreadable {
		if isKnown[unreadable.Identity] {
			continue
		}
		change := model.NewChange(c.head.newSourceSubject(unreadable.Path), unreadable.Path, model.StatusUnreadable)
		change.AddGrant(model.Digest(unreadable.Identity), model.Grant{
			Kind:       model.GrantSource,
			Label:      display.Sanitize(unreadable.Path),
			Capability: model.RiskyCapabilities,
			Effect:     model.EffectUnreadable,
			Summary:    "may grant anything: " + unreadable.Cause,
			Cause:      model.Cause{Location: model.Location{Path: unreadable.Path, Line: 1}},
		})
		changes = append(changes, change)
	}
	return changes
}

// ListSubjectGrants implements provider.Project.
func (p *Project) ListSubjectGrants() []provider.SubjectGrants {
	empty := &Project{provider: p.provider}
	gaining, losing := newComparison(empty, p), newComparison(p, empty)
	defaultSession := p.provider.newDefaultSession()
	var all []provider.SubjectGrants
	for _, subject := range p.listSubjects() {
		isSession := subject.Kind == model.KindSession
		listGrants := func() []model.Grant {
			if isSession {
				return gaining.newChange(defaultSession, subject, gaining.listGrants(defaultSession, subject)).Grants
			}
			return gaining.compareWithEmpty(subject).Grants
		}
		listGuards := func() []model.Grant {
			stripped := Subject{Subject: subject.Subject, Access: defaultSession.Access}
			if !isSession {
				stripped.Access = p.getSession(subject.Scope).Access
			}
			guards := model.NewChange(subject.Subject, subject.getPath(), model.StatusModified)
			for _, grant := range losing.listGrants(subject, &stripped) {
				if grant.Effect == model.EffectLosesGuard {
					grant.Cause.Deleted = false
					guards.AddGrant(grant.Key, grant)
				}
			}
			return guards.Grants
		}
		all = append(all, provider.SubjectGrants{
			Subject:    subject.Subject,
			Path:       subject.getPath(),
			View:       p.newView(subject),
			ListGrants: listGrants,
			ListGuards: listGuards,
		})
	}
	for _, change := range gaining.compareSources() {
		all = append(all, provider.NewOpaqueSubject(change))
	}
	return all
}
