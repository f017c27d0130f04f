package program_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"agentgate/internal/dev/fakehub"
	"agentgate/internal/dev/treetest"
	"agentgate/internal/model"
	"agentgate/internal/program"
	"agentgate/internal/provider"
	"agentgate/internal/provider/claude"
	"agentgate/internal/tree"
)

type files = treetest.Files

const blockingScript = "#!/bin/sh\nexit 2\n"

// defaultFiles are in every test's tree. Those under src are project sources, which hooks take as input.
var defaultFiles = files{
	"h/guard.sh":  blockingScript,
	"h/guard":     blockingScript,
	"h/guard.py":  "import sys\nsys.exit(2)\n",
	"h/guard.js":  "process.exit(2)\n",
	"h/guard.ps1": "exit 2\n",
	"h/README.md": "# Hooks\n",
	"src/app.js":  "1\n",
	"src/app.py":  "1\n",
}

// followHook returns the code of a hook. A file that starts with #! is executable.
func followHook(t testing.TB, command string, extra files) program.Code {
	t.Helper()
	all := maps.Clone(defaultFiles)
	maps.Copy(all, extra)
	for repoPath, text := range all {
		if strings.HasPrefix(text, "#!") {
			all[repoPath] = fakehub.NewExecutable(text)
		}
	}
	quoted, _ := json.Marshal(command)
	all[".claude/settings.json"] = fmt.Sprintf(
		`{"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": %s}]}]}}`, quoted)
	snapshot := claude.Resolve(treetest.Load(t, provider.Settings{}, all))
	return snapshot.GetCode(".", snapshot.Scopes[0].Settings[0].Hooks.List[0].Definition)
}

// formatFiles returns the sorted paths in code, each as PATH or PATH#PART.
func formatFiles(code program.Code) string {
	var paths []string
	for _, file := range code.Files {
		paths = append(paths, strings.TrimSuffix(file.Path+"#"+file.Part, "#"))
	}
	slices.Sort(paths)
	return strings.Join(paths, " ")
}

