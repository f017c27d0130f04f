package e2e

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"agentgate/internal/dev/fakehub"
	"agentgate/internal/dev/treetest"
)

// replayLedger applies the default branch's rows, which come newest first, and formats what is held as "NAME GRANT".
func replayLedger(rows []grantRow) string {
	current := map[string]bool{}
	for _, row := range slices.Backward(rows) {
		switch grantKey := row.Name + " " + row.Grant; {
		case row.Sequence == 0 || !row.Held || strings.HasPrefix(row.Key, "tool ") != (row.Kind == "agent"):
		case row.Direction == "gained":
			current[grantKey] = true
		default:
			delete(current, grantKey)
		}
	}
	return joinSorted(slices.Collect(maps.Keys(current)))
}

// formatToolsets formats the tools in /api/agents as replay does.
func (v visitor) formatToolsets(query string) string {
	type agent struct {
		Name       string
		Foreground struct{ Tools []string }
	}
	var grantKeys []string
	for _, a := range fetchAllPages[agent](v, "/api/agents?"+query, "agents") {
		for _, tool := range a.Foreground.Tools {
			grantKeys = append(grantKeys, a.Name+" "+tool)
		}
	}
	return joinSorted(grantKeys)
}

// configuration maps each agent's name to its tools, and "main" to the session's allow rules.
type configuration map[string][]string

func (c configuration) listGrants() map[string]bool {
	grantKeys := map[string]bool{}
	for name, grants := range c {
		for _, grant := range grants {
			grantKeys[name+" "+grant] = true
		}
	}
	return grantKeys
}

// diffFiles returns the change that turns one configuration into another.
func (c configuration) diffFiles(next configuration) files {
	change := files{}
	for name := range c {
		if _, kept := next[name]; !kept {
			change[".claude/agents/"+name+".md"] = fakehub.Delete
		}
	}
	for name, grants := range next {
		old, existed := c[name]
		switch {
		case existed && slices.Equal(old, grants):
		case name == "main":
			list, _ := json.Marshal(append([]string{}, grants...))
			change[settingsPath] = fmt.Sprintf(`{"permissions": {"allow": %s}}`, list)
		default:
			// The prompt stays the same across a rename, which adds to the name after a dot.
			original, _, _ := strings.Cut(name, ".")
			text := treetest.Agent(original, "tools: "+strings.Join(grants, ", "))
			change[".claude/agents/"+name+".md"] = strings.Replace(text, "name: "+original, "name: "+name, 1)
		}
	}
	return change
}

// A toggle is one commit's addition or removal of one grant.
type toggle struct {
	author, pusher string
	// beforeRename is the toggle that added the grant under the subject's previous name, if this one renamed it.
	beforeRename *toggle
}

// A revision is a commit, with the ground truth about its history.
type revision struct {
	sha    string
	config configuration
	// lastToggles maps "NAME GRANT" to the newest toggle of that grant.
	lastToggles map[string]*toggle
	history     map[*toggle]bool
}

// A simulation plays one repository's history, and keeps its own account of what the ledger must say.
type simulation struct {
	*testEnvironment
	random *rand.Rand
	repo   *fakehub.Repo

	defaultBranch string
	current       revision
	earlierTips   []revision
	nameCount     int
	// expectedRows maps "NAME GRANT" to its rows, oldest first, as formatSimulatedRow formats them.
	expectedRows map[string][]string
}

func pickOne[T any](s *simulation, items ...T) T { return items[s.random.IntN(len(items))] }

func (s *simulation) generateName(prefix string) string {
	s.nameCount++
	return fmt.Sprint(prefix, "-", s.nameCount)
}

func (s *simulation) pickMergeMethod() fakehub.MergeMethod {
	return pickOne(s, fakehub.Squash, fakehub.MergeCommit, fakehub.Rebase)
}

