package catalog

import (
	"strings"
	"sync"

	"agentgate/internal/shell"
)

// PathUse says how Claude Code interprets a program's operands.
type PathUse uint8

// The uses.
const (
	NoPaths              PathUse = iota
	ReadsPaths                   // every operand is a path that is read
	ReadsPathsAfterFirst         // the first operand is a pattern or a script, and the others are paths that are read
	WritesPaths                  // every operand is a path that is written
)

// Program is Claude Code's built-in entry for a program or a subcommand. The facts come from recordings.
type Program struct {
	// ReadOnly means that it runs with no rule, if its options and operands are those described here.
	ReadOnly bool
	Paths    PathUse
	// AnyOption means that it is read-only whatever its options are, and that its operands may be globs.
	AnyOption bool
	// Options lists the options that keep it read-only. One that ends in "=" takes a value.
	Options string
	// PromptOptions lists the options that are known to cause a prompt. The effect of an option in neither list is
	// unknown.
	PromptOptions string
	// StrictPathsOnly means that only the strict checks treat its operands as paths.
	StrictPathsOnly bool
	// NoOperands means that an operand causes a prompt.
	NoOperands bool
}

// LookupOption says whether an option keeps the program read-only, and whether it takes a value.
func (p Program) LookupOption(name string) (safe, takesValue bool) {
	takesValue = shell.ContainsWord(p.Options, name+"=")
	return p.AnyOption || takesValue || shell.ContainsWord(p.Options, name), takesValue
}

// PromptsFor reports whether option is known to cause a prompt.
func (p Program) PromptsFor(option string) bool { return shell.ContainsWord(p.PromptOptions, option) }

// LookupProgram returns the entry for a program, or for a subcommand such as "git log".
func LookupProgram(name string) (Program, bool) {
	program, ok := programs()[name]
	return program, ok
}

const searchOptions = "-n -i -l -c -v -w -o -q -a -h -H -F -e= -A= -B= -C= -m= --color --line-number " +
	"--ignore-case --count --files-with-matches"

var programs = sync.OnceValue(func() map[string]Program {
	all := map[string]Program{}
	add := func(names string, program Program) {
		for name := range strings.SplitSeq(names, ", ") {
			all[name] = program
		}
	}
	addReadOnly := func(names string, program Program) {
		program.ReadOnly = true
		add(names, program)
	}

	addReadOnly("echo, printf, true, false, sleep, which, type, test, expr, seq", Program{AnyOption: true})
	addReadOnly("basename, dirname, realpath, readlink, du, df, id, uname, free, locale", Program{AnyOption: true})
	addReadOnly("groups, nproc, uptime, cal, tr", Program{AnyOption: true})
	addReadOnly("ls, cat, wc, stat, strings, hexdump, od, nl, diff, cd", Program{AnyOption: true, Paths: ReadsPaths})
	addReadOnly("tac, rev, fold, expand, unexpand, fmt, comm, cmp, numfmt, tsort, pr", Program{
		AnyOption:       true,
		Paths:           ReadsPaths,
		StrictPathsOnly: true,
	})
	addReadOnly("head, tail", Program{AnyOption: true, Paths: ReadsPaths, Options: "-n= -c="})
	addReadOnly("cut, paste, column", Program{AnyOption: true, Paths: ReadsPaths, Options: "-d= -f= -c= -s"})
	addReadOnly("pwd, whoami, arch, ip addr", Program{NoOperands: true, PromptOptions: "-P"})
	addReadOnly("history, ifconfig", Program{})
	addReadOnly("hostname", Program{NoOperands: true, Options: "-f -s"})
	addReadOnly("date", Program{Options: "-u -I -R -d= -r= --utc", PromptOptions: "-s --set --iso-8601"})
	addReadOnly("ps", Program{Options: "-e -f -A -a -x -w -l -u= -p= -o= --sort="})
	addReadOnly("netstat, ss", Program{Options: "-a -n -l -t -u -p"})
	addReadOnly("lsof", Program{Options: "-i -n -P -t -p="})
	addReadOnly("pgrep", Program{Options: "-f -l -a -x"})
	addReadOnly("tput, man, help", Program{})
	addReadOnly(
		"file",
		Program{Paths: ReadsPaths, Options: "-b -i --mime-type", PromptOptions: "-f -m --files-from --magic-file"},
	)
	addReadOnly("base64", Program{Paths: ReadsPaths, Options: "-d -w="})
	addReadOnly("md5sum, sha1sum, sha256sum", Program{Paths: ReadsPaths, Options: "-c"})
	addReadOnly("uniq", Program{Paths: ReadsPaths, NoOperands: true, Options: "-c -d -u -i -D"})
	addReadOnly("sort", Program{
		Paths:         ReadsPaths,
		Options:       "-u -r -n -h -f -V -g -s -b -c -z -k= -t=",
		PromptOptions: "-o --output --compress-program",
	})
	addReadOnly("tree", Program{Options: "-a -d -f -h -C -L= -I= -P= --dirsfirst --gitignore", PromptOptions: "-o"})
	addReadOnly("jq", Program{
		Paths:         ReadsPathsAfterFirst,
		Options:       "-r -c -e -s -n -S",
		PromptOptions: "-f -j -C -M -R --from-file --tab --raw-output --slurp",
	})
	addReadOnly("sed", Program{Paths: ReadsPathsAfterFirst, Options: "-n -E -r", PromptOptions: "-i --in-place -e -f"})
	addReadOnly("grep, egrep, fgrep", Program{
		Paths: ReadsPathsAfterFirst,
		Options: searchOptions + " -r -R -L -s -E -P -G -b -I -x -z -U -T -Z -f --recursive --only-matching " +
			"--include= --exclude= --exclude-dir= --max-count= --context=",
	})
	addReadOnly("rg", Program{
		Paths: ReadsPathsAfterFirst,
		Options: searchOptions + " -S -u -L -g= -t= -T= --glob= --type= --hidden --no-heading --json --no-ignore " +
			"--max-depth= --type-list",
		PromptOptions: "--pre -z --files -s -U -N -x -P --sort",
	})
	addReadOnly("fd, fdfind", Program{Options: "-H -I -e= -t=", PromptOptions: "-x -X --exec --exec-batch"})
	addReadOnly("find", Program{
		Paths:         ReadsPaths,
		PromptOptions: "-delete -exec -execdir -ok -okdir -fls -fprint -fprint0 -fprintf",
	})
	addReadOnly("docker ps, docker images", Program{Options: "-a -q -n= -f= --all --no-trunc --format= --filter="})
	addReadOnly("docker logs, docker inspect", Program{Options: "-f -t --tail= --since= --format="})
	addGitPrograms(addReadOnly)

	add("awk", Program{Paths: ReadsPathsAfterFirst, Options: "-F= -v="})
	add("mkdir, touch, rm, rmdir, mv, cp, tee", Program{Paths: WritesPaths})
	return all
})

