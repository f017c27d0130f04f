package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/cookiejar"
	"slices"
	"strings"
	"time"

	"agentgate/internal/app/store"
	"agentgate/internal/dev/fakehub"
	"agentgate/internal/model"
)

// A visitor is someone's browser.
type visitor struct {
	*testEnvironment
	client *http.Client
}

func (env *testEnvironment) newVisitor() visitor {
	jar, err := cookiejar.New(nil)
	requireNoError(env.t, err)
	return visitor{testEnvironment: env, client: &http.Client{Jar: jar}}
}

func (env *testEnvironment) signIn(login string) visitor {
	env.t.Helper()
	v := env.newVisitor()
	env.Hub.SignInAs(login)
	v.fetchPage("/login")
	return v
}

func (v visitor) get(path string) (int, string) { return v.fetchURL(v.client, v.Server.URL+path) }

func (v visitor) fetchPage(path string) string {
	v.t.Helper()
	status, body := v.get(path)
	if status != http.StatusOK {
		v.t.Fatalf("%s: status %d\n%s", path, status, body)
	}
	return body
}

func computeAgentID(repo *fakehub.Repo, name string) string {
	return store.ComputeSubjectID(repo.ID, model.Subject{Kind: model.KindAgent, Name: name, Scope: "."})
}

func (v visitor) fetchAgentPage(repo *fakehub.Repo, name string) string {
	v.t.Helper()
	return v.fetchPage("/agents/" + computeAgentID(repo, name))
}

// fetchAllPages follows an API's links to the next page, and returns the items of the named list.
func fetchAllPages[T any](v visitor, path, list string) []T {
	v.t.Helper()
	var all []T
	for path != "" {
		var reply map[string]json.RawMessage
		var items []T
		var next string
		requireNoError(v.t, json.Unmarshal([]byte(v.fetchPage(path)), &reply))
		requireNoError(v.t, json.Unmarshal(reply[list], &items))
		requireNoError(v.t, json.Unmarshal(reply["next"], &next))
		all = append(all, items...)
		path = strings.TrimPrefix(next, v.Server.URL)
	}
	return all
}

func joinSorted(items []string) string {
	slices.Sort(items)
	return strings.Join(items, ", ")
}

// formatChanges formats the agents' rows of /api/changes as "NAME STATE AUTHOR APPROVERS".
func (v visitor) formatChanges(query string) string {
	v.t.Helper()
	type change struct {
		Kind, Name, State, Author string
		ApprovedBy                []string
	}
	var rows []string
	for _, c := range fetchAllPages[change](v, "/api/changes?"+query, "changes") {
		if c.Kind == "agent" {
			rows = append(rows, strings.Join(append([]string{c.Name, c.State, c.Author}, c.ApprovedBy...), " "))
		}
	}
	return joinSorted(rows)
}

// formatSubjects formats /api/agents as "KIND NAME", with the scope if it is a nested one.
func (v visitor) formatSubjects(query string) string {
	v.t.Helper()
	var rows []string
	for _, s := range fetchAllPages[model.Subject](v, "/api/agents?"+query, "agents") {
		rows = append(rows, strings.TrimSuffix(fmt.Sprint(s.Kind, " ", s.Name, " ", s.Scope), " ."))
	}
	return joinSorted(rows)
}

// grantRow is a row of /api/grants.
type grantRow struct {
	model.Subject
	Repository, Grant, Key, Direction, Risk string
	State, Branch, Commit, MergedBy         string
	OpenedBy, PreviousBranch                string
	Pull, Sequence                          int
	Held, Widening, Unapproved, AtEstimated bool
	Authors, PushedBy, ApprovedBy           []string
	At, ApprovedAt                          time.Time
	Approvals, OtherDecisions               []struct{ Kind, By, Reason string }
	Via                                     []struct{ Branch string }
}

func (g grantRow) String() string {
	text := fmt.Sprint(g.Name, " ", g.Direction, " ", g.Grant, " ", g.State)
	if len(g.Authors) > 0 {
		text += " by " + strings.Join(g.Authors, "+")
	}
	if len(g.ApprovedBy) > 0 {
		text += " approved " + strings.Join(g.ApprovedBy, "+")
	}
	return text
}

// formatRoles formats who wrote, opened, pushed and merged the row.
func (g grantRow) formatRoles() string {
	return fmt.Sprintf("authors=%s opened=%s pushed=%s merged=%s",
		strings.Join(g.Authors, "+"), g.OpenedBy, strings.Join(g.PushedBy, "+"), g.MergedBy)
}

// fetchGrants returns the rows of /api/grants, newest first.
func (v visitor) fetchGrants(query string) []grantRow {
	v.t.Helper()
	return fetchAllPages[grantRow](v, "/api/grants?"+query, "grants")
}

// formatLedger formats the rows of /api/grants as "NAME DIRECTION GRANT STATE by AUTHORS approved APPROVERS".
func (v visitor) formatLedger(query string) string {
	v.t.Helper()
	var rows []string
	for _, row := range v.fetchGrants(query) {
		rows = append(rows, row.String())
	}
	return joinSorted(rows)
}

// fetchOnlyGrant returns the one row that a query selects.
func (v visitor) fetchOnlyGrant(query string) grantRow {
	v.t.Helper()
	rows := v.fetchGrants(query)
	if len(rows) != 1 {
		v.t.Fatalf("%s picks %d rows: %v", query, len(rows), rows)
	}
	return rows[0]
}
