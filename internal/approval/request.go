package approval

import (
	"fmt"
	"slices"
	"strings"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/policy"
	"agentgate/internal/xslices"
)

// Grant is what an approval needs to know about one grant of a review. Its JSON is stored with the review.
type Grant struct {
	Capability  model.Capability `json:"capabilities"`
	Kind        model.GrantKind  `json:"kind,omitempty"`
	Risk        model.Risk       `json:"risk,omitempty"`
	Exempt      bool             `json:"notHeld,omitempty"`    // policy lets it pass without approval
	Invalidated bool             `json:"lapsed,omitempty"`     // it is pending because its approval was invalidated
	OnceMerged  bool             `json:"onceMerged,omitempty"` // as in model.Grant
}

// Grants holds a review's grants by id.
type Grants map[string]Grant

// CollectGrants returns the grants of the changes whose status this is.
func (s *Status) CollectGrants(changes []model.Change) Grants {
	active := s.IndexByGrant()
	invalidated := IDs{}
	for _, invalidation := range s.Invalidated {
		for _, id := range invalidation.GrantIDs {
			invalidated[id] = true
		}
	}
	grants := Grants{}
	for i := range changes {
		for _, grant := range changes[i].Grants {
			grants[grant.ID] = Grant{
				Capability:  grant.Capability,
				Kind:        grant.Kind,
				Risk:        grant.Risk,
				Exempt:      !active.Pending[grant.ID] && len(active.ApprovedBy[grant.ID]) == 0,
				Invalidated: invalidated[grant.ID],
				OnceMerged:  grant.OnceMerged,
			}
		}
	}
	return grants
}

// IDs returns the ids of all the grants.
func (g Grants) IDs() IDs {
	ids := make(IDs, len(g))
	for id := range g {
		ids[id] = true
	}
	return ids
}

// ListIDsRequiringApproval returns the ids of the grants that need approval, sorted.
func (g Grants) ListIDsRequiringApproval() []string {
	var ids []string
	for id, grant := range g {
		if !grant.Exempt {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids
}

// Request is an attempt to approve a review, by someone with write access.
type Request struct {
	Login      string
	Teams      []string // see TeamsNamed
	IsAdmin    bool
	Via        string
	PullAuthor string
	Grants     Grants
	// Authored holds the grants that this person pushed or committed.
	Authored IDs
}

// Evaluate returns the grants that the person may accept, and a rejection if others require approval too.
// It returns no grants unless at least one of them needed approval.
func (r Request) Evaluate(p *policy.Policy) (covers IDs, rejection string) {
	quotedLogin := display.Quote(r.Login)
	mayApproveOwn := r.IsAdmin && p.AdminSelfApproval && r.Via == ViaComment
	if strings.EqualFold(r.Login, r.PullAuthor) && !mayApproveOwn {
		return nil, fmt.Sprintf("%s cannot approve their own pull request. %s", quotedLogin, r.describeAlternative(p))
	}

	approver := approverIdentity{login: r.Login, teams: r.Teams}
	covers = IDs{}
	var accepted, authored, reserved int
	for id, grant := range r.Grants {
		groups := p.FindApproverGroups(model.Grant{Kind: grant.Kind, Capability: grant.Capability, Risk: grant.Risk})
		counter := &accepted
		switch {
		case r.Authored[id] && !mayApproveOwn:
			counter = &authored
		case !approver.mayApprove(groups):
			counter = &reserved
		default:
			covers[id] = true
		}
		if !grant.Exempt {
			*counter++
		}
	}

	switch {
	case authored > 0:
		grants := display.FormatCount(authored, "new grant")
		rejection = fmt.Sprintf(
			"%s cannot approve %s that they pushed themselves. %s",
			quotedLogin,
			grants,
			r.describeAlternative(p),
		)
	case reserved > 0:
		rejection = fmt.Sprintf(
			"Policy names other approvers than %s for %s.",
			quotedLogin,
			display.FormatCount(reserved, "new grant"),
		)
	}
	if accepted == 0 {
		return nil, rejection
	}
	if rejection != "" {
		rejection += " The approval counts for the rest."
	}
	return covers, rejection
}

func (r Request) describeAlternative(p *policy.Policy) string {
	if r.IsAdmin && p.AdminSelfApproval {
		return "An admin may, but only by commenting `/agentgate approve`."
	}
	return "Someone else with write access must."
}

// ListApproverTeams returns the teams that a policy names as approvers, as org/team.
func ListApproverTeams(p *policy.Policy) []string {
	var teams []string
	for _, group := range p.Approvers {
		for _, name := range group.From {
			if strings.Contains(name, "/") {
				teams = append(teams, name)
			}
		}
	}
	return xslices.SortUnique(teams)
}

type approverIdentity struct {
	login string
	teams []string
}

func (p approverIdentity) isMemberOf(group policy.ApproverGroup) bool {
	return group.Includes(append([]string{p.login}, p.teams...))
}

// mayApprove reports whether the person's approval counts for a grant for which policy names those groups.
func (p approverIdentity) mayApprove(groups []policy.ApproverGroup) bool {
	return len(groups) == 0 || slices.ContainsFunc(groups, p.isMemberOf)
}
