package e2e

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"
	"testing"

	"agentgate/internal/app/dashboard"
	"agentgate/internal/dev/fakehub"
)

// listDataPaths returns every route that shows data, with several filters, for one repository's agent and review.
func (env *testEnvironment) listDataPaths(repo *fakehub.Repo, agent string) []string {
	pull, err := env.Server.Store.LoadPullRequest(env.t.Context(), repo.ID, 1)
	requireNoError(env.t, err)
	fillIn := strings.NewReplacer(
		"{$}", "",
		"agents/{id}", "agents/"+computeAgentID(repo, agent),
		"{id}", pull.ReviewID,
		"{repo}", fmt.Sprint(repo.ID),
		"{number}", "1",
	)
	queries := []string{
		"", "q=hidden", "repo=acme/hidden", "name=shared", "agent=classified", "drifted=1", "capability=network",
		"author=admin", "unguarded=1", "call=Read(a)",
	}
	var addresses []string
	for _, route := range dashboard.ListDataRoutes() {
		for _, query := range queries {
			addresses = append(addresses, fillIn.Replace(route)+"?"+query)
		}
	}
	return addresses
}

func TestNobodyLearnsOfAnothersRepositories(t *testing.T) {
	env := newTestEnvironment(t)
	open := env.addNamedRepo("open", formatNamedAgent("shared", "tools: Read"))
	open.SetPermission("outsider", "read")
	env.expectConclusion(open.Propose(formatNamedAgent("shared", "tools: Bash")), actionRequired)
	outsider := env.signIn("outsider")
	insider := env.signIn("maintainer")

	ages := regexp.MustCompile(`<time.*?</time>`)
	shown := func(path string) string {
		status, body := outsider.get(path)
		return fmt.Sprint(status, ages.ReplaceAllString(body, ""))
	}
	own := env.listDataPaths(open, "shared")
	before := map[string]string{}
	for _, path := range own {
		before[path] = shown(path)
	}

	hidden := env.addNamedRepo(
		"hidden",
		formatNamedAgent("classified", "tools: WebFetch"),
		formatNamedAgent("shared", "tools: Read, Write"),
	)
	hidden.Push("admin", "main", formatNamedAgent("classified", "tools: WebFetch, Bash"))
	env.expectConclusion(hidden.Propose(formatNamedAgent("classified", "")), actionRequired)

	// Every page, count and export is what it was before the other repository existed.
	for _, path := range own {
		if shown(path) != before[path] {
			t.Errorf("%s has changed", path)
		}
	}
	env.waitUntil(
		"the insider to see it",
		func() bool { return strings.Contains(insider.fetchPage("/agents"), "classified") },
	)
	assertEqual(
		t,
		"rows by a hidden subject's id",
		outsider.formatLedger("subject="+computeAgentID(hidden, "classified")),
		"",
	)
	missing := shown("/agents/none")
	for i, path := range env.listDataPaths(hidden, "classified") {
		insider.fetchPage(path)
		if path != own[i] && shown(path) != missing {
			t.Errorf("%s tells a hidden page from a missing one:\n%s", path, shown(path))
		}
		status, body := env.fetchURL(http.DefaultClient, env.Server.URL+path)
		if status != http.StatusUnauthorized || strings.Contains(body, "acme/open") {
			t.Errorf("%s answers %d to someone who is not signed in", path, status)
		}
	}
}

func (env *testEnvironment) fetchWithToken(path, token string) (int, string) {
	return env.fetchURL(http.DefaultClient, env.Server.URL+path, "Authorization", "Bearer "+token)
}

func TestWithoutSignInThereIsNoData(t *testing.T) {
	t.Parallel()
	env := newUnstartedEnvironment(t)
	env.Config.ClientID = ""
	env.Config.ClientSecret = ""
	env.startServer().org.Install()
	pull := env.addRepo(readOnlyAgent).Propose(agentWithBash)
	env.expectConclusion(pull, actionRequired)
	env.assertNotContains(env.getReviewComment(pull).Body, env.Server.URL)
	for _, path := range []string{"/", "/login", "/agents", "/api/grants", "/changes.csv"} {
		status, _ := env.fetchWithToken(path, env.Hub.IssueUserToken("admin", false))
		assertEqual(t, path, status, http.StatusForbidden)
	}
}