// editConfiguration returns a configuration in which one subject has one grant more or less. A new grant needs approval.
// It leaves alone the grants in which from differs from the default branch.
func (s *simulation) editConfiguration(from revision, mustGain bool) configuration {
	for {
		next := maps.Clone(from.config)
		// A new agent now and then, so that there is always something to gain.
		if s.random.IntN(10) == 0 {
			next[s.generateName("agent")] = []string{"Read", "Bash"}
			return next
		}
		name := pickOne(s, slices.Sorted(maps.Keys(next))...)
		grant := pickOne(s, "Bash", "Write", "Edit", "WebFetch", "WebSearch")
		if name == "main" {
			grant = pickOne(s, "Bash(make lint)", "Bash(node:*)", "Bash(cargo build)", "WebFetch(domain:example.com)")
		}
		switch grantKey := name + " " + grant; {
		case from.lastToggles[grantKey] != s.current.lastToggles[grantKey]:
		case !slices.Contains(next[name], grant):
			next[name] = append(slices.Clone(next[name]), grant)
			return next
		case !mustGain:
			next[name] = slices.DeleteFunc(slices.Clone(next[name]), func(other string) bool { return other == grant })
			return next
		}
	}
}

// commitConfiguration commits next on top of parent, under a random author's name.
func (s *simulation) commitConfiguration(parent revision, next configuration, pusher string) revision {
	author := pickOne(s, "first-author", "second-author", "third-author")
	change := parent.config.diffFiles(next)
	child := revision{config: next, lastToggles: map[string]*toggle{}, history: map[*toggle]bool{}}
	child.sha = s.repo.Commit(author, parent.sha, change)
	maps.Copy(child.lastToggles, parent.lastToggles)
	maps.Copy(child.history, parent.history)
	before, after := parent.config.listGrants(), next.listGrants()
	for grantKey := range mergeMaps(before, after) {
		if before[grantKey] != after[grantKey] {
			child.lastToggles[grantKey] = &toggle{author: author, pusher: pusher}
			child.history[child.lastToggles[grantKey]] = true
		}
	}
	return child
}

// commitUnrelatedFile returns a commit that changes no configuration.
func (s *simulation) commitUnrelatedFile(parent string) string {
	return s.repo.Commit("bystander", parent, files{s.generateName("notes"): "Unrelated."})
}

// commitEdits makes one or two edits on top of parent, mixed with unrelated commits and merge commits.
func (s *simulation) commitEdits(parent revision, mustGain bool, pusher string) revision {
	for range 1 + s.random.IntN(2) {
		child := s.commitConfiguration(parent, s.editConfiguration(parent, mustGain), pusher)
		switch s.random.IntN(4) {
		case 0:
			child.sha = s.commitUnrelatedFile(child.sha)
		case 1:
			child.sha = s.repo.MergeCommit("integrator", s.commitUnrelatedFile(parent.sha), child.sha, nil)
		}
		parent = child
	}
	return parent
}

// An expectedEvent is how a revision reached the default branch.
type expectedEvent struct {
	pull           int
	opener, merger string
	pusher         string // of a direct push
	approvers      map[string]string
	viaCount       int
}

func formatSimulatedRow(row grantRow) string {
	return fmt.Sprintf("%s #%d %s approved=%s via=%d",
		row.Direction, row.Pull, row.formatRoles(), strings.Join(row.ApprovedBy, "+"), len(row.Via))
}

