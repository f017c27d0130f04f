// Package server wires the GitHub App together: serve, doctor and copy.
package server

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"agentgate/internal/app/setup"
	"agentgate/internal/app/store"
	"agentgate/internal/github"
)

// Config is the service's settings. Each is a flag, or comes from the environment.
type Config struct {
	Version string `kong:"-"` // of this release

	Addr            string        `env:"AGENTGATE_ADDR" default:"127.0.0.1:8080" help:"Address to listen on."`
	PublicURL       string        `env:"AGENTGATE_PUBLIC_URL" placeholder:"URL" help:"Where GitHub and browsers reach the service. Default: the address that it listens on."`
	Database        string        `env:"AGENTGATE_DATABASE" default:"agentgate.db" help:"A SQLite file or a postgres:// URL."`
	AppID           int64         `env:"AGENTGATE_APP_ID" placeholder:"ID" help:"The App's id. Without it the credentials file is used, or setup starts."`
	PrivateKeyFile  string        `env:"AGENTGATE_PRIVATE_KEY_FILE" placeholder:"FILE" help:"The App's private key."`
	WebhookSecret   string        `env:"AGENTGATE_WEBHOOK_SECRET" placeholder:"SECRET" help:"The App's webhook secret."`
	ClientID        string        `env:"AGENTGATE_CLIENT_ID" placeholder:"ID" help:"The App's client id, for dashboard sign-in."`
	ClientSecret    string        `env:"AGENTGATE_CLIENT_SECRET" placeholder:"SECRET" help:"The App's client secret."`
	CredentialsFile string        `env:"AGENTGATE_CREDENTIALS_FILE" placeholder:"FILE" help:"Where setup keeps the App's credentials. Default: agentgate-app.json beside the SQLite file."`
	APIURL          string        `name:"github-api-url" env:"AGENTGATE_GITHUB_API_URL" placeholder:"URL" help:"GitHub's API. Default: that of the web address, or https://api.github.com."`
	WebURL          string        `name:"github-web-url" env:"AGENTGATE_GITHUB_WEB_URL" placeholder:"URL" help:"GitHub's web address. Default: https://github.com, or that of another API address."`
	MetricsAddr     string        `env:"AGENTGATE_METRICS_ADDR" placeholder:"ADDR" help:"Address on which to serve /metrics. Default: none."`
	AnnounceURL     string        `env:"AGENTGATE_ANNOUNCE_URL" placeholder:"URL" help:"A Slack-style webhook that is told of new grants that await approval or bypassed review."`
	SweepInterval   time.Duration `name:"sweep-every" env:"AGENTGATE_SWEEP_EVERY" default:"5m" help:"How often to look for missed events."`
	LogLevel        string        `env:"AGENTGATE_LOG_LEVEL" default:"info" enum:"debug,info,warn,error" help:"One of ${enum}."`
}

const (
	defaultAPIURL = "https://api.github.com"
	defaultWebURL = "https://github.com"
)

// applyDefaults sets the defaults that depend on other settings, and validates the result.
func (c *Config) applyDefaults() error {
	c.PublicURL = strings.TrimRight(c.PublicURL, "/")
	c.APIURL = strings.TrimRight(c.APIURL, "/")
	c.WebURL = strings.TrimRight(c.WebURL, "/")
	c.APIURL = cmp.Or(c.APIURL, deriveAPIURL(c.WebURL))
	c.WebURL = cmp.Or(c.WebURL, deriveWebURL(c.APIURL))
	if c.CredentialsFile == "" {
		c.CredentialsFile = "agentgate-app.json"
		if !store.IsPostgres(c.Database) {
			c.CredentialsFile = filepath.Join(filepath.Dir(c.Database), c.CredentialsFile)
		}
	}
	return c.validate()
}

func deriveAPIURL(webURL string) string {
	switch {
	case webURL == "" || webURL == defaultWebURL:
		return defaultAPIURL
	case strings.HasSuffix(strings.ToLower(webURL), ".ghe.com"):
		return strings.Replace(webURL, "://", "://api.", 1)
	}
	return webURL + "/api/v3" // an Enterprise Server
}

func deriveWebURL(apiURL string) string {
	if server, ok := strings.CutSuffix(apiURL, "/api/v3"); ok {
		return server
	}
	return strings.Replace(apiURL, "://api.", "://", 1)
}

func (c *Config) validate() error {
	for _, setting := range []struct{ name, address string }{
		{"AGENTGATE_PUBLIC_URL", c.PublicURL},
		{"AGENTGATE_GITHUB_WEB_URL", c.WebURL},
		{"AGENTGATE_GITHUB_API_URL", c.APIURL},
		{"AGENTGATE_ANNOUNCE_URL", c.AnnounceURL},
	} {
		if setting.address != "" && !github.IsHTTPURL(setting.address) {
			return fmt.Errorf("%s must be an http:// or https:// address", setting.name)
		}
	}
	if public, _ := url.Parse(c.PublicURL); public.Path != "" {
		return errors.New("AGENTGATE_PUBLIC_URL must have no path: agentgate needs a host of its own")
	}
	if c.SweepInterval < time.Second {
		return errors.New("AGENTGATE_SWEEP_EVERY must be at least 1s")
	}
	return nil
}

// loadCredentials returns the App's credentials from the settings, else from CredentialsFile, else nil.
func (c *Config) loadCredentials() (*setup.Credentials, error) {
	if (c.ClientID == "") != (c.ClientSecret == "") {
		return nil, errors.New("sign-in needs both AGENTGATE_CLIENT_ID and AGENTGATE_CLIENT_SECRET")
	}
	if c.AppID == 0 && c.PrivateKeyFile == "" && c.WebhookSecret == "" {
		return setup.LoadCredentials(c.CredentialsFile)
	}
	switch {
	case c.AppID == 0:
		return nil, errors.New("AGENTGATE_APP_ID is not set, though other settings of the App are")
	case c.PrivateKeyFile == "":
		return nil, errors.New("AGENTGATE_PRIVATE_KEY_FILE is not set")
	case c.WebhookSecret == "":
		return nil, errors.New("AGENTGATE_WEBHOOK_SECRET is not set, and without a secret anyone could send events")
	}
	key, err := os.ReadFile(c.PrivateKeyFile)
	if err != nil {
		// The error names the path, which is the key itself if that was put here by mistake.
		return nil, fmt.Errorf("AGENTGATE_PRIVATE_KEY_FILE is not a file that can be read: %w", errors.Unwrap(err))
	}
	return &setup.Credentials{
		AppID:         c.AppID,
		PrivateKey:    string(key),
		WebhookSecret: c.WebhookSecret,
		ClientID:      c.ClientID,
		ClientSecret:  c.ClientSecret,
	}, nil
}

func isLoopback(address string) bool {
	u, err := url.Parse(address)
	if err != nil {
		return false
	}
	ip, _ := netip.ParseAddr(u.Hostname())
	return ip.IsLoopback() || ip.IsUnspecified() || u.Hostname() == "localhost"
}
