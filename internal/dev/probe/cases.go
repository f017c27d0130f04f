// Package probe records what a real Claude Code does, and compares agentgate's answers with the recordings.
package probe

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// Tree is the repository in which Claude Code is started.
type Tree struct {
	// Files holds text by path. A file that starts with "#!" is executable.
	Files    map[string]string `json:"files"`
	Binary   map[string][]byte `json:"files_base64,omitempty"`
	Symlinks map[string]string `json:"symlinks,omitempty"`
	Cwd      string            `json:"cwd,omitempty"`    // where Claude Code starts
	Plugin   string            `json:"plugin,omitempty"` // a directory to load as a plugin
}

// Write creates the tree's files in a directory.
func (t Tree) Write(dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()

	for path, text := range t.Files {
		if err := writeFile(root, path, []byte(text)); err != nil {
			return err
		}
	}
	for path, data := range t.Binary {
		if err := writeFile(root, path, data); err != nil {
			return err
		}
	}
	for path, target := range t.Symlinks {
		if err := root.MkdirAll(filepath.Dir(path), 0o750); err != nil {
			return err
		}
		if err := root.Symlink(target, path); err != nil {
			return err
		}
	}
	return nil
}

func writeFile(root *os.Root, path string, data []byte) error {
	if err := root.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return err
	}
	if bytes.HasPrefix(data, []byte("#!")) {
		return root.WriteFile(path, data, 0o700)
	}
	return root.WriteFile(path, data, 0o600)
}

// ReadCases reads a file that has one case on each line, in JSON.
func ReadCases[Case any](path string) ([]*Case, error) {
	data, err := os.ReadFile(path) //nolint:gosec // the developer's own file
	if err != nil {
		return nil, err
	}
	var cases []*Case
	for line := range strings.Lines(string(data)) {
		one := new(Case)
		if err := json.Unmarshal([]byte(line), one); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", path, len(cases)+1, err)
		}
		cases = append(cases, one)
	}
	return cases, nil
}

// WriteCases writes what ReadCases reads.
func WriteCases[Case any](path string, cases []*Case) error {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	for _, one := range cases {
		if err := encoder.Encode(one); err != nil {
			return err
		}
	}
	return os.WriteFile(path, out.Bytes(), 0o600)
}
