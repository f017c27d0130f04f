package audit

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"agentgate/internal/app/inventory"
	"agentgate/internal/app/store"
	"agentgate/internal/dev/fakehub"
	"agentgate/internal/dev/jobtest"
	"agentgate/internal/dev/treetest"
)

func newAgentFile(name, tools string) fakehub.Files {
	return fakehub.Files{".claude/agents/" + name + ".md": treetest.Agent(name, "tools: "+tools)}
}

func newHookFiles(script string) fakehub.Files {
	const settings = `{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "sh \"$CLAUDE_PROJECT_DIR/stop.sh\""}]}]}}`
	return fakehub.Files{".claude/settings.json": settings, "stop.sh": script}
}

var unrelatedFile = fakehub.Files{"README.md": "Unrelated."}

// A testHistory is a repository whose ledger a test updates by hand.
type testHistory struct {
	*fakehub.Repo
	fixture *jobtest.Fixture
	t       *testing.T
}

// commitInOrder makes a chain of commits on top of parent, by first, second and third, and returns the last.
func (h testHistory) commitInOrder(parent string, changes ...fakehub.Files) string {
	for i, files := range changes {
		parent = h.Commit([]string{"first", "second", "third"}[i], parent, files)
	}
	return parent
}

// pushAndRecord has "pusher" move the default branch to sha, and updates the ledger.
func (h testHistory) pushAndRecord(sha string) {
	h.ForcePush("pusher", "main", sha)
	h.updateLedger()
}

func (h testHistory) updateLedger() {
	ctx, j := h.t.Context(), h.fixture.NewJob(h.Repo)
	p, err := j.LoadFreshPolicy(ctx)
	h.fixture.RequireNoError(err)
	snapshot, err := j.NewReader().LoadSnapshot(ctx, p.EffectivePolicy, h.GetTip("main"))
	h.fixture.RequireNoError(err)
	h.fixture.RequireNoError(
		UpdateLedger(ctx, j, &inventory.State{SHA: h.GetTip("main"), Policy: p, Snapshot: snapshot}),
	)
}

// formatLatestAuthors formats the newest event as "SUBJECT DIRECTION GRANT by AUTHORS", without its rows for Read. A
// change that has no row is "SUBJECT by AUTHORS".
func (h testHistory) formatLatestAuthors() string {
	events, err := h.fixture.Store.ListLatestEvents(h.t.Context(), h.ID, 1)
	h.fixture.RequireNoError(err)
	entry, err := h.fixture.Store.LoadEntry(h.t.Context(), events[0])
	h.fixture.RequireNoError(err)
	var lines []string
	for _, row := range entry.Rows {
		if row.Grant.Label != "Read" {
			label, _, _ := strings.Cut(row.Grant.Label, " ")
			lines = append(lines, fmt.Sprint(row.Subject.Name, " ", row.Direction, " ", label, " by ", row.Authors))
		}
	}
	for _, change := range entry.Changes {
		if !slices.ContainsFunc(
			entry.Rows,
			func(row store.LedgerRow) bool { return row.SubjectID == change.SubjectID },
		) {
			lines = append(
				lines,
				fmt.Sprint(change.Detail.Name, " by ", entry.ListSubjectAuthors(change.Detail.Subject)),
			)
		}
	}
	slices.Sort(lines)
	return strings.Join(lines, ", ")
}

