package audit

import (
	"strings"
	"testing"
	"time"

	"agentgate/internal/app/store"
	"agentgate/internal/github"
)

// parseActivity reads moves such as "ab bc", oldest first, and numbers them from 1.
func parseActivity(moves string) []push {
	var activity []push
	for i, branchPush := range strings.Fields(moves) {
		next := push{ID: int64(i + 1), Before: branchPush[:1], After: branchPush[1:], At: time.Unix(int64(i+1), 0)}
		activity = append([]push{next}, activity...)
	}
	return activity
}

func TestChainPushes(t *testing.T) {
	at := func(sha string, pushID int64) store.LedgerPosition {
		return store.LedgerPosition{SHA: sha, PushID: pushID}
	}
	for name, c := range map[string]struct {
		activity string
		from     store.LedgerPosition
		tip      string
		expected string // a synthesized push has a question mark
	}{
		"nothing new":            {"0a ab", at("b", 2), "b", ""},
		"two pushes":             {"0a ab bc", at("a", 1), "c", "ab bc"},
		"there and back":         {"0a ab ba", at("a", 1), "a", "ab ba"},
		"there and back, seen":   {"0a ab ba", at("a", 3), "a", ""},
		"the first push":         {"0a", at("", 0), "a", "a"},
		"no activity":            {"", at("a", 0), "c", "ac?"},
		"the activity lags":      {"0a ab", at("a", 1), "c", "ab bc?"},
		"it has caught up":       {"0a ab bc cd", at("c", 2), "d", "cd"},
		"it is ahead of the tip": {"0a ab bc", at("a", 1), "b", "ab"},
		"the middle of a push":   {"0a ac cd", at("b", 1), "d", "bc cd"},
		"it still lags":          {"0a ab", at("c", 1), "d", "cd?"},
		"it is cut short":        {"cd de", at("a", 0), "e", "ae?"},
		"before the first look":  {"0a ab ba", store.LedgerPosition{SHA: "a", At: time.Unix(9, 0)}, "a", ""},
	} {
		var actual []string
		for _, branchPush := range chainPushes(parseActivity(c.activity), c.from, c.tip) {
			text := branchPush.Before + branchPush.After
			if branchPush.ID == 0 {
				text += "?"
			}
			actual = append(actual, text)
		}
		if strings.Join(actual, " ") != c.expected {
			t.Errorf("%s: got %q, expected %q", name, actual, c.expected)
		}
	}
}

func TestPathBetween(t *testing.T) {
	// Each word is a commit followed by its parents.
	for name, c := range map[string]struct{ commits, from, to, expected string }{
		"a line":                   {"ba cb", "a", "c", "bc"},
		"a merge":                  {"xa yx may", "a", "m", "m"},
		"a merge of the old tip":   {"xo mxa nm", "a", "n", "mn"},
		"a force push":             {"xo", "a", "x", ""},
		"a rewind":                 {"", "b", "a", ""},
		"from an empty repository": {"a ba", "", "b", "ab"},
	} {
		var commits []github.Commit
		for word := range strings.FieldsSeq(c.commits) {
			commit := github.Commit{SHA: word[:1]}
			for _, parent := range word[1:] {
				commit.Parents = append(commit.Parents, github.ObjectRef{SHA: string(parent)})
			}
			commits = append(commits, commit)
		}
		actual := ""
		for _, commit := range findCommitPath(commits, c.from, c.to) {
			actual += commit.SHA
		}
		if actual != c.expected {
			t.Errorf("%s: got %q, expected %q", name, actual, c.expected)
		}
	}
}
