// Package setup registers the App through GitHub's manifest flow, and keeps its credentials. See
// https://docs.github.com/apps/sharing-github-apps/registering-a-github-app-from-a-manifest.
package setup

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"embed"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"agentgate/internal/app/store"
	"agentgate/internal/app/web"
	"agentgate/internal/github"
	"agentgate/internal/model"
)

//go:embed setup.html
var pageFile embed.FS

// stateLifetime allows an hour on GitHub's form, and the hour for which its code is valid.
const stateLifetime = 2 * time.Hour

const orphanedAppAdvice = "If GitHub has already created the App, delete it there under Settings, Developer settings, " +
	"GitHub Apps, because its credentials cannot be fetched again. Then open the link that `agentgate serve` " +
	"printed when it last started."

// Options holds the dependencies of a Flow.
type Options struct {
	Host            *github.Host
	Store           *store.Store
	PublicURL       string
	Unreachable     bool // GitHub could not send events to PublicURL
	CredentialsFile string
	OnRegistered    func(*Credentials) error
	Log             *slog.Logger
}

// Flow serves every page until an App is registered.
type Flow struct {
	Options
	http.Handler
	page  web.Page[setupPage]
	token string // in the link
	state string // goes through GitHub; only someone who has the link sees it

	mu   sync.Mutex
	done bool
}

type setupPage struct {
	Token, PublicURL string
	Unreachable      bool
	Org              string
	InvalidOrg       string // the input, if it is not an organisation's name
	Action, Manifest string
	Permissions      map[string]string
}

// New starts a flow with a fresh link.
func New(options Options) *Flow {
	f := &Flow{
		Options: options,
		page:    web.NewPage[setupPage](nil, pageFile, "setup.html"),
		token:   rand.Text(),
		state:   rand.Text(),
	}
	mux := web.NewMux()
	mux.HandleFunc("GET /setup", f.showForm)
	mux.HandleFunc("GET /setup/callback", f.handleCallback)
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) { showNotSetUp(w, http.StatusServiceUnavailable) })
	f.Handler = web.AddSecurityHeaders(mux, options.Host.WebURL)
	return f
}

// Link returns the only address at which setup can be started.
func (f *Flow) Link() string { return f.PublicURL + "/setup?token=" + f.token }

func showMessage(w http.ResponseWriter, status int, title, text string) {
	web.WriteMessage(w, status, web.Frame{Title: title}, text, web.Link{})
}

func showNotSetUp(w http.ResponseWriter, status int) {
	const text = "To set it up, open the one-time link that `agentgate serve` printed when it last started."
	showMessage(w, status, "agentgate is not set up yet", text)
}

func (f *Flow) showFailure(w http.ResponseWriter, status int, err error, advice string) {
	f.Log.Error("setup failed", "error", err)
	showMessage(w, status, "The App could not be set up", err.Error()+". "+advice)
}

// formatStateCheckpoint returns the name of the checkpoint at which state was issued. It is stored, so that a
// registration in progress survives a restart.
func formatStateCheckpoint(state string) string { return "setup " + model.Digest(state) }

func (f *Flow) showForm(w http.ResponseWriter, r *http.Request) {
	if subtle.ConstantTimeCompare([]byte(r.FormValue("token")), []byte(f.token)) != 1 {
		showNotSetUp(w, http.StatusForbidden)
		return
	}
	if _, err := f.Store.AdvanceCheckpoint(
		r.Context(),
		formatStateCheckpoint(f.state),
		time.Now(),
		time.Now(),
	); err != nil {
		f.showFailure(w, http.StatusServiceUnavailable, err, "Check the database, and reload this page.")
		return
	}
	page := setupPage{Token: f.token, PublicURL: f.PublicURL, Unreachable: f.Unreachable}
	status := http.StatusOK
	owner := ""
	if input := r.FormValue("org"); input != "" {
		if name, ok := parseOrganisationName(input, f.Host.WebURL); ok {
			page.Org = name
			owner = "/organizations/" + name
		} else {
			page.InvalidOrg = input
			status = http.StatusBadRequest
		}
	}
	manifest := newManifest(f.PublicURL, page.Org)
	text, _ := json.Marshal(manifest) // strings only
	page.Action = f.Host.WebURL + owner + "/settings/apps/new?state=" + f.state
	page.Manifest = string(text)
	page.Permissions = manifest.Permissions
	f.page.Render(w, status, web.Frame{Title: "Set up agentgate"}, page)
}

func (f *Flow) handleCallback(w http.ResponseWriter, r *http.Request) {
	const retryAdvice = "Fix that, and reload this page within an hour."
	// A cancelled request must not interrupt saving the credentials.
	ctx := context.WithoutCancel(r.Context())
	f.mu.Lock()
	defer f.mu.Unlock()

	issued, err := f.Store.LoadCheckpoint(ctx, formatStateCheckpoint(r.FormValue("state")))
	if err != nil {
		f.Log.Error("setup failed", "error", err)
		showMessage(w, http.StatusServiceUnavailable, "The database cannot be used", retryAdvice)
		return
	}
	if f.done || time.Since(issued) > stateLifetime {
		showMessage(w, http.StatusForbidden, "This registration is unknown or has expired", orphanedAppAdvice)
		return
	}
	app, credentials, err := f.registerApp(ctx, r.FormValue("code"))
	if github.IsNotFound(err) { // the code has expired, or was used by a process that then died
		f.showFailure(w, http.StatusBadGateway, err, orphanedAppAdvice)
		return
	}
	if err != nil {
		f.showFailure(w, http.StatusBadGateway, err, retryAdvice)
		return
	}
	f.done = true
	f.Log.Info("App registered", "slug", app.Slug, "credentials", f.CredentialsFile)
	if err := f.OnRegistered(credentials); err != nil {
		const advice = "The App's credentials are saved. Fix that, restart `agentgate serve`, and install the App at "
		f.showFailure(w, http.StatusInternalServerError, err, advice+app.InstallURL())
		return
	}
	http.Redirect(w, r, app.InstallURL(), http.StatusSeeOther) //nolint:gosec // GitHub's own answer
}

// registerApp exchanges GitHub's code for the App's credentials, and saves them.
func (f *Flow) registerApp(ctx context.Context, code string) (github.AppInfo, *Credentials, error) {
	file, err := newPendingFile(f.CredentialsFile)
	if err != nil {
		return github.AppInfo{}, nil, fmt.Errorf("the credentials file cannot be written: %w", err)
	}
	defer file.discard()
	app, err := f.Host.RegisterApp(ctx, code)
	if err != nil {
		return github.AppInfo{}, nil, err
	}
	credentials := &Credentials{
		AppID:         app.ID,
		PrivateKey:    app.PEM,
		WebhookSecret: app.WebhookSecret,
		ClientID:      app.ClientID,
		ClientSecret:  app.ClientSecret,
	}
	return app.AppInfo, credentials, file.save(credentials)
}
