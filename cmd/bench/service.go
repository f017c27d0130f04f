//go:build linux

package main

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"slices"

	"agentgate/internal/app/store"
	"agentgate/internal/dev/fakehub"
	"agentgate/internal/dev/rig"
)

// addr is free, because nothing else runs in this network namespace.
const addr = "127.0.0.1:8080"

// A service is `agentgate serve` in a process of its own, and its hub.
type service struct {
	*bench
	*rig.Rig
	db      *store.Store
	process *exec.Cmd
}

func (b *bench) newService() *service {
	s := &service{bench: b, Rig: must(rig.New(b.createDirectory("service")))}
	s.db = must(store.Open(b.ctx, s.Config.Database))
	s.Hub.SetWebhookURLs("http://" + addr + "/webhook")
	return s
}

// start launches the server, and waits for its first sweep to end.
func (s *service) start() {
	s.launch()
	listsInstallations := func(call fakehub.Call) bool { return call.Path == "/app/installations" }
	s.waitUntil(func() bool { return slices.ContainsFunc(s.Hub.TakeCalls(), listsInstallations) })
	s.waitUntilIdle()
}

func (s *service) launch() {
	s.process = exec.CommandContext(s.ctx, s.Binary, "serve", "--log-level=warn") //nolint:gosec // ours
	s.process.Env = s.ListEnvironmentVariables(addr)
	s.process.Stderr = os.Stderr
	panicOnError(s.process.Start())
	s.waitUntil(func() bool {
		conn, err := new(net.Dialer).DialContext(s.ctx, "tcp", addr)
		return err == nil && conn.Close() == nil
	})
}

func (s *service) close() {
	panicOnError(s.process.Process.Kill())
	_ = s.process.Wait()
	panicOnError(s.db.Close())
	panicOnError(s.Close(s.ctx))
}

func (s *service) waitUntil(done func() bool) { panicOnError(rig.WaitUntil(s.ctx, done)) }

func (s *service) waitUntilIdle() { panicOnError(rig.WaitUntilIdle(s.ctx, s.db)) }

func (s *service) readServerPeakMemory() string {
	status := must(os.ReadFile(fmt.Sprint("/proc/", s.process.Process.Pid, "/status")))
	return formatMebibytes(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]))
}

// interceptEvents does something on the hub without sending any event, and returns its pull request events.
func (s *service) interceptEvents(do func()) []*fakehub.Event {
	var events []*fakehub.Event
	intercept := func(e *fakehub.Event) bool {
		if e.Name == "pull_request" {
			events = append(events, e)
		}
		return true
	}
	s.Hub.Configure(func(b *fakehub.Behaviour) { b.Intercept = intercept })
	do()
	s.Hub.Configure(func(b *fakehub.Behaviour) { b.Intercept = nil })
	return events
}

// suspendSweep keeps the sweep from indexing repositories that are populated only in the store.
func (s *service) suspendSweep() {
	s.Hub.Configure(func(b *fakehub.Behaviour) {
		b.Fault = func(r *http.Request) fakehub.Fault {
			if r.URL.Path == "/installation/repositories" {
				return fakehub.Hang
			}
			return fakehub.Healthy
		}
	})
}
