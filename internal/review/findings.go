package review

import (
	"cmp"
	"slices"
	"strings"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/provider"
)

// maxExisting is how many of the base's findings a review keeps to show.
const maxExisting = 2000

// findingKey is what a finding keeps when its line moves.
type findingKey struct {
	rule     string
	severity model.Severity
	value    string
	about    model.Subject
	path     string
}

// pairFindings returns, for each current finding, the old one that it continues, if any. Successors maps the
// subjects that were renamed or moved to what they are now.
func pairFindings(
	old, current []*model.Finding, successors map[model.Subject]model.Subject,
) map[*model.Finding]*model.Finding {
	// Of several findings that are alike, those that stayed in place are taken as the old ones.
	relaxations := []func(*findingKey){
		func(*findingKey) {},
		func(key *findingKey) { key.path = "" },
		func(key *findingKey) {
			key.path = ""
			key.about.Scope = ""
		},
	}
	paired := map[*model.Finding]*model.Finding{}
	taken := map[*model.Finding]bool{}
	for _, relax := range relaxations {
		keyOf := func(finding *model.Finding, subject model.Subject) findingKey {
			key := findingKey{
				rule:     finding.Rule,
				severity: finding.Severity,
				value:    finding.Value,
				about:    subject,
				path:     finding.Path,
			}
			relax(&key)
			return key
		}
		waiting := map[findingKey][]*model.Finding{}
		for _, finding := range old {
			if !taken[finding] {
				key := keyOf(finding, cmp.Or(successors[finding.Subject], finding.Subject))
				waiting[key] = append(waiting[key], finding)
			}
		}
		for _, finding := range current {
			key := keyOf(finding, finding.Subject)
			if paired[finding] == nil && len(waiting[key]) > 0 {
				paired[finding] = waiting[key][0]
				taken[waiting[key][0]] = true
				waiting[key] = waiting[key][1:]
			}
		}
	}
	return paired
}

// addFindings tells the head's new findings from those that the base had too.
func (r *Review) addFindings(old, current []*model.Finding, oldTexts textIndex) {
	paired := pairFindings(old, current, r.mapSuccessors())
	r.FixedCount = len(old) - CountFindings(old, model.SeverityNotice)
	for _, finding := range current {
		previous := paired[finding]
		if previous != nil && finding.Severity != model.SeverityNotice {
			r.FixedCount--
		}
		switch {
		case finding.Suppressed != "":
			if previous == nil || previous.Suppressed == "" {
				r.addSuppressed(finding)
			}
		case finding.Severity == model.SeverityNotice:
			if previous == nil && !oldTexts.hasLineOf(finding) {
				r.Findings = append(r.Findings, finding)
			}
		case previous == nil:
			r.Findings = append(r.Findings, finding)
		default:
			r.Existing = append(r.Existing, finding)
		}
	}
	sortBySeverity(r.Findings)
	sortBySeverity(r.Existing)
	r.ExistingCount = len(r.Existing)
	r.Existing = r.Existing[:min(len(r.Existing), maxExisting)]
}

func (r *Review) mapSuccessors() map[model.Subject]model.Subject {
	successors := map[model.Subject]model.Subject{}
	for _, change := range r.Changes {
		old := change.Subject
		old.Name = cmp.Or(change.OldName, change.Name)
		old.Scope = cmp.Or(change.OldScope, change.Scope)
		successors[old] = change.Subject
	}
	return successors
}

func sortBySeverity(findings []*model.Finding) {
	slices.SortStableFunc(findings, func(a, b *model.Finding) int { return b.Severity.Rank() - a.Severity.Rank() })
}

// addSuppressed lists a finding that the change sets aside. Setting an error aside needs approval, unless the
// policy itself makes the exception.
func (r *Review) addSuppressed(finding *model.Finding) {
	r.Suppressed = append(r.Suppressed, finding)
	if finding.Severity != model.SeverityError || finding.Excepted {
		return
	}
	subject := finding.Subject
	subject.Name = cmp.Or(subject.Name, finding.Path)
	r.getOrAddChange(subject, finding.Path).AddGrant(model.Digest(finding.Rule, finding.Value), model.Grant{
		Kind:       model.GrantPolicy,
		Label:      "suppressed " + finding.Rule,
		Capability: model.RiskyCapabilities,
		Summary:    "suppresses an error of the rule `" + finding.Rule + "`: " + display.Quote(finding.Suppressed),
		Cause:      model.Cause{Location: finding.Location},
	})
}

// textIndex holds one side's agents and skills, to tell which lines a change wrote.
type textIndex struct {
	byPath    map[string]string
	bySubject map[model.Subject]string
}

func indexTexts(snapshot *provider.Snapshot) textIndex {
	index := textIndex{byPath: map[string]string{}, bySubject: map[model.Subject]string{}}
	for _, file := range snapshot.ListFiles() {
		if file.Subject.Kind != "" {
			index.byPath[file.Path] = file.Text
			index.bySubject[file.Subject] = file.Text
		}
	}
	return index
}

// newBaseFilter leaves out the base's agents and skills that are unchanged, and on which the head has nothing to
// report. No finding of theirs could tell an old finding from a new one.
func newBaseFilter(oldTexts textIndex, head *provider.Snapshot, findings []*model.Finding) func(path string) bool {
	unchanged := indexTexts(head).byPath
	hasFinding := map[model.Subject]bool{}
	for _, finding := range findings {
		if finding.Severity != model.SeverityNotice || finding.Suppressed != "" {
			delete(unchanged, finding.Path)
			hasFinding[finding.Subject] = true
		}
	}
	// A subject's finding can be in another file, as when the settings give an agent a forbidden mode.
	for _, file := range head.ListFiles() {
		if hasFinding[file.Subject] {
			delete(unchanged, file.Path)
		}
	}
	return func(path string) bool {
		text, isUnchanged := unchanged[path]
		return !isUnchanged || text != oldTexts.byPath[path]
	}
}

// hasLineOf reports whether the finding is on a line that its file, or its subject, already had in the base.
func (t textIndex) hasLineOf(finding *model.Finding) bool {
	old, found := t.byPath[finding.Path]
	if !found {
		old = t.bySubject[finding.Subject]
	}
	if old == "" || finding.Span.IsZero() {
		return false
	}
	if old == finding.Span.File.Text {
		return true
	}
	line := finding.Span.File.LineAt(finding.Span.Start).Text()
	return strings.Contains(old, "\n"+line+"\n") || strings.Contains(old, "\n"+line+"\r")
}
