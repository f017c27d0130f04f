package e2e

import (
	"bytes"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"agentgate/internal/app/store"
	"agentgate/internal/cli"
	"agentgate/internal/dev/fakehub"
)

func newServerFiles(name, spec string) files {
	const format = "{\n  \"mcpServers\": {\n    %q: {\"command\": \"npx\", \"args\": [\"-y\", %q]}\n  }\n}\n"
	return files{".mcp.json": fmt.Sprintf(format, name, spec)}
}

// formatComponents formats /api/components as "REPOSITORY VERSION", followed by each flag that is set and the approvers.
func (v visitor) formatComponents(query string) string {
	type component struct {
		Repository, Version, Forbidden        string
		SinceExact, Unapproved, PossibleMatch bool
		RemovedAt                             *time.Time
		ApprovedBy                            []string
	}
	var rows []string
	for _, c := range fetchAllPages[component](v, "/api/components?"+query, "components") {
		words := []string{strings.TrimPrefix(c.Repository, "acme/"), c.Version}
		addIf := func(isSet bool, word string) {
			if isSet {
				words = append(words, word)
			}
		}
		addIf(!c.SinceExact, "undated")
		addIf(c.RemovedAt != nil, "removed")
		addIf(c.PossibleMatch, "possible")
		addIf(c.Forbidden != "", "forbidden")
		addIf(c.Unapproved, "unapproved")
		rows = append(rows, strings.Join(append(words, c.ApprovedBy...), " "))
	}
	return joinSorted(rows)
}

func TestACompromisedPackageIsFoundWithItsHistory(t *testing.T) {
	env := newTestEnvironment(t)
	shop := env.addNamedRepo("shop", readOnlyAgent)
	env.getApproval(shop.Propose(newServerFiles("db", "@acme/db-mcp@1.4.0"))).Merge("admin")
	// The index never observes the first of these two pushes.
	docs := env.addNamedRepo("docs", readOnlyAgent)
	sendEvents(env.interceptEvents(func() {
		docs.Push("admin", "main", newServerFiles("=data", "@acme/db-mcp@1.4.0"))
		docs.Push("admin", "main", newServerFiles("=data", "@acme/db-mcp@latest"))
	}))
	env.waitUntilIdle()

	v := env.signIn("maintainer")
	const search = "q=db-mcp@1.4.0"
	const present = "docs latest possible unapproved, shop 1.4.0 maintainer"
	formatDay := func(offset int) string { return time.Now().UTC().AddDate(0, 0, offset).Format(time.DateOnly) }
	assertEqual(t, "now", v.formatComponents(search), present)
	assertEqual(
		t,
		"in a range",
		v.formatComponents(search+"&from="+formatDay(-1)),
		"docs 1.4.0 removed unapproved, "+present,
	)
	assertEqual(t, "before", v.formatComponents(search+"&to="+formatDay(-2)), "")
	assertEqual(t, "after", v.formatComponents(search+"&from="+formatDay(1)), present)
	env.assertContains(v.fetchPage("/components?"+search), ".mcp.json:3", "#1", "Show 1 more, removed")
	env.assertContains(v.fetchPage("/components?type=hook&"+search), "3 matching components removed or excluded")
	env.assertContains(v.fetchPage("/components?"+search+"&to="+formatDay(-2)), "components removed before")
	env.assertContains(v.fetchPage("/components.csv?"+search), ",'=data,", ",maintainer,", "/acme/shop/pull/1")

	// An edit of the definition keeps the date and the approver of the version.
	shop.Push("admin", "main", files{".mcp.json": strings.Replace(
		newServerFiles("db", "@acme/db-mcp@1.4.0")[".mcp.json"], `"args"`, `"env": {"A": "b"}, "args"`, 1,
	)})
	env.addNamedRepo(".github", files{"agentgate.yml": "forbid:\n  - packages: pkg:npm/@acme/db-mcp@1.4.0\n"})
	const forbidden = "docs latest forbidden unapproved, shop 1.4.0 forbidden maintainer"
	env.waitUntil("the policy to apply", func() bool { return v.formatComponents("forbidden=1") == forbidden })
	env.assertContains(v.fetchPage("/"), `href="/components?forbidden=1"`, "2 components")

	env.getApproval(shop.Propose(newServerFiles("db", "@acme/db-mcp@1.4.1"))).Merge("admin")
	env.waitUntilIdle()
	assertEqual(t, "once fixed", v.formatComponents("repo=shop&removed=1"),
		"shop 1.4.0 removed forbidden maintainer, shop 1.4.1 maintainer")

	shop.SetPermission("outsider", "read")
	outsider := env.signIn("outsider")
	for _, path := range []string{"/components", "/components.csv", "/api/components", "/"} {
		env.assertNotContains(outsider.fetchPage(path+"?removed=1&"+search), "acme/docs", "latest", "Policy forbids <a")
	}
}

