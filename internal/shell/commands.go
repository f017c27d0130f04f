package shell

import (
	"slices"
	"strings"

	"agentgate/internal/model"
)

// Extent says which permission rules for a command have the command's effect.
type Extent uint8

// The extents.
const (
	// Always: every rule for the command has the effect, as for `git push`.
	Always Extent = iota
	// WithArguments: a rule has the effect if it allows more arguments, as for `git log`, or if it contains
	// RiskyOption.
	WithArguments
	// UntilOperand: a rule has the effect unless it specifies the first operand. `node:*` runs any code, and
	// `node build.js:*` does not.
	UntilOperand
	// UntilCommand: like UntilOperand, but the operands are a command, which determines the effect once specified.
	UntilCommand
)

// CommandEffect is the effect of a program or a subcommand.
type CommandEffect struct {
	Name      string // the program and any subcommands, such as "git push"
	Effect    model.Effect
	Extent    Extent
	Arguments string // completes Name to an example that has the effect
}

// Example returns a command line that has the effect.
func (c CommandEffect) Example() string { return strings.TrimSpace(c.Name + " " + c.Arguments) }

// RiskyOption returns the option at the start of Arguments, or "".
func (c CommandEffect) RiskyOption() string {
	first, _, _ := strings.Cut(c.Arguments, " ")
	option, _, _ := strings.Cut(first, "=")
	if !strings.HasPrefix(option, "-") {
		return ""
	}
	return option
}

// RunsPackage reports whether the command's first operand names a package in a public registry.
func (c CommandEffect) RunsPackage() bool { return c.Arguments == "PACKAGE" }

// IsDisabledBy reports whether option prevents the command from running the code in its operands.
func (c CommandEffect) IsDisabledBy(option string) bool {
	switch c.Name + " " + option {
	case "node -v", "node --check", "python -V", "python3 -V", "bash -n", "sh -n", "git config --list":
		return true
	}
	return option == "--version" || option == "--help"
}

// A commandGroup is a row of the table: commands that differ only in their names.
type commandGroup struct {
	effect    model.Effect
	extent    Extent
	names     string // separated by commas
	arguments string
}

const (
	runsCode     = model.EffectRunsAnyCode
	destroys     = model.EffectDestroys
	publishes    = model.EffectPublishes
	readsSecrets = model.EffectNamesSecrets
	writes       = model.EffectWritesAnywhere
	connects     = model.EffectReachesAnyHost
	reads        = model.EffectOnlyReads
)

// The table of commands is interpreterCommands, then wrappers, then otherCommands. An unlisted command has
// EffectOrdinary, as do task runners such as make, `npm run` and pytest. Of two rows with the same effect, the earlier
// one provides the example. The recordings in internal/dev/probe contain every example.
var interpreterCommands = []commandGroup{
	{runsCode, UntilOperand, "node, nodejs, bun, tsx, ts-node, ruby, perl, lua, julia, Rscript", "-e CODE"},
	{runsCode, UntilOperand, "osascript, groovy, scala, elixir", "-e CODE"},
	{runsCode, UntilOperand, "python, python2, python3, ipython, pypy, pypy3, py", "-c CODE"},
	{runsCode, UntilOperand, "bash, sh, zsh, dash, ksh, fish, pwsh, powershell, cmd, su", "-c COMMAND"},
	{runsCode, UntilOperand, "php", "-r CODE"},
	{runsCode, UntilOperand, "deno eval, rails runner, mix eval", "CODE"},
	{runsCode, UntilOperand, "deno run, bun run, go run, java, irb, pry, swift, expect, tclsh", "FILE"},
	{runsCode, WithArguments, "django-admin shell, python manage.py shell, python3 manage.py shell", "-c CODE"},
}