// recordExpectedRows notes that the default branch now has the configuration of next.
func (s *simulation) recordExpectedRows(next revision, event expectedEvent) {
	before, after := s.current.config.listGrants(), next.config.listGrants()
	for grantKey := range mergeMaps(before, after) {
		if before[grantKey] == after[grantKey] {
			continue
		}
		row := grantRow{Direction: "lost", Pull: event.pull, OpenedBy: event.opener, MergedBy: event.merger}
		row.Via = make([]struct{ Branch string }, event.viaCount)
		if after[grantKey] {
			row.Direction = "gained"
			row.ApprovedBy = []string{event.approvers[grantKey]}
		}
		origin := next.lastToggles[grantKey]
		for origin != nil && origin.beforeRename != nil && !s.current.history[origin.beforeRename] {
			origin = origin.beforeRename
		}
		// No commit removes a grant that a force push drops.
		if after[grantKey] || origin != nil && !s.current.history[origin] {
			row.Authors = []string{origin.author}
		}
		row.PushedBy = []string{event.pusher}
		if event.pull > 0 {
			row.PushedBy = []string{origin.pusher}
		}
		s.expectedRows[grantKey] = append(s.expectedRows[grantKey], formatSimulatedRow(row))
	}
	s.current = next
	s.current.sha = s.repo.GetTip(s.defaultBranch)
	s.earlierTips = append(s.earlierTips, s.current)
}

func mergeMaps(first, second map[string]bool) map[string]bool {
	merged := maps.Clone(first)
	maps.Copy(merged, second)
	return merged
}

// openPull opens a pull request with new commits on top of parent.
func (s *simulation) openPull(parent revision, base string, mustGain bool) (*fakehub.Pull, revision) {
	next := s.commitEdits(parent, mustGain, "author")
	return s.repo.Open(fakehub.Proposal{Head: next.sha, Base: base}), next
}

// approve has approver approve a pull request, and returns whom each of its new grants is then approved by.
func (s *simulation) approve(pull *fakehub.Pull, next revision, approver string) map[string]string {
	s.expectConclusion(pull, actionRequired)
	s.approveByCode(pull, approver)
	approvers := map[string]string{}
	for grantKey := range next.config.listGrants() {
		if !strings.HasSuffix(grantKey, " Read") {
			approvers[grantKey] = approver
		}
	}
	return approvers
}

func (s *simulation) pickWriter() string { return pickOne(s, "maintainer", "admin") }

func (s *simulation) merge(pull *fakehub.Pull, next revision, approvers map[string]string) {
	merger := s.pickWriter()
	if s.random.IntN(4) == 0 {
		queue := s.repo.NewMergeQueue(s.defaultBranch, s.pickMergeMethod())
		queue.Add(merger, pull)
		queue.Merge(pull)
	} else {
		pull.MergeWith(merger, s.pickMergeMethod())
	}
	s.recordExpectedRows(next, expectedEvent{pull: pull.Number, opener: "author", merger: merger, approvers: approvers})
}

func (s *simulation) mergeApproved() {
	pull, next := s.openPull(s.current, s.defaultBranch, true)
	approvers := s.approve(pull, next, s.pickWriter())
	if s.random.IntN(2) == 0 { // or else it is merged before the check has turned green
		s.expectConclusion(pull, success)
	}
	s.merge(pull, next, approvers)
}

func (s *simulation) mergePartlyApproved() {
	pull, first := s.openPull(s.current, s.defaultBranch, true)
	approvers := s.approve(pull, first, s.pickWriter())
	s.expectConclusion(pull, success)
	second := s.commitEdits(first, true, "pusher")
	pull.ForcePush("pusher", second.sha)
	if s.random.IntN(2) == 0 {
		s.waitUntilIdle()
	}
	s.merge(pull, second, approvers)
}

func (s *simulation) mergeRevoked() {
	pull, next := s.openPull(s.current, s.defaultBranch, true)
	s.approve(pull, next, s.pickWriter())
	s.expectConclusion(pull, success)
	pull.Comment("admin", "/agentgate revoke")
	s.expectConclusion(pull, actionRequired)
	s.merge(pull, next, nil)
}

func (s *simulation) mergeUnapproved() {
	pull, next := s.openPull(s.current, s.defaultBranch, false)
	s.merge(pull, next, nil)
}

