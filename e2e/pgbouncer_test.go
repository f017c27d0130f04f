package e2e

import (
	"context"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"agentgate/internal/dev/fakehub"
)

// usePgBouncer puts the real PgBouncer, in transaction mode, between the server and its database.
func (env *testEnvironment) usePgBouncer(program string) {
	direct, err := url.Parse(env.Config.Database)
	requireNoError(env.t, err)
	password, _ := direct.User.Password()
	server := fmt.Sprintf("host=%s port=%s user=%s", direct.Hostname(), direct.Port(), direct.User.Username())
	if password != "" {
		server += " password=" + password
	}
	addr := findFreeAddr(env.t)
	host, port, _ := net.SplitHostPort(addr)
	// The pool is smaller than the server's own, so that its connections must share.
	config := fmt.Sprintf(`[databases]
* = %s
[pgbouncer]
listen_addr = %s
listen_port = %s
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = 5
server_round_robin = 1
`, server, host, port)
	if os.Geteuid() == 0 {
		config += "user = nobody\n" // it refuses to stay root
	}
	path := filepath.Join(env.t.TempDir(), "pgbouncer.ini")
	requireNoError(env.t, os.WriteFile(path, []byte(config), 0o600))

	cmd := exec.CommandContext(context.Background(), program, "--quiet", path)
	cmd.Stderr = env.log
	requireNoError(env.t, cmd.Start())
	env.t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	env.waitUntilListening("PgBouncer", addr)
	direct.Host = addr
	env.Config.Database = direct.String()
}

func TestBehindPgBouncerInTransactionMode(t *testing.T) {
	program := os.Getenv("AGENTGATE_TEST_PGBOUNCER")
	if program == "" || os.Getenv("AGENTGATE_TEST_POSTGRES") == "" {
		t.Skip("it needs AGENTGATE_TEST_PGBOUNCER and AGENTGATE_TEST_POSTGRES")
	}
	t.Parallel()
	env := newUnstartedEnvironment(t)
	env.usePgBouncer(program)
	env.startProcesses(2)
	env.startServer().org.Install()
	repo := env.addRepo(readOnlyAgent)
	var pulls []*fakehub.Pull
	for i := range 20 {
		pulls = append(pulls, repo.Propose(mergeFiles(agentWithBash, files{"n": fmt.Sprint(i)})))
	}
	for _, pull := range pulls {
		env.expectConclusion(pull, actionRequired)
	}
	pulls[0].Comment("maintainer", approve)
	env.expectConclusion(pulls[0], success)
	env.assertContains(env.signIn("admin").fetchPage("/api/agents"), `"acme/app"`)
	env.assertNotContains(env.log.String(), "SQLSTATE")
	requireNoError(t, env.Server.Stop(t.Context())) // before PgBouncer stops
}
