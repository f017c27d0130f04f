package store

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"agentgate/internal/builtin"

	"agentgate/internal/approval"
	"agentgate/internal/model"
)

// legacyChange is a row of the feed as schema 1 has it: a whole agent's change, with one author and its approvers.
type legacyChange struct {
	Change
	author    string
	approvers string
}

// legacyReview is what the upgrade needs from a review of schema 1.
type legacyReview struct {
	kind, branch string
	readable     bool

	Pending   []string `json:"pending"`
	Approvals []struct {
		By        string    `json:"by"`
		At        time.Time `json:"at"`
		Widenings []string  `json:"widenings"`
	} `json:"approvals"`
}

// upgradeChanges gives each change of schema 1 an entry, and a row for each of its grants. Each repository has a
// transaction of its own, so an interrupted upgrade goes on from where it stopped.
func (s *Store) upgradeChanges(ctx context.Context) error {
	repos, err := queryAll(ctx, s, scanValue[int64], `SELECT DISTINCT repo_id FROM changes WHERE entry_id = ''`)
	if err != nil {
		return err
	}
	for _, repo := range repos {
		if err := s.InTx(ctx, func(tx *Store) error { return tx.upgradeRepoChanges(ctx, repo) }); err != nil {
			return fmt.Errorf("cannot convert the changes of repository %d: %w", repo, err)
		}
	}
	return nil
}

func (s *Store) upgradeRepoChanges(ctx context.Context, repo int64) error {
	groups, err := s.removeLegacyChanges(ctx, repo)
	if err != nil {
		return err
	}
	defaultBranch, err := queryOne(ctx, s, scanValue[string], `SELECT default_branch FROM repos WHERE id = $1`, repo)
	if IgnoreNotFound(err) != nil {
		return err
	}
	seq, err := queryOne(ctx, s, scanValue[int64], `SELECT COALESCE(MAX(seq), 0) FROM entries WHERE repo_id = $1`, repo)
	if err != nil {
		return err
	}
	for _, group := range groups {
		entry, err := s.convertLegacyChanges(ctx, group, defaultBranch)
		if err != nil {
			return err
		}
		if slices.Contains([]string{Merged, Bypassed, Direct, BeforeInstall}, entry.State) {
			seq++
			entry.Seq = seq
			entry.ID = ComputeEventID(repo, seq)
		}
		if err := s.SaveEntry(ctx, entry); err != nil {
			return err
		}
		if err := s.FollowRenames(ctx, entry); err != nil {
			return err
		}
	}
	return nil
}

// removeLegacyChanges deletes a repository's old rows, and returns them grouped by their review, oldest first.
func (s *Store) removeLegacyChanges(ctx context.Context, repo int64) ([][]legacyChange, error) {
	const query = `SELECT id, agent_id, repo_id, state, number, sha, review_id, at, author, approvers, detail
		FROM changes WHERE repo_id = $1 AND entry_id = '' ORDER BY at, review_id`
	rows, err := queryAll(ctx, s, func(c *legacyChange) columns {
		return columns{
			&c.ID, &c.SubjectID, &c.Event.Repo, &c.Event.State, &c.Event.Number, &c.Event.SHA, &c.Event.ReviewID,
			millisColumn{&c.Event.At}, &c.author, &c.approvers, asJSON(&c.Detail),
		}
	}, query, repo)
	if err != nil {
		return nil, err
	}
	var groups [][]legacyChange
	for i, row := range rows {
		if i == 0 || row.Event.ReviewID != rows[i-1].Event.ReviewID {
			groups = append(groups, nil)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], row)
	}
	return groups, s.exec(ctx, `DELETE FROM changes WHERE repo_id = $1 AND entry_id = ''`, repo)
}

func (s *Store) convertLegacyChanges(ctx context.Context, rows []legacyChange, defaultBranch string) (*Entry, error) {
	entry := &Entry{Event: rows[0].Event}
	review, err := s.loadLegacyReview(ctx, entry.ReviewID)
	if err != nil {
		return nil, err
	}
	entry.ID = ComputeProposalID(entry.Repo, entry.Number)
	entry.Branch = cmp.Or(review.branch, defaultBranch)
	entry.Participants = strings.Fields(rows[0].author)
	merged := entry.State == Merged || entry.State == Bypassed
	switch {
	case merged && review.kind == ReviewKindPull && entry.Branch != defaultBranch:
		entry.State = SideBranch
	case entry.State == Merged && review.kind == ReviewKindCommit:
		entry.State = BeforeInstall
	}

	decisions, err := s.ListDecisions(ctx, entry.Repo, entry.Number)
	if err != nil {
		return nil, err
	}
	activeApprovals := approval.ListActiveApprovals(
		approval.FilterDecisionsUntil(decisions, entry.At.Add(time.Second-time.Millisecond)),
	)

	for _, row := range rows {
		change := &row.Detail
		for _, grant := range ListLedgerRows(change, builtin.Engine().Providers.Get(model.ProviderClaude).ClassifyTool) {
			// Only an agent's own tools were recorded both when gained and when lost.
			grant.Persistent = grant.Grant.Kind == model.GrantTool && !change.BuiltIn
			grant.Authors = entry.Participants
			review.attribute(&grant, entry.Event, strings.Fields(row.approvers))
			if grant.Unapproved && entry.State == Bypassed && len(grant.Approvals) == 0 {
				// Schema 1 left an approval out of the review if the merge came before the check had run again.
				grant.UnattributedApprovers = listApprovers(grant.GrantID, activeApprovals)
			}
			entry.Rows = append(entry.Rows, grant)
		}
		entry.Changes = append(entry.Changes, Change{ID: row.ID, Detail: *change})
	}
	return entry, nil
}

func listApprovers(grantID string, approvals []approval.Decision) []string {
	var logins []string
	for _, decision := range approvals {
		if decision.Covers[grantID] {
			logins = append(logins, decision.Login)
		}
	}
	return logins
}

func (s *Store) loadLegacyReview(ctx context.Context, id string) (legacyReview, error) {
	var detail string
	into := func(r *legacyReview) columns { return columns{&r.kind, &r.branch, &detail} }
	review, err := queryOne(ctx, s, into, `SELECT kind, base_ref, detail FROM reviews WHERE id = $1`, id)
	review.readable = err == nil && json.Unmarshal([]byte(detail), &review) == nil
	return review, IgnoreNotFound(err)
}

// attribute works out from the review which of a change's approvers approved this grant.
func (r *legacyReview) attribute(grant *LedgerRow, event Event, approvers []string) {
	if !grant.IsSignificant() || event.State == BeforeInstall {
		return
	}
	if !r.readable {
		grant.UnattributedApprovers = approvers
		grant.Unapproved = event.State != Merged && len(approvers) == 0
		return
	}
	for _, decision := range r.Approvals {
		if !slices.Contains(decision.Widenings, grant.GrantID) {
			continue
		}
		// Schema 1 could count an approval that came after the merge. GitHub dates a merge to the whole second.
		signature := Signature{Kind: approval.Approve, By: decision.By, At: decision.At}
		if event.State != Proposed && decision.At.Truncate(time.Second).After(event.At) {
			grant.OtherDecisions = append(grant.OtherDecisions, signature)
		} else {
			grant.Approvals = append(grant.Approvals, signature)
		}
	}
	onlyLate := len(grant.Approvals) == 0 && len(grant.OtherDecisions) > 0
	grant.Unapproved = onlyLate || slices.Contains(r.Pending, grant.GrantID)
}
