package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"agentgate/internal/approval"
	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/review"
	"agentgate/internal/xslices"
)

// Group holds the grants of a review that have the same effect and the same approvals. Reports give each group one
// line, so that their length follows the number of effects and not the size of the change.
type Group struct {
	Risk model.Risk
	// Title says what the grants allow, such as "Can run any code without a prompt". It holds none of the
	// repository's text.
	Title      string
	Pending    bool
	ApprovedBy []string
	Entries    []Entry

	topic  topic
	status string // a message that says why the group needs no approval, or ""
}

// Entry is what one subject gains in a group, or what several subjects gain identically.
type Entry struct {
	Subjects []Name
	// Text is a message that describes the grant, or that introduces Items. It is empty if the title is enough.
	Text string
	// Items holds tools or permission rules, as they are written.
	Items []string
	// Reasons holds messages that say why the causes have this result.
	Reasons    []string
	Example    string
	Edits      []model.Edit
	Causes     []model.Cause // the first in each file
	OnceMerged bool

	capability    model.Capability // what a gain of tools or of reach is about
	repeatedParts []string         // the parts whose edits are omitted, because an earlier entry has them
}

// changeGrants is some of the grants of one change.
type changeGrants struct {
	change *model.Change
	grants []model.Grant
}

// GroupGrants sorts a review's grants into groups, the riskiest first.
func GroupGrants(r *review.Review) []Group {
	groups := buildGroups(listChangeGrants(r.Changes), r.IndexByGrant())
	for i := range groups {
		groups[i].status = groups[i].describeApproval()
	}
	return groups
}

// GroupChangeGrants sorts the grants of one change into groups, without regard to approvals.
func GroupChangeGrants(change *model.Change) []Group {
	return buildGroups([]changeGrants{{change, change.Grants}}, approval.State{})
}

func listChangeGrants(changes []model.Change) []changeGrants {
	all := make([]changeGrants, len(changes))
	for i := range changes {
		all[i] = changeGrants{&changes[i], changes[i].Grants}
	}
	return all
}

// groupKey is what the grants of one group have in common.
type groupKey struct {
	topic      topic
	pending    bool
	approvedBy string
}

func (g Group) computeKey() groupKey {
	return groupKey{g.topic, g.Pending, strings.Join(g.ApprovedBy, " ")}
}

func buildGroups(all []changeGrants, state approval.State) []Group {
	var singles []Group // each has one entry, of one subject
	for _, part := range all {
		for _, grants := range splitIntoEntries(part.grants, state) {
			singles = append(singles, newGroup(part.change, grants, state))
		}
	}
	groups := xslices.Map(groupBy(singles, Group.computeKey), mergeGroups)
	slices.SortStableFunc(groups, func(a, b Group) int {
		return cmp.Or(
			cmp.Compare(b.Risk.Rank(), a.Risk.Rank()),
			cmp.Compare(b.rankPending(), a.rankPending()),
			a.topic.compare(b.topic),
		)
	})
	return groups
}

func (g Group) isApproved() bool { return !g.Pending && len(g.ApprovedBy) > 0 }

func (g Group) rankPending() int {
	if g.Pending {
		return 1
	}
	return 0
}

// splitIntoEntries puts together the grants of one subject that can be shown as one list.
func splitIntoEntries(grants []model.Grant, state approval.State) [][]model.Grant {
	type entryKey struct {
		groupKey
		form       grantFormat
		onceMerged bool
		id         string
	}
	return groupBy(grants, func(grant model.Grant) entryKey {
		key := entryKey{form: selectFormat(grant), onceMerged: grant.OnceMerged}
		key.topic = classifyGrant(grant)
		key.pending = state.Pending[grant.ID]
		key.approvedBy = strings.Join(state.ApprovedBy[grant.ID], " ")
		switch key.form {
		case formatSentence:
			key.id = grant.ID
		case formatToken:
			key.id = grant.Cause.Reason // it says which token has the permission
		}
		return key
	})
}

// newGroup makes a group of one entry.
func newGroup(change *model.Change, grants []model.Grant, state approval.State) Group {
	entry := newEntry(change, grants)
	group := Group{topic: classifyGrant(grants[0])}
	group.Risk = group.topic.risk
	group.Pending, group.ApprovedBy = state.Summarize(grants[:1])

	format := selectFormat(grants[0])
	if format == formatToolList || format == formatTitleOnly {
		for _, grant := range grants {
			entry.capability |= grant.Capability
		}
		if added := entry.capability &^ change.Before; added != 0 {
			entry.capability = added
		} else {
			group.topic.hadCapability = true
		}
		group.topic.capability = selectRiskiest(entry.capability)
	}
	group.Entries = []Entry{entry}
	return group
}