func TestCommandsThatRunAScript(t *testing.T) {
	for expected, commands := range map[string][]string{
		"h/guard.sh": {
			`"$CLAUDE_PROJECT_DIR"/h/guard.sh --strict`,
			`${CLAUDE_PROJECT_DIR:-.}/h/guard.sh`,
			`${CLAUDE_PROJECT_DIR:-$(pwd)}/h/guard.sh`,
			`"$(git rev-parse --show-toplevel 2>/dev/null || pwd)/h/guard.sh"`,
			`"$REPO_ROOT/h/guard.sh"`,
			`D="$CLAUDE_PROJECT_DIR/h"; "$D/guard.sh"`,
			`export G=h/guard.sh; bash "$G"`,
			`C="bash h/guard.sh"; $C`,
			`C=(bash -e h/guard.sh); "${C[@]}"`,
			`${GUARD:-h/guard.sh}`,
			`cd h && ./guard.sh`,
			`(cd src && true); h/guard.sh`,
			`cd "$CLAUDE_PROJECT_DIR" && sh h/guard.sh`,
			`bash -c 'cd h && bash guard.sh'`,
			`bash -lc "h/guard.sh"`,
			`bash -euo pipefail h/guard.sh`,
			`sh -c '"$0" "$@"' h/guard.sh x`,
			`/usr/bin/env bash h/guard.sh`,
			`source h/guard.sh`,
			`. ./h/guard.sh`,
			`source <(cat h/guard.sh)`,
			`sh < h/guard.sh`,
			`cat h/guard.sh | bash -s -- x`,
			`eval "$(cat h/guard.sh)"`,
			`bash -c "$(<h/guard.sh)"`,
			`for f in h/*.sh; do "$f" || exit 2; done`,
			`bash h/gu*.sh`,
			`find h -name '*.sh' -exec {} \;`,
			`find h -name '*.sh' | while read -r f; do sh "$f"; done`,
			`ls h/*.sh | xargs -n1 sh`,
			`run() { "$@"; }; run h/guard.sh`,
			`PATH="$CLAUDE_PROJECT_DIR/h:$PATH" guard.sh`,
			`BASH_ENV=h/guard.sh bash -c true`,
			`[ -x h/guard.sh ] && h/guard.sh`,
			`if ! h/guard.sh; then exit 2; fi`,
			`out=$(h/guard.sh); echo "$out"`,
			`trap 'h/guard.sh' EXIT`,
			`jq -r .tool_input.command | h/guard.sh src/app.js`,
			`flock -w 5 /tmp/lock h/guard.sh`,
			`mise exec -- h/guard.sh`,
			`nix develop --command bash h/guard.sh`,
			`~/bin/wrap h/guard.sh`,
			`docker compose exec app sh -c "h/guard.sh --all"`,
			"bash <<'END'\nh/guard.sh\nEND",
			`H/Guard.sh`,
			`/Users/me/work/app/h/guard.sh`,
			`bash ~/app/h/guard.sh`,
			`docker run -v .:/app alpine sh /app/h/guard.sh`,
		},
		"h/guard": {
			`timeout 5 h/guard`,
			`timeout -s KILL 5s h/guard`,
			`timeout "$LIMIT" h/guard`,
			`sudo -Eu app $FLAGS h/guard`,
			`env -C h ./guard`,
			`env -u HOME A=1 nice -n 10 h/guard`,
			`uv run h/guard`,
			`exec h/guard`,
			`unknown-wrapper --flag h/guard`,
		},
		"h/guard.py": {
			`FOO=1 env uv run --quiet --with requests h/guard.py`,
			`python3.12 -u h/guard.py`,
			`py -3 h/guard.py`,
			`python -m h.guard`,
			`cd h && python3 -m guard`,
			`PYTHONPATH=h python3 -m guard`,
			`uv run --directory h python -m guard`,
			`uv run -m h.guard`,
			`poetry run python h/guard.py`,
			`.venv/bin/python h/guard.py`,
			`$(command -v python3 || command -v python) h/guard.py`,
			`"$PYTHON" h/guard.py`,
			`python3 -c "from h import guard"`,
			`python3 -c "import runpy; runpy.run_path('h/guard.py')"`,
			`python3 - < h/guard.py`,
		},
		"h/guard.js": {
			`node h/guard.js --flag`,
			`node --max-old-space-size=100 h/guard.js`,
			`node -r ./h/guard.js -e 1`,
			`node -e "require('./h/guard.js')"`,
			`NODE_OPTIONS="--require ./h/guard.js" node -e 1`,
			`npx -y tsx@4 h/guard.js`,
			`node_modules/.bin/tsx h/guard.js`,
			`pnpm exec tsx h/guard.js`,
			`pnpm tsx h/guard.js`,
			`bun h/guard.js`,
			`bun run h/guard.js`,
			`deno run -A h/guard.js`,
			`cmd /c node h\guard.js`,
			`node %CLAUDE_PROJECT_DIR%\h\guard.js`,
		},
		"h/guard.ps1": {
			`powershell -NoProfile -ExecutionPolicy Bypass -File h\guard.ps1`,
			`pwsh -File "$env:CLAUDE_PROJECT_DIR\h\guard.ps1"`,
			`powershell.exe -Command "& '.\h\guard.ps1'"`,
			`& "$env:CLAUDE_PROJECT_DIR/h/guard.ps1"`,
			`.\h\guard.ps1`,
		},
		"": {
			`prettier --write README.md; ~/bin/x; /bin/y`,
			`npx eslint src`,
			`npx unknown-linter src/app.js`,
			`sh ~/h/guard.sh; sh ~/.claude/h/guard.sh; sh /usr/h/guard.sh`,
			`npx eslint src/app.js`,
			`npx @biomejs/biome check src/app.js`,
			`node_modules/.bin/prettier --write src/app.js`,
			`uv run ruff check src/app.py`,
			`python -m pytest src/app.py`,
			`python -m py_compile src/app.py`,
			`node --check src/app.js`,
			`bash -n h/guard.sh`,
			`shellcheck h/guard.sh`,
			`chmod +x h/guard.sh`,
			`cat h/guard.sh`,
			`git diff -- src/app.js | grep x`,
			`echo "run h/guard.sh first"`,
			`jq -r .tool_input.file_path | xargs npx prettier --write`,
			`f=$(jq -r .tool_input.file_path); node "$f"; bash "$CLAUDE_PROJECT_DIR/$f"`,
			`go test ./... && go vet src/app.go`,
		},
	} {
		for _, command := range commands {
			if got := formatFiles(followHook(t, command, nil)); got != expected {
				t.Errorf("%s: got %q, expected %q", command, got, expected)
			}
		}
	}
}