func TestAnEmptyComponentSearchNamesWhatWasNotSearched(t *testing.T) {
	env := newTestEnvironment(t)
	clean := env.addNamedRepo("clean", readOnlyAgent)
	v := env.signIn("maintainer")
	const path, allClear = "/components?q=db-mcp", "No match in the repositories"
	env.assertContains(v.fetchPage(path), allClear)
	for _, query := range []string{"repo=claen", "q=pkg:npm", "type=server", "from=2027-02-01&to=2027-01-01"} {
		status, _ := v.get("/components?" + query)
		assertEqual(t, query, status, http.StatusBadRequest)
	}

	env.addNamedRepo("partial", files{".mcp.json": "{"})
	env.addNamedRepo("broken", readOnlyAgent, files{".github/agentgate.yml": "unknown: key"})
	env.waitUntil("access", func() bool { return strings.Contains(v.fetchPage(path), "acme/broken") })
	env.assertContains(v.fetchPage(path), "The answer is incomplete", "acme/partial", "does not parse")
	env.assertNotContains(v.fetchPage(path), allClear)
	env.assertContains(v.fetchPage("/components.csv?q=db-mcp"), "acme/broken,")
	env.assertContains(v.fetchPage("/api"+path), `"unreadable"`, `"partial"`)

	requireNoError(t, env.Server.Store.SetIndexed(t.Context(), store.Repo{ID: clean.ID}))
	env.assertContains(v.fetchPage(path), "acme/clean</strong>: not indexed yet")
	status, _ := v.get("/api" + path)
	assertEqual(t, "the API's status", status, http.StatusServiceUnavailable)
}

func TestAReleasedDatabaseGetsComponentsWithoutAPush(t *testing.T) {
	env := newReleasedEnvironment(t, schema4)
	admin := env.startServer().signIn("admin")
	env.waitUntil("the sweep to index", func() bool {
		return strings.Contains(admin.fetchPage("/components"), "pkg:github/anthropics/claude-code-action@v1")
	})
}

func TestAComponentFromBeforeAnUpgradeKeepsItsApprover(t *testing.T) {
	env := newTestEnvironment(t)
	repo := env.addNamedRepo("shop", readOnlyAgent)
	env.getApproval(repo.Propose(newServerFiles("db", "db-mcp@1.4.0"))).Merge("admin")
	env.waitUntilIdle()
	requireNoError(t, env.Server.Stop(t.Context()))
	// This is the state after the migration that adds the tables.
	env.queryColumn(`DELETE FROM components RETURNING id`)
	env.queryColumn(`DELETE FROM component_coverage RETURNING gaps`)
	env.queryColumn(`UPDATE repos SET indexed_by = '', indexed_print = '' RETURNING name`)
	v := env.startServer().signIn("maintainer")
	env.waitUntil(
		"the sweep to index",
		func() bool { return strings.Contains(v.fetchPage("/components"), ".mcp.json") },
	)
	env.waitUntilIdle()
	assertEqual(t, "with the ledger's approver", v.formatComponents(""), "shop 1.4.0 undated maintainer")
	assertEqual(t, "in any earlier range", v.formatComponents("to=2020-01-01"), "shop 1.4.0 undated maintainer")
}

func TestInventoryReadsAnOrganisationThroughTheAPI(t *testing.T) {
	hub := fakehub.New(t.TempDir())
	t.Cleanup(hub.Close)
	hub.RegisterApp(map[string]string{"contents": "read"}, nil) // a user token has the same permissions
	org := hub.AddOrganisation("acme")
	for i := range 100 { // fills the first page
		org.AddEmptyRepo(fmt.Sprint("empty", i))
	}
	org.AddRepo("shop", newServerFiles("db", "@acme/db-mcp@1.4.0"))
	org.AddRepo("blocked", newServerFiles("db", "@acme/db-mcp@1.4.0"))
	org.AddRepo(".github", files{"agentgate.yml": "forbid:\n  - packages: pkg:npm/@acme/*\n"})
	hub.Configure(func(b *fakehub.Behaviour) {
		b.Fault = func(r *http.Request) fakehub.Fault {
			if strings.Contains(r.URL.Path, "/blocked/") {
				return fakehub.NotFound
			}
			return fakehub.Healthy
		}
	})
	t.Setenv("GH_TOKEN", hub.IssueUserToken("maintainer", true))

	var output bytes.Buffer
	command := cli.Inventory{Org: "acme", APIURL: hub.APIURL, Format: "text"}
	requireNoError(t, command.Run(t.Context(), &cli.Env{Out: &output, Err: &output}))
	for _, expected := range []string{
		"high     acme/shop  .mcp.json:3",
		"pinned, forbidden",
		"unreadable acme/blocked: ",
		"1 component. Repositories: 102 read in full, 0 partly read, 1 unreadable.",
	} {
		if !strings.Contains(output.String(), expected) {
			t.Errorf("the output lacks %q:\n%s", expected, &output)
		}
	}
	command.Org = "amce"
	if err := command.Run(t.Context(), &cli.Env{Out: &output, Err: &output}); err == nil {
		t.Error("an unknown organisation gave no error")
	}
}
