package server

import (
	"strings"
	"testing"
	"time"
)

func TestAPIURLAndWebURLAreDerivedFromEachOther(t *testing.T) {
	for _, host := range []struct{ web, api string }{
		{"https://github.com", "https://api.github.com"},
		{"https://acme.ghe.com", "https://api.acme.ghe.com"},
		{"https://git.example.com", "https://git.example.com/api/v3"},
		{"https://api.example.com", "https://api.example.com/api/v3"},
	} {
		for _, config := range []Config{{WebURL: host.web + "/"}, {APIURL: host.api + "/"}} {
			config.SweepInterval = time.Minute
			if err := config.applyDefaults(); err != nil || config.WebURL != host.web || config.APIURL != host.api {
				t.Errorf("got %s and %s, expected %v (%v)", config.WebURL, config.APIURL, host, err)
			}
		}
	}
}

func TestErrorNamesInvalidSetting(t *testing.T) {
	for expected, config := range map[string]Config{
		"PUBLIC_URL must be":           {PublicURL: "agentgate.example.com"},
		"PUBLIC_URL must have no path": {PublicURL: "https://example.com/agentgate"},
		"GITHUB_WEB_URL must be":       {WebURL: "acme.ghe.com"},
		"ANNOUNCE_URL must be":         {AnnounceURL: "ftp://example.com"},
		"SWEEP_EVERY must be":          {},
	} {
		if err := config.applyDefaults(); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("got %v, expected %q", err, expected)
		}
	}
	for expected, config := range map[string]Config{
		"sign-in needs both":        {ClientID: "id"},
		"APP_ID is not set":         {WebhookSecret: "secret"},
		"KEY_FILE is not set":       {AppID: 1},
		"WEBHOOK_SECRET is not set": {AppID: 1, PrivateKeyFile: "key.pem"},
		"KEY_FILE is not a file":    {AppID: 1, PrivateKeyFile: "-----BEGIN", WebhookSecret: "secret"},
	} {
		_, err := config.loadCredentials()
		if err == nil || !strings.Contains(err.Error(), expected) || strings.Contains(err.Error(), "BEGIN") {
			t.Errorf("got %v, expected %q", err, expected)
		}
	}
}
