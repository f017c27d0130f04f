package e2e

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"agentgate/internal/app/store"
	"agentgate/internal/dev/fakehub"
)

var binaryDir string

func TestMain(m *testing.M) {
	// The tests mostly wait, so run more at once than there are cores. A -parallel flag still overrides this.
	if err := flag.Set("test.parallel", "16"); err != nil {
		panic(err)
	}
	var err error
	binaryDir, err = os.MkdirTemp("", "agentgate-e2e-")
	if err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(binaryDir) }()
	m.Run()
}

// buildBinary builds agentgate, and returns its path.
var buildBinary = sync.OnceValue(func() string {
	path := filepath.Join(binaryDir, "agentgate")
	// Leaving out the debug information halves the time to link.
	build := exec.CommandContext(context.Background(), "go", "build", "-ldflags=-s -w", "-o", path, "../cmd/agentgate")
	if out, err := build.CombinedOutput(); err != nil {
		panic(string(out))
	}
	return path
})

// A process is `agentgate serve`, outside the checkout, on an address that it keeps across restarts.
type process struct {
	env  *testEnvironment
	addr string
	cmd  *exec.Cmd
}

// findFreeAddr picks a port below the range that the system hands out, so that nothing takes it while its process is down.
func findFreeAddr(t *testing.T) string {
	t.Helper()
	for range 100 {
		addr := fmt.Sprint("127.0.0.1:", 20000+rand.IntN(10000))
		if listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", addr); err == nil {
			_ = listener.Close()
			return addr
		}
	}
	t.Fatal("no free port")
	return ""
}

// waitUntilListening waits for a program that the test has started.
func (env *testEnvironment) waitUntilListening(name, addr string) {
	env.t.Helper()
	env.waitUntil(name+" to listen", func() bool {
		conn, err := new(net.Dialer).DialContext(env.t.Context(), "tcp", addr)
		return err == nil && conn.Close() == nil
	})
}

// startProcesses starts n servers together, and sends the hub's events to them in turn.
func (env *testEnvironment) startProcesses(n int) []*process {
	env.t.Helper()
	var servers []*process
	var urls []string
	for range n {
		server := &process{env: env, addr: findFreeAddr(env.t)}
		server.start()
		env.t.Cleanup(server.kill)
		servers = append(servers, server)
		urls = append(urls, "http://"+server.addr+"/webhook")
	}
	env.Hub.SetWebhookURLs(urls...)
	for _, server := range servers {
		server.waitUntilReady()
	}
	return servers
}

func (p *process) start() {
	p.cmd = exec.CommandContext(context.Background(), buildBinary(), "serve")
	p.cmd.Env = p.env.ListEnvironmentVariables(p.addr)
	p.cmd.Dir = binaryDir
	p.cmd.Stderr = p.env.log
	requireNoError(p.env.t, p.cmd.Start())
}

func (p *process) waitUntilReady() {
	p.env.waitUntil("the server to be ready", func() bool {
		req, _ := http.NewRequestWithContext(p.env.t.Context(), http.MethodGet, "http://"+p.addr+"/readyz", nil)
		resp, err := http.DefaultClient.Do(req)
		return err == nil && resp.Body.Close() == nil && resp.StatusCode == http.StatusOK
	})
}

func (p *process) kill() {
	_ = p.cmd.Process.Kill()
	_ = p.cmd.Wait()
}

func (env *testEnvironment) usesPostgres() bool { return store.IsPostgres(env.Config.Database) }

// openDatabase opens the servers' database, to watch their queue.
func (env *testEnvironment) openDatabase() *store.Store {
	env.t.Helper()
	db, err := store.Open(env.t.Context(), env.Config.Database)
	requireNoError(env.t, err)
	env.t.Cleanup(func() { _ = db.Close() })
	return db
}

// openStalledPull opens a pull request, and returns when its review is blocked in the call that creates the check.
func (env *testEnvironment) openStalledPull() (pull *fakehub.Pull, release func()) {
	repo := env.org.AddRepo("app", readOnlyAgent)
	reached := make(chan struct{})
	released := make(chan struct{})
	var alreadyStalled atomic.Bool
	stallOnce := func(r *http.Request) fakehub.Fault {
		createsCheck := r.Method == http.MethodPost && strings.HasSuffix(r.URL.Path, "/check-runs")
		if !createsCheck || alreadyStalled.Swap(true) {
			return fakehub.Healthy
		}
		close(reached)
		<-released
		if r.Context().Err() != nil {
			return fakehub.DropRequest
		}
		return fakehub.Healthy
	}
	env.configureHub(func(b *fakehub.Behaviour) { b.Fault = stallOnce })
	pull = repo.Propose(agentWithBash)
	<-reached
	release = sync.OnceFunc(func() { close(released) })
	env.t.Cleanup(release)
	return pull, release
}

