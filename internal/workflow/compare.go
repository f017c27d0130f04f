package workflow

import (
	"cmp"
	"fmt"
	"slices"

	"agentgate/internal/compare"
	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/secret"
	"agentgate/internal/xslices"
)

// CompareJobs returns the grants in the options, triggers, actors and tokens of job that previous does not have.
// For a new job, previous is the zero Job. A grant without a cause applies to the whole step.
func (a *Adapter) CompareJobs(previous, job *Job) []model.Grant {
	return slices.Concat(
		a.compareOptions(previous, job),
		compareLaunch(previous, job),
		compareTriggers(previous, job),
		compareActors(previous, job),
		compareTokens(previous, job),
		compareCredentials(previous, job),
		compareHardening(previous, job),
	)
}

type optionKey struct {
	name, value string
	restricts   bool
}

func indexOptions(job *Job) map[optionKey]bool {
	return xslices.ToSetBy(job.Options, func(option Option) optionKey {
		return optionKey{name: option.Name, value: option.Value, restricts: option.Restricts}
	})
}

// compareOptions returns a grant for each added option and each removed restriction.
func (a *Adapter) compareOptions(previous, job *Job) []model.Grant {
	before := indexOptions(previous)
	after := indexOptions(job)
	var grants []model.Grant
	for _, option := range job.Options {
		// The items of a new allowlist are exceptions to a new restriction, so they grant nothing.
		list := optionKey{name: option.Name, restricts: true}
		isInNewList := after[list] && !before[list]
		if !option.Restricts && !isInNewList && !before[optionKey{name: option.Name, value: option.Value}] {
			grant := newOptionGrant("set", option)
			grant.Summary = cmp.Or(option.Summary, "passes "+display.Quote(grant.Label)+" to "+a.Product)
			if option.Effect == model.EffectUnreadable && option.Summary == "" {
				grant.Summary += ", whose effect cannot be read from this repository"
			}
			grants = append(grants, grant)
		}
	}
	for _, option := range previous.Options {
		if option.Restricts && !after[optionKey{name: option.Name, value: option.Value, restricts: true}] {
			grant := newOptionGrant("unset", option)
			grant.Effect = model.EffectLosesGuard
			grant.Summary = "is no longer limited by " + display.Quote(grant.Label)
			grant.Cause = model.Cause{}
			grants = append(grants, grant)
		}
	}
	return append(grants, a.listRemovedUnknownOptions(previous, job)...)
}

// listRemovedUnknownOptions omits an option whose value changed, because the new value is already a grant.
func (a *Adapter) listRemovedUnknownOptions(previous, job *Job) []model.Grant {
	before := indexOptions(previous)
	after := indexOptions(job)
	isChanged := map[string]bool{}
	for key := range after {
		isChanged[key.name] = isChanged[key.name] || !before[key]
	}
	var grants []model.Grant
	for _, option := range previous.Options {
		if option.IsUnknown && !isChanged[option.Name] && !after[optionKey{name: option.Name, value: option.Value}] {
			grant := newOptionGrant("unset", option)
			grant.Effect = model.EffectOrdinary
			grant.Summary = "no longer passes " + display.Quote(grant.Label) + " to " + a.Product
			grant.Cause = model.Cause{Reason: "agentgate cannot tell whether it was a restriction"}
			grants = append(grants, grant)
		}
	}
	return grants
}

func newOptionGrant(key string, option Option) model.Grant {
	text := option.Name
	if option.Value != "" {
		text += ": " + secret.MaskNamed(option.Name, option.Value)
	}
	return model.Grant{
		Kind:       model.GrantSetting,
		Key:        model.Digest(key, option.Name, option.Value),
		Label:      compare.FormatLabel(text),
		Capability: model.RiskyCapabilities,
		Effect:     option.Effect,
		Setting:    compare.FormatLabel(option.Name),
		Summary:    option.Summary,
		Cause:      model.Cause{Location: option.Span.Location()},
	}
}

func compareTokens(previous, job *Job) []model.Grant {
	var grants []model.Grant
	for _, permission := range job.Token {
		covers := func(other Permission) bool { return other.Covers(permission) }
		if permission.Access == NoAccess || slices.ContainsFunc(previous.Token, covers) {
			continue
		}
		text := permission.String()
		grant := model.Grant{
			Kind:       model.GrantToken,
			Key:        fmt.Sprint(text, " ", permission.IsAppToken),
			Label:      compare.FormatLabel("token " + text),
			Capability: model.CapabilityWrite | model.CapabilityNetwork,
			Effect:     classifyPermission(permission),
			Setting:    compare.FormatLabel(permission.Scope),
			Token:      compare.FormatLabel(text),
			Summary:    "has a token with " + display.Quote(text),
			Cause:      model.Cause{Location: cmp.Or(permission.Span, job.Span).Location(), Reason: permission.Reason},
		}
		if permission.Scope == DefaultScopes {
			grant.Token = ""
			grant.Summary = "has a token with the repository's default permissions, which may include writing"
			grant.Cause.Location = job.Span.Location()
		}
		if permission.IsAppToken {
			grant.Label = compare.FormatLabel("app token " + text)
		}
		grants = append(grants, grant)
	}
	return grants
}

func classifyPermission(permission Permission) model.Effect {
	publishingScopes := []string{AllScopes, "actions", "contents", "deployments", "packages", "pages", "workflows"}
	switch {
	case permission.Access == ReadAccess:
		return model.EffectOnlyReads
	case slices.Contains(publishingScopes, permission.Scope):
		return model.EffectPublishes
	}
	return model.EffectOrdinary
}
