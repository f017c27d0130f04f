package store

import (
	"cmp"
	"slices"
	"time"

	"agentgate/internal/model"
	"agentgate/internal/xslices"
)

// The JSON of the types in this file is stored, so fields may be added but not changed.

// The states of an entry in the ledger. It may also be Merged or Closed, as a pull request is.
const (
	Proposed      = "proposed"       // in an open pull request
	Bypassed      = "bypassed"       // merged with an error, or without an approval that it needed
	Direct        = "direct"         // pushed with no pull request
	SideBranch    = "side-branch"    // merged into a branch that is not the default one
	BeforeInstall = "before-install" // merged before the App was there to check it
	ByPolicy      = "policy"         // caused by a change to the organisation's policy
	Baseline      = "baseline"       // found on the branch; how it got there is not known
)

// Event is one change of grants: a pull request, a push, or a change of policy.
type Event struct {
	ID   string `json:"id"`
	Repo int64  `json:"repo"`
	// Seq is the event's index in the history of the default branch, or 0 if it is not on that branch.
	Seq      int64     `json:"seq,omitempty"`
	State    string    `json:"state"`
	Branch   string    `json:"branch"`
	Number   int       `json:"number,omitempty"` // of the pull request
	SHA      string    `json:"sha,omitempty"`
	ReviewID string    `json:"review,omitempty"`
	At       time.Time `json:"at"`

	// Authors wrote the commits that changed the configuration. If there are several, SubjectAuthors may list those of
	// each subject, by its id.
	Authors        []string            `json:"commitAuthors,omitempty"`
	SubjectAuthors map[string][]string `json:"subjectAuthors,omitempty"`
	OpenedBy       string              `json:"openedBy,omitempty"`
	// PushedBy made the direct push, changed the default branch, or pushed those commits to the pull request.
	PushedBy []string `json:"pushedBy,omitempty"`
	MergedBy string   `json:"mergedBy,omitempty"`
	// Participants is what schemas 1 and 4 have for the roles above: the opener or pusher, and then the authors.
	Participants []string `json:"authors,omitempty"`

	// SourceBranches holds the pull request's branch, and the branches that were merged into that.
	SourceBranches []string `json:"sourceBranches,omitempty"`
	// PreviousBranch is set if the event is a change of default branch.
	PreviousBranch string     `json:"previousBranch,omitempty"`
	PolicyEdit     PolicyEdit `json:"policyEdit,omitzero"`
	// Backfilled is set if the event was reconstructed when the repository was first indexed.
	Backfilled bool `json:"backfilled,omitempty"`
	// MergedAt divides the decisions that came before the merge from those after it. GitHub dates a merge to the whole
	// second, so within that second it is the time at which we learned of the merge.
	MergedAt time.Time `json:"mergedAt,omitzero"`
	// Decisions counts the approvals and withdrawals from before the merge that the rows take into account.
	Decisions int `json:"decisions,omitempty"`
	// Omitted counts the rows that were left out. An event on the default branch always has all its rows.
	Omitted int `json:"omitted,omitempty"`
	// Estimated is set where GitHub has not said when the push was made.
	Estimated bool `json:"estimated,omitempty"`
}

// IsOnDefaultBranch reports whether the event is part of the default branch's history.
func (e Event) IsOnDefaultBranch() bool { return e.Seq > 0 }

// PolicyEdit holds the digests of the organisation's policy before and after an event in its repository.
type PolicyEdit struct {
	Before string `json:"before"`
	After  string `json:"after"`
}

// GetOpener returns who opened the pull request, or "".
func (e Event) GetOpener() string {
	if e.Number > 0 && len(e.Participants) > 0 {
		return e.Participants[0]
	}
	return e.OpenedBy
}

// ListPushers returns PushedBy, or the pusher that an earlier schema recorded.
func (e Event) ListPushers() []string {
	if e.State == Direct && !e.Estimated && len(e.Participants) > 0 {
		return e.Participants[:1]
	}
	return e.PushedBy
}

// NarrowPushers returns the event of a pull request with only those pushers who pushed the commits of rows.
func (e Event) NarrowPushers(rows ...LedgerRow) Event {
	if e.Number == 0 || len(rows) == 0 {
		return e
	}
	e.PushedBy = nil
	for i := range rows {
		e.PushedBy = append(e.PushedBy, rows[i].PushedBy...)
	}
	e.PushedBy = xslices.SortUnique(e.PushedBy)
	return e
}

// Author returns whoever opened the pull request or made the push, or else an author. It is "" if none is known.
func (e Event) Author() string {
	for _, login := range slices.Concat(e.Participants, []string{e.OpenedBy}, e.PushedBy, e.Authors) {
		if login != "" {
			return login
		}
	}
	return ""
}

