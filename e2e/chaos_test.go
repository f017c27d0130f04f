package e2e

import (
	"bytes"
	"context"
	"database/sql"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"agentgate/internal/app/store"
	"agentgate/internal/dev/fakehub"
	"agentgate/internal/dev/rig"
)

var (
	chaosPulls = flag.Int("chaos.pulls", 40, "pull requests in the chaos run")
	chaosKills = flag.Int("chaos.kills", 4, "processes to kill in it")
	chaosSeed  = flag.Uint64("chaos.seed", 1, "its seed")
)

// TestChaos runs on SQLite with one process, or on PostgreSQL with three. The faults go on while each phase converges.
func TestChaos(t *testing.T) {
	t.Parallel()
	c := startChaos(t)
	for _, phase := range []struct {
		name string
		step func(*chaosPull)
	}{
		{"opening, pushing and retargeting", c.openOrChange},
		{"commands", c.postCommands},
		{"merge queues and revokes", c.queueOrRevoke},
	} {
		for _, pull := range c.pulls {
			phase.step(pull)
			c.killServerIfDue()
		}
		c.waitForConvergence(phase.name)
	}
	c.mergeQueues()
	c.waitForConvergence("merging")

	// What is still to be retried must not change the outcome.
	c.clearFaults()
	c.waitUntil("the queue to empty", func() bool {
		c.skipLongBackoffs()
		return rig.IsIdle(t.Context(), c.db)
	})
	for _, problem := range append(c.listCheckProblems(), c.listReplyProblems()...) {
		t.Error(problem)
	}
	t.Logf("%d pull requests, %d commits, %d kills of %d replicas, %d calls to GitHub; %v",
		len(c.pulls), len(c.commits), c.kills, len(c.servers), len(c.Hub.TakeCalls()), c.counts)
}

// sideBranch has one grant more than main: Bash for agent a.
const sideBranch = "side"

// chaos is one run, with a model of what each check must end as.
type chaos struct {
	*testEnvironment
	db       *store.Store
	servers  []*process
	random   *rand.Rand
	inFlight sync.WaitGroup // events that are being delivered late

	pulls   []*chaosPull
	commits []*chaosCommit
	queues  map[*fakehub.Repo]*fakehub.MergeQueue
	counts  map[string]int // of each kind of action
	steps   int
	kills   int

	lastSkippedAt time.Time
}

// A chaosPull is the model of a pull request. Each changes an agent of its own, so that none conflict.
type chaosPull struct {
	*fakehub.Pull // nil until it is opened
	repo          *fakehub.Repo
	agent         string
	fromSide      bool // its commits start at the side branch
	head          *chaosCommit
	closed        bool
	merged        bool
	commands      int
	askedForHelp  bool
}

// A chaosCommit is a commit that has been the head of a pull request.
type chaosCommit struct {
	pull           *chaosPull
	sha            string
	conclusion     string // for its own change, without approval
	minAnnotations int
	approvedOwn    bool
	approvedSide   bool // the side branch's grant was shown and approved
}

// getExpectedConclusion returns the conclusion that the commit must have against a base.
func (c *chaosCommit) getExpectedConclusion(base string) string {
	bringsSide := c.pull.fromSide && base != sideBranch
	switch {
	case c.conclusion == failure:
		return failure
	case c.conclusion == actionRequired && !c.approvedOwn, bringsSide && !c.approvedSide:
		return actionRequired
	}
	return success
}

func (p *chaosPull) String() string { return fmt.Sprintf("%d#%d", p.repo.ID, p.Number) }

func startChaos(t *testing.T) *chaos {
	c := &chaos{
		testEnvironment: newUnstartedEnvironment(t),
		random:          rand.New(rand.NewPCG(*chaosSeed, 1)),
		queues:          map[*fakehub.Repo]*fakehub.MergeQueue{},
		counts:          map[string]int{},
	}
	// A sweep looks at every repository, so with many of them, frequent sweeps would leave time for nothing else.
	c.Config.SweepInterval = time.Duration(max(3, *chaosPulls/50)) * time.Second
	replicas := 1
	if c.usesPostgres() {
		replicas = 3
	}
	c.servers = c.startProcesses(replicas)
	c.db = c.openDatabase()

	const pullsPerRepo = 10
	methods := []fakehub.MergeMethod{fakehub.Squash, fakehub.MergeCommit, fakehub.Rebase}
	var orgs []*fakehub.Installation
	for i := 0; len(c.pulls) < *chaosPulls; i++ {
		if i < 10 {
			orgs = append(orgs, c.Hub.AddOrganisation(fmt.Sprint("org", i)).Install())
		}
		base := readOnlyAgent
		for j := range pullsPerRepo {
			base = mergeFiles(base, formatNamedAgent(fmt.Sprint("p", j), "tools: Read"))
		}
		repo := orgs[i%len(orgs)].AddRepo(fmt.Sprint("repo", i), base)
		repo.Push("admin", sideBranch, agentWithBash)
		c.queues[repo] = repo.NewMergeQueue("main", methods[i%len(methods)])
		for j := range pullsPerRepo {
			c.pulls = append(c.pulls, &chaosPull{repo: repo, agent: fmt.Sprint("p", j)})
		}
	}
	c.random.Shuffle(len(c.pulls), func(i, j int) { c.pulls[i], c.pulls[j] = c.pulls[j], c.pulls[i] })
	c.waitUntilStoreIdle(c.db)
	c.startFaults()
	return c
}

