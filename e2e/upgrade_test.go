package e2e

import (
	"bytes"
	"compress/gzip"
	"database/sql"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"agentgate/internal/dev/fakehub"
)

// A releaseFixture names the directory under testdata with the files that a release wrote.
// Its README.md describes them.
type releaseFixture string

const (
	schema1 releaseFixture = "schema1"
	schema4 releaseFixture = "schema4"
)

// readFile returns one of the release's files, which may be stored with gzip.
func (r releaseFixture) readFile(t *testing.T, name string) []byte {
	t.Helper()
	path := filepath.Join("testdata", string(r), name)
	if data, err := os.ReadFile(path); err == nil {
		return data
	}
	compressed, err := os.ReadFile(path + ".gz")
	requireNoError(t, err)
	reader, err := gzip.NewReader(bytes.NewReader(compressed))
	requireNoError(t, err)
	data, err := io.ReadAll(reader)
	requireNoError(t, err)
	return data
}

// A releasedEnvironment is a release's database, credentials and GitHub, before today's server has started on them.
type releasedEnvironment struct {
	*testEnvironment
	release       releaseFixture
	app           *fakehub.Repo
	announcements *syncBuffer
}

func newReleasedEnvironment(t *testing.T, r releaseFixture) releasedEnvironment {
	t.Helper()
	t.Parallel()
	env := releasedEnvironment{testEnvironment: newUnstartedEnvironment(t), release: r, announcements: new(syncBuffer)}
	repos, err := env.Hub.Restore(r.readFile(t, "github.json"), r.readFile(t, "commits.txt"))
	requireNoError(t, err)
	env.app = repos[0]

	if env.usesPostgres() {
		env.withSQL(func(db *sql.DB) {
			_, err := db.ExecContext(t.Context(), string(r.readFile(t, "postgres.sql")))
			requireNoError(t, err)
		})
	} else {
		requireNoError(t, os.WriteFile(env.Config.Database, r.readFile(t, "sqlite.db"), 0o600))
	}

	env.clearCredentials()
	key := strconv.Quote(string(fakehub.GetPrivateKey()))
	credentials := strings.Replace(string(schema1.readFile(t, "agentgate-app.json")), `"PRIVATE_KEY"`, key, 1)
	requireNoError(t, os.WriteFile(env.Config.CredentialsFile, []byte(credentials), 0o600))

	chat := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(env.announcements, r.Body)
	}))
	t.Cleanup(chat.Close)
	env.Config.AnnounceURL = chat.URL
	return env
}

// withSQL opens the database without migrating it.
func (env *testEnvironment) withSQL(use func(*sql.DB)) {
	env.t.Helper()
	driver := "sqlite"
	if env.usesPostgres() {
		driver = "pgx"
	}
	db, err := sql.Open(driver, env.Config.Database)
	requireNoError(env.t, err)
	defer func() { _ = db.Close() }()
	use(db)
}

// queryColumn returns the sorted values of a query for one column.
func (env *testEnvironment) queryColumn(query string) (values []string) {
	env.t.Helper()
	env.withSQL(func(db *sql.DB) {
		rows, err := db.QueryContext(env.t.Context(), query)
		requireNoError(env.t, err)
		defer func() { _ = rows.Close() }()
		for rows.Next() {
			var value string
			requireNoError(env.t, rows.Scan(&value))
			values = append(values, value)
		}
		requireNoError(env.t, rows.Err())
	})
	slices.Sort(values)
	return values
}

func TestReleasedRecordsAreStillShown(t *testing.T) {
	t.Parallel()
	for _, r := range []releaseFixture{schema1, schema4} {
		t.Run(string(r), func(t *testing.T) { newReleasedEnvironment(t, r).assertRecordsShown() })
	}
}

