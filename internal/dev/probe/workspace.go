package probe

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// stubPrograms do nothing in a workspace, so that an allowed call is harmless.
const stubPrograms = "aws bun cargo curl docker gh go kubectl make node npm npx pip pnpm psql pytest python python3 " +
	"ssh sudo task terraform uv uvx wget yarn"

// skipProgram is a stub that Claude Code can be told to run in place of every shell command.
const skipProgram = "skip-command"

// Workspace is a scratch directory with a repository, a home that trusts it, and a directory of programs.
type Workspace struct {
	Dir string
	// Tree is the repository, Home is the home directory, and Bin comes first on the PATH.
	Tree, Home, Bin string

	cwd, plugin string
}

// NewWorkspace commits the trees' files to a new repository. The first tree says where Claude Code starts.
func NewWorkspace(ctx context.Context, trees ...Tree) (*Workspace, error) {
	w, err := createWorkspace(ctx, "", trees...)
	if err != nil {
		return nil, err
	}
	self, err := os.Executable()
	if err = errors.Join(err, w.trust(), os.Symlink(self, filepath.Join(w.Bin, stubServer))); err != nil {
		w.Remove()
		return nil, fmt.Errorf("cannot prepare a workspace: %w", err)
	}
	return w, nil
}

// createWorkspace creates a workspace with an empty home in parent, or in the temporary directory if parent is "".
func createWorkspace(ctx context.Context, parent string, trees ...Tree) (*Workspace, error) {
	dir, err := os.MkdirTemp(parent, "probe-")
	if err != nil {
		return nil, err
	}
	w := &Workspace{
		Dir:    dir,
		Tree:   filepath.Join(dir, "tree"),
		Home:   filepath.Join(dir, "home"),
		Bin:    filepath.Join(dir, "bin"),
		cwd:    trees[0].Cwd,
		plugin: trees[0].Plugin,
	}
	if err := w.populate(ctx, trees); err != nil {
		w.Remove()
		return nil, fmt.Errorf("cannot prepare a workspace: %w", err)
	}
	return w, nil
}

// Remove deletes the workspace.
func (w *Workspace) Remove() { _ = os.RemoveAll(w.Dir) }

func (w *Workspace) populate(ctx context.Context, trees []Tree) error {
	for _, dir := range []string{w.Tree, w.Home, w.Bin} {
		if err := os.Mkdir(dir, 0o700); err != nil {
			return err
		}
	}
	readme := Tree{Files: map[string]string{"README.md": "hello\n"}}
	for _, tree := range append([]Tree{readme}, trees...) {
		if err := tree.Write(w.Tree); err != nil {
			return err
		}
	}
	if err := w.commit(ctx); err != nil {
		return err
	}
	return w.installStubs()
}

func (w *Workspace) commit(ctx context.Context) error {
	common := []string{"-C", w.Tree, "-c", "user.name=probe", "-c", "user.email=probe@example.com"}
	for _, args := range [][]string{{"init", "-q"}, {"add", "-Af"}, {"commit", "-qm", "probe"}} {
		git := exec.CommandContext(ctx, "git", append(common, args...)...) //nolint:gosec // fixed words
		if out, err := git.CombinedOutput(); err != nil {
			return fmt.Errorf("git %s: %w: %s", args[0], err, out)
		}
	}
	return nil
}

func (w *Workspace) trust() error {
	type project struct {
		Trusted bool `json:"hasTrustDialogAccepted"`
	}
	projects := map[string]project{w.Tree: {Trusted: true}, filepath.Join(w.Tree, w.cwd): {Trusted: true}}
	config, err := json.Marshal(object{
		"projects": projects,
		// Without these, an interactive session starts with dialogs.
		"hasCompletedOnboarding": true,
		"customApiKeyResponses":  object{"approved": []string{apiKey}},
	})
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(w.Home, ".claude.json"), config, 0o600)
}

func (w *Workspace) installStubs() error {
	stubs := Tree{Files: map[string]string{skipProgram: "#!/bin/sh\n"}, Symlinks: map[string]string{}}
	for name := range strings.FieldsSeq(stubPrograms) {
		stubs.Symlinks[name] = skipProgram
	}
	return stubs.Write(w.Bin)
}

// resolvePath resolves a path of a call: relative to where Claude Code starts, or to the home directory after "~/".
func (w *Workspace) resolvePath(file string) string {
	if rest, inHome := strings.CutPrefix(file, "~/"); inHome {
		return filepath.Join(w.Home, rest)
	}
	if filepath.IsAbs(file) {
		return file
	}
	return filepath.Join(w.Tree, w.cwd, file)
}