// startFaults makes one call in five fail and reads lag, and delivers events late, twice or never.
func (c *chaos) startFaults() {
	var mu sync.Mutex
	random := rand.New(rand.NewPCG(*chaosSeed, 2))
	roll := func(n int) int {
		mu.Lock()
		defer mu.Unlock()
		return random.IntN(n)
	}
	limits := []fakehub.Fault{fakehub.PrimaryLimit, fakehub.SecondaryLimit, fakehub.TooManyRequests}
	failures := []fakehub.Fault{fakehub.ServerError, fakehub.DropRequest, fakehub.LoseReply, fakehub.ErrorAfterEffect}
	chooseFault := func(*http.Request) fakehub.Fault {
		switch n := roll(1000); {
		case n < len(limits): // each of these stops an installation for a second or two
			return limits[n]
		case n < 40:
			return fakehub.Forbidden
		case n < 200:
			return failures[n%len(failures)]
		}
		return fakehub.Healthy
	}
	deliver := func(e *fakehub.Event) bool {
		// A sweep can find what these say only by having GitHub send them again.
		isDecision := bytes.Contains(e.Body, []byte("/agentgate approve")) ||
			bytes.Contains(e.Body, []byte("/agentgate revoke"))
		needsRedelivery := e.Name == "issue_comment" && !isDecision || e.Name == "merge_group"
		copies := 1
		switch n := roll(100); {
		case n < 3 || n < 5 && needsRedelivery:
			copies = 0
			e.RecordDelivery(http.StatusBadGateway)
		case n < 5 || n < 40 && isDecision: // GitHub has no record of the delivery either
			copies = 0
		case n >= 85:
			copies = 2
		}
		for range copies {
			delay := time.Duration(roll(400)) * time.Millisecond
			c.inFlight.Add(1)
			time.AfterFunc(delay, func() {
				defer c.inFlight.Done()
				e.Send()
			})
		}
		return true
	}
	c.configureHub(func(b *fakehub.Behaviour) {
		b.Fault = chooseFault
		b.Intercept = deliver
		b.ReadLag = 500 * time.Millisecond
		b.MergeLag = 3 * time.Second
	})
}

// killServerIfDue spreads the kills evenly over the three phases.
func (c *chaos) killServerIfDue() {
	c.steps++
	if due := c.steps * *chaosKills / (3 * len(c.pulls)); due > c.kills {
		server := c.servers[c.random.IntN(len(c.servers))]
		server.kill()
		server.start()
		c.kills++
	}
}

// chooseAction reports true once in n times, and counts the action that is then taken.
func (c *chaos) chooseAction(n int, action string) bool {
	chosen := c.random.IntN(n) == 0
	if chosen {
		c.counts[action]++
	}
	return chosen
}

// createHead makes a commit for a pull request, with one of several changes to its agent.
func (c *chaos) createHead(p *chaosPull) string {
	var change files
	commit := &chaosCommit{pull: p, conclusion: actionRequired, minAnnotations: 1}
	switch n := c.random.IntN(40); {
	case n == 0:
		for i := range 70 {
			change = mergeFiles(change, formatNamedAgent(fmt.Sprint(p.agent, "-", i), "tools: Write"))
		}
		commit.minAnnotations = 70
	case n < 8:
		commit.conclusion = success
		commit.minAnnotations = 0
	case n < 16:
		change = formatNamedAgent(p.agent, "tools: Read, Grep")
		commit.conclusion = success
		commit.minAnnotations = 0
	case n < 26:
		change = formatNamedAgent(p.agent, "tools: Read, Bash")
	case n < 34:
		change = formatNamedAgent(p.agent, "tools: Read\nmemory: user")
	default:
		change = formatNamedAgent(p.agent, "tools: Read, Grap")
		commit.conclusion = failure
	}
	return c.addHead(commit, change)
}