// mergeTwice merges two pull requests that make the same change. Only the first has rows.
func (s *simulation) mergeTwice() {
	pull, next := s.openPull(s.current, s.defaultBranch, true)
	duplicate := s.repo.Open(fakehub.Proposal{Base: s.defaultBranch, Files: s.current.config.diffFiles(next.config)})
	s.merge(pull, next, s.approve(pull, next, s.pickWriter()))
	duplicate.MergeWith("admin", fakehub.MergeCommit)
	s.recordExpectedRows(s.current, expectedEvent{})
}

// mergeThroughSideBranches passes a change through one or two other branches.
func (s *simulation) mergeThroughSideBranches() {
	branches := []string{s.generateName("side"), s.generateName("side")}[:1+s.random.IntN(2)]
	for _, branch := range branches {
		s.repo.ForcePush("maintainer", branch, s.current.sha)
	}
	pull, next := s.openPull(s.current, branches[0], true)
	for i, base := range append(slices.Clone(branches[1:]), s.defaultBranch) {
		s.approve(pull, next, "admin")
		s.waitUntilIdle()
		pull.MergeWith("maintainer", s.pickMergeMethod())
		pull = s.repo.Open(fakehub.Proposal{Author: "releaser", Branch: branches[i], Base: base})
	}
	event := expectedEvent{pull: pull.Number, opener: "releaser", merger: "admin", viaCount: len(branches)}
	event.approvers = s.approve(pull, next, "admin")
	pull.MergeWith("admin", s.pickMergeMethod())
	s.recordExpectedRows(next, event)
}

// mergeStack merges a native stack of two layers, which have different approvers, with one commit.
func (s *simulation) mergeStack() {
	lower, first := s.openPull(s.current, s.defaultBranch, true)
	upper, second := s.openPull(first, fmt.Sprint("change/", lower.Number), true)
	s.repo.CreateStack(lower, upper)
	lowerEvent := expectedEvent{pull: lower.Number, opener: "author", merger: "admin"}
	upperEvent := expectedEvent{pull: upper.Number, opener: "author", merger: "admin"}
	lowerEvent.approvers = s.approve(lower, first, "maintainer")
	upperEvent.approvers = s.approve(upper, second, "admin")
	upper.MergeStack("admin")
	s.recordExpectedRows(first, lowerEvent)
	s.earlierTips = s.earlierTips[:len(s.earlierTips)-1] // the branch was never at the lower layer
	s.recordExpectedRows(second, upperEvent)
}

func (s *simulation) closePull() {
	pull, _ := s.openPull(s.current, s.defaultBranch, true)
	pull.Close()
}

func (s *simulation) push(next revision) {
	pusher := s.pickWriter()
	s.repo.ForcePush(pusher, s.defaultBranch, next.sha)
	s.recordExpectedRows(next, expectedEvent{pusher: pusher})
}

func (s *simulation) pushDirectly() { s.push(s.commitEdits(s.current, false, "")) }

func (s *simulation) renameAgent() {
	config := maps.Clone(s.current.config)
	agents := slices.DeleteFunc(slices.Sorted(maps.Keys(config)), func(name string) bool { return name == "main" })
	oldName := pickOne(s, agents...)
	newName := s.generateName(oldName + ".agent")
	config[newName] = config[oldName]
	delete(config, oldName)
	next := s.commitConfiguration(s.current, config, "")
	for _, grant := range config[newName] {
		next.lastToggles[newName+" "+grant].beforeRename = s.current.lastToggles[oldName+" "+grant]
	}
	s.push(next)
}

// forcePush returns the branch to an earlier tip, with or without new commits on top.
func (s *simulation) forcePush() {
	next := pickOne(s, s.earlierTips...)
	if next.sha == s.current.sha || s.random.IntN(2) == 0 {
		next = s.commitEdits(next, false, "")
	}
	s.push(next)
}

func (s *simulation) changeDefaultBranch() {
	s.waitUntilIdle()
	next := s.commitEdits(s.current, false, "")
	s.defaultBranch = s.generateName("trunk")
	s.repo.ForcePush("pusher", s.defaultBranch, next.sha)
	s.repo.SetDefaultBranch("admin", s.defaultBranch)
	s.recordExpectedRows(next, expectedEvent{pusher: "admin"})
	s.waitUntilIdle()
}

