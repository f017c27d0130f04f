package fakehub

import (
	"crypto/rand"
	"fmt"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

type tokenKind uint8

const (
	installationToken tokenKind = iota
	workflowToken               // GITHUB_TOKEN in a job of GitHub Actions
	signInToken                 // a person's, issued through the App
	personalToken
)

// A token is what a bearer token stands for.
type token struct {
	kind         tokenKind
	login        string            // who its comments are by
	installation *Installation     // nil for a person's token
	repo         *Repo             // the only one that a workflow's token reaches
	permissions  map[string]string // nil for the App's own
}

// issueToken needs the hub locked.
func (h *Hub) issueToken(prefix string, t *token) string {
	// Tokens are opaque, and the newer ones contain punctuation.
	text := fmt.Sprintf("%s_%d_%s.%s-_", prefix, AppID, rand.Text(), rand.Text())
	h.tokens[text] = t
	return text
}

// IssueUserToken returns a person's token that may read contents: one issued through the App, or a personal one.
func (h *Hub) IssueUserToken(login string, personal bool) string {
	defer h.lock()()
	if personal {
		return h.issueToken("ghp", &token{kind: personalToken, login: login})
	}
	return h.issueToken("ghu", &token{kind: signInToken, login: login})
}

// IssueMetadataToken returns a fine-grained personal token that can list a person's repositories, but not read them.
func (h *Hub) IssueMetadataToken(login string) string {
	defer h.lock()()
	return h.issueToken("github_pat", &token{kind: personalToken, login: login, permissions: map[string]string{}})
}

// IssueWorkflowToken returns the GITHUB_TOKEN of a job, with permissions such as "pull_requests": "write". It reaches
// only this repository, and needs no installation of the App.
func (r *Repo) IssueWorkflowToken(permissions map[string]string) string {
	defer r.hub.lock()()
	t := &token{
		kind:         workflowToken,
		login:        ActionsLogin,
		installation: r.installation,
		repo:         r,
		permissions:  map[string]string{},
	}
	maps.Copy(t.permissions, permissions)
	return r.hub.issueToken("ghs", t)
}

// ExpireTokens makes every installation token invalid before its time.
func (h *Hub) ExpireTokens() {
	defer h.lock()()
	maps.DeleteFunc(h.tokens, func(_ string, t *token) bool { return t.kind == installationToken })
}

func (t *token) isUserToken() bool { return t.kind == signInToken || t.kind == personalToken }

func (t *token) canAccess(repo *Repo) bool {
	switch {
	case repo == nil:
		return false
	case t.isUserToken():
		return repo.public || repo.isVisibleTo(t.login)
	case t.kind == workflowToken:
		return repo == t.repo || repo.public
	}
	return repo.installation == t.installation && !repo.removedFromInstallation
}

// hasPermission reports whether a token has a permission, written as "checks:write".
func (h *Hub) hasPermission(t *token, permission string) bool {
	granted := t.permissions
	if granted == nil {
		granted = h.permissions
	}
	name, level, _ := strings.Cut(permission, ":")
	return name == "metadata" || granted[name] == level || granted[name] == "write"
}

func (r *request) getBearerToken() string {
	_, text, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	return text
}

// requireAppJWT admits a call with a JWT that GitHub would accept, and runs it with the hub locked.
func (h *Hub) requireAppJWT(next handler) handler {
	publicKey := func(*jwt.Token) (any, error) { return &appKey().PublicKey, nil }
	return func(r *request) (int, any) {
		var claims jwt.RegisteredClaims
		_, err := jwt.ParseWithClaims(r.getBearerToken(), &claims, publicKey, jwt.WithValidMethods([]string{"RS256"}))
		complete := err == nil && claims.IssuedAt != nil && claims.ExpiresAt != nil
		if !complete || claims.Issuer != strconv.Itoa(AppID) || time.Until(claims.ExpiresAt.Time) > 10*time.Minute {
			return newErrorResponse(http.StatusUnauthorized, "A JSON web token could not be decoded")
		}
		defer h.lock()()
		return next(r)
	}
}

// requirePermission admits a call whose token has the permission, and runs it with the hub locked.
func (h *Hub) requirePermission(permission string, next handler) handler {
	return func(r *request) (int, any) {
		defer h.lock()()
		if status, reply := h.authorizeCall(r, permission); status != 0 {
			return status, reply
		}
		return next(r)
	}
}

// requireContentsRead admits a call that may read contents. It runs without the lock, because git takes too long.
func (h *Hub) requireContentsRead(next handler) handler {
	return h.requirePermissionUnlocked("contents:read", next)
}

// requirePermissionUnlocked admits a call whose token has the permission, and runs it without the lock.
func (h *Hub) requirePermissionUnlocked(permission string, next handler) handler {
	admit := h.requirePermission(permission, func(*request) (int, any) { return 0, nil })
	return func(r *request) (int, any) {
		if status, reply := admit(r); status != 0 {
			return status, reply
		}
		return next(r)
	}
}

// authorizeCall fills in the request's token, repository and pull request. It returns status 0 if the call may go
// ahead.
func (h *Hub) authorizeCall(r *request, permission string) (int, any) {
	r.token = h.tokens[r.getBearerToken()]
	if r.token == nil || r.token.kind == installationToken && r.token.installation.state != active {
		return newErrorResponse(http.StatusUnauthorized, "Bad credentials")
	}
	if !h.consumeRateLimit(r) {
		return newErrorResponse(http.StatusForbidden, "API rate limit exceeded")
	}
	if !h.hasPermission(r.token, permission) {
		if r.token.kind == installationToken {
			h.rejectInvalidCall(r, "the App lacks %s", permission)
		}
		return newErrorResponse(http.StatusForbidden, "Resource not accessible by integration")
	}
	if r.PathValue("repo") == "" {
		return 0, nil
	}

	name := r.PathValue("owner") + "/" + r.PathValue("repo")
	r.repo = h.repos[name]
	if !r.token.canAccess(r.repo) {
		return newNotFoundResponse()
	}
	if current := r.repo.fullName(); current != name {
		r.replyHeader.Set("Location", strings.Replace(r.URL.RequestURI(), name, current, 1))
		if r.Method == http.MethodGet {
			return newErrorResponse(http.StatusMovedPermanently, "Moved Permanently")
		}
		return newErrorResponse(http.StatusTemporaryRedirect, "Moved Permanently")
	}
	if r.PathValue("number") == "" {
		return 0, nil
	}
	r.pull = r.repo.findPullByNumber(r.PathValue("number"))
	if r.pull == nil || h.isLagging(r.pull.openingLag) {
		return newNotFoundResponse()
	}
	return 0, nil
}

// consumeRateLimit counts a call against the hour's limit, and reports whether it fits.
func (h *Hub) consumeRateLimit(r *request) bool {
	installation := r.token.installation
	limit := h.behaviour.HourlyLimit
	if limit == 0 || installation == nil {
		return true
	}
	resource := "core"
	if r.URL.Path == graphQLPath {
		resource = "graphql"
	}
	if time.Now().After(installation.limitReset) {
		installation.limitReset = time.Now().Add(time.Hour)
		clear(installation.callsUsed)
	}
	installation.callsUsed[resource]++
	remaining := limit - installation.callsUsed[resource]
	r.replyHeader.Set("X-RateLimit-Resource", resource)
	r.replyHeader.Set("X-RateLimit-Limit", strconv.Itoa(limit))
	r.replyHeader.Set("X-RateLimit-Remaining", strconv.Itoa(max(remaining, 0)))
	r.replyHeader.Set("X-RateLimit-Reset", strconv.FormatInt(installation.limitReset.Unix(), 10))
	return remaining >= 0
}
