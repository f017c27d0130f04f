package shell

import (
	"cmp"
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// MaxWrappers limits how many nested wrappers are removed from one command.
const MaxWrappers = 64

// WrapperKind says how a wrapper resolves its command.
type WrapperKind uint8

// The kinds of wrapper.
const (
	ProcessWrapper WrapperKind = iota // changes only the process, as timeout and sudo do
	ToolRunner                        // sets up a project's tools or variables, as `uv run` does
	PackageRunner                     // downloads the package that its first operand names, as npx does
	RemoteRunner                      // runs the command in a container or on another host, where paths mean other files
)

// Wrapper describes a program that runs the command after its own options. Options are separated by spaces.
type Wrapper struct {
	Kind WrapperKind
	// AppendsInput means that the command gets the lines of stdin as arguments.
	AppendsInput bool

	names string // programs, each with at most one subcommand, separated by commas
	// example is the Arguments of the wrapper's entry in a CommandTable. Without it the wrapper has no entry.
	example          string
	operandCount     int    // operands before the command, such as flock's lock file
	valueOptions     string // take a value
	scriptOptions    string // take shell code, which replaces the command
	commandOptions   string // precede the command, and make every earlier operand the wrapper's own
	directoryOptions string // take the command's working directory
	packageOptions   string // take the package to download
	lookupOptions    string // make the wrapper print the command's path and not run it
}

const (
	npmOptions = `-w --workspace --filter -F --prefix -C --dir --cwd --loglevel --registry --env-file --config --cache
		--min-release-age --minimum-release-age`
	// containerOptions lists the options of docker, podman and their compose commands that take a value.
	containerOptions = `-a -e -f -h -H -l -m -p -u -v -w --add-host --cap-add --cap-drop --context --cpus --device --dns
		--entrypoint --env --env-file --file --gpus --group-add --hostname --ipc --label --memory --mount --name --net
		--network --pid --pids-limit --platform --profile --project-name --publish --pull --restart --runtime
		--security-opt --shm-size --tmpfs --ulimit --user --userns --volume --volumes-from --workdir`
	toolOptions = "-n --name -p --prefix -e --environment"
	// PythonRunnerOptions lists the options of uv, pipx and similar tools that take a value.
	PythonRunnerOptions = `--directory --project -C -P --with -w --with-editable --with-requirements --python -p --extra
		--group --env-file --package --from --spec --index --index-url --config-file --cache-dir`
)

// wrappers is the table of wrappers. The recordings in internal/dev/probe contain the examples, in this order.
var wrappers = []Wrapper{
	{
		names: "env", example: "COMMAND",
		valueOptions: "-u --unset -P -a --argv0", scriptOptions: "-S --split-string", directoryOptions: "-C --chdir",
	},
	{
		names: "xargs", example: "COMMAND", AppendsInput: true,
		valueOptions: "-I -J -L -n -P -s -d -E -a --max-args --max-procs --max-chars --delimiter --arg-file",
	},
	{
		names: "sudo, doas", example: "COMMAND", directoryOptions: "-D --chdir",
		valueOptions: "-u -g -h -p -r -t -C -R -T -U --user --group --host --prompt --role --type --chroot",
	},
	{names: "nohup, nice", example: "COMMAND", valueOptions: "-n --adjustment"},
	{names: "time", example: "COMMAND", valueOptions: "-f -o --format --output"},
	{names: "command", example: "COMMAND", lookupOptions: "-v -V"},
	{names: "busybox", example: "COMMAND"},
	{names: "timeout", example: "60 COMMAND", valueOptions: "-s -k --signal --kill-after"},
	{names: "stdbuf", example: "-oL COMMAND", valueOptions: "-i -o -e --input --output --error"},
	{
		names: "npx, pnpx, bunx", example: "PACKAGE", Kind: PackageRunner,
		valueOptions: npmOptions, scriptOptions: "-c --call", packageOptions: "-p --package",
	},
	{
		names:          "uvx",
		example:        "PACKAGE",
		Kind:           PackageRunner,
		valueOptions:   PythonRunnerOptions,
		packageOptions: "--from",
	},
	{
		names: "npm exec, npm x, pnpm dlx, yarn dlx, bun x", example: "PACKAGE", Kind: PackageRunner,
		valueOptions: npmOptions, scriptOptions: "-c --call", packageOptions: "-p --package",
	},
	{
		names: "pipx run", example: "PACKAGE", Kind: PackageRunner,
		valueOptions: PythonRunnerOptions, packageOptions: "--spec",
	},
	{names: "pnpm exec, yarn exec", example: "COMMAND", Kind: ToolRunner, valueOptions: npmOptions},
	{
		names: "uv run, poetry run, pipenv run, pdm run, hatch run", example: "COMMAND", Kind: ToolRunner,
		valueOptions: PythonRunnerOptions,
	},
	{
		names: "bundle exec, conda run, pixi run, rye run, devbox run, mise exec, asdf exec, rbenv exec, pyenv exec, " +
			"nvm exec, composer exec",
		example: "COMMAND", Kind: ToolRunner, valueOptions: toolOptions,
	},
	{names: "dotenv, cross-env", example: "COMMAND", valueOptions: "-e -f -v"},
	{
		names: "xcrun, railway run, doppler run, op run, heroku run", example: "COMMAND", Kind: ToolRunner,
		valueOptions: "-a -c -e -p -s --account --app --config --env-file --environment --project --sdk --service",
	},
	{names: "parallel", example: "COMMAND", AppendsInput: true, valueOptions: "-I -j --jobs"},
	{names: "concurrently, tmux", example: "COMMAND", Kind: ToolRunner},

	{names: "mise x", Kind: ToolRunner, valueOptions: toolOptions},
	{names: "cmd /c", Kind: ToolRunner},
	{names: "su, runuser", Kind: ToolRunner, operandCount: 1, valueOptions: "-g -s", scriptOptions: "-c --command"},
	{names: "gtimeout", valueOptions: "-s -k --signal --kill-after"},
	{names: "flock", operandCount: 1, valueOptions: "-w -E --timeout --wait", scriptOptions: "-c --command"},
	{names: "exec", valueOptions: "-a"},
	{names: "ionice", valueOptions: "-c -n --class --classdata"},
	{names: "watch", valueOptions: "-n --interval"},
	{names: "nodemon", valueOptions: "-e -w -i --ext --watch --ignore --signal"},
	{names: "wsl", valueOptions: "-d -u --distribution --user", directoryOptions: "--cd"},
	{names: "builtin, noglob, setsid, chronic, caffeinate, unbuffer, winpty, call, start"},
	{names: "nix develop, nix shell", Kind: ToolRunner, commandOptions: "-c --command"},
	{names: "nix-shell", Kind: ToolRunner, operandCount: math.MaxInt, scriptOptions: "--run --command"},
	{names: "script", Kind: ToolRunner, operandCount: 1, scriptOptions: "-c --command"},
	{names: "flox activate, infisical run, aws-vault exec, bwrap", Kind: ToolRunner, commandOptions: "--"},
	{names: "gosu, su-exec, chroot, direnv exec", Kind: ToolRunner, operandCount: 1},
	{
		names:        "xvfb-run, firejail, unshare, systemd-run",
		Kind:         ToolRunner,
		valueOptions: "-s -p --server-args --property",
	},

	{
		names: "docker run, docker exec, podman run, podman exec, nerdctl run", Kind: RemoteRunner, operandCount: 1,
		valueOptions: containerOptions,
	},
	{
		names: "docker compose, docker container, podman compose", Kind: RemoteRunner, operandCount: 2,
		valueOptions: containerOptions,
	},
	{names: "docker-compose", Kind: RemoteRunner, operandCount: 2, valueOptions: containerOptions},
	{names: "kubectl exec, kubectl run", Kind: RemoteRunner, commandOptions: "--"},
	{names: "devcontainer exec", Kind: RemoteRunner, valueOptions: "--workspace-folder --config --remote-env"},
	{names: "ssh", Kind: RemoteRunner, operandCount: 1, valueOptions: "-F -J -L -R -i -l -o -p"},
}

// wrappersByProgram maps a program, and then its subcommand or "", to a row of wrappers.
var wrappersByProgram = sync.OnceValue(func() map[string]map[string]*Wrapper {
	index := map[string]map[string]*Wrapper{}
	for i := range wrappers {
		for name := range strings.SplitSeq(wrappers[i].names, ", ") {
			program, subcommand, _ := strings.Cut(name, " ")
			if index[program] == nil {
				index[program] = map[string]*Wrapper{}
			}
			index[program][subcommand] = &wrappers[i]
		}
	}
	return index
})

// IsProcessWrapper reports whether name, a result of NormalizeProgram, is a wrapper of the kind ProcessWrapper.
func IsProcessWrapper(name string) bool {
	wrapper := wrappersByProgram()[name][""]
	return wrapper != nil && wrapper.Kind == ProcessWrapper
}

// Wrapped is the parsed command line of a wrapper. Command and Script are both empty if it runs nothing.
type Wrapped struct {
	*Wrapper
	Options     []string // the wrapper's own arguments
	Assignments []string // NAME=VALUE
	Directory   string
	Package     string // what a PackageRunner downloads
	Script      string
	Command     []string
}

// Unwrap parses one level of a command such as `timeout 5 make`. It returns false if words do not start with a wrapper.
// A RemoteRunner does not count.
func Unwrap(words []string) (Wrapped, bool) {
	if wrapped, isWrapper := UnwrapLauncher(words); isWrapper && wrapped.Kind != RemoteRunner {
		return wrapped, true
	}
	return Wrapped{}, false
}

// UnwrapLauncher is like Unwrap, and also parses a RemoteRunner.
func UnwrapLauncher(words []string) (Wrapped, bool) {
	if len(words) == 0 {
		return Wrapped{}, false
	}
	subcommands := wrappersByProgram()[NormalizeProgram(words[0])]
	if wrapper := subcommands[""]; wrapper != nil {
		return wrapper.parseArguments(words[1:]), true
	}
	for _, wrapper := range subcommands {
		// Global options can precede the subcommand. The rows of one program have the same valueOptions, so at most
		// one matches.
		if args := SkipOptions(words[1:], wrapper.valueOptions); len(args) > 0 && subcommands[args[0]] == wrapper {
			return wrapper.parseArguments(args[1:]), true
		}
	}
	return Wrapped{}, false
}

func (w *Wrapper) parseArguments(args []string) Wrapped {
	wrapped := Wrapped{Wrapper: w}
	operandCount := w.operandCount
	for i := 0; i < len(args); i++ {
		switch arg := args[i]; {
		case ContainsWord(w.lookupOptions, arg):
			return wrapped
		case ContainsWord(w.commandOptions, arg):
			wrapped.Options = args[:i]
			wrapped.Command = args[i+1:]
			return wrapped
		case w.commandOptions != "":
		case IsOption(arg) && w.Kind == RemoteRunner && operandCount == 0 && w.operandCount > 0 && arg != "--":
			wrapped.Options = args[:i] // the arguments of the image's entry point
			wrapped.Command = args[i:]
			return wrapped
		case IsOption(arg):
			option, value, valueFollows := w.parseOption(arg)
			if valueFollows && i+1 < len(args) {
				i++
				value = args[i]
			}
			switch {
			case ContainsWord(w.scriptOptions, option):
				wrapped.Script = strings.Join(append([]string{value}, args[i+1:]...), " ")
				return wrapped
			case ContainsWord(w.directoryOptions, option):
				wrapped.Directory = value
			case ContainsWord(w.packageOptions, option):
				wrapped.Package = cmp.Or(wrapped.Package, value)
			}
		case arg == "-" && w.Kind == ProcessWrapper, arg == "-" && operandCount > 0: // as in `env -` and `su -`
		case operandCount > 0:
			operandCount--
		case w.Kind != PackageRunner && isAssignment(arg):
			wrapped.Assignments = append(wrapped.Assignments, arg)
		case w.Kind != PackageRunner && i+1 < len(args) && isLikelyOptionValue(arg):
		default:
			wrapped.Options = args[:i]
			wrapped.Command = args[i:]
			if w.Kind == PackageRunner {
				wrapped.Package = cmp.Or(wrapped.Package, arg)
			}
			return wrapped
		}
	}
	return wrapped
}

// parseOption returns the option in arg that takes a value, if any: -u for each of -u, -Eu and -uroot.
func (w *Wrapper) parseOption(arg string) (option, value string, valueFollows bool) {
	takesValue := func(option string) bool {
		lists := []string{w.valueOptions, w.scriptOptions, w.directoryOptions, w.packageOptions}
		return slices.ContainsFunc(lists, func(list string) bool { return ContainsWord(list, option) })
	}
	if strings.HasPrefix(arg, "--") {
		option, value, hasValue := strings.Cut(arg, "=")
		return option, value, !hasValue && takesValue(option)
	}
	for i := 1; i < len(arg); i++ {
		if option := "-" + arg[i:i+1]; takesValue(option) {
			return option, strings.TrimPrefix(arg[i+1:], "="), i == len(arg)-1
		}
	}
	return arg, "", false
}

func isAssignment(arg string) bool {
	name, _, found := strings.Cut(arg, "=")
	return found && !strings.ContainsAny(name, "/ ")
}

// isLikelyOptionValue reports whether arg is a number, a duration, a tool version such as node@22, or an expansion
// that is not a path.
func isLikelyOptionValue(arg string) bool {
	_, err := strconv.ParseFloat(strings.TrimRight(arg, "smhd"), 64)
	return err == nil || strings.ContainsAny(arg, "$@") && !strings.ContainsAny(arg, "/ ")
}

// WalkWrappers yields each wrapper at the start of a command, the outermost first.
func WalkWrappers(words []string) iter.Seq[Wrapped] {
	return func(yield func(Wrapped) bool) {
		for range MaxWrappers {
			wrapped, isWrapper := Unwrap(words)
			if !isWrapper || !yield(wrapped) {
				return
			}
			words = wrapped.Command
		}
	}
}

// StripWrappers returns the innermost command. That is a wrapper only if it has no command operand.
func StripWrappers(words []string) []string {
	for wrapped := range WalkWrappers(words) {
		if len(wrapped.Command) > 0 {
			words = wrapped.Command
		}
	}
	return words
}