const (
	packageJSON = `{"version": "1.0.0", "workspaces": ["packages/*"], "bin": {"own": "h/guard.js"}, "scripts": {
		"preguard": "sh h/guard.sh", "guard": "node h/guard.js", "postguard": "true", "test": "jest src/app.js",
		"all": "npm run -s check:a", "both": "run-s check:*", "check:a": "h/guard", "check:b": "true", "wrap": "node"}}`
	makefile = "PY ?= python3\nOTHER = 1\nHOOKS := h\n.PHONY: guard\n\nguard: deps ## blockingScript\n\t@$(PY) $(HOOKS)/guard.py\n" +
		"deps:\n\t-./h/guard.sh\nbuild:\n\tnode src/app.js\nlint-%:\n\t$(MAKE) deps\n"
	justfile = "dir := \"h\"\nalias g := guard\n\n[private]\nguard *args: deps\n    python3 {{dir}}/guard.py {{args}}\n\n" +
		"deps:\n    #!/bin/sh\n    h/guard.sh\n\nbuild:\n    node src/app.js\n"
)

func TestTasksAndPackages(t *testing.T) {
	project := files{
		"package.json":            packageJSON,
		"packages/a/package.json": `{"name": "@acme/a", "main": "main.js", "scripts": {"guard": "node main.js"}}`,
		"packages/a/main.js":      "1\n",
		"Makefile":                makefile,
		"justfile":                justfile,
		"Taskfile.yml":            "tasks:\n  guard:\n    deps: [other]\n  other:\n    cmds: [h/guard]\n  build: node src/app.js\n",
		"deno.json":               `{"tasks": {"guard": "deno run h/guard.js"}}`,
		"pyproject.toml":          "[project]\nname = \"x\"\n[project.scripts]\nguard = \"h.guard:main\"\n",
		"go.mod":                  "module example.com/x\n",
		"cmd/g/main.go":           "package main\n\nimport (\n\t\"os\"\n\n\t\"example.com/x/lib\"\n)\n",
		"cmd/g/main_test.go":      "package main\n",
		"lib/lib.go":              "package lib\n",
		"mise.toml":               "[tools]\nnode = \"22\"\n[tasks.guard]\nrun = \"h/guard\"\n[tasks.b]\nrun = \"h/guard.sh\"\n",
		".pre-commit-config.yaml": "repos:\n- repo: local\n  hooks:\n  - {id: guard, entry: h/guard}\n",
		"net/Program.cs":          "",
		"rs/Cargo.toml":           "",
		"rs/src/main.rs":          "fn main() {}\n",
	}
	const guard = "h/guard.js h/guard.sh package.json#scripts.guard package.json#scripts.postguard package.json#scripts.preguard"
	for expected, commands := range map[string][]string{
		guard:                       {"npm run -s guard", "pnpm guard", "yarn run guard", "bun run guard", "cd src && npm run guard", "node --run guard"},
		"package.json#scripts.test": {"npm test", "npm t -- src/app.js"},
		"h/guard package.json#scripts.all package.json#scripts.check:a":                               {"npm run all"},
		"h/guard package.json#scripts.both package.json#scripts.check:a package.json#scripts.check:b": {"yarn both"},
		"h/guard.js package.json#scripts.wrap":                                                        {"npm run wrap -- h/guard.js"},
		"h/guard.js":                                                                                  {"npx own", "npx ."},
		"packages/a/main.js packages/a/package.json#scripts.guard": {
			"npm --prefix packages/a run guard", "npm run guard -w packages/a", "pnpm --filter @acme/a guard",
			"yarn workspace @acme/a guard", "pnpm -r run guard",
		},
		"packages/a/main.js": {"node packages/a", `node -e 'require("@acme/a")'`},
		"Makefile#HOOKS Makefile#PY Makefile#deps Makefile#guard h/guard.py h/guard.sh": {
			"make guard", "make", "make -s -j 2 -C . guard X=1",
		},
		"Makefile#deps Makefile#lint-% h/guard.sh":                                                     {"make lint-go"},
		"h/guard.py h/guard.sh justfile#deps justfile#dir justfile#guard":                              {"just guard x"},
		"h/guard.py h/guard.sh justfile#deps justfile#dir justfile#g justfile#guard":                   {"just g"},
		"Taskfile.yml#env Taskfile.yml#tasks.guard Taskfile.yml#tasks.other Taskfile.yml#vars h/guard": {"task guard"},
		"deno.json#tasks.guard h/guard.js":                                                             {"deno task guard"},
		"h/guard.py pyproject.toml#scripts.guard":                                                      {"uv run guard", "uvx --from . guard", "poetry run guard"},
		"cmd/g/main.go lib/lib.go": {
			"go run ./cmd/g", "go run cmd/g/main.go src/app.js", "go run -C cmd/g .", "go run example.com/x/cmd/g",
		},
		"h/guard mise.toml#tasks.guard":         {"mise run guard"},
		".pre-commit-config.yaml#guard h/guard": {"pre-commit run --all-files"},
		"net/Program.cs":                        {"dotnet run --project net/Guard.csproj"},
		"rs/src/main.rs":                        {"cargo run -q --manifest-path rs/Cargo.toml"},
	} {
		for _, command := range commands {
			if got := formatFiles(followHook(t, command, project)); got != expected {
				t.Errorf("%s: got %q, expected %q", command, got, expected)
			}
		}
	}
}

