package program

import (
	"cmp"
	"path"
	"strings"

	"agentgate/internal/program/analysis"

	"agentgate/internal/shell"
	"agentgate/internal/tree"
)

func findGoImports(text string) []reference {
	var references []reference
	inBlock := false
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if patterns, isEmbed := strings.CutPrefix(line, "//go:embed "); isEmbed {
			for pattern := range strings.FieldsSeq(patterns) {
				references = append(references, reference{kind: embedded, text: strings.Trim(pattern, "\"`")})
			}
		}
		isImport := strings.HasPrefix(line, "import ") || strings.HasPrefix(line, "import(")
		if isImport || inBlock {
			for _, name := range findStringLiterals(line) {
				references = append(references, reference{text: name})
			}
			inBlock = (inBlock || strings.Contains(line, "(")) && !strings.HasSuffix(line, ")")
		}
	}
	return references
}

// addEmbeddedFiles adds the files that a guard embeds with pattern.
func (w *walker) addEmbeddedFiles(dir, pattern string) {
	if !w.command.IsGuard {
		return
	}
	pattern = path.Join(dir, strings.TrimPrefix(pattern, "all:"))
	if w.isDir(pattern) {
		pattern += "/**/*"
	}
	for _, entry := range w.matchSegments(".", strings.Split(pattern, "/")) {
		if entry.Kind != tree.KindDirectory {
			w.addDataFile(entry)
		}
	}
}

// runGo follows `go run`. The other subcommands take packages as input.
func (w *walker) runGo(args []string) {
	const withValue = "-C -tags -ldflags -gcflags -mod -modfile -exec"
	words := shell.SkipOptions(args, withValue)
	if len(words) == 0 || words[0] != "run" {
		return
	}
	words = shell.SkipOptions(words[1:], withValue)
	if dir := shell.FindOptionValue(args[:len(args)-len(words)], "-C"); dir != "" {
		w.changeDir(dir)
	}
	for i, word := range words {
		if path.Ext(word) == ".go" {
			w.runWord(word, launchOptions{language: analysis.LanguageGo})
			continue
		}
		dir, inRepository := resolvePath(strings.TrimSuffix(word, "/..."), w.dir())
		if i == 0 && inRepository && w.isDir(dir) {
			w.loadGoPackage(dir)
		} else if i == 0 {
			w.importGo(w.dir(), word)
		}
		return
	}
}

// importGo follows a package of the module that contains dir.
func (w *walker) importGo(dir, name string) {
	file, found := w.readPath(w.findNearestFile(dir, "go.mod"))
	if !found {
		return
	}
	for line := range strings.Lines(file.Source.Text) {
		if fields := strings.Fields(line); len(fields) > 1 && fields[0] == "module" {
			if module := strings.Trim(fields[1], `"`); tree.IsWithin(name, module) {
				w.loadGoPackage(path.Join(path.Dir(file.Path), strings.TrimPrefix(name, module)))
			}
			return
		}
	}
}

func (w *walker) loadGoPackage(dir string) {
	if !w.markVisited("go package", dir) {
		return
	}
	for _, entry := range w.glob(tree.Join(dir, "*.go")) {
		if !strings.HasSuffix(entry.Path, "_test.go") {
			w.runFile(entry, launchOptions{language: analysis.LanguageGo})
		}
	}
}

// runCargo follows `cargo run` to the sources of the crate.
func (w *walker) runCargo(args []string) {
	if words := shell.SkipOptions(args, ""); len(words) == 0 || words[0] != "run" {
		return
	}
	manifest, inRepository := resolvePath(shell.FindOptionValue(args, "--manifest-path"), w.dir())
	if !inRepository {
		manifest = w.findNearestFile(w.dir(), "Cargo.toml")
	}
	crates := []string{path.Dir(manifest)}
	if name := shell.FindOptionValue(args, "-p --package"); name != "" {
		crates = []string{path.Join(crates[0], name), path.Join(crates[0], "*", name)}
	}
	found := false
	for _, crate := range crates {
		for _, entry := range append(w.glob(path.Join(crate, "src/**/*.rs")), w.glob(path.Join(crate, "build.rs"))...) {
			found = true
			w.runFile(entry, launchOptions{language: analysis.LanguageData})
		}
	}
	if !found {
		w.addGap("it runs a Rust program whose sources could not be found")
	}
}

// runDotnet follows `dotnet run` to the sources of the project.
func (w *walker) runDotnet(args []string) {
	if len(args) == 0 || args[0] != "run" {
		w.runOperands(args)
		return
	}
	project, inRepository := resolvePath(cmp.Or(shell.FindOptionValue(args, "--project"), "."), w.dir())
	if !inRepository {
		return
	}
	if !w.isDir(project) {
		project = path.Dir(project)
	}
	for _, extension := range []string{"cs", "fs"} {
		for _, entry := range w.glob(path.Join(project, "**/*."+extension)) {
			w.runFile(entry, launchOptions{language: analysis.LanguageData})
		}
	}
}
