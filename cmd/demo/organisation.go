package main

import (
	"context"
	"math/rand/v2"
	"time"

	"agentgate/internal/dev/fakehub"
	"agentgate/internal/dev/rig"
)

const week = 7 * 24 * time.Hour

// populateOrganisation simulates some weeks of activity through the real service.
func populateOrganisation(ctx context.Context, r *rig.Rig, org *fakehub.Installation) error {
	repos := addHistory(r.Hub, org)
	org.Install()
	if err := r.WaitUntilIdle(ctx); err != nil {
		return err
	}

	propose := func(repo, title string, files fakehub.Files) *fakehub.Pull {
		return repos[repo].Open(fakehub.Proposal{Title: title, Files: files})
	}
	approved := []*fakehub.Pull{
		propose("payments-api", "Let the researcher read the web", researcher.withTools("WebFetch", "WebSearch")),
		propose("support-portal", "Triage new issues", newTriageWorkflow("Bash(gh issue:*)")),
		propose("search", "Add a skill that ships", newShipSkill("Bash(git add:*), Bash(git push:*)")),
	}
	reasons := []string{"it needs the vendors' docs", "it can only change issues", "main is protected"}
	propose("mobile-app", "Let the reviewer fix what it finds", reviewer.withTools("Edit"))
	propose("infrastructure", "Stop prompting for Terraform", newDefaultSettings("Bash(terraform:*)"))
	propose("design-system", "Let Codex publish", newCodexRules("make test", "npm publish"))
	bypassing := propose("data-platform", "Allow Python", newDefaultSettings("Bash(python3:*)"))
	repos["design-system"].Push("admin", "main", migrator.withTools("Bash"))
	if err := r.WaitUntilIdle(ctx); err != nil {
		return err
	}

	for i, pull := range approved {
		pull.Comment("maintainer", "/agentgate approve "+reasons[i])
	}
	if err := r.WaitUntilIdle(ctx); err != nil {
		return err
	}
	for _, pull := range approved {
		pull.Merge("maintainer")
	}
	bypassing.Merge("admin")
	return simulateIncident(ctx, r, org, repos)
}

// addHistory makes repositories with eleven weeks of history. The App gets no events, and finds them by indexing, as
// on a real installation.
func addHistory(hub *fakehub.Hub, org *fakehub.Installation) map[string]*fakehub.Repo {
	hub.Configure(func(b *fakehub.Behaviour) { b.Intercept = func(*fakehub.Event) bool { return true } })
	defer hub.Configure(func(b *fakehub.Behaviour) { *b = fakehub.Behaviour{} })
	backdate := func(by time.Duration) { hub.Configure(func(b *fakehub.Behaviour) { b.Backdate = by }) }

	random := rand.New(rand.NewPCG(3, 7)) //nolint:gosec // the same sample each time
	randomInterval := func() time.Duration { return week/2 + time.Duration(random.Int64N(int64(week*3/2))) }
	names := []string{
		"payments-api", "mobile-app", "data-platform", "infrastructure", "design-system", "support-portal", "search",
	}
	tools := []string{"Bash", "WebFetch", "WebSearch", "Edit", "mcp__tracker", "Skill"}

	repos := map[string]*fakehub.Repo{}
	for i, name := range names {
		team := []sampleAgent{
			reviewer,
			tester,
			[]sampleAgent{writer, researcher}[i%2],
			[]sampleAgent{releaser, migrator, responder}[i%3],
		}
		files := newDefaultSettings()
		if i%2 == 0 {
			files = mergeFiles(files, newCodexRules("make test"))
		}
		for _, member := range team {
			files = mergeFiles(files, member.withTools())
		}
		backdate(20 * week)
		repo := org.AddRepo(name, files)
		repos[name] = repo
		if i%3 != 2 {
			repo.RequireCheck(fakehub.AppID)
		}
		for age := 12*week - randomInterval(); age > week/4; age -= randomInterval() {
			backdate(age)
			member := team[random.IntN(len(team))]
			tool := tools[random.IntN(len(tools))]
			if random.IntN(6) == 0 {
				repo.Push("admin", "main", member.withTools(tool))
				continue
			}
			proposal := fakehub.Proposal{Title: "Give " + member.name + " " + tool, Files: member.withTools(tool)}
			repo.Open(proposal).Merge("maintainer")
		}
	}
	return repos
}
