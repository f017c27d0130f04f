package e2e

import (
	"io"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"agentgate/internal/dev/fakehub"
)

// postEvent delivers an event by hand, and returns the answer's status.
func (env *testEnvironment) postEvent(event, signature string, body io.Reader) int {
	env.t.Helper()
	req, err := http.NewRequestWithContext(env.t.Context(), http.MethodPost, env.Server.URL+"/webhook", body)
	requireNoError(env.t, err)
	req.Header.Set("X-GitHub-Event", event)
	req.Header.Set("X-Hub-Signature-256", signature)
	resp, err := http.DefaultClient.Do(req)
	requireNoError(env.t, err)
	requireNoError(env.t, resp.Body.Close())
	return resp.StatusCode
}

func TestNoServerStartsWithoutASecret(t *testing.T) {
	t.Parallel()
	env := newUnstartedEnvironment(t)
	for _, secret := range []string{"", " "} {
		env.Config.WebhookSecret = secret
		err := env.Start(t.Context(), slog.New(slog.DiscardHandler))
		if err == nil || !strings.Contains(err.Error(), "anyone could send events") {
			t.Errorf("with the secret %q: %v", secret, err)
		}
	}
}

func TestEventsMayComeTwiceLateAndOutOfOrder(t *testing.T) {
	env := newTestEnvironment(t)
	repo := env.addRepo(readOnlyAgent)
	var pull *fakehub.Pull
	events := env.interceptEvents(func() {
		env.configureHub(func(b *fakehub.Behaviour) { b.Backdate = time.Minute })
		pull = repo.Propose(formatAgent("tools: Grap"))
		pull.Push("author", formatAgent("tools: Write"))
		env.configureHub(func(b *fakehub.Behaviour) { b.Backdate = 0 })
		pull.Push("author", agentWithBash)
	})
	for _, e := range slices.Backward(events) {
		assertEqual(t, "status", e.Send()+e.Send(), 2*202)
	}
	env.expectConclusion(pull, actionRequired, "Bash")
	assertEqual(t, "runs", len(repo.Runs(pull.Head())), 1)
}
