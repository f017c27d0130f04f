package program

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"agentgate/internal/lazy"
	"agentgate/internal/model"
	"agentgate/internal/shell"
	"agentgate/internal/tree"
)

// Limits on the analysis. If one is exceeded, Code has a Gap and covers every code file that the program could load.
const (
	maxFiles      = 2000
	maxSteps      = 50_000
	maxTotalSteps = 1_000_000
	maxNesting    = 40
	// minSteps is available to each program even after maxTotalSteps, so that a small one is always followed.
	minSteps = 300
)

// maxScriptFiles is the maximum number of files in a server that is not treated as an application.
const maxScriptFiles = 50

// minApplicationFiles is the minimum number of files in an application that an allowed script starts or imports.
const minApplicationFiles = 5

// mainModule matches the conventional paths of an application's entry point.
var mainModule = lazy.Regexp(`^(?:(?:src|app|backend|server)/)?(?:app|main|server|manage|index)\.\w+$`)

// getStepLimit returns the limit of a trace that starts after its follower has taken totalSteps.
func getStepLimit(totalSteps int) int {
	if totalSteps > maxTotalSteps {
		return minSteps
	}
	return maxSteps
}

// consumeStep counts one step, and reports whether the trace is still within its limits.
func (t *trace) consumeStep() bool {
	t.steps++
	t.totalSteps++
	switch {
	case t.steps > t.stepLimit:
		t.exceedLimit("more commands and imports")
	case t.nesting > maxNesting:
		t.exceedLimit("more nested commands")
	case len(t.code.Files) > maxFiles:
		t.exceedLimit("more files")
	default:
		return true
	}
	return false
}

func (t *trace) exceedLimit(amount string) {
	if t.exceededLimit == "" {
		t.exceededLimit = fmt.Sprintf("it has %s than agentgate follows", amount)
	}
}

// assumeLoaded sets File.Limit for the files that w finds until the result is called.
func (w *walker) assumeLoaded(limit string) (restore func()) {
	previous := w.limit
	w.limit = cmp.Or(previous, limit)
	return func() { w.limit = previous }
}

// auxiliaryDirectories lists the directories of tests and documentation.
const auxiliaryDirectories = "test tests __tests__ __mocks__ spec e2e testdata fixtures doc docs examples"

// isAuxiliary reports whether repoPath is a test, documentation or a lock file. Such a file is a program's code only
// if the program names it.
func isAuxiliary(repoPath string) bool {
	name := path.Base(repoPath)
	isAuxiliaryDirectory := func(directory string) bool { return shell.ContainsWord(auxiliaryDirectories, directory) }
	return strings.HasPrefix(name, "test_") || strings.Contains(name, "_test.") ||
		strings.Contains(name, ".test.") || strings.Contains(name, ".spec.") || strings.Contains(name, "-lock.") ||
		shell.ContainsWord(".md .mdx .rst .lock", path.Ext(name)) ||
		slices.ContainsFunc(strings.Split(path.Dir(repoPath), "/"), isAuxiliaryDirectory)
}

// listCodeFiles returns the code below dir, without tests, documentation and installed packages. The caller must not
// change the result.
func (f *Follower) listCodeFiles(dir string) []tree.Entry {
	return f.codeFiles.Get(f.graph, dir, func() []tree.Entry {
		var files []tree.Entry
		for _, entry := range f.listDirectory(dir) {
			name := entry.Name()
			switch {
			case entry.Kind != tree.KindDirectory:
				target, found := f.statPath(entry.Path)
				isCode := target.Kind == tree.KindSubmodule || target.Kind == tree.KindFile && IsLikelyCode(target)
				if found && isCode && !isAuxiliary(name) {
					files = append(files, target)
				}
			case !shell.ContainsWord(installDirectories, name) && !shell.ContainsWord(auxiliaryDirectories, name):
				files = append(files, f.listCodeFiles(entry.Path)...)
			}
		}
		return files
	})
}

// addLoadableFiles completes a trace that exceeded a limit with the repository's shell scripts, and its code in the
// languages that the trace has reached. The result does not depend on where the trace stopped.
func (t *trace) addLoadableFiles() {
	t.code.Gaps = append(t.code.Gaps, Gap{Reason: t.exceededLimit})
	// Programs that stop in one library have reached the same files.
	key := loadableKey{hashFiles(t.code.Files), t.exceededLimit, model.Digest(t.launchIdentities...)}
	result := t.loadableFiles.Get(t.graph, key, t.listLoadableFiles)
	t.code.Files, t.code.filesHash, t.identities = result.files, result.filesHash, result.identities
}