// ListSubjectAuthors returns who wrote the commits that changed a subject.
func (e Event) ListSubjectAuthors(subject model.Subject) []string {
	if authors, ok := e.SubjectAuthors[ComputeSubjectID(e.Repo, subject)]; ok {
		return authors
	}
	return slices.Concat(e.Participants, e.Authors)
}

// Entry is an event with its rows.
type Entry struct {
	Event
	Changes []Change
	Rows    []LedgerRow
}

// Change is all that an event did to one subject. It may grant nothing, as when a prompt is edited.
type Change struct {
	ID        string
	SubjectID string
	Detail    model.Change

	// These are filled in by a View.
	Event Event
	Rows  []LedgerRow
}

// Direction says whether a grant was gained or lost.
type Direction string

// The directions.
const (
	Gained Direction = "gained"
	Lost   Direction = "lost"
)

// LedgerRow is one row of the ledger: one subject gained or lost one grant.
type LedgerRow struct {
	ID string `json:"-"`
	// SubjectID follows renames, while Subject stays as it was at the time.
	SubjectID string        `json:"-"`
	Event     Event         `json:"-"` // filled in by a View
	Subject   model.Subject `json:"subject"`
	Direction Direction     `json:"direction"`
	Grant     Grant         `json:"power"`
	// Persistent is set for a grant that a subject has until a later row removes it. It is not set for a one-time
	// event, such as the loss of a guard.
	Persistent bool `json:"held,omitempty"`
	// AddsGuard is set if the subject gained a guard. Grant is then what the removal of that guard would be.
	AddsGuard bool `json:"addsGuard,omitempty"`
	// GrantID is the id that approvals use. It is set only if the row is one of its review's grants.
	GrantID string `json:"grantId,omitempty"`
	// Unapproved is set if the row needed an approval that it did not have.
	Unapproved bool `json:"unapproved,omitempty"`

	// Authors wrote the commits that introduced the row, and PushedBy pushed them.
	Authors   []string    `json:"authors,omitempty"`
	PushedBy  []string    `json:"pushedBy,omitempty"`
	Approvals []Signature `json:"approvals,omitempty"` // those that were valid at the merge, or are valid now
	// OtherDecisions holds revocations, and approvals that were withdrawn, invalidated or given after the merge.
	OtherDecisions []Signature `json:"otherDecisions,omitempty"`
	// UnattributedApprovers gave an approval, but the row is from schema 1 and does not say whether it counted for this
	// grant.
	UnattributedApprovers []string `json:"unattributedApprovers,omitempty"`

	// Renamed is the subject's other name, on the two rows that carry a grant from an old name to a new one.
	Renamed *model.Subject `json:"renamed,omitempty"`
	// Via lists the merges into other branches that the grant passed through.
	Via []SideMerge `json:"via,omitempty"`
}

// Signature is one person's decision.
type Signature struct {
	Kind   string    `json:"kind"` // as in approval.Decision
	By     string    `json:"by"`
	At     time.Time `json:"at"`
	Reason string    `json:"reason,omitempty"`
}

// SideMerge is a merge into a branch that is not the default one.
type SideMerge struct {
	Number    int         `json:"pull"`
	Branch    string      `json:"branch"`
	MergedBy  string      `json:"mergedBy,omitempty"`
	At        time.Time   `json:"at"`
	Approvals []Signature `json:"approvals,omitempty"`
}

// Grant is the stored form of a model.Grant.
type Grant struct {
	// Key is the same for the same grant, whichever subject has it.
	Key        string           `json:"key"`
	Kind       model.GrantKind  `json:"kind"`
	Label      string           `json:"label"`
	Summary    string           `json:"summary,omitempty"`
	Example    string           `json:"example,omitempty"`
	Rule       string           `json:"rule,omitempty"` // the permission rule that is added or removed, if any
	Risk       model.Risk       `json:"risk"`
	Effect     model.Effect     `json:"effect,omitempty"`
	Capability model.Capability `json:"capabilities"`
	Path       string           `json:"path,omitempty"`
	Line       int              `json:"line,omitempty"`
}

// NewToolGrant returns the grant of having a tool.
func NewToolGrant(tool string, capability model.Capability) Grant {
	effect := model.EffectOnlyReads
	if capability.Has(model.RiskyCapabilities) {
		effect = model.EffectOrdinary
	}
	return Grant{
		Key:        "tool " + tool,
		Kind:       model.GrantTool,
		Label:      tool,
		Risk:       effect.Risk(),
		Effect:     effect,
		Capability: capability,
	}
}

