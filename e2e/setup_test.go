package e2e

import (
	"context"
	"fmt"
	"html"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"agentgate/internal/app/server"
	"agentgate/internal/dev/fakehub"
)

// newUnregisteredEnvironment returns an environment whose server has no App yet.
func newUnregisteredEnvironment(t *testing.T) *testEnvironment {
	t.Helper()
	t.Parallel()
	env := newUnstartedEnvironment(t)
	env.clearCredentials()
	env.Hub.RegisterApp(nil, nil)
	return env.startServer()
}

func TestOnlyTheLinkOpensSetup(t *testing.T) {
	env := newUnregisteredEnvironment(t)
	env.fetchURL(http.DefaultClient, env.Server.SetupLink)
	for _, path := range []string{"", "?token=guess", "/callback?code=x", "/callback?code=x&state=guess"} {
		status, body := env.fetchURL(http.DefaultClient, env.Server.URL+"/setup"+path)
		assertEqual(t, path, status, http.StatusForbidden)
		env.assertNotContains(body, "state=", "token=")
	}
	status := env.postEvent("ping", fakehub.SignPayload("", []byte("{}")), strings.NewReader("{}"))
	assertEqual(t, "an event", status, http.StatusServiceUnavailable)
}

func TestSetupChecksTheOrganisationsName(t *testing.T) {
	env := newUnregisteredEnvironment(t)
	_, page := env.fetchURL(http.DefaultClient, env.Server.SetupLink+"&org="+url.QueryEscape(env.Hub.WebURL+"/acme"))
	env.assertContains(page, "<strong>acme</strong>", "/organizations/acme/settings/apps/new")
	status, page := env.fetchURL(
		http.DefaultClient,
		env.Server.SetupLink+"&org="+url.QueryEscape("https://acme.example"),
	)
	assertEqual(t, "the status", status, http.StatusBadRequest)
	env.assertContains(page, "is not an organisation")
	env.assertNotContains(page, "/organizations/")
}

// createApp sends the setup page's form to GitHub, and returns the address to which GitHub sends the browser back.
func (env *testEnvironment) createApp() string {
	env.t.Helper()
	_, page := env.fetchURL(http.DefaultClient, env.Server.SetupLink+"&org=acme")
	attribute := func(before string) string {
		return html.UnescapeString(regexp.MustCompile(before + `="([^"]+)"`).FindStringSubmatch(page)[1])
	}
	form := url.Values{"manifest": {attribute(`name="manifest" value`)}}
	action := attribute(`method="post" action`)
	req, err := http.NewRequestWithContext(env.t.Context(), http.MethodPost, action, strings.NewReader(form.Encode()))
	requireNoError(env.t, err)
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	resp, err := http.DefaultTransport.RoundTrip(req)
	requireNoError(env.t, err)
	requireNoError(env.t, resp.Body.Close())
	return resp.Header.Get("Location")
}

func TestARegistrationSurvivesARestart(t *testing.T) {
	env := newUnregisteredEnvironment(t)
	env.configureHub(func(b *fakehub.Behaviour) { b.DataResidency = true })
	callback := strings.TrimPrefix(env.createApp(), env.Server.URL)
	requireNoError(t, env.Server.Stop(t.Context()))
	env.startServer()

	_, page := env.fetchURL(http.DefaultClient, env.Server.URL+strings.Replace(callback, "code=", "code=expired", 1))
	env.assertContains(page, "delete it there")
	status, page := env.fetchURL(http.DefaultClient, env.Server.URL+callback)
	assertEqual(t, "the status of GHE.com's page for installing the App", status, http.StatusOK)
	env.assertContains(page, `id="install"`)

	env.Hub.SetWebhookURLs(env.Server.URL + "/webhook")
	env.org.Install()
	env.openPendingPull("")
}

func startBrowser(t *testing.T) context.Context {
	t.Helper()
	path, err := exec.LookPath("chromium")
	if err != nil {
		if os.Getenv("AGENTGATE_TEST_BROWSER") != "" {
			t.Fatal(err)
		}
		t.Skip("chromium is not installed")
	}
	options := append(
		chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path),
		chromedp.WSURLReadTimeout(waitTimeout),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0),
	)
	ctx, cancel := context.WithTimeout(t.Context(), waitTimeout)
	t.Cleanup(cancel)
	ctx, stop := chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(stop)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(closeTab)
	return ctx
}

