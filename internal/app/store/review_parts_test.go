package store

import (
	"fmt"
	"maps"
	"testing"

	"agentgate/internal/approval"
	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/policy"
	"agentgate/internal/review"
)

func TestALargeReviewIsStoredInPartsAndLoadsWhole(t *testing.T) {
	ctx := t.Context()
	s, view := openTestView(t)
	whole := review.New(review.EffectivePolicy{Policy: &policy.Policy{}})
	whole.Approvals = []approval.Record{{By: "first"}, {By: "second"}}
	for i := range 2*maxPartGrants/100 + 1 {
		whole.Changes = append(whole.Changes, newToolChange(fmt.Sprint("agent", i), 100))
		whole.Pending = append(whole.Pending, whole.Changes[i].Grants[0].ID)
		record := &whole.Approvals[i/30]
		record.GrantIDs = append(record.GrantIDs, whole.Changes[i].Grants[1].ID)
	}
	for i := range maxPartItems + 1 {
		whole.Findings = append(
			whole.Findings,
			&model.Finding{Subject: model.NewSessionSubject("."), Message: fmt.Sprint(i)},
		)
	}
	var id string
	for _, sha := range []string{"first", "second"} {
		stored := &Review{Repo: 1, Kind: ReviewKindPull, HeadSHA: sha, Detail: whole}
		_, err := s.SaveReview(ctx, stored)
		requireNoError(t, err)
		id = stored.ID
	}
	if count := countTableRows(t, s, "review_parts"); count != 4 {
		t.Errorf("got %d rows of parts, expected 4 that both reviews share", count)
	}

	loaded, err := s.LoadReview(ctx, id)
	requireNoError(t, err)
	actual, err := display.MarshalJSON(loaded.Detail)
	requireNoError(t, err)
	expected, err := display.MarshalJSON(whole)
	requireNoError(t, err)
	if string(actual) != string(expected) {
		t.Error("the loaded review differs from the saved one")
	}
	listed, err := s.ListReviews(ctx, 1, ReviewKindPull, 0)
	requireNoError(t, err)
	for i, r := range append(listed, loaded) {
		if !maps.Equal(r.Grants, whole.Grants()) {
			t.Errorf("review %d has %d grants, expected the %d saved ones", i, len(r.Grants), len(whole.Grants()))
		}
	}

	allIDs := whole.Grants().IDs()
	for _, covered := range []approval.IDs{nil, {whole.Changes[0].Grants[0].ID: true}, allIDs} {
		if _, ids, err := s.LoadGrantIDs(ctx, id, covered); err != nil || !maps.Equal(ids, allIDs) {
			t.Errorf("with %d covered, got %d grant ids and the error %v", len(covered), len(ids), err)
		}
	}

	last, err := view.LoadReviewPart(ctx, id, 2)
	requireNoError(t, err)
	state := last.Detail.IndexByGrant()
	grants := last.Detail.Changes[0].Grants
	if len(state.Pending) != 1 || !state.Pending[grants[0].ID] ||
		fmt.Sprint(state.ApprovedBy[grants[1].ID]) != "[second]" {
		t.Errorf("the last part has the approval state %v", state)
	}
	if _, err := view.LoadReviewPart(ctx, id, 3); IgnoreNotFound(err) != nil || err == nil {
		t.Errorf("a part past the last gives the error %v", err)
	}
}