func TestCodeThatAScriptLoads(t *testing.T) {
	library := files{
		"h/lib/a.sh":     "true\n",
		"h/lib/a.py":     "1\n",
		"h/lib/a.js":     "1\n",
		"h/lib/b.ts":     "1\n",
		"h/lib/a.rb":     "1\n",
		"h/rules.json":   "{}",
		"h/patterns.txt": "rm\n",
		"common/util.py": "1\n",
		"h/checks":       "h/lib/a.sh\n",
		"tsconfig.json":  `{"compilerOptions": {"paths": {/* ours */ "@shared/*": ["h/lib/*"]}}}`,
	}
	for _, test := range []struct{ name, text, expected string }{
		{"main.sh", `. "$(dirname "$0")/lib/a.sh"`, "h/lib/a.sh"},
		{"main.sh", `source "${BASH_SOURCE[0]%/*}/lib/a.sh"`, "h/lib/a.sh"},
		{"main.sh", "DIR=\"$(cd -- \"$(dirname -- \"${BASH_SOURCE[0]}\")\" &>/dev/null && pwd)\"\npython3 \"$DIR/guard.py\"", "h/guard.py"},
		{"main.sh", "cd \"$(dirname \"$(readlink -f \"$0\")\")\" || exit\ncat | npx tsx lib/b.ts", "h/lib/b.ts"},
		{"main.sh", `exec "$(dirname "$0")/lib/$NAME.sh"`, "h/lib/a.sh"},
		{"main.sh", "check() { node h/guard.js; }\ncase $1 in x) check;; esac", "h/guard.js"},
		{"main.sh", "grep -qf h/patterns.txt && exit 2", "h/patterns.txt"},
		{"main.sh", "# see h/guard.sh\necho 'run h/guard.sh'\nnpx eslint src/app.js", ""},
		{"main.sh", "if (( then; h/guard.sh", "h/guard.sh"},
		{"main.sh", ". h/main.sh; bash h/main.sh again", ""},
		{"main.py", "import os, guard\n", "h/guard.py"},
		{"main.py", "try:\n    from lib import (\n        a as x,  # first\n    )\nexcept ImportError: pass\n", "h/lib/a.py"},
		{"main.py", "from .lib.a import check\n", "h/lib/a.py"},
		{"main.py", "import sys\nsys.path.insert(0, str(Path(__file__).parent.parent / 'common'))\nimport util\n", "common/util.py"},
		{"main.py", "importlib.import_module(name)\n", "h/guard.py h/lib/a.py"},
		{"main.py", "import subprocess\nsubprocess.run(['bash', os.path.join(HERE, 'lib', 'a.sh')])\n", "h/lib/a.sh"},
		{"main.py", "import subprocess\nPROTECTED = ['src/app.py']\nsubprocess.run(['ruff', 'src/app.py'])\n", ""},
		{"main.js", "const a = require('./lib/a')\nconst rules = require('./rules.json')\n", "h/lib/a.js h/rules.json"},
		{"main.ts", "import {\n  b,\n} from \"./lib/b.js\"\nimport type { T } from './guard'\n// import './lib/a'\n", "h/lib/b.ts"},
		{"main.js", "await import(`./lib/${name}.js`)\n", "h/lib/a.js h/lib/b.ts"},
		{"main.js", "require(path.join(__dirname, 'lib', 'a.js'))\n", "h/lib/a.js"},
		{"main.js", "execSync(`sh ${__dirname}/guard.sh`)\n", "h/guard.sh"},
		{"main.js", "spawnSync('node', [path.join(__dirname, 'guard.js')])\n", "h/guard.js"},
		{"main.js", "execSync('npx tsc src/app.js')\nif (/x/.exec('src/app.js')) {}\n", ""},
		{"main.ts", "import { b } from '@shared/b'\n", "h/lib/b.ts"},
		{"main.py", "rules = json.load(open(HERE / 'rules.json'))\nopen('tsconfig.json')\n", "h/rules.json"},
		{"main.sh", `jq -e .deny "$(dirname "$0")/rules.json"; cat tsconfig.json`, "h/rules.json"},
		{"main.sh", `while read -r check; do "$check"; done < h/checks`, "h/checks h/lib/a.sh"},
		{"main.rb", "require_relative 'lib/a'\n", "h/lib/a.rb"},
		{"main.ps1", ". \"$PSScriptRoot\\guard.ps1\"\n", "h/guard.ps1"},
	} {
		extra := maps.Clone(library)
		extra["h/"+test.name] = test.text
		runner := map[string]string{
			"sh":  "bash",
			"py":  "python3",
			"js":  "node",
			"ts":  "bun",
			"rb":  "ruby",
			"ps1": "pwsh",
		}
		code := followHook(t, runner[strings.TrimPrefix(test.name, "main.")]+" h/"+test.name, extra)
		if !code.Files[0].IsEntryPoint ||
			slices.ContainsFunc(code.Files[1:], func(f program.File) bool { return f.IsEntryPoint }) {
			t.Errorf("%q: only the first file should be named by the command", test.text)
		}
		code.Files = code.Files[1:]
		if got := formatFiles(code); got != test.expected {
			t.Errorf("%q: got %q, expected %q", test.text, got, test.expected)
		}
	}
}

