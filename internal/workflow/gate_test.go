package workflow

import (
	"testing"

	"agentgate/internal/source"
)

func TestFindRemovedPredicate(t *testing.T) {
	const (
		member   = "github.event.comment.author_association == 'MEMBER'"
		owner    = "github.actor == 'owner'"
		comment  = "github.event_name == 'issue_comment'"
		issue    = "github.event_name == 'issues'"
		mentions = "contains(github.event.comment.body, '@agent || (')"
	)
	parseGate := func(text string) Gate { return readGate(&source.Value{Kind: source.String, Text: text}) }
	for _, c := range []struct {
		before, after string
		isWider       bool
	}{
		{member, "true", true},
		{member + " && " + mentions, mentions, true},
		{member, member + " || " + owner, true},
		{member, "!(" + member + ")", true},
		{issue + " || (" + comment + " && " + member + ")", issue + " || " + comment, true},
		{"false", "true", true},
		{member, "${{ (" + member + ") }}", false},
		{member + " && " + mentions, member, false},
		{member + " || " + owner, owner, false},
		{member + " && (" + comment + " || " + issue + ")", comment + " && " + member, false},
		{mentions, "true", false},
		{"github.actor != 'mallory' && github.actor != 'eve'", `contains(fromJSON('["alice", "bob"]'), github.actor)`, false},
		{"github.actor != 'mallory'", `contains(fromJSON('["alice", "mallory"]'), github.actor)`, true},
		{`!contains(fromJSON('["eve", "mallory"]'), github.actor)`, owner, false},
		{`!contains(fromJSON('["eve", "mallory"]'), github.actor)`, "github.actor != 'eve'", true},
		{"github.actor != 'eve'", `!contains(fromJSON('["eve", "mallory"]'), github.actor)`, false},
		{"!(github.actor == 'eve' || github.actor == 'bob')", "'bob' != github.actor && github.actor != 'EVE'", false},
		{owner + " || github.actor == 'bob'", `contains(fromJSON('["bob", "owner"]'), github.actor)`, false},
		{owner, `contains(fromJSON('["bob", "owner"]'), github.actor)`, true},
		{"!endsWith(github.actor, '[bot]')", owner, false},
		{"github.actor != 'renovate[bot]'", member, false},
		{"github.actor != 'mallory'", member, true},
		{member, "false", false},
	} {
		if _, got := parseGate(c.before).FindRemovedPredicate(parseGate(c.after)); got != c.isWider {
			t.Errorf("from %s to %s: wider is %v", c.before, c.after, got)
		}
	}
}

// A predicate's text is part of the key of a grant, which stored approvals name.
func TestPredicateKeepsSourceText(t *testing.T) {
	for _, expected := range []string{
		"github.actor == 'Owner'", "!(github.actor == 'a' || github.actor == 'b')",
		`contains(fromJSON('["a", "&&"]'), github.actor)`,
	} {
		gate := readGate(&source.Value{Kind: source.String, Text: "${{ true && (" + expected + " )\n && success() }}"})
		if removed, _ := gate.FindRemovedPredicate(Gate{}); removed.Text != expected {
			t.Errorf("got %q, expected %q", removed.Text, expected)
		}
	}
}

func FuzzReadGate(f *testing.F) {
	f.Add(`!(github.actor == 'a' || (a || b) == c) && contains(fromJSON('["a", "b"]'), github.event.sender['login'])`)
	f.Fuzz(func(t *testing.T, text string) {
		gate := readGate(&source.Value{Kind: source.String, Text: text})
		if removed, found := gate.FindRemovedPredicate(gate); found {
			t.Errorf("%q loses %q when it is compared with itself", text, removed.Text)
		}
	})
}