func newEntry(change *model.Change, grants []model.Grant) Entry {
	entry := Entry{Subjects: []Name{newChangeName(change)}, OnceMerged: grants[0].OnceMerged}
	format := selectFormat(grants[0])
	for _, grant := range grants {
		switch format {
		case formatToolList:
			entry.Items = append(entry.Items, grant.Tool)
		case formatAllowRules, formatRemovedRules:
			entry.Items = append(entry.Items, grant.Rule)
		case formatEvents, formatToken:
			entry.Items = append(entry.Items, grant.Event+grant.Token)
		case formatSentence:
			entry.Text = grant.Summary
		}
		if grant.Cause.Reason != "" {
			entry.Reasons = append(entry.Reasons, grant.Cause.Reason)
		}
		if entry.Example == "" && grant.Example != grant.Rule {
			entry.Example = grant.Example
		}
		entry.Edits = append(entry.Edits, selectEdits(grant)...)
		entry.Causes = append(entry.Causes, grant.Cause)
	}
	entry.Items = xslices.Deduplicate(entry.Items)
	entry.Reasons = xslices.Deduplicate(entry.Reasons)
	entry.Causes = keepFirstPerFile(entry.Causes)
	switch format {
	case formatToolList:
		entry.Items = SortTools(entry.Items)
	case formatRemovedRules:
		entry.Text = "no longer limited by"
	case formatEvents:
		entry.Text = "is started by"
	case formatToken:
		entry.Text = "has a token with"
	}
	return entry
}

// selectEdits returns what a grant's summary does not already say.
func selectEdits(grant model.Grant) []model.Edit {
	switch {
	case grant.Mode != "":
		return nil
	case len(grant.Edits) == 0 && grant.Program != nil && isTruncatedByQuote(grant.Program.Command):
		return []model.Edit{{Part: "command", New: grant.Program.Command}}
	}
	return grant.Edits
}

func keepFirstPerFile(causes []model.Cause) []model.Cause {
	var kept []model.Cause
	for _, inFile := range groupBy(causes, func(cause model.Cause) string { return cause.Path }) {
		if inFile[0].Path != "" {
			kept = append(kept, slices.MinFunc(inFile, func(a, b model.Cause) int { return a.Line - b.Line }))
		}
	}
	return kept
}

// mergeGroups joins groups that have one key. Subjects that gain exactly the same then share an entry.
func mergeGroups(groups []Group) Group {
	var entries []Entry
	common := groups[0].Entries[0].capability
	for _, group := range groups {
		entries = append(entries, group.Entries...)
		common &= group.Entries[0].capability
	}
	merged := groups[0]
	merged.Title = merged.topic.formatTitle(common)
	merged.Entries = nil
	for _, members := range groupBy(entries, Entry.computeMergeKey) {
		entry := members[0]
		for _, other := range members[1:] {
			entry.Subjects = append(entry.Subjects, other.Subjects...)
			entry.Causes = append(entry.Causes, other.Causes...)
		}
		entry.Subjects = xslices.Deduplicate(entry.Subjects)
		entry.Causes = keepFirstPerFile(entry.Causes)
		merged.Entries = append(merged.Entries, entry)
	}
	removeRepeatedEdits(merged.Entries)
	return merged
}

// removeRepeatedEdits keeps each edit only in the first entry that has it, as when many hooks load one changed file.
// It compares the lines that are shown.
func removeRepeatedEdits(entries []Entry) {
	firstIndexes := map[string]int{}
	for i := range entries {
		entry := &entries[i]
		entry.Edits = xslices.Filter(entry.Edits, func(edit model.Edit) bool {
			key := strings.Join(FormatEdit(edit), "\n")
			if first, found := firstIndexes[key]; found && first < i {
				entry.repeatedParts = append(entry.repeatedParts, edit.Part)
				return false
			}
			firstIndexes[key] = i
			return true
		})
	}
}

// computeMergeKey is the same for two entries that would be printed identically, apart from their subjects and causes.
func (e Entry) computeMergeKey() string {
	return fmt.Sprintf("%q %q %q %q %t", e.Text, e.Items, e.Reasons, e.Edits, e.OnceMerged)
}

const onceMergedNote = "(once merged with the base branch)"