func TestSetupAndDashboardInBrowser(t *testing.T) {
	env := newUnregisteredEnvironment(t)
	agents := mergeFiles(
		readOnlyAgent,
		formatNamedAgent("deployer", "tools: Bash, WebFetch"),
		formatNamedAgent("tester", "tools: Bash"),
	)
	repo := env.org.AddRepo("app", agents)
	env.Hub.SignInAs("maintainer")
	tab := startBrowser(t)
	do := func(actions ...chromedp.Action[chromedp.Void]) {
		t.Helper()
		if err := chromedp.Do(tab, actions...); err != nil {
			t.Fatal(err)
		}
	}
	follow := func(selector string) string {
		t.Helper()
		if _, err := chromedp.RunResponse(tab, chromedp.Click(chromedp.CSS(selector))); err != nil {
			t.Fatal(err)
		}
		text, err := chromedp.Run(tab, chromedp.Text(chromedp.CSS("body")))
		if err != nil {
			t.Fatal(err)
		}
		return text
	}

	do(chromedp.Navigate(env.Server.SetupLink), chromedp.SendKeys(chromedp.CSS("input[name=org]"), "acme"))
	env.assertContains(follow("#continue"), "private App in acme")
	follow("#register")
	env.assertContains(follow("#install"), "Sign out")
	env.waitUntilIdle()
	do(chromedp.Navigate(env.Server.URL + "/agents"))
	const capabilityFilter = `nav[aria-label="Filter by capability"] `
	env.assertContains(follow(capabilityFilter+"a[href*=shell]"), "tester")
	list := follow(capabilityFilter + "a[href*=network]")
	env.assertContains(list, "deployer", "1–1 of 1")
	env.assertContains(follow("tbody a"), "Can run shell commands and reach the network", "listed in tools")
	env.expectConclusion(repo.Propose(agentWithBash), actionRequired)

	info, err := os.Stat(env.Config.CredentialsFile)
	assertEqual(t, "the credentials file", fmt.Sprint(info.Mode().Perm(), err), "-rw------- <nil>")
	status, _ := env.fetchURL(http.DefaultClient, env.Server.SetupLink)
	assertEqual(t, "the link, once used", status, http.StatusNotFound)
	if err := env.Server.Stop(t.Context()); err != nil {
		t.Fatal(err)
	}
	assertEqual(t, "the link after a restart", env.startServer().Server.SetupLink, "")
	env.expectConclusion(repo.Propose(formatAgent("tools: Write")), actionRequired)
}

func TestDoctor(t *testing.T) {
	env := newTestEnvironment(t)
	org := env.addNamedRepo(".github", newOrgPolicy(noShell))
	assertDiagnosis := func(healthy bool, change func(*server.Config), expectedTexts ...string) {
		t.Helper()
		config := env.Config
		config.PublicURL = env.Server.URL
		change(&config)
		out := new(strings.Builder)
		if actual, err := server.Diagnose(t.Context(), config, out); err != nil || actual != healthy {
			t.Errorf("doctor: %v\n%s", err, out)
		}
		env.assertContains(out.String(), expectedTexts...)
	}
	same := func(*server.Config) {}
	assertDiagnosis(true, same, "the last delivery arrived", "acme/.github/agentgate.yml is valid")
	assertDiagnosis(false, func(c *server.Config) { c.AppID++ }, "FAIL  credentials", "To fix")
	assertDiagnosis(false, func(c *server.Config) { c.PublicURL = "https://elsewhere.example" }, "FAIL  webhook")
	missingPath := filepath.Join(t.TempDir(), "no", "such.db")
	assertDiagnosis(false, func(c *server.Config) { c.Database = missingPath }, "FAIL  database")
	org.Push("admin", "main", newOrgPolicy("forbd: []"))
	assertDiagnosis(false, same, "did you mean `forbid`")
	org.RemoveFromInstallation()
	env.waitUntilIdle()
	assertDiagnosis(false, same, "cannot see acme/.github")
	env.Hub.RegisterApp(map[string]string{"metadata": "read", "contents": "read", "checks": "read"}, []string{"push"})
	assertDiagnosis(false, same, "lacks checks: write", "not subscribed to issue_comment, merge_group")
}
