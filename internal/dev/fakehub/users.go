package fakehub

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
)

// A oneTimeCode stands for a sign-in, or with no login for the registration of the App.
type oneTimeCode struct {
	login     string
	challenge string // PKCE
	redirect  string
}

// SignInAs sets who the browser is signed in to the hub as.
func (h *Hub) SignInAs(login string) {
	defer h.lock()()
	h.browserLogin = login
}

// AddOutsider marks a person as no member of the App's organisation. They get a 404 when they try to sign in with it.
func (h *Hub) AddOutsider(login string) {
	defer h.lock()()
	h.outsiders = append(h.outsiders, login)
}

func (h *Hub) addUserRoutes(route router) {
	route("GET /user", h.requireUserToken(getUser))
	route("GET /orgs/{org}/repos", h.requireUserToken(h.listOrgRepos))
	route("GET /user/repos", h.requireUserToken(h.listUserRepos))
	route("GET /user/installations", h.requireUserToken(requireAppUserToken(h.listUserInstallations)))
	route(
		"GET /user/installations/{id}/repositories",
		h.requireUserToken(requireAppUserToken(h.listUserInstallationRepos)),
	)
	route("POST /app-manifests/{code}/conversions", h.convertManifest)
}

// requireUserToken admits a call with a person's token, and runs it with the hub locked.
func (h *Hub) requireUserToken(next handler) handler {
	return h.requirePermission("metadata:read", func(r *request) (int, any) {
		if !r.token.isUserToken() {
			return newErrorResponse(http.StatusForbidden, "Resource not accessible by integration")
		}
		return next(r)
	})
}

func requireAppUserToken(next handler) handler {
	return func(r *request) (int, any) {
		if r.token.kind != signInToken {
			return newErrorResponse(
				http.StatusForbidden,
				"You must authenticate with a token authorized to a GitHub App",
			)
		}
		return next(r)
	}
}

func getUser(r *request) (int, any) { return http.StatusOK, renderUser(r.token.login) }

func (i *Installation) listVisibleRepos(login string) []*Repo {
	return filter(i.repos, func(repo *Repo) bool { return repo.isVisibleTo(login) })
}

func (h *Hub) listUserRepos(r *request) (int, any) {
	var repos []*Repo
	for _, installation := range h.installations {
		repos = append(repos, installation.listVisibleRepos(r.token.login)...)
	}
	return http.StatusOK, renderPage(r, repos, (*Repo).toJSON)
}

func (h *Hub) listUserInstallations(r *request) (int, any) {
	theirs := filter(h.installations, func(i *Installation) bool {
		return i.state != absent && len(i.listVisibleRepos(r.token.login)) > 0
	})
	return http.StatusOK, object{
		"total_count":   len(theirs),
		"installations": renderPage(r, theirs, (*Installation).toJSON),
	}
}

func (h *Hub) listUserInstallationRepos(r *request) (int, any) {
	installation := h.findInstallation(r)
	if installation == nil {
		return newNotFoundResponse()
	}
	return listRepos(
		r,
		filter(
			installation.listVisibleRepos(r.token.login),
			func(repo *Repo) bool { return !repo.removedFromInstallation },
		),
	)
}

// redirectWithCode sends the browser back with a new code and the state that came. The hub must be locked.
func (h *Hub) redirectWithCode(w http.ResponseWriter, r *http.Request, code oneTimeCode) {
	text := rand.Text()
	h.codes[text] = code
	query := url.Values{"code": {text}, "state": {r.FormValue("state")}}
	http.Redirect(w, r, code.redirect+"?"+query.Encode(), http.StatusFound)
}

func (h *Hub) authorize(w http.ResponseWriter, r *http.Request) {
	defer h.lock()()
	protected := r.FormValue("code_challenge_method") == "S256" && r.FormValue("state") != ""
	if r.FormValue("client_id") != ClientID || !protected || h.browserLogin == "" {
		http.Error(w, "sign-in needs the client id, a state, PKCE and a signed-in browser", http.StatusBadRequest)
		return
	}
	if slices.Contains(h.outsiders, h.browserLogin) {
		http.NotFound(w, r)
		return
	}
	h.redirectWithCode(w, r, oneTimeCode{
		login:     h.browserLogin,
		challenge: r.FormValue("code_challenge"),
		redirect:  r.FormValue("redirect_uri"),
	})
}

func (h *Hub) exchangeCode(w http.ResponseWriter, r *http.Request) {
	defer h.lock()()
	code := h.codes[r.FormValue("code")]
	delete(h.codes, r.FormValue("code"))
	proof := sha256.Sum256([]byte(r.FormValue("code_verifier")))
	valid := code.login != "" &&
		r.FormValue("client_secret") == ClientSecret &&
		r.FormValue("redirect_uri") == code.redirect &&
		base64.RawURLEncoding.EncodeToString(proof[:]) == code.challenge

	reply := url.Values{"error": {"bad_verification_code"}} // with status 200, as GitHub does
	if valid {
		text := h.issueToken("ghu", &token{kind: signInToken, login: code.login})
		reply = url.Values{"access_token": {text}, "token_type": {"bearer"}, "expires_in": {"28800"}}
	}
	w.Header().Set("Content-Type", "application/x-www-form-urlencoded")
	_, _ = w.Write([]byte(reply.Encode()))
}

func (h *Hub) registerApp(w http.ResponseWriter, r *http.Request) {
	var manifest struct {
		URL         string               `json:"url"`
		Public      *bool                `json:"public"`
		Hook        struct{ URL string } `json:"hook_attributes"`
		Redirect    string               `json:"redirect_url"`
		Setup       string               `json:"setup_url"`
		Permissions map[string]string    `json:"default_permissions"`
		Events      []string             `json:"default_events"`
	}
	err := json.Unmarshal([]byte(r.FormValue("manifest")), &manifest)
	if err != nil || manifest.URL == "" || manifest.Public == nil || *manifest.Public {
		http.Error(w, "the manifest must be JSON, with a url, for a private App", http.StatusUnprocessableEntity)
		return
	}
	defer h.lock()()
	h.permissions = manifest.Permissions
	h.events = manifest.Events
	h.webhookURLs = []string{manifest.Hook.URL}
	h.setupURL = manifest.Setup
	h.redirectWithCode(w, r, oneTimeCode{redirect: manifest.Redirect})
}

func (h *Hub) convertManifest(r *request) (int, any) {
	defer h.lock()()
	code, found := h.codes[r.PathValue("code")]
	if !found || code.login != "" {
		return newNotFoundResponse()
	}
	delete(h.codes, r.PathValue("code"))
	return http.StatusCreated, object{
		"id":             AppID,
		"slug":           Slug,
		"html_url":       h.WebURL + h.formatAppPageURL(),
		"pem":            string(GetPrivateKey()),
		"webhook_secret": WebhookSecret,
		"client_id":      ClientID,
		"client_secret":  ClientSecret,
	}
}
