//go:build linux

package main

import (
	"fmt"
	"math/rand/v2"
	"time"

	"agentgate/internal/app/store"
	"agentgate/internal/approval"
	"agentgate/internal/dev/fakehub"
	"agentgate/internal/model"
)

// Each repository also has two removed components.
const componentsPerRepo = 10

// measureComponents times the components page with 20,000 present components.
func (b *bench) measureComponents() {
	s := b.newService()
	var org *fakehub.Installation
	s.interceptEvents(func() { org = s.Hub.AddOrganisation("org").Install() })
	panicOnError(s.db.SaveInstallation(s.ctx, org.ID, org.Account, false))
	random := rand.New(rand.NewPCG(2, 2)) //nolint:gosec // the same data each time
	panicOnError(s.db.InTx(s.ctx, func(tx *store.Store) error {
		for i := range dashboardRepos {
			repo := store.Repo{
				Installation:  org.ID,
				Owner:         org.Account,
				Name:          fmt.Sprint("repo", i),
				DefaultBranch: "main",
			}
			repo.ID = org.AddEmptyRepo(repo.Name).ID
			s.addComponents(tx, repo, random)
		}
		return nil
	}))
	s.suspendSweep()
	s.launch()
	defer s.close()

	token := s.Hub.IssueUserToken("maintainer", false)
	printHeader("Page", "p95", "Mean CPU time")
	for _, path := range []string{
		"/components",
		"/components?page=390",
		"/components?q=server-7@1.4.0",
		"/components?q=npm",
		"/components?q=server-7&from=2020-01-01",
		"/components?forbidden=1",
		"/api/components",
	} {
		start := s.readServerCPUTime()
		latency := b.timePage(token, path)
		printRow("`"+path+"`", latency, formatMillis((s.readServerCPUTime()-start)/(1+pageLoads)))
	}
}

// addComponents stores a repository with its components, and the approved grant of each.
func (s *service) addComponents(tx *store.Store, repo store.Repo, random *rand.Rand) {
	added := store.ComponentChange{At: time.Now().Add(-year), SHA: "commit", Number: 1}
	entry := &store.Entry{Event: store.Event{
		ID: store.ComputeEventID(repo.ID, 1), Repo: repo.ID, Seq: 1, State: store.Merged, Number: 1, At: added.At,
	}}
	records := make([]store.ComponentRecord, componentsPerRepo+2)
	for i := range records {
		name, version := fmt.Sprint("server-", random.IntN(200)), fmt.Sprintf("1.%d.0", random.IntN(8))
		row := store.LedgerRow{
			Subject: model.NewSessionSubject("."), Direction: store.Gained, Persistent: true,
			Grant:     store.Grant{Key: fmt.Sprint(i), Kind: model.GrantProgram},
			Approvals: []store.Signature{{Kind: approval.Approve, By: "maintainer", At: added.At}},
		}
		entry.Rows = append(entry.Rows, row)
		records[i] = store.ComponentRecord{
			Subject: row.Subject, GrantKeys: []string{row.SubjectGrantKey()}, Added: added,
			Component: model.Component{
				Type:     model.ComponentMCPServer,
				Name:     name,
				Version:  version,
				IsPinned: true,
				Path:     ".mcp.json",
				Line:     i + 3,
				PURL:     "pkg:npm/%40acme/" + name + "@" + version,
				Command:  "npx -y @acme/" + name + "@" + version,
			},
		}
		if name == "server-7" {
			records[i].Component.Forbidden = "pkg:npm/@acme/server-7"
		}
		if i >= componentsPerRepo {
			records[i].Removed.At = time.Now()
		}
	}
	panicOnError(tx.SaveRepo(s.ctx, repo))
	panicOnError(tx.SaveEntry(s.ctx, entry))
	panicOnError(tx.SaveComponentCoverage(s.ctx, repo.ID, added.At, nil))
	update := func([]store.ComponentRecord) []store.ComponentRecord { return records }
	panicOnError(tx.UpdateComponents(s.ctx, repo.ID, added.At, update))
}