func TestVersionChanges(t *testing.T) {
	replace := func(text, old, replacement string) string { return strings.Replace(text, old, replacement, 1) }
	base := files{
		"package.json": packageJSON,
		"Makefile":     makefile,
		"h/outer.sh":   "#!/bin/sh\nh/guard.sh\n",
		"h/data.js":    "if (f.startsWith('vendor/data/')) f = 'vendor/tools/check'\nspawnSync(f)\n",
		"h/cjs.js":     "require('fs')\n",
	}
	for _, test := range []struct {
		command string
		change  files
		changes bool
	}{
		{"npm run guard", files{"package.json": replace(packageJSON, "1.0.0", "1.1.0")}, false},
		{"npm run guard", files{"package.json": replace(packageJSON, "jest", "vitest")}, false},
		{"npm run guard", files{"package.json": replace(packageJSON, `"node h/guard.js"`, `"exit 0"`)}, true},
		{"npm run guard", files{"package.json": packageJSON + ","}, true},
		{"npm test", files{"package.json": replace(packageJSON, `"test"`, `"pretest": "x", "test"`)}, true},
		{"npm run guard", files{".npmrc": "save-exact=true\n"}, false},
		{"npm run guard", files{".npmrc": "script-shell=/bin/true\n"}, true},
		{"make guard", files{"Makefile": replace(makefile, "OTHER = 1", "OTHER = 2\n# note") + "new:\n\ttrue\n"}, false},
		{"make guard", files{"Makefile": replace(makefile, "python3", "true")}, true},
		{"make guard", files{"Makefile": "SHELL = /bin/true\n" + makefile}, true},
		{"make guard", files{"Makefile": makefile + "guard:\n\ttrue\n"}, true},
		{"make guard", files{"GNUmakefile": "guard:\n\ttrue\n"}, true},
		{"for f in h/*; do $f; done", files{"h/README.md": "More\n"}, false},
		{"for f in h/*; do $f; done", files{"h/new": blockingScript}, true},
		{"python3 h/guard.py", files{"h/notes.py": "1\n"}, false},
		{"python3 h/guard.py", files{"h/sys.py": "1\n"}, true},
		{"h/guard.sh", files{".gitattributes": "* text=auto\n*.bat eol=crlf\n"}, false},
		{"h/guard.sh", files{".gitattributes": "* text eol=crlf\n*.sh eol=lf\n"}, false},
		{"h/guard.sh", files{".gitattributes": "* text eol=crlf\n"}, true},
		{"h/guard.sh", files{".gitattributes": "[attr]dos text eol=crlf\n", "h/.gitattributes": "/guard.sh dos\n"}, true},
		{"node h/guard.js", files{".gitattributes": "* text eol=crlf\n"}, false},
		{"node h/guard.js", files{".gitattributes": "h/** working-tree-encoding=UTF-16\n"}, true},
		{"h/guard.sh", files{"h/Guard.sh": "#!/bin/sh\n"}, true},
		{"h/guard.sh; h/local.sh", files{"h/local.sh": blockingScript}, true},
		{"h/guard.sh; h/guard", files{"h/guard.sh": "exit 2\n"}, true},
		{"h/outer.sh", files{"h/guard.sh": fakehub.Delete}, true},
		{"sh h/link", files{"h/link": fakehub.Link("guard.sh")}, true},
		{"sh tools/guard.sh", files{"tools": fakehub.NewSubmodule(strings.Repeat("a", 40))}, true},
		{"node h/data.js", files{"vendor/data": fakehub.NewSubmodule(strings.Repeat("a", 40))}, false},
		{"node h/data.js", files{"vendor/tools": fakehub.NewSubmodule(strings.Repeat("a", 40))}, true},
		{"node h/cjs.js", files{"package.json": `{"type": "commonjs"}`}, false},
		{"node h/cjs.js", files{"package.json": `{"type": "module"}`}, true},
		{"PYTHONPATH=. python3 h/guard.py", files{"sitecustomize.py": "1\n"}, true},
		{"node dist/app.js", files{"src/app.js": "2\n"}, true},
	} {
		changed := maps.Clone(base)
		maps.Copy(changed, test.change)
		before := followHook(t, test.command, base)
		after := followHook(t, test.command, changed)
		if got := before.Version != after.Version; got != test.changes {
			t.Errorf("%s with %q: the version changed: %v", test.command, test.change, got)
		}
	}
}