// simulateOutage loses the events of a few actions. A later push is the first that the App hears of.
func (s *simulation) simulateOutage() {
	s.waitUntilIdle()
	mergeWithUnknownPusher := func() {
		next := s.commitEdits(s.current, false, "") // only the lost event names the pusher
		s.merge(s.repo.Open(fakehub.Proposal{Head: next.sha, Base: s.defaultBranch}), next, nil)
	}
	s.interceptEvents(func() {
		for range 2 + s.random.IntN(3) {
			pickOne(s, s.pushDirectly, s.forcePush, s.renameAgent, mergeWithUnknownPusher)()
		}
	})
	next := s.current
	next.sha = s.commitUnrelatedFile(next.sha)
	s.push(next)
}

// pushFirstCommits creates the repository, and pushes existing history to it before the App has indexed it.
func (s *simulation) pushFirstCommits(name string) {
	s.repo = s.org.AddEmptyRepo(name)
	start := configuration{"main": {}, s.generateName("agent"): {"Read"}, s.generateName("agent"): {"Read", "Bash"}}
	root := s.commitConfiguration(revision{}, start, "")
	s.push(s.commitEdits(root, true, ""))
	s.waitUntilIdle()
}

func (s *simulation) verifyLedger(name string) {
	rows := s.signIn("maintainer").fetchGrants("repo=" + name)
	expectedGrants := joinSorted(slices.Collect(maps.Keys(s.current.config.listGrants())))
	assertEqual(s.t, "the replay", replayLedger(rows), expectedGrants)
	actual := map[string][]string{}
	for _, row := range slices.Backward(rows) {
		if row.Sequence > 0 && row.Held {
			grantKey := row.Name + " " + row.Grant
			actual[grantKey] = append(actual[grantKey], formatSimulatedRow(row))
		}
		if row.Sequence == 0 && row.State != "closed" {
			s.t.Errorf("#%d is left as %v", row.Pull, row)
		}
	}
	assertEqual(s.t, "grants with rows", len(actual), len(s.expectedRows))
	for grantKey, expected := range s.expectedRows {
		assertEqual(s.t, grantKey, "\n"+strings.Join(actual[grantKey], "\n"), "\n"+strings.Join(expected, "\n"))
	}
}

var historyCount = flag.Int("histories", 2, "the number of histories that the ledger's simulation plays")

// TestTheLedgerReplaysASimulatedHistory plays every action once in each history, in a random order. It takes its seed
// from AGENTGATE_TEST_SEED, if that is set.
func TestTheLedgerReplaysASimulatedHistory(t *testing.T) {
	t.Parallel()
	seed, _ := strconv.ParseUint(os.Getenv("AGENTGATE_TEST_SEED"), 10, 64)
	for i := range *historyCount {
		t.Run(fmt.Sprint("history ", i), func(t *testing.T) {
			s := &simulation{
				testEnvironment: newTestEnvironment(t),
				random:          rand.New(rand.NewPCG(seed, uint64(i))),
				defaultBranch:   "main",
				expectedRows:    map[string][]string{},
			}
			s.configureHub(func(b *fakehub.Behaviour) { b.MergeLag = 2 * time.Second })
			s.pushFirstCommits("app")
			actions := []func(){
				s.mergeApproved, s.mergePartlyApproved, s.mergeRevoked, s.mergeUnapproved, s.mergeTwice,
				s.mergeThroughSideBranches, s.mergeStack, s.closePull, s.pushDirectly, s.renameAgent,
				s.forcePush, s.forcePush, s.changeDefaultBranch, s.simulateOutage,
			}
			for _, index := range s.random.Perm(len(actions)) {
				actions[index]()
			}
			s.waitUntilIdle()
			s.verifyLedger("app")
		})
	}
}
