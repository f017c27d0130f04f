// Package github is agentgate's client for GitHub's API, and the only importer of go-github. It decodes responses into
// small structs of its own, because go-github's fail on repositories with multi-select custom properties.
package github

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"

	gh "github.com/google/go-github/v94/github"

	"agentgate/internal/metrics"
)

// Host is one GitHub: github.com, a GHE.com tenant or an Enterprise Server.
type Host struct {
	APIURL, WebURL string // without a closing slash
	// GraphQLURL is derived from APIURL. It may be replaced before the first call.
	GraphQLURL string

	base               http.RoundTripper
	metrics            *metrics.Metrics
	cache              *objectCache
	graphQLUnavailable atomic.Bool
}

// IsHTTPURL reports whether address is an absolute HTTP or HTTPS URL.
func IsHTTPURL(address string) bool {
	u, err := url.Parse(address)
	return err == nil && u.Host != "" && (u.Scheme == "http" || u.Scheme == "https")
}

// NewHost returns the GitHub at those addresses. The metrics may be nil.
func NewHost(apiURL, webURL string, m *metrics.Metrics) *Host {
	if m == nil {
		m = metrics.New()
	}
	base := http.DefaultTransport.(*http.Transport).Clone() //nolint:forcetypeassert // it always is
	base.MaxIdleConns = 4 * maxConcurrentCalls
	base.MaxIdleConnsPerHost = 4 * maxConcurrentCalls

	apiURL = strings.TrimRight(apiURL, "/")
	graphQLURL := apiURL + "/graphql"
	if server, ok := strings.CutSuffix(apiURL, "/api/v3"); ok {
		graphQLURL = server + "/api/graphql"
	}
	return &Host{
		APIURL:     apiURL,
		WebURL:     strings.TrimRight(webURL, "/"),
		GraphQLURL: graphQLURL,
		base:       base,
		metrics:    m,
		cache:      newObjectCache(),
	}
}

// A client calls the API as one identity.
type client struct {
	api *gh.Client
	// repo is the repository whose share of the installation's rate limit the calls use.
	repo string
}

func (h *Host) newClient(transport http.RoundTripper) client {
	// NewClient fails only for an invalid APIURL, which IsWebAddress rejects when the configuration is read.
	api, _ := gh.NewClient(
		gh.WithTransport(redirectGuard{next: transport}),
		gh.WithURLs(new(h.APIURL+"/"), nil),
		gh.WithUserAgent("agentgate"),
	)
	return client{api: api}
}

// redirectGuard removes the Location header of a redirect that net/http must not follow: one to another host, because
// next adds credentials to every request, or one that would turn a write into a GET.
type redirectGuard struct{ next http.RoundTripper }

func (g redirectGuard) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := g.next.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	location, err := req.URL.Parse(resp.Header.Get("Location"))
	keepsMethod := req.Method == http.MethodGet ||
		resp.StatusCode == http.StatusTemporaryRedirect || resp.StatusCode == http.StatusPermanentRedirect
	if err != nil || location.Host != req.URL.Host || !keepsMethod {
		resp.Header.Del("Location")
	}
	return resp, nil
}

// do makes one call. The body and the response are JSON, and either may be nil.
func (c client) do(ctx context.Context, method, path string, body, response any) (*gh.Response, error) {
	req, err := c.api.NewRequest(context.WithValue(ctx, repoKey, c.repo), method, path, body)
	if err != nil {
		return nil, err
	}
	resp, err := c.api.Do(req, response)
	// go-github reports 202 as an error.
	if err == nil || resp != nil && resp.StatusCode == http.StatusAccepted {
		return resp, nil
	}
	endpoint, _, _ := strings.Cut(strings.TrimPrefix(path, c.api.BaseURL()), "?")
	return resp, convertError(method+" /"+endpoint, err)
}

// write makes a call and discards the response body.
func (c client) write(ctx context.Context, method, path string, body any) error {
	_, err := c.do(ctx, method, path, body, nil)
	return err
}

func send[Reply any](ctx context.Context, c client, method, path string, body any) (Reply, error) {
	var response Reply
	_, err := c.do(ctx, method, path, body, &response)
	return response, err
}

func get[Reply any](ctx context.Context, c client, path string) (Reply, error) {
	return send[Reply](ctx, c, http.MethodGet, path, nil)
}

// appendQuery appends parameters to the query string of path.
func appendQuery(path, parameters string) string {
	if strings.Contains(path, "?") {
		return path + "&" + parameters
	}
	return path + "?" + parameters
}

// formatNextPageQuery returns the query parameter for the next page, or "". GitHub has three pagination schemes.
func formatNextPageQuery(resp *gh.Response) string {
	switch {
	case resp.Cursor != "":
		return "cursor=" + url.QueryEscape(resp.Cursor)
	case resp.After != "":
		return "after=" + url.QueryEscape(resp.After)
	case resp.NextPage > 0:
		return fmt.Sprint("page=", resp.NextPage)
	}
	return ""
}

// forEachPage passes the pages of a list to visit, for as long as it returns true.
func forEachPage[Page any](ctx context.Context, c client, path string, visit func(Page) (more bool)) error {
	firstPath := appendQuery(path, "per_page=100")
	path = firstPath
	for {
		var page Page
		resp, err := c.do(ctx, http.MethodGet, path, nil, &page)
		if err != nil {
			return err
		}
		next := formatNextPageQuery(resp)
		nextPath := appendQuery(firstPath, next)
		if !visit(page) || next == "" || nextPath == path {
			return nil
		}
		path = nextPath
	}
}

// listWrapped fetches every page of a list whose items are inside an object.
func listWrapped[Page, Item any](ctx context.Context, c client, path string, items func(Page) []Item) ([]Item, error) {
	var all []Item
	err := forEachPage(ctx, c, path, func(page Page) bool {
		all = append(all, items(page)...)
		return true
	})
	if err != nil {
		return nil, err
	}
	return all, nil
}

// list fetches every page of a list.
func list[Item any](ctx context.Context, c client, path string) ([]Item, error) {
	return listWrapped(ctx, c, path, func(page []Item) []Item { return page })
}

// escapePath percent-encodes a branch name or file path, except for its slashes.
func escapePath(name string) string { return strings.ReplaceAll(url.PathEscape(name), "%2F", "/") }