type loadableKey struct {
	filesHash            uint64
	limit, launchVersion string
}

type loadableFiles struct {
	files      []File
	filesHash  uint64
	identities []string
}

func (t *trace) listLoadableFiles() loadableFiles {
	files := slices.Clone(t.code.Files)
	languages := map[shell.Language]bool{"": true, shell.LanguagePOSIX: true}
	for _, file := range files {
		languages[file.language] = true
	}
	for _, entry := range t.listCodeFiles(".") {
		language := detectLanguageByName(entry.Path)
		if (len(t.code.Files) == 0 || languages[language]) && t.markVisited("file", entry.Path, "") {
			// Reading every file would exceed the limits again, so these are compared by their ids.
			files = append(
				files,
				File{Path: entry.Path, Identity: entry.ID, Limit: t.exceededLimit, language: language},
			)
		}
	}
	slices.SortStableFunc(files, func(a, b File) int { return strings.Compare(a.Path, b.Path) })
	identities := slices.Clone(t.launchIdentities)
	for _, file := range files {
		identities = append(identities, file.Identity)
	}
	return loadableFiles{files: files, filesHash: hashFiles(files), identities: slices.Clip(identities)}
}

// isApplication reports whether the trace's code is the repository's own product: it is large, the repository's
// package publishes it as an executable, or a permission rule starts its main module.
func (t *trace) isApplication() bool {
	if t.importsTruncated || t.exceededLimit == "" && len(t.code.Files) > maxScriptFiles {
		return true
	}
	if !slices.ContainsFunc(t.code.Files, isProductSource) {
		return false
	}
	isMainModule := func(file File) bool { return file.IsEntryPoint && mainModule().MatchString(file.Path) }
	if t.command.isAllowedScript && len(t.code.Files) >= minApplicationFiles &&
		slices.ContainsFunc(t.code.Files, isMainModule) {
		return true
	}
	_, manifest := t.readJSON("package.json")
	executables := []string{manifest.Get("bin").Str()}
	for _, field := range manifest.Get("bin").Entries() {
		executables = append(executables, field.Value.Str())
	}
	return slices.ContainsFunc(t.code.Files, func(file File) bool {
		isFile := func(executable string) bool { return path.Clean(executable) == file.Path }
		return file.IsEntryPoint && isProductSource(file) && slices.ContainsFunc(executables, isFile)
	})
}

// isProductSource reports whether file would be an application's source, rather than a script that starts it.
func isProductSource(file File) bool {
	language := detectLanguageByName(file.Path)
	isScript := language == shell.LanguagePOSIX || language == shell.LanguageOtherShell
	isSource := language != "" || shell.ContainsWord(".cs .fs", path.Ext(file.Path))
	return file.Part == "" && isSource && !isScript && !strings.Contains("/"+file.Path, "/.")
}

// sourceDirectory matches a path up to the directory that conventionally contains an application's source.
var sourceDirectory = lazy.Regexp(`^(?:[^/]+/){0,2}?(?:src|app)/`)

// isImportedProduct reports whether file is in an application's source directory that contains no entry point of c.
func (c Code) isImportedProduct(file File) bool {
	directory := sourceDirectory().FindString(file.Path)
	isInside := func(other File) bool { return other.IsEntryPoint && strings.HasPrefix(other.Path, directory) }
	return directory != "" && isProductSource(file) && !slices.ContainsFunc(c.Files, isInside)
}

// computeApplicationVersion returns a digest of the code in each top-level directory that the trace has reached.
func (t *trace) computeApplicationVersion() string {
	var identities []string
	directories := map[string]bool{}
	for _, file := range t.code.Files {
		identities = append(identities, file.Identity)
		if directory, _, isNested := strings.Cut(file.Path, "/"); isNested && file.Part == "" {
			directories[directory] = true
		}
	}
	for _, directory := range slices.Sorted(maps.Keys(directories)) {
		for _, entry := range t.listCodeFiles(directory) {
			identities = append(identities, entry.ID)
		}
	}
	return model.Digest(identities...)
}
