package github

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/bradleyfalzon/ghinstallation/v2"

	"agentgate/internal/lazy"
)

// App is agentgate's registration on one GitHub.
type App struct {
	*Host
	ID int64

	client        client
	signer        *ghinstallation.AppsTransport
	installations lazy.Map[int64, *Installation]
	cachedInfo    atomic.Pointer[AppInfo]
}

// NewApp returns the App with that id and private key.
func NewApp(host *Host, id int64, privateKey []byte) (*App, error) {
	signer, err := ghinstallation.NewAppsTransport(host.newTransport(""), id, privateKey)
	if err != nil {
		return nil, errors.New("the App's private key is not an RSA key in PEM form")
	}
	signer.BaseURL = host.APIURL
	return &App{Host: host, ID: id, client: host.newClient(signer), signer: signer}, nil
}

// AppInfo is the App's registration.
type AppInfo struct {
	Slug        string            `json:"slug"`
	PageURL     string            `json:"html_url"`
	Permissions map[string]string `json:"permissions"`
	Events      []string          `json:"events"`
}

// InstallURL returns the page on which the App is installed. It cannot be made from the slug: an Enterprise Server
// has another path, and on GHE.com the path includes the App's owner.
func (i AppInfo) InstallURL() string { return i.PageURL + "/installations/new" }

// FetchInfo returns the App's registration, and caches it.
func (a *App) FetchInfo(ctx context.Context) (AppInfo, error) {
	info, err := get[AppInfo](ctx, a.client, "app")
	if err == nil {
		a.cachedInfo.Store(&info)
	}
	return info, err
}

// GetCachedInfo returns the last result of FetchInfo, and calls it if there is none.
func (a *App) GetCachedInfo(ctx context.Context) (AppInfo, error) {
	if info := a.cachedInfo.Load(); info != nil {
		return *info, nil
	}
	return a.FetchInfo(ctx)
}

// IsCommentAuthor reports whether the App itself wrote a comment.
func (a *App) IsCommentAuthor(ctx context.Context, comment Comment) (bool, error) {
	if !comment.User.IsBot() {
		return false, nil
	}
	if comment.Via.ID != 0 {
		return comment.Via.ID == a.ID, nil
	}
	info, err := a.GetCachedInfo(ctx)
	return comment.User.Login == info.Slug+"[bot]", err
}

// FetchWebhookURL returns the URL to which GitHub sends the App's events.
func (a *App) FetchWebhookURL(ctx context.Context) (string, error) {
	type webhookConfig struct {
		URL string `json:"url"`
	}
	config, err := get[webhookConfig](ctx, a.client, "app/hook/config")
	return config.URL, err
}

// ListInstallations lists the App's installations.
func (a *App) ListInstallations(ctx context.Context) ([]InstallationInfo, error) {
	return list[InstallationInfo](ctx, a.client, "app/installations")
}

// FetchInstallation returns the installation with the given id.
func (a *App) FetchInstallation(ctx context.Context, id int64) (InstallationInfo, error) {
	return get[InstallationInfo](ctx, a.client, fmt.Sprint("app/installations/", id))
}

// Delivery is one attempt to deliver an event.
type Delivery struct {
	ID          int64     `json:"id"`
	GUID        string    `json:"guid"`
	Event       string    `json:"event"`
	Action      string    `json:"action"`
	StatusCode  int       `json:"status_code"`
	DeliveredAt time.Time `json:"delivered_at"`
}

// ListDeliveries returns the deliveries since a time, newest first, from at most maxPages pages.
func (a *App) ListDeliveries(ctx context.Context, since time.Time, maxPages int) ([]Delivery, error) {
	var all []Delivery
	pages := 0
	err := forEachPage(ctx, a.client, "app/hook/deliveries", func(page []Delivery) bool {
		for _, delivery := range page {
			if delivery.DeliveredAt.Before(since) {
				return false
			}
			all = append(all, delivery)
		}
		pages++
		return pages < maxPages
	})
	return all, err
}

// Redeliver asks GitHub to send a delivery again.
func (a *App) Redeliver(ctx context.Context, id int64) error {
	return a.client.write(markIdempotent(ctx), http.MethodPost, fmt.Sprintf("app/hook/deliveries/%d/attempts", id), nil)
}

// Registration holds the credentials of a new App.
type Registration struct {
	AppInfo
	ID            int64  `json:"id"`
	PEM           string `json:"pem"`
	WebhookSecret string `json:"webhook_secret"`
	ClientID      string `json:"client_id"`
	ClientSecret  string `json:"client_secret"`
}

// RegisterApp exchanges the manifest flow's code for the App's credentials.
func (h *Host) RegisterApp(ctx context.Context, code string) (Registration, error) {
	anonymous := h.newClient(h.newTransport(""))
	path := "app-manifests/" + url.PathEscape(code) + "/conversions"
	registration, err := send[Registration](ctx, anonymous, http.MethodPost, path, nil)
	if callErr, ok := errors.AsType[*Error](err); ok {
		callErr.Call = "the request to register the App" // the code in the path is a secret
	}
	return registration, err
}