// NewGrant returns the stored form of grant.
func NewGrant(grant model.Grant) Grant {
	stored := Grant{
		Key:     model.Digest(string(grant.Kind), cmp.Or(grant.Key, grant.ID))[:16], // a stored grant has only its id
		Kind:    grant.Kind,
		Label:   grant.Label,
		Summary: grant.Summary,
		Example: grant.Example,
		Rule:    grant.Rule,
	}
	if grant.Kind == model.GrantTool {
		stored = NewToolGrant(grant.Tool, grant.Capability)
	}
	stored.Risk = grant.Risk
	stored.Effect = grant.Effect
	stored.Path = grant.Cause.Path
	stored.Line = grant.Cause.Line
	// A mode, a setting or a policy bears on capabilities that the subject already had, so it is stored under none.
	if grant.Kind == model.GrantReach || grant.Rule != "" || grant.Program != nil {
		stored.Capability = grant.Capability
	}
	return stored
}

// ListLedgerRows returns a row for each grant that a change shows to be gained or lost.
func ListLedgerRows(change *model.Change, classifyTool func(string) model.Capability) []LedgerRow {
	rows := make([]LedgerRow, 0, CountLedgerRows(change))
	reviewedKeys := map[string]bool{}
	for _, grant := range change.Grants {
		stored := NewGrant(grant)
		reviewedKeys[stored.Key] = true
		rows = append(rows, LedgerRow{Subject: change.Subject, Direction: Gained, Grant: stored, GrantID: grant.ID})
	}
	for _, tool := range change.Gained {
		grant := NewToolGrant(tool, classifyTool(tool))
		if !reviewedKeys[grant.Key] {
			rows = append(rows, LedgerRow{Subject: change.Subject, Direction: Gained, Grant: grant})
		}
	}
	for _, tool := range change.Lost {
		grant := NewToolGrant(tool, classifyTool(tool))
		rows = append(rows, LedgerRow{Subject: change.Subject, Direction: Lost, Grant: grant})
	}
	return rows
}

// CountLedgerRows returns the length of the result of ListLedgerRows.
func CountLedgerRows(change *model.Change) int {
	isReviewed := map[string]bool{}
	for i := range change.Grants {
		isReviewed[change.Grants[i].Tool] = isReviewed[change.Grants[i].Tool] ||
			change.Grants[i].Kind == model.GrantTool
	}
	count := len(change.Grants) + len(change.Lost)
	for _, tool := range change.Gained {
		if !isReviewed[tool] {
			count++
		}
	}
	return count
}

// ComputeSubjectGrantKey identifies a grant together with its subject.
func ComputeSubjectGrantKey(subject model.Subject, grant Grant) string {
	return computeProviderID(subject.Provider, string(subject.Kind), subject.Scope, subject.Name, grant.Key)
}

// SubjectGrantKey identifies the row's grant together with its subject.
func (g *LedgerRow) SubjectGrantKey() string { return ComputeSubjectGrantKey(g.Subject, g.Grant) }

// IsSignificant reports whether the row is a grant of its review that is above routine risk, or needed approval.
func (g *LedgerRow) IsSignificant() bool {
	return g.GrantID != "" && g.Grant.Risk != model.RiskRoutine || g.Unapproved || len(g.Approvals) > 0
}

// Approvers returns the logins of those who approved the grant.
func (g *LedgerRow) Approvers() []string { return ListSigners(g.Approvals) }

// ListSigners returns the distinct logins of the signatures.
func ListSigners(signatures []Signature) []string {
	logins := []string{}
	for _, signature := range signatures {
		if !slices.Contains(logins, signature.By) {
			logins = append(logins, signature.By)
		}
	}
	return logins
}

// Approvers returns those who approved every grant of the change that needed approval.
func (c *Change) Approvers() []string {
	approvers := []string{}
	first := true
	for i := range c.Rows {
		grant := &c.Rows[i]
		switch {
		case grant.Unapproved:
			return []string{}
		case len(grant.Approvals) == 0:
		case first:
			approvers = grant.Approvers()
			first = false
		default:
			rowApprovers := grant.Approvers()
			approvers = slices.DeleteFunc(
				approvers,
				func(login string) bool { return !slices.Contains(rowApprovers, login) },
			)
		}
	}
	return approvers
}

// Authors returns those who introduced the change's grants, or who changed its subject if it has none.
func (c *Change) Authors() []string {
	authors := []string{}
	for i := range c.Rows {
		authors = append(authors, c.Rows[i].Authors...)
	}
	if len(c.Rows) == 0 {
		authors = append(authors, c.Event.ListSubjectAuthors(c.Detail.Subject)...)
	}
	return xslices.SortUnique(authors)
}

// NewGrants applies NewGrant to each of grants.
func NewGrants(grants []model.Grant) []Grant {
	converted := make([]Grant, len(grants))
	for i := range grants {
		converted[i] = NewGrant(grants[i])
	}
	return converted
}
