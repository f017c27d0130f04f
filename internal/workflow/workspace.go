package workflow

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"agentgate/internal/shell"
	"agentgate/internal/source"
	"agentgate/internal/tree"
)

// workspacePath is the spelling of the directory in which a job's steps start.
const workspacePath = "${GITHUB_WORKSPACE}"

// A workspace is the state of a job's runner after some of its steps. Its paths are results of normalizePath.
type workspace struct {
	// stepCount is the number of the job's steps that have been applied.
	stepCount int
	// checkoutPath is where the repository is checked out. It is empty before the first checkout.
	checkoutPath string
	files        []writtenFile
	// edits contains the commands that change the agent's configuration.
	edits []Option
	// exported contains the variables in $GITHUB_ENV, and outputs the values of `steps.ID.outputs.NAME`.
	exported, outputs map[string]Word
	// suggestsAgent is set once a script names the agent or its key.
	suggestsAgent bool
}

// A writtenFile is a file that a step creates. content is its text, or else copiedPath is the repository's file that
// it copies. Both are empty if the content is not known.
type writtenFile struct {
	path       string
	content    Word
	copiedPath string
}

// normalizePath returns name relative to the workspace, or else starting with "~", "/" or an unknown part.
func normalizePath(name string) string {
	for _, prefix := range []string{workspacePath, "${{ github.workspace }}", "$(git\u00a0rev-parse\u00a0--show-toplevel)"} {
		if rest, found := strings.CutPrefix(name, prefix); found {
			return path.Clean("." + rest)
		}
	}
	for _, prefix := range []string{"${HOME}", "$HOME", "/home/runner", "/root"} {
		if tree.IsWithin(name, prefix) {
			return path.Clean("~" + name[len(prefix):])
		}
	}
	return path.Clean(name)
}

// toRepositoryPath converts a normalized path to one that is relative to the repository's root, if it is relative.
func (w *workspace) toRepositoryPath(name string) (repositoryPath string, isInRepository bool) {
	if strings.HasPrefix(name, "/") || strings.HasPrefix(name, "~") || HasUnknownPart(name) {
		return name, false
	}
	if relative, err := filepath.Rel(path.Clean(w.checkoutPath), name); err == nil {
		name = filepath.ToSlash(relative)
	}
	return name, !tree.IsWithin(name, "..")
}

func (w *workspace) findFile(name string) (writtenFile, bool) {
	for _, file := range slices.Backward(w.files) {
		if file.path == name {
			return file, true
		}
	}
	return writtenFile{}, false
}

// ResolveFile returns what the agent finds at the path name: the content that an earlier step wrote there, or else the
// path of a file of the repository. Both results are empty if it is not known.
func (j *Job) ResolveFile(name Word) (content Word, repositoryPath string) {
	return j.workspace.resolveFile(shell.JoinPath(j.workingDirectory, strings.TrimSpace(name.Text)))
}

func (w *workspace) resolveFile(name string) (content Word, repositoryPath string) {
	name = normalizePath(name)
	if file, found := w.findFile(name); found {
		return file.content, file.copiedPath
	}
	if repositoryPath, isInRepository := w.toRepositoryPath(name); isInRepository {
		return Word{}, repositoryPath
	}
	return Word{}, ""
}

// readWorkspaceFile returns the text of a file that is committed or that an earlier step wrote.
func (r *Reader) readWorkspaceFile(state *workspace, name string) (string, bool) {
	content, repositoryPath := state.resolveFile(name)
	if repositoryPath == "" {
		return content.Text, content.Text != ""
	}
	if file := r.ReadFile(repositoryPath); file != nil {
		return file.Text, true
	}
	return "", false
}

// getWorkingDirectory returns the directory in which the step's `run` script starts.
func (s *Step) getWorkingDirectory() string {
	candidates := []*source.Value{s.Value}
	if s.Parent == nil { // a composite action does not inherit the defaults
		for _, outer := range []*source.Value{s.Definition.Value, s.Definition.Root} {
			candidates = append(candidates, outer.Get("defaults").Get("run"))
		}
	}
	for _, candidate := range candidates {
		if directory := candidate.Get("working-directory"); directory != nil && s.Value.Get("run") != nil {
			return normalizePath(s.Interpolate(directory).Text)
		}
	}
	return "."
}