func (c *chaos) addHead(commit *chaosCommit, change files) string {
	p := commit.pull
	parent := p.repo.GetTip("main")
	if p.fromSide {
		parent = p.repo.GetTip(sideBranch)
	}
	commit.sha = p.repo.Commit(
		"author",
		parent,
		mergeFiles(change, files{p.agent + ".txt": fmt.Sprint(len(c.commits))}),
	)
	p.head = commit
	c.commits = append(c.commits, commit)
	return commit.sha
}

func (c *chaos) retarget(p *chaosPull) {
	if p.Base() == sideBranch {
		p.Retarget("main")
	} else {
		p.Retarget(sideBranch)
	}
}

// openOrChange opens a pull request, and then changes one that is open, often while its review is under way.
func (c *chaos) openOrChange(p *chaosPull) {
	proposal := fakehub.Proposal{Fork: c.chooseAction(4, "fork")}
	if c.chooseAction(4, "into the side branch") {
		p.fromSide = true
		proposal.Base = sideBranch
	}
	proposal.Head = c.createHead(p)
	p.Pull = p.repo.Open(proposal)

	other := c.pulls[c.random.IntN(slices.Index(c.pulls, p)+1)]
	if c.chooseAction(2, "push") {
		other.ForcePush("author", c.createHead(other))
	}
	if c.chooseAction(4, "retarget") {
		c.retarget(other)
	}
}

func (p *chaosPull) postCommand(login, verb string) {
	p.Comment(login, "/agentgate "+verb)
	p.commands++
}

func (c *chaos) revoke(p *chaosPull) {
	p.postCommand("admin", "revoke")
	for _, commit := range c.commits {
		if commit.pull == p {
			commit.approvedOwn = false
			commit.approvedSide = false
		}
	}
}

func (c *chaos) postCommands(p *chaosPull) {
	switch {
	case p.head.getExpectedConclusion(p.Base()) == actionRequired && c.random.IntN(4) > 0:
		c.approveAndFollowUp(p)
	case c.chooseAction(5, "rerun"):
		p.postCommand("author", "rerun")
	case c.chooseAction(5, "help"):
		p.postCommand("maintainer", "help")
		p.askedForHelp = true
	case c.chooseAction(5, "close"):
		p.Close()
		p.closed = true
	}
}

// approveAndFollowUp approves, and sometimes undoes that before the approval's event can have arrived.
func (c *chaos) approveAndFollowUp(p *chaosPull) {
	c.counts["approve"]++
	c.approveByCode(p.Pull, "maintainer")
	p.commands++
	p.head.approvedOwn = true
	p.head.approvedSide = p.Base() != sideBranch
	switch {
	case c.chooseAction(5, "revoke"):
		c.revoke(p)
	case c.chooseAction(5, "push"):
		wider := &chaosCommit{pull: p, conclusion: actionRequired, minAnnotations: 1}
		p.ForcePush("author", c.addHead(wider, formatNamedAgent(p.agent, "tools: Read, Bash, WebFetch")))
	case p.fromSide && p.Base() == sideBranch && c.chooseAction(2, "retarget"):
		c.retarget(p)
	}
}

func (c *chaos) queueOrRevoke(p *chaosPull) {
	if p.closed {
		return
	}
	// Pull requests from the side branch stay out, because they would share its grant.
	queue := c.queues[p.repo]
	if !p.fromSide && p.Base() == "main" && c.chooseAction(2, "enqueue") {
		queue.Add("maintainer", p.Pull)
		if len(queue.Groups()) > 2 && c.chooseAction(4, "dequeue") {
			queue.Remove(queue.Groups()[1].Pull)
		}
	}
	if p.head.approvedOwn && c.chooseAction(3, "revoke") {
		c.revoke(p)
	}
}

// mergeQueues merges each queue up to its last green entry, as GitHub does under HEADGREEN.
func (c *chaos) mergeQueues() {
	for repo, queue := range c.queues {
		groups := queue.Groups()
		end := 0
		for i, group := range groups {
			if repo.Check(group.HeadSHA).Conclusion == success {
				end = i + 1
			}
		}
		if end == 0 {
			continue
		}
		queue.Merge(groups[end-1].Pull)
		for _, group := range groups[:end] {
			c.findModel(group.Pull).merged = true
			c.counts["merge"]++
		}
	}
}

func (c *chaos) findModel(pull *fakehub.Pull) *chaosPull {
	return c.pulls[slices.IndexFunc(c.pulls, func(p *chaosPull) bool { return p.Pull == pull })]
}

