package dashboard

import (
	"slices"

	"agentgate/internal/model"
	"agentgate/internal/xslices"

	"agentgate/internal/app/store"
)

// maxVersions limits the versions with which a subject's page compares it.
const maxVersions = 10

// drift is the comparison of a subject with its copies.
type drift struct {
	EqualCount  int // of the other copies that have the same behaviour
	Versions    []versionRow
	HiddenCount int // of the versions past maxVersions
}

type versionRow struct {
	subjectRow
	EqualCount int
	Looser     []store.Grant // what the other copy is granted over this one
	Tighter    []store.Grant // what this one is granted over the other
}

// Verdict returns which copy is looser.
func (v versionRow) Verdict() tag {
	switch {
	case len(v.Looser) > 0 && len(v.Tighter) > 0:
		return tag{"looser in part", classWarn}
	case len(v.Looser) > 0:
		return tag{"looser", classBad}
	case len(v.Tighter) > 0:
		return tag{"tighter", classGood}
	}
	return tag{"not compared yet", classNone}
}

func (r *request) compareCopies(subject store.Subject) (drift, error) {
	versions, err := r.view.ListVersions(r.ctx, subject.Subject)
	if err != nil {
		return drift{}, err
	}
	var result drift
	for _, version := range versions {
		if version.Digest == subject.Version {
			result.EqualCount += version.Copies - 1
			continue
		}
		if len(result.Versions) == maxVersions {
			result.HiddenCount++
			continue
		}
		other, err := r.view.LoadSubject(r.ctx, version.ExampleID)
		if err != nil {
			return drift{}, err
		}
		row := versionRow{
			subjectRow: subjectRow{Subject: other, Repo: r.newRepoLink(other.Repo)},
			EqualCount: version.Copies - 1,
		}
		// Schema 1 stored no evaluator, and a plugin from another repository has none.
		isComparable := subject.Evaluator != "" && other.Evaluator != "" || subject.Kind == model.KindPlugin
		if isComparable {
			if row.Looser, err = r.listGrantsOver(&other, &subject); err != nil {
				return drift{}, err
			}
			if row.Tighter, err = r.listGrantsOver(&subject, &other); err != nil {
				return drift{}, err
			}
		}
		if isComparable && len(row.Looser)+len(row.Tighter) == 0 {
			result.EqualCount += version.Copies
		} else {
			result.Versions = append(result.Versions, row)
		}
	}
	return result, nil
}

// listGrantsOver returns the grants of replacing base with head, the most harmful first. The evaluators compare tools,
// modes and rules. Programs and other grants are compared by the identity that a review gives them.
func (r *request) listGrantsOver(head, base *store.Subject) ([]store.Grant, error) {
	grants := slices.Concat(
		xslices.SubtractBy(head.Detail.Grants, base.Detail.Grants, getGrantKey),
		xslices.SubtractBy(base.Detail.Guards, head.Detail.Guards, getGrantKey),
	)
	grants = slices.DeleteFunc(grants, func(grant store.Grant) bool {
		isReachable := grant.Kind == model.GrantReach && (base.Capabilities | base.Reaches).Has(grant.Capability)
		return isReachable || grant.Kind == model.GrantTool || grant.Kind == model.GrantPermission || grant.Rule != ""
	})
	if head.Evaluator != "" && base.Evaluator != "" {
		evaluators, err := r.evaluators.loadEvaluators(r.ctx, head.Evaluator, base.Evaluator)
		if err != nil {
			return nil, err
		}
		for _, grant := range evaluators[head.Evaluator].Compare(evaluators[base.Evaluator]) {
			// The tools and the mode of a skill or a plugin are its session's, not the copy's.
			if head.Kind == model.KindAgent || grant.Rule != "" {
				grants = append(grants, store.NewGrant(grant))
			}
		}
	}
	slices.SortStableFunc(grants, compareByRisk)
	return grants, nil
}

func getGrantKey(grant store.Grant) string { return grant.Key }
