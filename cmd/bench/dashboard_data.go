//go:build linux

package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"agentgate/internal/app/inventory"
	"agentgate/internal/app/store"
	"agentgate/internal/approval"
	"agentgate/internal/builtin"
	"agentgate/internal/dev/fakehub"
	"agentgate/internal/dev/treetest"
	"agentgate/internal/model"
	"agentgate/internal/provider"
	"agentgate/internal/review"
)

// The organisation has a year of history. Each pull request changes two agents.
const (
	dashboardRepos = 2000
	agentsPerRepo  = 10
	pullsPerRepo   = 50
	year           = 365 * 24 * time.Hour
)

// sessionPartIndex is the index of the session's rules among the parts of a Claude Code evaluator.
const sessionPartIndex = 1

func classifyTool(tool string) model.Capability {
	return builtin.Engine().Providers.Get(model.ProviderClaude).ClassifyTool(tool)
}

// organisation writes generated repositories straight into the store.
type organisation struct {
	random *rand.Rand
	agents []store.SubjectDetail // to pick from
	view   provider.Subject      // of any of them

	// These are in a repository that both viewers can see.
	agentID  string
	reviewID string
}

func (s *service) populateOrganisation(org *fakehub.Installation) *organisation {
	options := treetest.NewOptions()
	state := &inventory.State{
		Snapshot: must(provider.Load(s.ctx, options, treetest.Trees(s.generateAgentFiles(200, "", ""))...))[0],
	}
	state.Policy.EffectivePolicy = builtin.Engine().NewEffectivePolicy(nil, nil, nil, nil)
	o := &organisation{random: rand.New(rand.NewPCG(2, 2))} //nolint:gosec // the same data each time
	for detail, view := range must(state.DescribeSubjects()) {
		if detail.Kind == model.KindAgent {
			o.agents, o.view = append(o.agents, *detail), view
		}
	}
	panicOnError(s.db.SaveInstallation(s.ctx, org.ID, org.Account, false))
	for i := range dashboardRepos {
		repo := store.Repo{Installation: org.ID, Owner: org.Account, Name: fmt.Sprint("repo", i), DefaultBranch: "main"}
		onHub := org.AddEmptyRepo(repo.Name)
		repo.ID = onHub.ID
		panicOnError(s.db.InTx(s.ctx, func(tx *store.Store) error {
			agents := o.addRepo(s.ctx, tx, repo)
			reviewID := o.addHistory(s.ctx, tx, repo.ID, agents)
			if i%100 == 0 {
				onHub.SetPermission("few", "read")
				o.agentID = store.ComputeSubjectID(repo.ID, agents[0].Subject)
				o.reviewID = reviewID
			}
			return nil
		}))
	}
	return o
}

// addRepo stores a repository's agents, and a row of the ledger for each of their grants.
func (o *organisation) addRepo(ctx context.Context, tx *store.Store, repo store.Repo) []store.SubjectDetail {
	// No two repositories have the same rules.
	var rules []string
	for range 20 {
		rules = append(rules, fmt.Sprintf(`"Bash(make target-%d:*)"`, o.random.IntN(1000)))
	}
	if o.random.IntN(10) == 0 {
		rules = append(rules, `"Bash(git:*)"`)
	}
	settings := `{"permissions": {"deny": ["Read(.env)"], "allow": [` + strings.Join(rules, ", ") + `]}}`
	trees := treetest.Trees(fakehub.Files{".claude/settings.json": settings})
	project := must(provider.Load(ctx, treetest.NewOptions(), trees...))[0].GetProject(model.ProviderClaude)
	session := project.ListSubjects()[0].EncodeEvaluator()[sessionPartIndex]

	baseline := &store.Entry{Event: o.newEvent(repo.ID, 0, store.Baseline, year)}
	agents := make([]store.SubjectDetail, agentsPerRepo)
	for i := range agents {
		agent := o.agents[o.random.IntN(len(o.agents))]
		agent.Name = fmt.Sprint("agent-", i, "-", o.random.IntN(1+i*i*20)) // some names are everywhere
		agent.Evaluator = slices.Clone(agent.Evaluator)
		agent.Evaluator[sessionPartIndex] = session
		agents[i] = agent
		for _, grant := range agent.Grants {
			row := store.LedgerRow{Subject: agent.Subject, Direction: store.Gained, Grant: grant, Persistent: true}
			baseline.Rows = append(baseline.Rows, row)
		}
	}
	panicOnError(tx.SaveRepo(ctx, repo))
	writer, index := must(tx.NewSubjectWriter(ctx, repo.ID)), inventory.NewCallIndexBuilder(repo.ID)
	for i := range agents {
		index.AddCaller(&agents[i], o.view, must(writer.AddSubject(ctx, &agents[i])))
	}
	panicOnError(
		writer.Commit(ctx, index.Build(), func(tx *store.Store, _ int) error { return tx.SetIndexed(ctx, repo) }),
	)
	panicOnError(tx.SetReconciled(ctx, repo.ID, store.NotRequired))
	panicOnError(tx.SaveEntry(ctx, baseline))
	return agents
}

