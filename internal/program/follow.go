package program

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"agentgate/internal/lazy"
	"agentgate/internal/model"
	"agentgate/internal/shell"
	"agentgate/internal/source"
	"agentgate/internal/tree"
	"agentgate/internal/xslices"
)

// Tree is the repository. Its paths are relative to the root, which is ".".
type Tree interface {
	// Stat follows links. A path behind a submodule or an outward link is a tree.Submodule, whose id
	// changes when the code there may have.
	Stat(path string) (tree.Entry, bool)
	// Read returns an entry's identity, and its text if it is a file that can be read.
	Read(entry tree.Entry) File
	List(dir string) []tree.Entry
	// ListOtherSpellings returns what a case-insensitive checkout would also put at the path.
	ListOtherSpellings(path string) []tree.Entry
}

// Command is a command that an agent starts.
type Command struct {
	// Line is a shell command line. It is used if there are no Args.
	Line string
	// Args contains a program and its arguments, in which ${NAME} is replaced.
	Args []string
	// Dir is the directory in which the command starts, and ChangeDir a directory that it first changes to.
	Dir       string
	ChangeDir string
	Env       map[string]string
	// DirectoryVariables contains the variables whose values are directories of the repository.
	DirectoryVariables map[string]string
	// IsGuard is set for a hook that can stop a tool call.
	IsGuard bool
	Conventions

	// isServer is set for a server, whose configuration files and package versions are part of its code.
	isServer bool
	// isAllowedScript is set for a command that a permission rule names.
	isAllowedScript bool
}

// Conventions contains the names that are particular to one provider.
type Conventions struct {
	// ConfigDirectory is the name of the directory that contains the provider's configuration.
	ConfigDirectory string
	// PluginRootVariable is the key of DirectoryVariables for the directory that defines the command.
	PluginRootVariable string
	// ExternalVariables lists the variables that contain paths outside the repository, separated by spaces.
	ExternalVariables string
	// EnvironmentFileVariable names a file of shell code that a hook writes, and that runs before each of the agent's
	// shell commands.
	EnvironmentFileVariable string
}

// Follower follows commands in the current tree of its cache. All of them share one limit on steps.
type Follower struct {
	*Cache
	// followed contains the results by command list, so that each counts toward the limit once.
	followed   lazy.Map[string, Code]
	totalSteps int
	// stepsBeforeTrace is totalSteps at the start of the latest trace.
	stepsBeforeTrace int
	// depthErrorCount counts the reads that returned a File with TooDeep set.
	depthErrorCount int
}

// NewFollower returns a Follower that has taken no steps.
func NewFollower(cache *Cache) *Follower { return &Follower{Cache: cache} }

// A trace collects the code of one program.
type trace struct {
	*Follower
	code Code
	// identities contains the inputs of Code.Version.
	identities []string
	// launchIdentities contains those that are not files.
	launchIdentities []string
	visits           []visit
	// visitIndexes contains the index of the first visit of each key.
	visitIndexes map[string]int
	// runningScripts contains the paths of the shell scripts that are being walked, the innermost last.
	runningScripts []string
	// sharedDepth counts the enclosing calls of recordWalk.
	sharedDepth int
	// runnableCount counts the top-level commands that can start, other than builtins and wrappers.
	runnableCount int
	steps         int
	nesting       int
	command       Command // the top-level command that is being followed
	// commandSettings is command.formatSettings().
	commandSettings string
	// exceededLimit names the first limit that was exceeded.
	exceededLimit string
	stepLimit     int
	// importLimit is the file count above which imports are not followed.
	importLimit int
	// importsTruncated is set if importLimit was exceeded.
	importsTruncated bool
	// invocationRecorder is nil except in FindInvocations.
	invocationRecorder *invocationRecorder
}

// Follow returns the code that the commands run together.
func (f *Follower) Follow(commands ...Command) Code {
	return f.getCode("program", commands, func() Code { return f.runTrace(commands, math.MaxInt).code })
}

// FollowApplication is like FollowTool, for a server. The files that its commands name are part of it.
func (f *Follower) FollowApplication(commands ...Command) Code {
	commands = slices.Clone(commands)
	for i := range commands {
		commands[i].isServer = true
	}
	return f.FollowTool(commands...)
}