func addGitPrograms(addReadOnly func(names string, program Program)) {
	const (
		changes = "-p --patch --stat --numstat --shortstat --name-only --name-status --color --no-color --diff-filter="
		commits = changes + " --oneline --graph --decorate --no-decorate --abbrev-commit --no-patch --format= " +
			"--pretty --date="
	)
	addReadOnly("git status", Program{
		Options:       "-s -b -v --short --branch --porcelain --long --ignored --untracked-files",
		PromptOptions: "-z -u",
	})
	addReadOnly("git diff", Program{
		Paths:           ReadsPaths,
		StrictPathsOnly: true,
		Options: changes + " -M --cached --staged --check --no-index --word-diff --quiet --exit-code --summary " +
			"--no-ext-diff --no-renames --ignore-all-space",
		PromptOptions: "--output --ext-diff -w -b -U --unified --merge-base",
	})
	addReadOnly("git log", Program{
		Options: commits + " -n= -S= -G= --all --since= --until= --after= --before= --author= --grep= --reverse " +
			"--merges --no-merges --first-parent --follow --max-count= --skip= --branches --tags --topo-order " +
			"--left-right",
		PromptOptions: "--output --ext-diff -i -L",
	})
	addReadOnly("git show", Program{Options: commits + " -s --quiet --word-diff", PromptOptions: "--output --ext-diff"})
	addReadOnly("git blame", Program{Options: "-w -e -L= --porcelain", PromptOptions: "--output"})
	addReadOnly("git shortlog", Program{Options: "-s -n -e --all", PromptOptions: "--output"})
	addReadOnly(
		"git rev-list",
		Program{Options: "-n= --all --count --max-count=", PromptOptions: "--output --left-right"},
	)
	addReadOnly(
		"git stash list, git reflog",
		Program{NoOperands: true, Options: "-n= --oneline", PromptOptions: "--output"},
	)
	addReadOnly("git stash show", Program{Options: "-p --stat", PromptOptions: "--output"})
	addReadOnly("git branch", Program{
		NoOperands: true,
		Options: "-a -r -v -l --all --remotes --verbose --show-current --list --merged --no-merged --contains= " +
			"--sort=",
		PromptOptions: "-d -D -m -M -c -C -f -u --delete --move --copy --force --format",
	})
	addReadOnly("git tag", Program{
		NoOperands:    true,
		Options:       "-l --list --sort= --contains= --points-at=",
		PromptOptions: "-a -d -f -m -n -s --delete",
	})
	addReadOnly("git remote", Program{NoOperands: true, Options: "-v -n"})
	addReadOnly("git ls-remote", Program{NoOperands: true})
	addReadOnly("git worktree list", Program{NoOperands: true, Options: "--porcelain"})
	addReadOnly("git rev-parse", Program{
		Options: "--show-toplevel --abbrev-ref --short --verify --git-dir --git-common-dir --is-inside-work-tree " +
			"--symbolic-full-name",
		PromptOptions: "-q",
	})
	addReadOnly("git ls-files", Program{
		Options: "-m -o -c -d -s -z --others --exclude-standard --cached --modified --error-unmatch",
	})
	addReadOnly("git for-each-ref", Program{Options: "--sort= --count=", PromptOptions: "--format"})
	addReadOnly("git merge-base, git config --get", Program{})
	addReadOnly("git cat-file", Program{Options: "-p -t"})
	addReadOnly("git describe", Program{Options: "--tags --always --abbrev --dirty --long"})
	addReadOnly(
		"git grep",
		Program{Options: "-n -i -l -c -w -E -F -e= -A= --cached", PromptOptions: "-O --open-files-in-pager"},
	)
}