// Approvals that were stored by the first release hash these versions.
func TestVersionOfPlainScripts(t *testing.T) {
	for command, expected := range map[string]string{
		"echo hello":                       model.Digest(),
		"$CLAUDE_PROJECT_DIR/h/guard.sh":   model.Digest(tree.ComputeBlobID(blockingScript)),
		"h/missing.sh":                     model.Digest(""),
		"sh h/guard.sh && node h/guard.js": model.Digest(tree.ComputeBlobID(blockingScript), tree.ComputeBlobID(defaultFiles["h/guard.js"])),
	} {
		if got := followHook(t, command, nil).Version; got != expected {
			t.Errorf("%s: got %s, expected %s", command, got, expected)
		}
	}
}

func TestFaultsAndGaps(t *testing.T) {
	extra := files{
		"h/dos.sh":   "#!/bin/sh\r\nexit 2\r\n",
		".gitignore": "*.local.sh\n",
		"vendored":   fakehub.NewSubmodule(strings.Repeat("a", 40)),
	}
	for command, expected := range map[string]string{
		"h/guard.sh":                             "",
		"h/gone.sh":                              "missing broken",
		"timeout 5 python3 h/gone.py":            "missing broken",
		"h/guard.py":                             "not-executable broken",
		"h/guard.sh || exit 2; h/gone.sh":        "missing",
		"h/dos.sh":                               "crlf",
		"[ -f h/gone.sh ] && h/gone.sh":          "",
		"node_modules/.bin/eslint .":             "",
		"h/mine.local.sh":                        "gap",
		"./target/release/guard":                 "gap",
		"vendored/guard.sh":                      "gap",
		`"$TOOL" --check`:                        "gap",
		`bash "$DIR/nowhere.sh"`:                 "gap",
		`bash "$HOME/.claude/$NAME.sh"`:          "",
		"f() { f; f; }; f; " + nestWrappers(100): "gap",
	} {
		code := followHook(t, command, extra)
		var got []string
		for _, fault := range code.Faults {
			got = append(got, string(fault.Kind))
		}
		if code.Broken {
			got = append(got, "broken")
		}
		if len(code.Gaps) > 0 {
			got = append(got, "gap")
		}
		if strings.Join(got, " ") != expected {
			t.Errorf("%.60s: got %q, expected %q", command, got, expected)
		}
	}
}

