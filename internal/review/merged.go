package review

import (
	"agentgate/internal/model"
	"agentgate/internal/provider"
	"agentgate/internal/xslices"
)

// addMerged adds what shows only once the change meets the newer commits of its base branch.
func (r *Review) addMerged(merged *Review, proposal provider.Proposal) {
	// A line of the merged tree is a line of the head only where the file is the same in both.
	inHead := func(location model.Location) model.Location {
		inMerge, _ := proposal.Merged.Tree.Lookup(location.Path)
		own, _ := proposal.Head.Tree.Lookup(location.Path)
		if own.ID != inMerge.ID {
			return model.Location{Path: location.Path, Line: 1}
		}
		return location
	}

	known := pairFindings(r.Findings, merged.Findings, nil)
	for _, finding := range merged.Findings {
		if known[finding] == nil {
			finding.Location = inHead(finding.Location)
			finding.Message = "Once merged with the base branch: " + finding.Message
			finding.Fix = nil
			r.Findings = append(r.Findings, finding)
		}
	}
	sortBySeverity(r.Findings)

	named := xslices.ToSetBy(r.Unreviewed, func(file Unreviewed) string { return file.Path })
	for _, file := range merged.Unreviewed {
		if !named[file.Path] {
			r.Unreviewed = append(r.Unreviewed, file)
		}
	}

	for _, change := range merged.Changes {
		for i := range change.Grants {
			change.Grants[i].OnceMerged = true
			change.Grants[i].Cause.Location = inHead(change.Grants[i].Cause.Location)
		}
		if len(change.Grants) > 0 {
			r.includeChange(change)
		}
	}
}

// includeChange adds a change from another comparison, or those of its grants that the review lacks.
func (r *Review) includeChange(other model.Change) {
	count := len(r.Changes)
	change := r.getOrAddChange(other.Subject, other.Path)
	if len(r.Changes) > count {
		*change = other
		return
	}
	for _, grant := range other.Grants {
		if change.IncludeGrant(grant) && grant.Kind == model.GrantTool {
			change.Gained = append(change.Gained, grant.Tool)
			change.After |= grant.Capability
		}
	}
	change.Gained = xslices.SortUnique(change.Gained)
}