var otherCommands = []commandGroup{
	// Programs that run another command, apart from those in the table of wrappers.
	{runsCode, UntilCommand, "python -m, python3 -m", "MODULE"},
	{runsCode, UntilOperand, "direnv exec", ". COMMAND"},
	{runsCode, UntilOperand, "nix run, uv tool run", "PACKAGE"},
	{runsCode, WithArguments, "nix-shell", "--run COMMAND"},
	{runsCode, WithArguments, "nix develop, nix shell", "--command COMMAND"},
	{runsCode, WithArguments, "docker run, podman run, docker container run", "-v /:/host IMAGE COMMAND"},
	{runsCode, UntilOperand, "docker exec, podman exec, kubectl exec", "CONTAINER COMMAND"},
	{runsCode, UntilOperand, "docker compose run, docker compose exec", "SERVICE COMMAND"},
	{runsCode, UntilOperand, "docker-compose run, docker-compose exec", "SERVICE COMMAND"},
	{runsCode, UntilOperand, "ssh", "HOST COMMAND"},

	// Installing a package runs its scripts.
	{runsCode, WithArguments, "npm install, npm i, npm add, pnpm add, pnpm install, yarn add, bun add", "PACKAGE"},
	{runsCode, WithArguments, "pip install, pip3 install, pipx install, uv add, uv pip install", "PACKAGE"},
	{runsCode, WithArguments, "poetry add, gem install, cargo install, composer require", "PACKAGE"},
	{runsCode, WithArguments, "brew install, apt install, apt-get install, gh extension install", "PACKAGE"},

	// Programs with an option or a setting that names a command.
	{runsCode, WithArguments, "git -c", "alias.x=!COMMAND x"},
	{runsCode, UntilOperand, "git -C", ". -c alias.x=!COMMAND x"},
	{runsCode, UntilOperand, "git config", "core.fsmonitor COMMAND"},
	{runsCode, WithArguments, "git rebase", "--exec COMMAND main"},
	{runsCode, WithArguments, "git difftool", "--extcmd COMMAND"},
	{runsCode, WithArguments, "git grep", "--open-files-in-pager=COMMAND TEXT"},
	{runsCode, UntilOperand, "git bisect run, git submodule foreach", "COMMAND"},
	{runsCode, WithArguments, "gh alias set", "--shell NAME COMMAND"},
	{runsCode, WithArguments, "rg", "--pre COMMAND TEXT"},
	{runsCode, WithArguments, "fd, fdfind", "--exec COMMAND"},
	{runsCode, WithArguments, "sort", "--compress-program=COMMAND FILE"},
	{runsCode, WithArguments, "sed", "-e '1e COMMAND' FILE"},
	{runsCode, WithArguments, "tar", "--to-command=COMMAND -xf FILE"},
	{runsCode, WithArguments, "sqlite3", "-cmd '.shell COMMAND'"},
	{runsCode, UntilOperand, "vim, vi, nvim", "-c '!COMMAND'"},

	{destroys, Always, "rm -rf, rm -fr, rm -r, rm -R", "FOLDER"},
	{destroys, WithArguments, "rm", "-rf FOLDER"},
	{destroys, WithArguments, "shred, truncate -s 0", "FILE"},
	{destroys, WithArguments, "git reset", "--hard"},
	{destroys, Always, "git clean", "-fdx"},
	{destroys, WithArguments, "git restore", "."},
	{destroys, WithArguments, "git checkout", "--force ."},
	{destroys, WithArguments, "git branch", "-D BRANCH"},
	{destroys, Always, "git stash clear, git stash drop, git filter-branch, git filter-repo", ""},
	{destroys, Always, "gh repo delete, gh release delete, gh issue delete, gh secret delete", "NAME"},
	{destroys, WithArguments, "gh api", "-X DELETE repos/OWNER/REPO"},
	{destroys, Always, "docker system prune, docker volume prune, terraform destroy, tofu destroy", ""},
	{destroys, Always, "pulumi destroy, cdk destroy, supabase db reset, prisma migrate reset", ""},
	{destroys, Always, "docker volume rm, kubectl delete, helm uninstall, dropdb, aws s3 rm, aws s3 rb", "NAME"},
	{destroys, Always, "gcloud projects delete, az group delete, fly apps destroy, railway delete", "NAME"},
	{destroys, WithArguments, "psql", "-c 'DROP TABLE NAME'"},
	{destroys, WithArguments, "mysql, mariadb", "-e 'DROP TABLE NAME'"},
	{destroys, WithArguments, "mongosh", "--eval 'db.dropDatabase()'"},
	{destroys, WithArguments, "redis-cli", "FLUSHALL"},

	{publishes, Always, "git push, npm publish, pnpm publish, yarn publish, bun publish, cargo publish", ""},
	{publishes, Always, "uv publish, poetry publish, gh pr merge, terraform apply, tofu apply, pulumi up", ""},
	{publishes, Always, "vercel deploy, vercel --prod, netlify deploy, fly deploy, flyctl deploy, railway up", ""},
	{publishes, Always, "firebase deploy, wrangler deploy, cdk deploy, serverless deploy, kamal deploy", ""},
	{publishes, Always, "gcloud run deploy, gcloud app deploy, supabase db push, supabase functions deploy", ""},
	{publishes, Always, "twine upload, gem push, docker push, podman push, gh gist create", "NAME"},
	{publishes, Always, "gh release create, gh release upload, gh repo create, gh workflow run", "NAME"},
	{publishes, Always, "helm install, helm upgrade", "NAME CHART"},
	{publishes, Always, "kubectl apply", "-f FILE"},

	{readsSecrets, Always, "printenv, gh auth token, gcloud auth print-access-token, railway variables", ""},
	{readsSecrets, WithArguments, "gh auth status", "--show-token"},
	{readsSecrets, Always, "kubectl get secret, kubectl get secrets", "-o yaml"},
	{readsSecrets, Always, "vault read, vault kv get, op read, security find-generic-password", "NAME"},
	{readsSecrets, Always, "aws secretsmanager get-secret-value", "--secret-id NAME"},

	{writes, WithArguments, "git log, git diff, git show, git rev-list, git shortlog", "--output=../FILE"},
	{writes, WithArguments, "git blame, git reflog, git stash show, git stash list", "--output=../FILE"},
	{writes, WithArguments, "tree", "-o ../FILE"},
	{writes, UntilOperand, "awk, gawk", `'BEGIN { print 1 > "../FILE" }'`},
	{writes, WithArguments, "dd", "of=../FILE"},
	{writes, WithArguments, "rsync, ln, install", "FILE ../FILE"},

	{connects, WithArguments, "curl, wget, http, https, xh, aria2c", "https://HOST/"},
	{connects, UntilOperand, "git clone, git fetch, git pull, git ls-remote, open, xdg-open", "https://HOST/"},
	{connects, UntilOperand, "nc, ncat, netcat, telnet, ftp, sftp, dig, nslookup, ping", "HOST"},
	{connects, WithArguments, "scp", "FILE HOST:"},

	// These only read, with any arguments.
	{reads, Always, "ls, pwd, echo, whoami, id, uname, uptime, nproc, df, du, true, false", ""},
	{reads, Always, "cat, head, tail, wc, stat, nl, tac, strings, od, hexdump, realpath, readlink", "FILE"},
	{reads, Always, "md5sum, sha1sum, sha256sum, sha512sum, shasum, cksum, column, paste, basename", "FILE"},
	{reads, Always, "dirname, test -f, test -d, test -e, test", "FILE"},
	{reads, Always, "grep, egrep, fgrep, diff, cmp, comm, cut, tr, jq", "TEXT FILE"},
	{reads, Always, "which, type, command -v, pgrep, whereis", "NAME"},
	{reads, Always, "find", ". -name FILE"},
	{reads, Always, "cd", "FOLDER"},
	{reads, Always, "sleep, seq", "0"},
	{reads, Always, "ps, lsof, git status, git rev-parse, git ls-files, git ls-tree, git describe", ""},
	{reads, Always, "git merge-base, git show-ref, git for-each-ref, git check-ignore, git cat-file", ""},
	{reads, Always, "git branch --show-current, git remote get-url, git worktree list, git config --get", ""},
	{reads, Always, "gh pr view, gh pr list, gh pr diff, gh pr checks, gh pr status, gh search", ""},
	{reads, Always, "gh issue view, gh issue list, gh issue status, gh repo view, gh repo list", ""},
	{reads, Always, "gh run view, gh run list, gh run watch, gh workflow view, gh workflow list", ""},
	{reads, Always, "gh release view, gh release list, gh label list", ""},
	{reads, Always, "docker ps, docker images, docker logs, npm ls, npm list, go version", ""},
}

