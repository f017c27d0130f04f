package store

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"agentgate/internal/dev/storetest"
)

// oldDetail is a change of schema 1 in which an agent gains Bash, WebFetch and Grep, and loses Write.
const oldDetail = `{"name": "a", "scope": ".", "path": "a.md", "status": "modified", "widens": true,
	"gained": ["Bash", "Grep", "WebFetch"], "lost": ["Write"], "widenings": [
		{"id": "bash", "kind": "tool", "grant": "Bash", "capabilities": ["shell"]},
		{"id": "fetch", "kind": "tool", "grant": "WebFetch", "capabilities": ["network"]}]}`

func TestOldChangesBecomeARowForEachGrant(t *testing.T) {
	const (
		partly = `{"pending": ["bash"], "approvals": [{"by": "maintainer", "at": "%s", "widenings": ["fetch"]}]}`
		before = "1970-01-01T00:00:01Z" // the change is dated 5 seconds later than this
		after  = "1970-01-01T00:00:09Z"
	)
	for name, c := range map[string]struct {
		state, kind, branch, review string
		expected                    string
	}{
		"partly approved": {
			state: Bypassed, kind: ReviewKindPull, branch: "main", review: fmt.Sprintf(partly, before),
			expected: "bypassed 1: Bash unapproved, WebFetch by maintainer",
		},
		"approved after the merge": {
			state: Bypassed, kind: ReviewKindPull, branch: "main", review: fmt.Sprintf(partly, after),
			expected: "bypassed 1: Bash unapproved, WebFetch unapproved",
		},
		"its review cannot be read": {
			state: Bypassed, kind: ReviewKindPull, branch: "main", review: "?",
			expected: "bypassed 1: Bash perhaps by maintainer, WebFetch perhaps by maintainer",
		},
		"a side branch": {
			state: Merged, kind: ReviewKindPull, branch: "release", review: fmt.Sprintf(partly, before),
			expected: "side-branch 0: Bash unapproved, WebFetch by maintainer",
		},
		"before the App": {
			state: Merged, kind: ReviewKindCommit, branch: "main", review: `{"pending": ["bash", "fetch"]}`,
			expected: "before-install 1: Bash, WebFetch",
		},
	} {
		t.Run(name, func(t *testing.T) {
			ctx := t.Context()
			s := openStore(t, storetest.NewAddress(t))
			requireNoError(t, s.SaveInstallation(ctx, 1, "acme", false))
			requireNoError(t, s.SaveRepo(ctx, Repo{ID: 2, Installation: 1, DefaultBranch: "main"}))
			requireNoError(t, s.exec(ctx, `INSERT INTO reviews
				(id, repo_id, kind, number, seq, head_sha, base_sha, base_ref, verdict, digest, grants, authors, detail, created_at)
				VALUES ('r', 2, $1, 3, 1, '', '', $2, '', '', '{}', '[]', $3, 0)`, c.kind, c.branch, c.review))
			requireNoError(t, s.exec(ctx, `INSERT INTO changes
				(id, repo_id, agent_id, name, widens, capabilities, state, number, sha, review_id, author, approvers, at, detail)
				VALUES ('c', 2, 'x', 'a', TRUE, 0, $1, 3, '', 'r', 'author', 'maintainer', 6000, $2)`, c.state, oldDetail))
			requireNoError(t, s.upgradeChanges(ctx))
			requireNoError(t, s.upgradeChanges(ctx)) // the second time it finds nothing to do

			view, err := s.LoadView(ctx, []int64{2})
			requireNoError(t, err)
			changes, err := view.ListChanges(ctx, LedgerFilter{Author: "author"}, Page{Limit: 10})
			if err != nil || len(changes) != 1 || len(changes[0].Rows) != 4 {
				t.Fatalf("got %+v, %v", changes, err)
			}
			event := changes[0].Event
			if actual := fmt.Sprint(
				event.State,
				" ",
				event.Seq,
				": ",
				describeRows(changes[0].Rows),
			); actual != c.expected {
				t.Errorf("got %q, expected %q", actual, c.expected)
			}
			if approvers := changes[0].Approvers(); len(approvers) > 0 {
				t.Errorf("%v approved the whole change", approvers)
			}
		})
	}
}

func describeRows(grants []LedgerRow) string {
	var described []string
	for _, g := range grants {
		switch {
		case !g.IsSignificant():
		case g.Unapproved:
			described = append(described, g.Grant.Label+" unapproved")
		case len(g.Approvals) > 0:
			described = append(described, g.Grant.Label+" by "+g.Approvals[0].By)
		case len(g.UnattributedApprovers) > 0:
			described = append(described, g.Grant.Label+" perhaps by "+g.UnattributedApprovers[0])
		default:
			described = append(described, g.Grant.Label)
		}
	}
	slices.Sort(described)
	return strings.Join(described, ", ")
}