func (o *organisation) newEvent(repo int64, number int, state string, age time.Duration) store.Event {
	return store.Event{
		ID:     store.ComputeEventID(repo, number),
		Repo:   repo,
		Seq:    int64(number + 1),
		State:  state,
		Branch: "main",
		Number: number,
		At:     time.Now().Add(-age),
	}
}

func (o *organisation) pickUser() string { return fmt.Sprint("user", o.random.IntN(500)) }

// addHistory stores a repository's pull requests, of which the last is open, and returns the id of its review.
func (o *organisation) addHistory(
	ctx context.Context, tx *store.Store, repo int64, agents []store.SubjectDetail,
) string {
	result := review.New(builtin.Engine().NewEffectivePolicy(nil, nil, nil, nil))
	for number := 1; number <= pullsPerRepo; number++ {
		state := store.Merged
		switch {
		case number == pullsPerRepo:
			state = store.Proposed
		case o.random.IntN(20) == 0:
			state = store.Bypassed
		}
		entry := &store.Entry{Event: o.newEvent(repo, number, state, time.Duration(o.random.Int64N(int64(year))))}
		entry.Authors = []string{o.pickUser()}
		result.Changes = nil
		for _, agent := range agents[number%5*2:][:2] {
			change := o.newToolChange(agent)
			result.Changes = append(result.Changes, change)
			entry.Rows = append(entry.Rows, store.ListLedgerRows(&change, classifyTool)...)
		}
		for i := range entry.Rows {
			row := &entry.Rows[i]
			row.Authors = entry.Authors
			row.Unapproved = row.IsSignificant() && state != store.Merged
			if row.IsSignificant() && state == store.Merged {
				row.Approvals = []store.Signature{{Kind: approval.Approve, By: o.pickUser(), At: entry.At}}
			}
		}
		entry.Changes = store.NewChanges(result.Changes)
		panicOnError(tx.SaveEntry(ctx, entry))
	}

	stored := &store.Review{Repo: repo, Kind: store.ReviewKindPull, Number: pullsPerRepo, Detail: result}
	must(tx.SaveReview(ctx, stored))
	panicOnError(tx.SavePull(ctx, &store.Pull{
		Repo:          repo,
		Number:        pullsPerRepo,
		State:         store.Opened,
		Verdict:       review.NeedsApproval,
		NeedsApproval: true,
		ReviewID:      stored.ID,
		UpdatedAt:     time.Now(),
	}))
	return stored.ID
}

func (o *organisation) newToolChange(agent store.SubjectDetail) model.Change {
	tool := []string{"Bash", "Edit", "WebFetch", "Read", "Grep"}[o.random.IntN(5)]
	change := model.NewChange(agent.Subject, agent.Path, model.StatusModified)
	change.Gained = []string{tool}
	change.After = classifyTool(tool)
	if change.After.Has(model.RiskyCapabilities) {
		change.AddGrant(tool, model.Grant{Kind: model.GrantTool, Tool: tool, Label: tool, Capability: change.After})
	}
	return change
}
