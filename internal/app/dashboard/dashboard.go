// Package dashboard shows what Claude Code can do across repositories, and who granted it. Each person sees only the
// repositories that GitHub lets them read.
package dashboard

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"agentgate/internal/app/store"
	"agentgate/internal/app/web"
	"agentgate/internal/github"
)

// Options is what the dashboard needs.
type Options struct {
	Store     *store.Store
	App       *github.App
	PublicURL string
	Indexer   string // the store.Repo.IndexedBy of a repository that this release indexed
	// Without ClientID and ClientSecret nobody can sign in, and the dashboard shows no data.
	ClientID     string
	ClientSecret string
	Insecure     bool // it is served over plain HTTP on loopback, so cookies cannot be Secure
	Log          *slog.Logger
}

type dashboard struct {
	Options
	access     *accessCache
	evaluators *evaluatorCache
}

// A request is made by someone who is signed in.
type request struct {
	*dashboard
	view  *store.View
	ctx   context.Context //nolint:containedctx // it lives as long as the request
	w     http.ResponseWriter
	http  *http.Request
	query query
	login string
}

// getDataRoutes returns all the routes that show anything of a repository.
func getDataRoutes() map[string]func(*request) error {
	return map[string]func(*request) error{
		"/{$}":                         (*request).showOverview,
		"/grants":                      (*request).showGrants,
		"/grants.csv":                  (*request).exportGrants,
		"/api/grants":                  (*request).serveGrantsJSON,
		"/changes":                     (*request).showChanges,
		"/changes.csv":                 (*request).exportChanges,
		"/api/changes":                 (*request).serveChangesJSON,
		"/agents":                      (*request).showSubjects,
		"/agents.csv":                  (*request).exportSubjects,
		"/api/agents":                  (*request).serveSubjectsJSON,
		"/agents/{id}":                 (*request).showSubject,
		"/components":                  (*request).showComponents,
		"/components.csv":              (*request).exportComponents,
		"/api/components":              (*request).serveComponentsJSON,
		"/pulls":                       (*request).showPendingPulls,
		"/reviews/{id}":                (*request).showReview,
		"/repos":                       (*request).showRepos,
		"/repos/{repo}/pulls/{number}": (*request).showLatestReview,
	}
}

// ListDataRoutes lists the patterns of the routes that show anything of a repository.
func ListDataRoutes() []string { return slices.Sorted(maps.Keys(getDataRoutes())) }

// New returns the dashboard's routes.
func New(options Options) http.Handler {
	d := &dashboard{
		Options:    options,
		access:     newAccessCache(options.App.Host),
		evaluators: newEvaluatorCache(options.Store),
	}
	mux := web.NewMux()
	for pattern, handle := range getDataRoutes() {
		mux.HandleFunc("GET "+pattern, func(w http.ResponseWriter, r *http.Request) { d.serve(w, r, handle) })
	}
	mux.HandleFunc("GET /login", d.beginLogin)
	mux.HandleFunc("GET /login/callback", d.finishLogin)
	mux.HandleFunc("POST /logout", d.logout)
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) { d.writeError(w, r, "", store.ErrNotFound) })
	return web.AddSecurityHeaders(mux, options.App.WebURL)
}

func (d *dashboard) serve(w http.ResponseWriter, r *http.Request, handle func(*request) error) {
	req := &request{dashboard: d, ctx: r.Context(), w: w, http: r, query: newQuery(r.URL)}
	err := req.authenticate()
	if err == nil {
		err = handle(req)
	}
	if err != nil && r.Context().Err() == nil {
		d.writeError(w, r, req.login, err)
	}
}

func (r *request) newFrame(title, section string) web.Frame {
	return web.Frame{Title: title, Section: section, Login: r.login}
}

var (
	errNoSignIn  = errors.New("sign-in is not configured")
	errIndexing  = errors.New("the inventory is being updated")
	errSignedOut = errors.New("not signed in")
)

// badRequest is an error in a request's URL, worded as a message.
type badRequest string

func (b badRequest) Error() string { return string(b) }

// errorPage is how an error is shown.
type errorPage struct {
	status int
	title  string
	text   string
	link   web.Link
}

func (d *dashboard) writeError(w http.ResponseWriter, r *http.Request, login string, err error) {
	f := describeError(r, err)
	switch f.status {
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", "Bearer")
	case http.StatusInternalServerError:
		d.Log.Error("cannot render a page", "path", r.URL.Path, "error", err)
	}
	if strings.HasPrefix(r.URL.Path, "/api/") {
		writeJSON(w, f.status, map[string]string{"error": f.title + ". " + f.text})
		return
	}
	web.WriteMessage(w, f.status, web.Frame{Title: f.title, Login: login}, f.text, f.link)
}

func describeError(r *http.Request, err error) errorPage {
	requestErr, isBadRequest := errors.AsType[badRequest](err)
	_, isGitHubError := errors.AsType[*github.Error](err)
	_, isThrottled := errors.AsType[*github.RateLimitError](err)
	switch {
	case errors.Is(err, errNoSignIn):
		return errorPage{
			status: http.StatusForbidden,
			title:  "The dashboard is off",
			text: "Pull requests are being reviewed. To let people sign in here, set `AGENTGATE_CLIENT_ID` and " +
				"`AGENTGATE_CLIENT_SECRET`.",
		}
	case errors.Is(err, errSignedOut):
		return errorPage{
			status: http.StatusUnauthorized,
			title:  "See what your agents can do",
			text:   "Sign in to see what Claude Code can do in every repository that you can read, and who granted it.",
			link:   web.Link{Text: "Sign in with GitHub", URL: formatLoginURL(r.URL.RequestURI())},
		}
	case errors.Is(err, store.ErrNotFound):
		return errorPage{
			status: http.StatusNotFound,
			title:  "Not found",
			text:   "There is no such page, or it is in a repository that you cannot see.",
			link:   web.Link{Text: "Go to the overview", URL: "/"},
		}
	case errors.Is(err, errIndexing):
		return errorPage{
			status: http.StatusServiceUnavailable,
			title:  "No answer yet",
			text:   "Some repositories are still being indexed. Try again shortly.",
		}
	case isBadRequest:
		return errorPage{status: http.StatusBadRequest, title: "Invalid address", text: string(requestErr)}
	case isGitHubError || isThrottled:
		return errorPage{
			status: http.StatusBadGateway,
			title:  "GitHub cannot say what you may see",
			text:   err.Error() + ". Try again shortly.",
		}
	}
	return errorPage{
		status: http.StatusInternalServerError,
		title:  "Something went wrong",
		text:   "The cause is in the server's log.",
	}
}

func formatLoginURL(next string) string { return "/login?next=" + url.QueryEscape(next) }