func TestAcknowledgedTaskSurvivesCrash(t *testing.T) {
	t.Parallel()
	env := newUnstartedEnvironment(t)
	first := env.startProcesses(1)[0]
	env.org.Install()
	pull, _ := env.openStalledPull()
	if env.usesPostgres() {
		env.startProcesses(1) // which must take over by itself
	}
	first.kill()
	killed := time.Now()
	if !env.usesPostgres() {
		first.start()
	}
	env.waitUntil("the check", func() bool { return pull.Check().Conclusion == actionRequired })
	env.getReviewComment(pull)
	t.Log("finished after ", time.Since(killed))
}

func TestReviewThatCrashesTheProcessIsQuarantined(t *testing.T) {
	t.Parallel()
	env := newUnstartedEnvironment(t)
	if env.usesPostgres() && testing.Short() {
		t.Skip("it waits four times for a replica to count as dead")
	}
	server := env.startProcesses(1)[0]
	repo := env.org.Install().AddRepo("app", readOnlyAgent)
	db := env.openDatabase()
	env.waitUntilStoreIdle(db)

	// The server dies whenever it reads this commit, as it would if that took all its memory.
	crashingSHA := repo.Commit("author", repo.GetTip("main"), formatAgent("tools: Write"))
	treeRequests := make(chan struct{}, 100)
	env.configureHub(func(b *fakehub.Behaviour) {
		b.Fault = func(r *http.Request) fakehub.Fault {
			if !strings.HasSuffix(r.URL.Path, "/git/trees/"+crashingSHA) {
				return fakehub.Healthy
			}
			treeRequests <- struct{}{}
			return fakehub.Hang
		}
	})
	otherPull := repo.Propose(agentWithBash)
	crashingPull := repo.Open(fakehub.Proposal{Head: crashingSHA, Fork: true})
	crashCount := 0
	env.waitUntil("the failed check", func() bool {
		select {
		case <-treeRequests:
			server.kill()
			crashCount++
			server.start()
		default:
		}
		return crashingPull.Check().Conclusion != ""
	})
	assertEqual(t, "crashCount", crashCount, 4)
	assertEqual(t, "the conclusion", crashingPull.Check().Conclusion, failure)
	env.assertContains(crashingPull.Check().Output.Summary, "quarantined")
	env.waitUntil(
		"the other pull request's check",
		func() bool { return otherPull.Check().Conclusion == actionRequired },
	)
	if testing.Short() {
		return
	}

	// It gets one more try after a minute, in case the cause lay elsewhere.
	env.clearFaults()
	env.waitUntilStoreIdle(db)
	assertEqual(t, "after the next try", crashingPull.Check().Conclusion, actionRequired)
}

func TestSIGTERMDrains(t *testing.T) {
	t.Parallel()
	env := newUnstartedEnvironment(t)
	server := env.startProcesses(1)[0]
	env.org.Install()
	pull, release := env.openStalledPull()
	requireNoError(t, server.cmd.Process.Signal(syscall.SIGTERM))
	env.waitUntil("the drain to start", func() bool { return strings.Contains(env.log.String(), "draining") })
	release()
	requireNoError(t, server.cmd.Wait())
	assertEqual(t, "the conclusion", pull.Check().Conclusion, actionRequired)
}

func TestARestartWaitsForTheServerThatDrains(t *testing.T) {
	t.Parallel()
	env := newUnstartedEnvironment(t)
	if env.usesPostgres() {
		t.Skip("replicas share PostgreSQL")
	}
	first := env.startProcesses(1)[0]
	env.org.Install()
	pull, release := env.openStalledPull()
	requireNoError(t, first.cmd.Process.Signal(syscall.SIGTERM))
	second := &process{env: env, addr: findFreeAddr(t)}
	second.start()
	t.Cleanup(second.kill)
	env.waitUntil("the second server to wait or to work", func() bool {
		return strings.Contains(env.log.String(), "waiting for another server") || pull.Check().Conclusion != ""
	})
	if pull.Check().Conclusion != "" {
		t.Fatal("the second server repeated the review that the first is still working on")
	}
	release()
	second.waitUntilReady()
	assertEqual(t, "the conclusion", pull.Check().Conclusion, actionRequired)
	env.getReviewComment(pull)
}