func TestATokenMustBeAbleToReadTheContents(t *testing.T) {
	env := newTestEnvironment(t)
	env.addRepo(readOnlyAgent)
	for token, expected := range map[string]string{
		env.Hub.IssueUserToken("maintainer", false): `"total":1`,
		env.Hub.IssueUserToken("maintainer", true):  `"total":1`,
		env.Hub.IssueMetadataToken("maintainer"):    `"agents":[]`,
		env.Hub.IssueUserToken("stranger", true):    `"agents":[]`,
		"made-up":                                   "Sign in",
	} {
		_, body := env.fetchWithToken("/api/agents", token)
		env.assertContains(body, expected)
	}
}

func TestSigningIn(t *testing.T) {
	env := newTestEnvironment(t)
	env.addRepo(readOnlyAgent)
	v := env.signIn("maintainer")
	if data, err := os.ReadFile(env.Config.Database + "-wal"); err == nil && strings.Contains(string(data), "ghu_") {
		t.Error("a token is stored unencrypted")
	}
	status, _ := v.get("/login/callback?code=x&state=")
	assertEqual(t, "a callback that we did not start", status, http.StatusBadRequest)
	env.assertContains(v.fetchPage("/login?next="+url.QueryEscape("//127.0.0.1:1/")), "<h1>Overview")

	// begin stops at the redirect to GitHub, as a tab does while its user is away.
	begin := func(next string) string {
		client := &http.Client{Jar: v.client.Jar, CheckRedirect: doNotFollow}
		_, header := env.fetchHeaders(client, http.MethodGet, "/login?next="+next)
		return header.Get("Location")
	}
	tabs := map[string]string{"<h1>Agents": begin("/agents"), "<h1>Grants": begin("/grants")}
	for heading, atGitHub := range tabs {
		_, body := env.fetchURL(v.client, atGitHub)
		env.assertContains(body, heading)
	}
	_, body := env.fetchURL(env.newVisitor().client, begin("/repos"))
	env.assertContains(body, "Try again", "/login?next=%2Frepos")
}

// fetchHeaders makes a request to the server, and returns the reply's status and header.
func (env *testEnvironment) fetchHeaders(
	client *http.Client,
	method, path string,
	header ...string,
) (int, http.Header) {
	req, err := http.NewRequestWithContext(env.t.Context(), method, env.Server.URL+path, nil)
	requireNoError(env.t, err)
	if len(header) == 2 {
		req.Header.Set(header[0], header[1])
	}
	resp, err := client.Do(req)
	requireNoError(env.t, err)
	requireNoError(env.t, resp.Body.Close())
	return resp.StatusCode, resp.Header
}

func doNotFollow(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }

func TestSigningOut(t *testing.T) {
	env := newTestEnvironment(t)
	v := env.signIn("maintainer")
	home, err := url.Parse(env.Server.URL)
	requireNoError(t, err)
	cookie := v.client.Jar.Cookies(home)[0]

	status, _ := env.fetchHeaders(v.client, http.MethodPost, "/logout", "Sec-Fetch-Site", "cross-site")
	assertEqual(t, "signing out from another site", status, http.StatusForbidden)
	_, header := env.fetchHeaders(v.client, http.MethodPost, "/logout", "Sec-Fetch-Site", "same-origin")
	env.assertContains(header.Get("Content-Security-Policy"), "default-src 'none'")
	status, _ = env.fetchURL(http.DefaultClient, env.Server.URL+"/agents", "Cookie", cookie.String())
	assertEqual(t, "the old cookie", status, http.StatusUnauthorized)
}

func TestCookiesAreSecureUnderHTTPS(t *testing.T) {
	t.Parallel()
	env := newUnstartedEnvironment(t)
	env.Config.PublicURL = "https://agentgate.example"
	_, header := env.startServer().fetchHeaders(&http.Client{CheckRedirect: doNotFollow}, http.MethodGet, "/login")
	env.assertContains(header.Get("Set-Cookie"), "__Host-", "Secure", "HttpOnly", "SameSite=Lax")
}