func TestAuthorsAreThoseWhoseCommitsIntroducedTheRow(t *testing.T) {
	withBash, readOnly := newAgentFile("a", "Read, Bash"), newAgentFile("a", "Read")
	const bashByFirst = "a gained Bash by [first]"
	fixture := jobtest.New(t)
	for name, test := range map[string]struct {
		play     func(h testHistory, start string)
		expected string
	}{
		"an unrelated commit follows": {
			func(h testHistory, start string) { h.pushAndRecord(h.commitInOrder(start, withBash, unrelatedFile)) },
			bashByFirst,
		},
		"each commit has its own row": {
			func(h testHistory, start string) {
				h.pushAndRecord(h.commitInOrder(start, withBash, newAgentFile("b", "Read, Edit"), unrelatedFile))
			},
			bashByFirst + ", b gained Edit by [second], b lost Write by [second]",
		},
		"removed and added again": {
			func(h testHistory, start string) {
				h.pushAndRecord(h.commitInOrder(start, withBash, readOnly, withBash))
			},
			"a gained Bash by [third]",
		},
		"a pushed merge commit": {
			func(h testHistory, start string) {
				h.pushAndRecord(h.MergeCommit("merger", start, h.commitInOrder(start, withBash, unrelatedFile), nil))
			},
			bashByFirst,
		},
		"a merge commit that adds a grant itself": {
			func(h testHistory, start string) {
				h.pushAndRecord(h.MergeCommit("merger", start, h.commitInOrder(start, withBash), newAgentFile("b", "Read, Write, Edit")))
			},
			bashByFirst + ", b gained Edit by [merger]",
		},
		"a merged branch repeats the grant": {
			func(h testHistory, start string) {
				earlier := h.Commit("earlier", start, withBash)
				first := h.MergeCommit("merger", h.commitInOrder(start, withBash), earlier, nil)
				h.pushAndRecord(h.MergeCommit("merger", first, h.Commit("later", start, withBash), nil))
			},
			bashByFirst,
		},
		"a rename follows": {
			func(h testHistory, start string) {
				renamed := strings.Replace(withBash[treetest.Path], "name: a", "name: c", 1)
				h.pushAndRecord(h.commitInOrder(start, withBash, fakehub.Files{treetest.Path: renamed}))
			},
			"c gained Bash by [first]",
		},
		"a prompt is edited": {
			func(h testHistory, start string) {
				h.pushAndRecord(h.commitInOrder(start, withBash, newAgentFile("b", "Read, Write\nmodel: haiku")))
			},
			bashByFirst + ", b by [second]",
		},
		"a new hook whose script another edits": {
			func(h testHistory, start string) {
				h.pushAndRecord(h.commitInOrder(start, newHookFiles("make a"), newHookFiles("make b"), withBash))
			},
			"a gained Bash by [third], main gained Stop by [first second]",
		},
		"more commits than are compared": {
			func(h testHistory, start string) {
				tip := h.commitInOrder(start, withBash)
				for range maxBlamedCommits {
					tip = h.Commit("second", tip, nil)
				}
				h.pushAndRecord(h.MergeCommit("merger", start, tip, nil))
			},
			bashByFirst,
		},
		"a force push drops a grant": {
			func(h testHistory, start string) {
				h.pushAndRecord(h.commitInOrder(start, withBash))
				h.pushAndRecord(h.commitInOrder(start, unrelatedFile))
			},
			"a lost Bash by []",
		},
		"a force push restores a squashed grant": {
			func(h testHistory, start string) {
				squash := h.Open(fakehub.Proposal{Head: h.commitInOrder(start, withBash)}).MergeWith("merger", fakehub.Squash)
				h.pushAndRecord(h.Commit("second", squash, readOnly))
				h.pushAndRecord(h.Commit("third", squash, unrelatedFile))
			},
			bashByFirst,
		},
		"a force push restores a grant that a merged branch repeats": {
			func(h testHistory, start string) {
				granted := h.commitInOrder(start, withBash)
				h.pushAndRecord(h.Commit("second", granted, readOnly))
				h.pushAndRecord(h.MergeCommit("merger", granted, h.Commit("third", start, withBash), nil))
			},
			bashByFirst,
		},
		"the repository's policy loads another file": {
			func(h testHistory, start string) {
				// The older release does not load a file that starts with a byte order mark.
				pinVersion := func(version string) fakehub.Files {
					return fakehub.Files{".github/agentgate.yml": "claude-version: " + version + "\n"}
				}
				ignored := fakehub.Files{".claude/agents/c.md": "\ufeff" + treetest.Agent("c", "tools: Bash")}
				maps.Copy(ignored, pinVersion("2.1.197"))
				h.pushAndRecord(h.Commit("third", start, ignored))
				h.pushAndRecord(h.commitInOrder(h.GetTip("main"), withBash, pinVersion("2.1.358")))
			},
			".github/agentgate.yml gained claude-version by [second], " + bashByFirst + ", c gained Bash by [second]",
		},
	} {
		t.Run(name, func(t *testing.T) {
			files := newAgentFile("b", "Read, Write")
			maps.Copy(files, readOnly)
			repo := fixture.AddRepo(strings.NewReplacer(" ", "-", "'", "").Replace(name), files)
			h := testHistory{Repo: repo, fixture: fixture, t: t}
			position := store.LedgerPosition{SHA: repo.GetTip("main"), At: time.Now()}
			fixture.RequireNoError(fixture.Store.SetLedgerPosition(t.Context(), repo.ID, position))
			test.play(h, repo.GetTip("main"))
			if actual := h.formatLatestAuthors(); actual != test.expected {
				t.Errorf("got %q, expected %q", actual, test.expected)
			}
		})
	}
}

func TestChainBranchChange(t *testing.T) {
	for name, test := range map[string]struct {
		changedAt time.Time
		expected  string
	}{
		"no later push":  {time.Unix(3, 0), "xc"},
		"a later push":   {time.Unix(2, 0), "xb bc"},
		"the lost event": {time.Time{}, "xc"},
	} {
		change := store.DefaultBranchChange{At: test.changedAt}
		var actual []string
		for _, p := range chainBranchChange(parseActivity("0a ab bc"), store.LedgerPosition{SHA: "x"}, "c", change) {
			actual = append(actual, p.Before+p.After)
		}
		if strings.Join(actual, " ") != test.expected {
			t.Errorf("%s: got %q, expected %q", name, actual, test.expected)
		}
	}
}
