package dashboard

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"net/http"
	"strings"
	"time"

	"golang.org/x/oauth2"

	"agentgate/internal/app/web"
	"agentgate/internal/model"
)

const (
	loginTTL        = 10 * time.Minute
	exchangeTimeout = 20 * time.Second
	maxNextBytes    = 1000
)

func (d *dashboard) newOAuthConfig() *oauth2.Config {
	return &oauth2.Config{
		ClientID:     d.ClientID,
		ClientSecret: d.ClientSecret,
		RedirectURL:  d.PublicURL + "/login/callback",
		Endpoint: oauth2.Endpoint{
			AuthURL:   d.App.WebURL + "/login/oauth/authorize",
			TokenURL:  d.App.WebURL + "/login/oauth/access_token",
			AuthStyle: oauth2.AuthStyleInParams,
		},
	}
}

// loginState is OAuth's state parameter: a random part, a dot, and the page to return to. The page is kept here
// rather than in the cookie, so that it is still known when the cookie has expired.
type loginState string

func newLoginState(next string) loginState {
	return loginState(rand.Text() + "." + base64.RawURLEncoding.EncodeToString([]byte(sanitizeReturnPath(next))))
}

// getCookieName names the cookie that holds the attempt's PKCE verifier. Each attempt has its own, so that two tabs can sign
// in at once. A state that this browser did not start names no cookie.
func (s loginState) getCookieName() string { return "agentgate-login-" + model.Digest(string(s)) }

func (s loginState) getReturnPath() string {
	_, encoded, _ := strings.Cut(string(s), ".")
	next, _ := base64.RawURLEncoding.DecodeString(encoded) // localPath replaces what does not decode
	return sanitizeReturnPath(string(next))
}

// sanitizeReturnPath returns the path if it is on this site, and otherwise the overview's.
func sanitizeReturnPath(path string) string {
	leavesSite := !strings.HasPrefix(path, "/") || strings.HasPrefix(path, "//") ||
		strings.ContainsAny(path, "\\\t\r\n")
	if leavesSite || len(path) > maxNextBytes {
		return "/"
	}
	return path
}

func (d *dashboard) beginLogin(w http.ResponseWriter, r *http.Request) {
	if d.ClientID == "" {
		d.writeError(w, r, "", errNoSignIn)
		return
	}
	state := newLoginState(r.URL.Query().Get("next"))
	verifier := oauth2.GenerateVerifier()
	d.setCookie(w, state.getCookieName(), verifier, loginTTL)
	address := d.newOAuthConfig().AuthCodeURL(string(state), oauth2.S256ChallengeOption(verifier))
	http.Redirect(w, r, address, http.StatusFound) //nolint:gosec // the address is always GitHub's
}

func (d *dashboard) finishLogin(w http.ResponseWriter, r *http.Request) {
	state := loginState(r.URL.Query().Get("state"))
	reject := func(status int, text string) {
		retry := web.Link{Text: "Try again", URL: formatLoginURL(state.getReturnPath())}
		web.WriteMessage(w, status, web.Frame{Title: "Sign-in did not finish"}, text, retry)
	}
	verifier := d.readCookie(r, state.getCookieName())
	if verifier == "" {
		reject(http.StatusBadRequest, "It was started in another browser, or over ten minutes ago. "+
			"Sign-in also needs cookies, and HTTPS on any host but this machine.")
		return
	}
	d.deleteCookie(w, state.getCookieName())

	ctx, cancel := context.WithTimeout(r.Context(), exchangeTimeout)
	defer cancel()
	token, err := d.newOAuthConfig().Exchange(ctx, r.URL.Query().Get("code"), oauth2.VerifierOption(verifier))
	if err != nil {
		reject(http.StatusForbidden, "GitHub did not confirm it.")
		return
	}
	if err := d.startSession(ctx, w, token.AccessToken); err != nil {
		d.writeError(w, r, "", err)
		return
	}
	address := d.PublicURL + state.getReturnPath()
	http.Redirect(w, r, address, http.StatusSeeOther) //nolint:gosec // always under PublicURL
}

func (d *dashboard) logout(w http.ResponseWriter, r *http.Request) {
	if err := d.Store.DeleteSession(r.Context(), computeSessionID(d.readCookie(r, sessionCookie))); err != nil {
		d.writeError(w, r, "", err)
		return
	}
	d.deleteCookie(w, sessionCookie)
	http.Redirect(w, r, "/", http.StatusSeeOther)
}
