// Package rig runs the real service against the stand-in for GitHub, for the demo, the tests and the benchmarks.
package rig

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"agentgate/internal/app/server"
	"agentgate/internal/app/setup"
	"agentgate/internal/app/store"
	"agentgate/internal/dev/fakehub"
)

// Rig is a hub with the App registered, and the settings that point a server at it.
type Rig struct {
	Hub    *fakehub.Hub
	Config server.Config
	Server *server.Server // nil until Start
}

// New starts a hub that keeps its files in dir.
func New(dir string) (*Rig, error) {
	objects := filepath.Join(dir, "objects.git")
	if err := os.Mkdir(objects, 0o700); err != nil {
		return nil, err
	}
	key := filepath.Join(dir, "key.pem")
	if err := os.WriteFile(key, fakehub.GetPrivateKey(), 0o600); err != nil {
		return nil, err
	}
	hub := fakehub.New(objects)
	manifest := setup.LoadManifest()
	hub.RegisterApp(manifest.Permissions, manifest.Events)
	return &Rig{Hub: hub, Config: server.Config{
		Addr:           "127.0.0.1:0",
		Database:       filepath.Join(dir, "agentgate.db"),
		SweepInterval:  time.Hour,
		APIURL:         hub.APIURL,
		WebURL:         hub.WebURL,
		AppID:          fakehub.AppID,
		PrivateKeyFile: key,
		WebhookSecret:  fakehub.WebhookSecret,
		ClientID:       fakehub.ClientID,
		ClientSecret:   fakehub.ClientSecret,
	}}, nil
}

// Start starts a server in this process, and sends the hub's events to it.
func (r *Rig) Start(ctx context.Context, log *slog.Logger) error {
	started, err := server.Start(ctx, r.Config, log)
	if err != nil {
		return err
	}
	r.Server = started
	r.Hub.SetWebhookURLs(started.URL + "/webhook")
	return nil
}

// ListEnvironmentVariables returns the settings for a server in a process of its own.
func (r *Rig) ListEnvironmentVariables(addr string) []string {
	c := r.Config
	return []string{
		"AGENTGATE_ADDR=" + addr,
		"AGENTGATE_DATABASE=" + c.Database,
		"AGENTGATE_SWEEP_EVERY=" + c.SweepInterval.String(),
		"AGENTGATE_GITHUB_API_URL=" + c.APIURL,
		"AGENTGATE_GITHUB_WEB_URL=" + c.WebURL,
		fmt.Sprint("AGENTGATE_APP_ID=", c.AppID),
		"AGENTGATE_PRIVATE_KEY_FILE=" + c.PrivateKeyFile,
		"AGENTGATE_WEBHOOK_SECRET=" + c.WebhookSecret,
		"AGENTGATE_CLIENT_ID=" + c.ClientID,
		"AGENTGATE_CLIENT_SECRET=" + c.ClientSecret,
	}
}

// WaitUntilIdle waits until the server has no queued task.
func (r *Rig) WaitUntilIdle(ctx context.Context) error { return WaitUntilIdle(ctx, r.Server.Store) }

// WaitUntilIdle waits until no task is left in a store.
func WaitUntilIdle(ctx context.Context, db *store.Store) error {
	return WaitUntil(ctx, func() bool { return IsIdle(ctx, db) })
}

// IsIdle reports whether a store has no task left.
func IsIdle(ctx context.Context, db *store.Store) bool {
	state, err := db.LoadQueueState(ctx)
	return err == nil && state.Urgent+state.Background == 0
}

// WaitUntil waits for a condition.
func WaitUntil(ctx context.Context, done func() bool) error {
	for interval := time.Millisecond; !done(); interval = min(interval+time.Millisecond, 50*time.Millisecond) {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(interval):
		}
	}
	return nil
}

// Close stops the server and the hub.
func (r *Rig) Close(ctx context.Context) error {
	defer r.Hub.Close()
	if r.Server == nil {
		return nil
	}
	return r.Server.Stop(ctx)
}