// FormatSubjects names the entry's subjects, as a message. More than limit are only counted.
func (e Entry) FormatSubjects(limit int) string { return formatNames(e.Subjects, limit) }

// FormatGrants says what is granted, as a message with up to limit items.
func (e Entry) FormatGrants(limit int) string {
	grants := joinNonEmpty(" ", e.Text, formatItems(e.Items, limit))
	if e.OnceMerged {
		grants = joinNonEmpty(" ", grants, onceMergedNote)
	}
	return grants
}

// FormatDetails returns sentences that explain the entry, as a message. It is empty if there are none.
func (e Entry) FormatDetails() string { return joinNonEmpty(" ", e.formatReasons(), e.formatExample()) }

func (e Entry) formatReasons() string {
	var sentences []string
	for _, reason := range takeFirst(e.Reasons, 2) {
		if len(e.Subjects) > 1 {
			reason = "for each: " + reason
		}
		sentences = append(sentences, capitalize(strings.TrimSuffix(reason, "."))+".")
	}
	if len(e.repeatedParts) > 0 {
		sentences = append(sentences, "Edited as above: "+QuoteList(xslices.Deduplicate(e.repeatedParts), 3)+".")
	}
	return strings.Join(sentences, " ")
}

func (e Entry) formatExample() string {
	if e.Example == "" {
		return ""
	}
	return "For example: " + display.Quote(e.Example)
}

// ListSubjects returns the subjects of all the group's entries.
func (g Group) ListSubjects() []Name {
	names := xslices.FlatMap(g.Entries, func(entry Entry) []Name { return entry.Subjects })
	return xslices.Deduplicate(names)
}

// FormatSubjects names the group's subjects, as a message. More than limit are only counted.
func (g Group) FormatSubjects(limit int) string { return formatNames(g.ListSubjects(), limit) }

// FormatLine summarizes the group in one message, with up to limit subjects, items and sentences.
func (g Group) FormatLine(limit int) string {
	return joinNonEmpty(": ", g.Title+" ("+g.FormatSubjects(limit)+")", g.formatGrants(limit))
}

// formatGrants summarizes the entries without their subjects, with up to limit items and sentences.
func (g Group) formatGrants(limit int) string {
	lists, others := g.splitEntries()
	parts := []string{formatItems(g.listItems(lists), limit)}
	for _, entry := range takeFirst(others, limit) {
		parts = append(parts, entry.FormatGrants(limit))
	}
	if len(others) > limit {
		parts = append(parts, fmt.Sprintf("and %d more", len(others)-limit))
	}
	return joinNonEmpty("; ", xslices.Deduplicate(parts)...)
}

// splitEntries tells the entries that are plain lists, and so can be summed up as one list, from the others.
func (g Group) splitEntries() (lists, others []Entry) {
	for _, entry := range g.Entries {
		if entry.Text == "" && !entry.OnceMerged {
			lists = append(lists, entry)
		} else {
			others = append(others, entry)
		}
	}
	return lists, others
}

// listItems returns each tool or rule of the entries once.
func (g Group) listItems(entries []Entry) []string {
	items := xslices.FlatMap(entries, func(entry Entry) []string { return entry.Items })
	if g.topic.kind == model.GrantTool {
		return SortTools(xslices.Deduplicate(items))
	}
	return xslices.Deduplicate(items)
}

// describeApproval says why a group needs no approval, as a message. It is empty if the group is pending or routine.
func (g Group) describeApproval() string {
	switch {
	case g.Pending:
		return ""
	case len(g.ApprovedBy) > 0:
		return "✅ approved by " + display.QuoteAll(g.ApprovedBy, 3)
	case g.Risk == model.RiskRoutine:
		return ""
	}
	return "allowed by policy"
}

// describeAffectedAgents says once which agents share in the grants of sessions, as a message. It is empty if none do.
func describeAffectedAgents(r *review.Review) string {
	var names []string
	count := 0
	for _, change := range r.Changes {
		if change.Kind != model.KindSession {
			continue
		}
		for _, grant := range change.Grants {
			names = append(names, grant.Reaches...)
			count = max(count, grant.ReachCount)
		}
	}
	names = xslices.Deduplicate(names)
	if len(names) == 0 {
		return ""
	}
	shown := takeFirst(names, 5)
	list := display.QuoteAll(shown, len(shown))
	if more := max(count, len(names)) - len(shown); more > 0 {
		list = QuoteList(shown, len(shown)) + " and " + display.FormatCount(more, "more agent")
	}
	return "The main session's settings also apply to " + list + "."
}