// FollowAllowedScript is like FollowTool, for a command that a permission rule of the project names.
func (f *Follower) FollowAllowedScript(command Command) Code {
	command.isAllowedScript = true
	code := f.FollowTool(command)
	if code.Application != "" {
		return code
	}
	// A script such as test.sh imports the application, as `npm test` does. Only its own code is compared.
	var identities []string
	for _, file := range code.Files {
		if code.isImportedProduct(file) {
			identities = append(identities, file.Identity)
		}
	}
	if len(identities) >= minApplicationFiles {
		code.Application = model.Digest(identities...)
		code.importsProduct = true
	}
	return code
}

// FollowTool is like Follow, for a program that may be the repository's own product. Otherwise every change to that
// application would be a grant, and require approval.
func (f *Follower) FollowTool(commands ...Command) Code {
	return f.getCode("tool", commands, func() Code {
		unlimited := f.runTrace(commands, maxScriptFiles)
		if !unlimited.isApplication() {
			return unlimited.code
		}
		code := f.runTrace(commands, 0).code
		code.Application = unlimited.computeApplicationVersion()
		return code
	})
}

// getCode returns the result of follow, which must depend only on kind, commands and the tree.
func (f *Follower) getCode(kind string, commands []Command, follow func() Code) Code {
	parts := []string{kind}
	for _, command := range commands {
		parts = append(parts, command.formatSettings(), command.Line, strconv.Itoa(len(command.Args)))
		parts = append(parts, command.Args...)
	}
	key := model.Digest(parts...)
	return f.followed.Get(key, func() Code {
		return f.Memoize(&f.programs, key, func() Code {
			code := follow()
			code.Fingerprint = code.computeFingerprint()
			return code
		})
	})
}

// formatSettings returns a text that identifies every field but Line and Args.
func (c Command) formatSettings() string {
	c.Line, c.Args = "", nil
	return fmt.Sprintf("%#v", c)
}

func (f *Follower) newTrace(importLimit int) *trace {
	f.stepsBeforeTrace = f.totalSteps
	return &trace{
		Follower: f, visitIndexes: map[string]int{}, importLimit: importLimit, stepLimit: getStepLimit(f.totalSteps),
	}
}

func (f *Follower) runTrace(commands []Command, importLimit int) *trace {
	t := f.newTrace(importLimit)
	previousDepthErrors := f.depthErrorCount
	for _, command := range commands {
		t.runTopLevelCommand(command)
	}
	if f.depthErrorCount > previousDepthErrors {
		t.exceededLimit = cmp.Or(t.exceededLimit, "its chain of imports is longer than agentgate follows")
	}
	if t.exceededLimit != "" {
		t.addLoadableFiles()
	} else {
		t.code.filesHash = hashFiles(t.code.Files)
	}
	fatal := slices.ContainsFunc(
		t.code.Faults,
		func(fault Fault) bool { return fault.Kind != CRLF && fault.Kind != WrongCase },
	)
	t.code.Broken = fatal && t.runnableCount == 0
	for _, fault := range t.code.Faults {
		if !t.code.Broken && fault.Kind != Missing {
			t.addLaunchIdentity(string(fault.Kind))
		}
	}
	t.code.Version = model.Digest(t.identities...)
	t.code.launchVersion = model.Digest(t.launchIdentities...)
	t.code.cache = f.Cache
	if len(commands) > 0 {
		t.code.command = commands[0]
		parts := []string{commands[0].formatSettings(), commands[0].Line}
		for _, file := range t.code.ListEntryPoints() {
			parts = append(parts, file.Path, file.Identity, strconv.FormatBool(file.Source == nil))
		}
		t.code.commandVersion = model.Digest(parts...)
	}
	return t
}

// addLaunchIdentity adds an input of Code.Version that is not the content of a file.
func (t *trace) addLaunchIdentity(identity string) {
	t.identities = append(t.identities, identity)
	t.launchIdentities = append(t.launchIdentities, identity)
}