func (env releasedEnvironment) assertRecordsShown() {
	t := env.t
	reviews := env.queryColumn(`SELECT id FROM reviews`)
	const decisionsQuery = `SELECT number || kind || via || source_id || login || at FROM decisions`
	decisions := env.queryColumn(decisionsQuery)
	// Without its queued tasks, the server has nothing to add but what a sweep finds.
	env.queryColumn(`DELETE FROM tasks RETURNING name`)
	env.openDatabase()
	assertEqual(t, "the decisions", fmt.Sprint(env.queryColumn(decisionsQuery)), fmt.Sprint(decisions))

	env.startServer().waitUntilIdle()
	admin := env.signIn("admin")
	for _, id := range reviews {
		admin.fetchPage("/reviews/" + id)
	}

	type subject struct {
		ID, Repository, Name, Path string
		Capabilities               []string
	}
	oldSubjects := decodeJSON[struct{ Agents []subject }](t, env.release.readFile(t, "agents.json")).Agents
	assertSubset(t, fetchAllPages[subject](admin, "/api/agents?kind=all", "agents"), oldSubjects)
	for _, subject := range oldSubjects {
		admin.fetchPage("/agents/" + subject.ID)
	}

	type change struct {
		Repository, AgentID, Name, State, Author string
		Pull                                     int
		Gained, ApprovedBy                       []string
	}
	// Open pull requests are reviewed again. A setting is then one change of the session, where schema 1 had one for
	// each agent, and a recovered command changes the approvers.
	reviewedAgain := map[int]bool{}
	for _, title := range []string{"approved setting", "queued approval", "queued revoke", "queued dismissal"} {
		if pull := env.app.FindPullByTitle(title); pull != nil {
			reviewedAgain[pull.Number] = true
		}
	}
	oldChanges := decodeJSON[struct{ Changes []change }](t, env.release.readFile(t, "changes.json")).Changes
	oldChanges = slices.DeleteFunc(oldChanges, func(c change) bool { return reviewedAgain[c.Pull] })
	assertSubset(t, fetchAllPages[change](admin, "/api/changes", "changes"), oldChanges)
	// The inventory has been rebuilt with this release's evaluators.
	assertEqual(t, "the callers of Read", admin.formatSubjects("call=Read(main.go)&repo=app&name=b"), "agent b")
	env.assertNotContains(admin.fetchPage("/agents"), "Indexing")
	if env.release == schema1 {
		return // it had no ledger
	}

	assertEqual(t, "the callers of a user-only skill", admin.formatSubjects("call=Skill(release)&repo=app"), "")
	oldRows := decodeJSON[struct{ Grants []grantRow }](t, env.release.readFile(t, "grants.json")).Grants
	oldRows = slices.DeleteFunc(oldRows, func(row grantRow) bool { return row.State == "proposed" })
	assertSubset(t, admin.fetchGrants(""), oldRows)
	for _, row := range admin.fetchGrants("state=merged,bypassed") {
		assertEqual(t, "the opener of "+row.String(), row.OpenedBy, "author")
	}
}

func decodeJSON[T any](t *testing.T, data []byte) T {
	t.Helper()
	var value T
	requireNoError(t, json.Unmarshal(data, &value))
	return value
}

// assertSubset checks that every old row is among today's.
func assertSubset[Row any](t *testing.T, rows, old []Row) {
	t.Helper()
	if len(old) == 0 {
		t.Fatal("the test data has no rows")
	}
	for _, expected := range old {
		if !slices.ContainsFunc(rows, func(row Row) bool { return fmt.Sprint(row) == fmt.Sprint(expected) }) {
			t.Errorf("%v is not in %v", expected, rows)
		}
	}
}

func TestReleasedTasksStillRun(t *testing.T) {
	t.Parallel()
	for r, expectedKinds := range map[releaseFixture]string{
		schema1: "announcement branch group history order pull rerun survey sweep sync",
		schema4: "announcement branch cancel-check group history order order pull rerun review-withdrawal survey sweep sync",
	} {
		t.Run(string(r), func(t *testing.T) {
			env := newReleasedEnvironment(t, r)
			assertEqual(
				t,
				"the queued tasks",
				strings.Join(env.queryColumn(`SELECT kind FROM tasks`), " "),
				expectedKinds,
			)
			rerun := env.app.FindPullByTitle("queued rerun")
			previousRun := rerun.Check().ID

			env.startServer()
			env.expectConclusion(env.app.FindPullByTitle("queued review"), actionRequired)
			env.expectConclusion(env.app.FindPullByTitle("queued approval"), success, "maintainer")
			if env.expectConclusion(rerun, actionRequired).ID == previousRun {
				t.Error("the check was not run again")
			}
			if r == schema4 {
				env.expectConclusion(env.app.FindPullByTitle("queued revoke"), actionRequired)
				env.expectConclusion(env.app.FindPullByTitle("queued dismissal"), actionRequired)
			}
			assertEqual(t, "the merge group's check", env.app.Check(env.app.GetTip("merge-group")).Conclusion, success)
			env.assertContains(env.announcements.String(), "An announcement that was waiting.")
			env.assertContains(env.signIn("admin").fetchPage("/api/agents"), `"late"`)
			env.assertNotContains(env.log.String(), "task failed", "task dropped")
		})
	}
}