// Facts about shell commands, from Claude Code's documentation and from recordings.
var (
	// ReadOnlyLines are whole commands that run with no rule.
	ReadOnlyLines = []string{
		"node -v", "node --version", "python --version", "python3 --version", "claude -h", "claude --help",
	}
	// EditingPrograms run in acceptEdits mode, on paths in the working directories.
	EditingPrograms = []string{"mkdir", "touch", "rm", "rmdir", "mv", "cp", "sed"}
	// Wrappers are the wrappers that Claude Code strips before it matches a rule.
	Wrappers = []string{"timeout", "time", "nice", "nohup", "stdbuf", "command", "builtin", "noglob"}
	// DenyWrappers are also stripped, but only for deny and ask rules.
	DenyWrappers = []string{"env", "sudo", "doas", "exec", "xargs", "watch", "setsid", "ionice"}
	// ExactOnlyPrograms run code that Claude Code cannot inspect. No rule with a wildcard allows them.
	ExactOnlyPrograms = []string{"eval", "source", ".", "exec", "watch", "setsid", "ionice", "flock"}
	// SafeVariables may be assigned before a command that an allow rule matches.
	SafeVariables = []string{
		"CI", "NODE_ENV", "LANG", "LANGUAGE", "LC_ALL", "TZ", "TERM", "NO_COLOR", "FORCE_COLOR", "GOOS", "GOARCH",
		"CGO_ENABLED", "GO111MODULE", "GOEXPERIMENT", "RUST_BACKTRACE", "RUST_LOG", "PYTHONUNBUFFERED",
		"PYTHONDONTWRITEBYTECODE", "COLORTERM", "COLUMNS", "LINES", "CLICOLOR", "DEBIAN_FRONTEND", "LC_CTYPE",
		"GIT_TERMINAL_PROMPT", "PYTEST_DISABLE_PLUGIN_AUTOLOAD", "PYTEST_DEBUG", "LS_COLORS", "LSCOLORS", "LC_TIME",
		"TIME_STYLE", "BLOCK_SIZE", "BLOCKSIZE", "GREP_COLOR", "GREP_COLORS", "GCC_COLORS", "CHARSET",
		"CLICOLOR_FORCE", "ANTHROPIC_API_KEY",
	}
	// KnownVariables may be expanded in a command that an allow rule matches.
	KnownVariables = []string{
		"HOME", "USER", "LOGNAME", "PATH", "SHELL", "TMPDIR", "RANDOM", "HOSTNAME", "UID", "EUID", "PPID", "SECONDS",
		"LINENO", "OLDPWD", "BASH_VERSION", "BASHPID", "SHLVL", "HISTFILE", "IFS", "?", "$", "#", "-",
	}
	// XargsReaders are the programs that xargs runs with no rule.
	XargsReaders = []string{"echo", "printf", "wc", "grep", "egrep", "fgrep", "head", "tail"}
)

// Writes to these directories and files need approval, whatever the allow rules say. The names are in lower case. See
// "Protected paths" at https://code.claude.com/docs/en/permission-modes.
var (
	ProtectedDirectories = []string{
		".git", ".config/git", ".vscode", ".idea", ".husky", ".cargo", ".devcontainer", ".yarn", ".mvn", ".claude",
	}
	ProtectedFiles = []string{
		".gitconfig", ".gitmodules", ".bashrc", ".bash_profile", ".bash_login", ".bash_aliases", ".bash_logout",
		".zshrc", ".zprofile", ".zshenv", ".zlogin", ".zlogout", ".profile", ".envrc", ".npmrc", ".yarnrc",
		".yarnrc.yml", ".pnp.cjs", ".pnp.loader.mjs", ".pnpmfile.cjs", "bunfig.toml", ".bunfig.toml", ".bazelrc",
		".bazelversion", ".bazeliskrc", ".pre-commit-config.yaml", "lefthook.yml", "lefthook.yaml", ".lefthook.yml",
		".lefthook.yaml", "gradle-wrapper.properties", "maven-wrapper.properties", ".devcontainer.json",
		".ripgreprc", "pyrightconfig.json", ".mcp.json", ".claude.json",
	}
)
