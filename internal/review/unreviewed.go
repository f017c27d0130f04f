package review

import (
	"maps"
	"slices"
	"strings"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/policy"
	"agentgate/internal/provider"
)

// Unreviewed is a changed file that may give a coding agent power, and that agentgate does not judge.
type Unreviewed struct {
	Path string `json:"path"`
	// Reason says why the file is not reviewed, and what to do about it.
	Reason string `json:"reason"`
}

// addUnreviewed names the files that we do not judge and that were added, changed or deleted.
func (r *Review) addUnreviewed(p *policy.Policy, base, head *provider.Snapshot) {
	// One file may hold several things that are not reviewed, each with its own reason.
	old := map[Unreviewed]string{}
	for _, file := range base.Unreviewed {
		old[Unreviewed{Path: file.Path, Reason: file.Reason}] = file.Identity
	}
	isInHead := map[Unreviewed]bool{}
	for _, file := range head.Unreviewed {
		key := Unreviewed{Path: file.Path, Reason: file.Reason}
		identity, existed := old[key]
		isInHead[key] = true
		if !existed {
			// A script that no hook runs any more is newly unreviewed, but it has not changed.
			entry, _ := base.Tree.Lookup(file.Path)
			identity = entry.ID
		}
		if identity != file.Identity || identity == "" && !existed {
			r.listUnreviewed(p, file, false)
		}
	}
	for _, file := range base.Unreviewed {
		entry, exists := head.Tree.Lookup(file.Path)
		isUnlisted := !isInHead[Unreviewed{Path: file.Path, Reason: file.Reason}]
		if !exists && file.Path != "." {
			r.listUnreviewed(p, file, true)
		} else if file.IsRestriction && isUnlisted && entry.ID != file.Identity {
			file.Identity = entry.ID
			r.listUnreviewed(p, file, false)
		}
	}
	slices.SortStableFunc(r.Unreviewed, func(a, b Unreviewed) int { return strings.Compare(a.Path, b.Path) })
	r.addApplicationNotes(base, head)
}

// addApplicationNotes names the programs that start the repository's own product, if its source code changed.
func (r *Review) addApplicationNotes(base, head *provider.Snapshot) {
	for _, subject := range slices.Sorted(maps.Keys(head.Applications)) {
		if previous, existed := base.Applications[subject]; existed && previous != head.Applications[subject] {
			note := subject + " runs this repository's own product, whose code changed. Review that code as usual."
			r.SummaryNotes = append(r.SummaryNotes, note)
		}
	}
}

func (r *Review) listUnreviewed(p *policy.Policy, file provider.Unreviewed, isDeleted bool) {
	r.Unreviewed = append(r.Unreviewed, Unreviewed{Path: file.Path, Reason: file.Reason})
	if !p.UnreviewedRequiresApproval {
		return
	}
	key := model.Digest("unreviewed", file.Identity)
	if isDeleted {
		key = model.Digest("deleted", file.Identity)
	}
	change := r.getOrAddChange(model.Subject{Kind: model.KindSource, Name: file.Path, Scope: "."}, file.Path)
	change.Status = model.StatusUnreadable
	change.AddGrant(key, model.Grant{
		Kind:       model.GrantSource,
		Label:      display.Sanitize(file.Path),
		Capability: model.RiskyCapabilities,
		Effect:     model.EffectUnreadable,
		Summary:    "is not reviewed by agentgate, and policy holds changes to such files",
		Cause:      model.Cause{Location: model.Location{Path: file.Path, Line: 1}, Deleted: isDeleted},
	})
}
