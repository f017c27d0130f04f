package rules

import (
	"slices"
	"strings"

	"agentgate/internal/model"
	"agentgate/internal/policy"
	"agentgate/internal/provider"
)

// FindViolations returns one violation for each forbidden server or plugin, and at most one for any other item.
func (r *Run) FindViolations(subject provider.Subject, item policy.ForbidItem) []provider.Evidence {
	switch item.Key {
	case policy.ForbidTool:
		return keepFirst(removeExempt(subject.FindTool(item.Value), item))
	case policy.ForbidCapability:
		capability, _ := model.ParseCapability(item.Value)
		return keepFirst(subject.FindCapability(capability))
	case policy.ForbidWithoutPrompt:
		return subject.FindCallWithoutPrompt(item.Value)
	case policy.ForbidMCPServer:
		violations := removeExempt(subject.FindServers(item.Value), item)
		if subject.GetPlacement().Session != nil {
			return keepFirst(violations)
		}
		return violations
	case policy.ForbidPermissionMode:
		return keepFirst(matchAttributes(subject.ListModes(), item, item.Value))
	case policy.ForbidModel:
		return keepFirst(matchAttributes(subject.ListModels(), item, strings.ToLower(item.Value)))
	case policy.ForbidPlugin:
		return r.findPluginViolations(subject, item)
	case policy.ForbidMCPHost:
		return r.findHostViolations(subject, item)
	}
	return nil
}

func keepFirst(violations []provider.Evidence) []provider.Evidence {
	return violations[:min(len(violations), 1)]
}

func removeExempt(violations []provider.Evidence, item policy.ForbidItem) []provider.Evidence {
	return slices.DeleteFunc(
		violations,
		func(violation provider.Evidence) bool { return item.IsExempt(violation.Spellings...) },
	)
}

func matchAttributes(attributes []provider.Attribute, item policy.ForbidItem, pattern string) []provider.Evidence {
	matches := func(name string) bool { return model.MatchGlob(pattern, name) }
	var violations []provider.Evidence
	for _, attribute := range attributes {
		isMatch := slices.ContainsFunc(attribute.Names, matches) || slices.Contains(attribute.Aliases, pattern)
		if isMatch && !item.IsExempt(slices.Concat(attribute.Names, attribute.Aliases)...) {
			violations = append(violations, attribute.Evidence)
		}
	}
	return violations
}

func (r *Run) findPluginViolations(subject provider.Subject, item policy.ForbidItem) []provider.Evidence {
	violations := matchAttributes(subject.ListPlugins(), item, item.Value)
	if session := subject.GetPlacement().Session; session != nil {
		for _, inherited := range keepFirst(r.getSessionViolations(session, item)) {
			inherited.IsFromSession = true
			violations = append(violations, inherited)
		}
	}
	return violations
}

func (r *Run) findHostViolations(subject provider.Subject, item policy.ForbidItem) []provider.Evidence {
	var violations []provider.Evidence
	for _, server := range subject.ListRemoteServers() {
		if host := model.ParseHost(
			server.URL,
		); host != "" && model.MatchGlob(item.Value, host) &&
			!item.IsExempt(host) {
			violations = append(violations, provider.Evidence{Span: server.Span, Key: server.Name})
		}
	}
	if session := subject.GetPlacement().Session; session != nil {
		for _, inherited := range r.getSessionViolations(session, item) {
			if subject.UsesServer(inherited.Key) {
				inherited.IsFromSession = true
				return append(violations, inherited)
			}
		}
	}
	return violations
}

type sessionItem struct {
	session provider.Subject
	item    policy.ForbidItem
}

// getSessionViolations is computed once for all the agents and skills of a session.
func (r *Run) getSessionViolations(session provider.Subject, item policy.ForbidItem) []provider.Evidence {
	return r.sessionViolations.Get(sessionItem{session: session, item: item}, func() []provider.Evidence {
		return r.FindViolations(session, item)
	})
}

// IsInScope reports whether entry's item applies to subject.
func IsInScope(subject provider.Subject, entry policy.ForbidEntry, item policy.ForbidItem) bool {
	id := subject.ID()
	return entry.CoversProvider(id.Provider) && entry.Covers(id.Kind, item) &&
		entry.Matches(id.Name, subject.GetPlacement().Path)
}

// IsReportedForSession reports whether a violation comes from the settings of a session that has its own finding. One
// line of the settings gives one finding, however many agents and skills share it.
func (r *Run) IsReportedForSession(
	subject provider.Subject, entry policy.ForbidEntry, item policy.ForbidItem, violation provider.Evidence,
) bool {
	placement := subject.GetPlacement()
	return violation.IsFromSession && placement.IsSessionListed && IsInScope(placement.Session, entry, item) &&
		len(r.getSessionViolations(placement.Session, item)) > 0
}
