package github

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"sync/atomic"

	"github.com/bradleyfalzon/ghinstallation/v2"
	"golang.org/x/oauth2"
)

// Installation calls the API as one installation of an App.
type Installation struct {
	client client
	host   *Host
	appID  int64 // 0 for a token from elsewhere
}

// GetInstallation returns the client of the installation with that id.
func (a *App) GetInstallation(id int64) *Installation {
	return a.installations.Get(id, func() *Installation {
		auth := &installationAuth{app: a, id: id, next: a.newTransport(strconv.FormatInt(id, 10))}
		auth.renewTokenSource(nil)
		return &Installation{client: a.newClient(auth), host: a.Host, appID: a.ID}
	})
}

// NewTokenInstallation returns a client for an installation token that was issued elsewhere, such as a workflow's
// GITHUB_TOKEN.
func (h *Host) NewTokenInstallation(token string) *Installation {
	return &Installation{client: h.newTokenClient(token), host: h}
}

func (h *Host) newTokenClient(token string) client {
	source := oauth2.StaticTokenSource(&oauth2.Token{AccessToken: token})
	return h.newClient(&oauth2.Transport{Source: source, Base: h.newTransport("")})
}

// ListRepositories lists the installation's repositories.
func (i *Installation) ListRepositories(ctx context.Context) ([]Repository, error) {
	return listWrapped(ctx, i.client, "installation/repositories", repositoryPage.getItems)
}

// ListOrgRepositories lists an organisation's repositories that the token has access to.
func (i *Installation) ListOrgRepositories(ctx context.Context, org string) ([]Repository, error) {
	return list[Repository](ctx, i.client, "orgs/"+url.PathEscape(org)+"/repos")
}

type repositoryPage struct {
	Repositories []Repository `json:"repositories"`
}

func (p repositoryPage) getItems() []Repository { return p.Repositories }

// IsTeamMember reports whether a user is an active member of org/team.
func (i *Installation) IsTeamMember(ctx context.Context, org, team, login string) (bool, error) {
	type membership struct {
		State string `json:"state"`
	}
	path := fmt.Sprintf("orgs/%s/teams/%s/memberships/", url.PathEscape(org), url.PathEscape(team))
	member, err := get[membership](ctx, i.client, path+url.PathEscape(login))
	if IsNotFound(err) {
		return false, nil
	}
	return member.State == "active", err
}

// installationAuth adds an installation's token to each call, and renews it after a 401.
type installationAuth struct {
	app    *App
	id     int64
	next   http.RoundTripper
	source atomic.Pointer[ghinstallation.Transport]
}

func (a *installationAuth) renewTokenSource(old *ghinstallation.Transport) {
	signer := *a.app.signer // a copy, because ghinstallation writes to it
	fresh := ghinstallation.NewFromAppsTransport(&signer, a.id)
	allocate(&fresh.InstallationTokenOptions) // nil is sent as null, which GitHub's schema forbids
	a.source.CompareAndSwap(old, fresh)
}

// allocate avoids naming T, which belongs to the older major version of go-github that ghinstallation uses.
func allocate[T any](pointer **T) { *pointer = new(T) }

func (a *installationAuth) RoundTrip(req *http.Request) (*http.Response, error) {
	source := a.source.Load()
	resp, err := a.send(req, source)
	if err != nil || resp.StatusCode != http.StatusUnauthorized {
		return resp, err
	}
	a.renewTokenSource(source)
	return a.send(req, a.source.Load())
}

func (a *installationAuth) send(req *http.Request, source *ghinstallation.Transport) (*http.Response, error) {
	token, err := source.Token(req.Context())
	if err != nil {
		return nil, convertTokenError(err)
	}
	signed := req.Clone(req.Context())
	signed.Header.Set("Authorization", "Bearer "+token)
	return a.next.RoundTrip(signed)
}

const tokenCall = "the request for an installation token"

func convertTokenError(err error) error {
	callErr, ok := errors.AsType[*ghinstallation.HTTPError](err)
	switch {
	case !ok:
		return err
	case callErr.RootCause != nil:
		return callErr.RootCause
	}
	return &Error{Call: tokenCall, Status: callErr.Response.StatusCode, Message: callErr.Response.Status}
}