// waitForConvergence waits until every check is as the model says, and no review or command is left to run.
func (c *chaos) waitForConvergence(phase string) {
	c.t.Helper()
	c.inFlight.Wait()
	start := time.Now()
	defer func() { c.t.Logf("converged %v after %s", time.Since(start).Round(time.Second), phase) }()
	ctx, cancel := context.WithTimeout(c.t.Context(), waitTimeout+time.Duration(len(c.pulls))*time.Second)
	defer cancel()
	changesChecks := func(task store.Task) bool {
		return slices.Contains([]string{"pull", "order", "group", "cancel-check"}, task.Kind)
	}
	var tasks []store.Task
	err := rig.WaitUntil(ctx, func() bool {
		c.skipLongBackoffs()
		tasks, _ = c.db.ListTasks(c.t.Context())
		return !slices.ContainsFunc(tasks, changesChecks) && len(c.listCheckProblems())+len(c.listReplyProblems()) == 0
	})
	if err != nil {
		problems := append(c.listCheckProblems(), c.listReplyProblems()...)
		c.t.Fatalf("after %s, with the tasks %v:\n%s", phase, tasks, strings.Join(problems, "\n"))
	}
}

// skipLongBackoffs makes jobs due whose retry is more than five seconds away, at most once a second. About half of all
// attempts fail here, so some task always fails often enough to be delayed by minutes. A lost job stays lost.
func (c *chaos) skipLongBackoffs() {
	if time.Since(c.lastSkippedAt) < time.Second {
		return
	}
	c.lastSkippedAt = time.Now()
	c.withSQL(func(db *sql.DB) {
		const query = `UPDATE river_job SET state = 'available', scheduled_at = created_at WHERE state = 'retryable'`
		_, _ = db.ExecContext(c.t.Context(), query) // SQLite may be busy, and then the next call does it
	})
}

func (c *chaos) listCheckProblems() []string {
	var wrong []string
	for _, commit := range c.commits {
		if problem := commit.findProblem(); problem != "" {
			wrong = append(wrong, fmt.Sprintf("%v at %.7s: %s", commit.pull, commit.sha, problem))
		}
	}
	for repo, queue := range c.queues {
		expected := success
		for _, group := range queue.Groups() {
			// A group is as bad as the worst entry in it.
			own := c.findModel(group.Pull).head.getExpectedConclusion("main")
			if expected != failure && own != success {
				expected = own
			}
			if actual := repo.Check(group.HeadSHA).Conclusion; actual != expected {
				wrong = append(
					wrong,
					fmt.Sprintf("the group of %v: got %q, expected %q", c.findModel(group.Pull), actual, expected),
				)
			}
		}
	}
	return wrong
}

// findProblem says what is wrong with a commit's check, or with its pull request's comment.
func (c *chaosCommit) findProblem() string {
	p := c.pull
	run := p.repo.Check(c.sha)
	if c != p.head || p.closed || p.merged {
		// No commit with an unapproved grant may be left with a green check, which would let it into main.
		if run.Conclusion == success && c.getExpectedConclusion("main") != success {
			return "it is green, with a grant that nobody has approved"
		}
		return ""
	}
	distinct := map[fakehub.Annotation]bool{}
	for _, annotation := range run.Output.Annotations {
		distinct[annotation] = true
	}
	comments := listReviewComments(p.Pull)
	switch expected := c.getExpectedConclusion(p.Base()); {
	case run.Conclusion != expected:
		return fmt.Sprintf("got %q, expected %q, against %s", run.Conclusion, expected, p.Base())
	case len(distinct) < c.minAnnotations || len(distinct) < len(run.Output.Annotations):
		return fmt.Sprintf("it has %d annotations, %d of them distinct", len(run.Output.Annotations), len(distinct))
	case len(comments) > 1 || len(comments) == 0 && expected != success:
		return fmt.Sprintf("it has %d comments", len(comments))
	case len(comments) == 1 && !strings.Contains(comments[0].Body, run.Output.Title):
		return "its comment is stale"
	case len(p.Suggestions()) > 1:
		return "a fix was suggested twice"
	}
	return ""
}

func (c *chaos) listReplyProblems() []string {
	var wrong []string
	for _, p := range c.pulls {
		// Help gets one reply. Other commands get none, unless they overtake each other.
		least, most := 0, max(p.commands-1, 0)
		if p.askedForHelp {
			least, most = 1, 1
		}
		if actual := listReplies(p.Pull); len(actual) < least || len(actual) > most {
			wrong = append(wrong, fmt.Sprintf("%v has the replies %v", p, actual))
		}
	}
	return wrong
}
