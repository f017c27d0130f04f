package workflow

import (
	"cmp"
	"slices"
	"strings"

	"agentgate/internal/compare"
	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/xslices"
)

// compareTriggers returns a grant for each event and activity type that is added to job.
func compareTriggers(previous, job *Job) []model.Grant {
	var grants []model.Grant
	for _, trigger := range job.Triggers {
		names := []string{trigger.Event}
		i := slices.IndexFunc(previous.Triggers, func(other Trigger) bool { return other.Event == trigger.Event })
		if i >= 0 {
			names = listAddedActivities(previous.Triggers[i], trigger)
		}
		for _, name := range names {
			grant := newTriggerGrant(name, "on "+name, trigger.Span)
			grant.Event = compare.FormatLabel(name)
			grant.Summary = "is started by " + display.Quote(name)
			if trigger.IsPublic() && job.IsOpenToAnyone() && !job.Gate.ChecksActor() {
				grant.Effect = model.EffectOpenToOutsiders
				grant.Summary += ", which people without write access can cause"
			}
			grants = append(grants, grant)
		}
	}
	return grants
}

func listAddedActivities(previous, current Trigger) []string {
	if len(previous.Types) == 0 {
		return nil
	}
	if len(current.Types) == 0 {
		return []string{current.Event}
	}
	var names []string
	for _, activity := range current.Types {
		if !slices.Contains(previous.Types, activity) {
			names = append(names, current.Event+"."+activity)
		}
	}
	return names
}

func newTriggerGrant(key, text string, span model.Span) model.Grant {
	return model.Grant{
		Kind:       model.GrantTrigger,
		Key:        key,
		Label:      compare.FormatLabel(text),
		Capability: model.CapabilitySpawn,
		Cause:      model.Cause{Location: span.Location()},
	}
}

// compareActors returns a grant for each added account and each removed check of the actor.
func compareActors(previous, job *Job) []model.Grant {
	grants := slices.Concat(
		compareAllowedAccounts("user", previous.AllowedUsers, job.AllowedUsers),
		compareAllowedAccounts("bot", previous.AllowedBots, job.AllowedBots),
	)
	isPublic := slices.ContainsFunc(job.Triggers, Trigger.IsPublic)
	if previous.ChecksActor && !job.ChecksActor && isPublic {
		grant := newTriggerGrant("unchecked", "no check of write access", job.Span)
		grant.Effect = model.EffectOpenToOutsiders
		grant.Summary = "no longer checks that whoever starts it has write access"
		grants = append(grants, grant)
	}
	if predicate, isRemoved := previous.Gate.FindRemovedPredicate(job.Gate); isRemoved {
		grant := newTriggerGrant("without "+predicate.Text, "without "+predicate.Text, cmp.Or(job.Gate.Span, job.Span))
		grant.Summary = "can be started without " + display.Quote(predicate.Text)
		if added := job.Gate.listAddedActorChecks(previous.Gate); len(added) > 0 {
			grant.Cause.Reason = "its condition now tests " + display.QuoteAll(added, 4)
		}
		if isPublic && job.IsOpenToAnyone() {
			grant.Effect = model.EffectOpenToOutsiders
		}
		grants = append(grants, grant)
	}
	return grants
}

// compareAllowedAccounts compares the exceptions to the action's rule that only people with write access may start it.
func compareAllowedAccounts(kind string, before, after []Word) []model.Grant {
	known := xslices.ToSetBy(before, normalizeAccount)
	var grants []model.Grant
	for _, name := range after {
		if known["*"] || known[normalizeAccount(name)] {
			continue
		}
		key := kind + " " + normalizeAccount(name)
		grant := newTriggerGrant(key, "started by "+key, name.Span)
		grant.Summary = "can be started by the " + kind + " " + display.Quote(name.Text)
		if name.Text == "*" {
			grant.Summary = "can be started by any " + kind
		}
		if kind == "user" {
			grant.Summary += ", without write access"
		}
		if kind == "user" || name.Text == "*" {
			grant.Effect = model.EffectOpenToOutsiders
		}
		grants = append(grants, grant)
	}
	return grants
}

func normalizeAccount(name Word) string {
	return strings.TrimSuffix(strings.ToLower(name.Text), "[bot]")
}

// listAddedActorChecks returns the texts of the actor checks that g has and previous does not.
func (g Gate) listAddedActorChecks(previous Gate) []string {
	isKnown := xslices.ToSetBy(slices.Concat(previous.Alternatives...), func(predicate Predicate) string {
		return predicate.Text
	})
	var texts []string
	for _, predicate := range slices.Concat(g.Alternatives...) {
		if predicate.ChecksActor && !isKnown[predicate.Text] {
			isKnown[predicate.Text] = true
			texts = append(texts, predicate.Text)
		}
	}
	return texts
}