func nestWrappers(depth int) string { return strings.Repeat("env ", depth) + "h/guard.sh" }

func TestVersionCoversCodeBeyondLimit(t *testing.T) {
	before := followHook(t, nestWrappers(100), nil)
	after := followHook(t, nestWrappers(100), files{"h/guard.sh": "#!/bin/sh\n"})
	if before.Version == after.Version {
		t.Error("a change to a script that was not reached left the version the same")
	}
}

func FuzzFollow(f *testing.F) {
	f.Add(
		`for f in h/*; do . "${f%/*}/$(basename "$f")"; done; make a; just; npm run x`,
		"a: b\n\t$(X) $$y\nX = $(X)$(X)\n",
	)
	f.Add(`python3 h/x.py; node h/x.js; go run ./h; task`, "from . import (a,\nimport(`${a}`); require(a + 'b')")
	f.Fuzz(func(t *testing.T, command, text string) {
		extra := files{}
		const names = `h/x.sh h/x.py h/x.js h/x.go h/x.rb h/x.ps1 Makefile justfile package.json Taskfile.yml
			.gitattributes .gitignore`
		for name := range strings.FieldsSeq(names) {
			extra[name] = text
		}
		first := followHook(t, command, extra)
		if second := followHook(t, command, extra); first.Version != second.Version {
			t.Errorf("%q with %q has two versions", command, text)
		}
	})
}