// listApprovedTitles returns the titles of the approved pull requests in a saved state of the stand-in.
func listApprovedTitles(t *testing.T, saved []byte) []string {
	t.Helper()
	type organisation struct {
		Repos []struct{ Pulls []struct{ Title string } }
	}
	var titles []string
	for _, pull := range decodeJSON[organisation](t, saved).Repos[0].Pulls {
		if strings.HasPrefix(pull.Title, "approved ") {
			titles = append(titles, pull.Title)
		}
	}
	return titles
}

func TestReleasedApprovalsAreStillValid(t *testing.T) {
	t.Parallel()
	for r, expectedCount := range map[releaseFixture]int{schema1: 8, schema4: 28} {
		t.Run(string(r), func(t *testing.T) {
			env := newReleasedEnvironment(t, r)
			approved := listApprovedTitles(t, r.readFile(t, "github.json"))
			if r == schema1 {
				// Schema 1 had this grant once for each agent. It is now one of the session, with another id.
				approved = slices.DeleteFunc(approved, func(title string) bool { return title == "approved setting" })
			}
			assertEqual(t, "approved pull requests", len(approved), expectedCount)
			env.assertApprovalsValid(approved)
		})
	}
}

func (env releasedEnvironment) assertApprovalsValid(approvedTitles []string) {
	expectedByTitle := map[string]string{"pending": actionRequired, "revoked": actionRequired}
	for _, title := range approvedTitles {
		expectedByTitle[title] = success
	}
	env.startServer().waitUntilIdle()
	for title := range expectedByTitle {
		env.app.FindPullByTitle(title).Push("author", readme)
	}
	env.waitUntilIdle()
	for title, expected := range expectedByTitle {
		pull := env.app.FindPullByTitle(title)
		if run := pull.Check(); run.Conclusion != expected {
			env.t.Errorf(
				"%s: after a push, got %q, expected %q\n%s",
				title,
				run.Conclusion,
				expected,
				run.Output.Summary,
			)
		}
		env.getReviewComment(pull)
	}

	// They cover no more than they did.
	guarded := env.app.FindPullByTitle("approved with a guard")
	unguarded := map[releaseFixture]files{schema1: agentWithBash, schema4: formatAgent("tools: Read, Bash, Write")}
	guarded.Push("author", unguarded[env.release])
	env.expectConclusion(guarded, actionRequired)
	hook := env.app.FindPullByTitle("approved hook")
	hook.Push("author", files{"scripts/log.sh": fakehub.NewExecutable("#!/bin/sh\nrm -r src\n")})
	env.expectConclusion(hook, actionRequired)

	// The Approve button of an old check still works, and so does a revoke of an old approval.
	pending := env.app.FindPullByTitle("queued rerun")
	oldRun := env.app.Runs(pending.Head())[0]
	env.app.PressButton("maintainer", oldRun, oldRun.Actions[0].Identifier)
	env.expectConclusion(pending, success)
	approved := env.app.FindPullByTitle("approved tool")
	approved.Comment("admin", "/agentgate revoke")
	env.expectConclusion(approved, actionRequired)
}

func TestReleasedApprovalCodesAreStillAccepted(t *testing.T) {
	t.Parallel()
	env := newUnstartedEnvironment(t)
	saved := schema4.readFile(t, "action-github.json")
	repos, err := env.Hub.Restore(saved, schema4.readFile(t, "action-commits.txt"))
	requireNoError(t, err)
	action := attachAction(env, repos[0])

	approved := listApprovedTitles(t, saved)
	assertEqual(t, "approved pull requests", len(approved), 26)
	for _, title := range approved {
		if result := action.runJob(
			"pull_request",
			newPullPayload(repos[0].FindPullByTitle(title)),
		); result.status != 0 {
			t.Errorf("%s: exit status %d, expected 0\n%s", title, result.status, result.summary)
		}
	}
	action.expectExit(repos[0].FindPullByTitle("revoked"), 1)

	// The old Action printed this code, and it is posted only after the upgrade.
	pending := repos[0].FindPullByTitle("pending")
	printed := approvalLinePattern.FindString(pending.Comments()[0].Body)
	action.expectExit(pending, 1)
	action.postCommand(pending, "maintainer", printed)
	action.expectExit(pending, 0)
}