// CommandTable is the table of commands.
type CommandTable struct {
	// All is sorted by descending effect rank.
	All       []CommandEffect
	ByProgram map[string][]CommandEffect
}

// NewCommandTable builds the table. agentCommands are the entries for a provider's own executable.
func NewCommandTable(agentCommands ...CommandEffect) *CommandTable {
	commands := append(appendGroups(nil, interpreterCommands...), agentCommands...)
	for _, wrapper := range wrappers {
		if wrapper.example != "" {
			commands = appendGroups(commands, commandGroup{runsCode, UntilCommand, wrapper.names, wrapper.example})
		}
	}
	commands = appendGroups(commands, otherCommands...)
	slices.SortStableFunc(commands, func(a, b CommandEffect) int { return b.Effect.Rank() - a.Effect.Rank() })

	table := &CommandTable{All: commands, ByProgram: map[string][]CommandEffect{}}
	for _, command := range commands {
		program, _, _ := strings.Cut(command.Name, " ")
		table.ByProgram[program] = append(table.ByProgram[program], command)
	}
	return table
}

func appendGroups(commands []CommandEffect, groups ...commandGroup) []CommandEffect {
	for _, group := range groups {
		for name := range strings.SplitSeq(group.names, ", ") {
			commands = append(commands, CommandEffect{name, group.effect, group.extent, group.arguments})
		}
	}
	return commands
}