func (t *trace) runTopLevelCommand(command Command) {
	t.command = command
	t.commandSettings = command.formatSettings()
	w := &walker{trace: t, dirs: []string{command.Dir}, vars: map[string][]string{}, functions: map[string]*function{}}
	w.pythonPaths = new(lazy.Map[string, []string])
	for name, dir := range command.DirectoryVariables {
		w.replaceVariable(name, []string{ToAbsolutePath(dir)})
	}
	for _, name := range slices.Sorted(maps.Keys(command.Env)) {
		if command.DirectoryVariables[name] == "" {
			w.replaceVariable(name, w.expandText(command.Env[name]))
		}
	}
	if command.ChangeDir != "" {
		w.changeDir(w.expandText(command.ChangeDir)[0])
	}
	if command.Args == nil {
		w.runLine(command.Line)
		w.runUncalledFunctions()
		return
	}
	args := xslices.Map(command.Args, func(arg string) string { return w.expandText(arg)[0] })
	w.runCommand(args)
}

// readPath returns a file that has a Source, or false.
func (f *Follower) readPath(repoPath string) (File, bool) {
	entries := f.lookupFiles(repoPath)
	if len(entries) == 0 {
		return File{}, false
	}
	file := f.readEntry(entries[0])
	return file, file.Source != nil
}

func (f *Follower) isDir(repoPath string) bool {
	entry, found := f.statPath(repoPath)
	return found && entry.Kind == tree.KindDirectory
}

// findNearestFile returns the path of the first of names in dir or its nearest ancestor, or "".
func (f *Follower) findNearestFile(dir string, names ...string) string {
	for _, outer := range tree.ListAncestors(dir) {
		for _, name := range names {
			if repoPath := tree.Join(outer, name); len(f.lookupFiles(repoPath)) > 0 {
				return repoPath
			}
		}
	}
	return ""
}

// addFile records a file, or a part of one, as code.
func (t *trace) addFile(file File) {
	if t.markVisited("file", file.Path, file.Part) {
		t.code.Files = append(t.code.Files, file)
		t.identities = append(t.identities, file.Identity)
		if file.Part != "" {
			t.markVisited("part", file.Part)
		}
	}
}

func (t *trace) addPart(file File, part, text string) { t.addFormattedPart(file, part, text, text) }

// addValuePart adds a value of a JSON or YAML file.
func (t *trace) addValuePart(file File, part string, value *source.Value) {
	if value.Is(source.String) {
		file.language = shell.LanguagePOSIX
	}
	t.addFormattedPart(file, part, value.Canonical(), strings.Join(appendScalars(nil, value), "\n"))
}

// appendScalars appends each scalar in value, as `key: text` unless it is a command.
func appendScalars(lines []string, value *source.Value) []string {
	if value != nil && value.Text != "" {
		return append(lines, value.Text)
	}
	for _, item := range value.Elements() {
		lines = appendScalars(lines, item)
	}
	for _, field := range value.Entries() {
		if field.Value.Text != "" && !shell.ContainsWord("cmd command sh", field.Key) {
			lines = append(lines, field.Key+": "+field.Value.Text)
		} else {
			lines = appendScalars(lines, field.Value)
		}
	}
	return lines
}

// addFormattedPart adds a part whose identity depends on content, and that is displayed and analysed as text.
func (t *trace) addFormattedPart(file File, part, content, text string) {
	file.Part = part
	file.partText = text
	file.Identity = model.Digest(part, content)
	t.addFile(file)
	// On a case-insensitive file system, a case variant can overwrite this file.
	for _, entry := range t.lookupFiles(file.Path) {
		if entry.Path != file.Path {
			t.addFile(t.readEntry(entry))
		}
	}
}

func (w *walker) addGap(reason string) {
	if !w.suppressesGaps && w.markVisited("gap", w.file, reason) {
		w.code.Gaps = append(w.code.Gaps, Gap{Path: w.file, Reason: reason})
	}
}

// addFault records why a script cannot start. For a script that another one runs, only the version changes.
func (w *walker) addFault(kind FaultKind, repoPath string) {
	switch {
	case !w.markVisited("fault", string(kind), repoPath):
	case w.file == "":
		w.code.Faults = append(w.code.Faults, Fault{Kind: kind, Path: repoPath})
	default:
		w.addLaunchIdentity(string(kind))
	}
}
