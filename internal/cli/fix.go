package cli

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"agentgate/internal/model"
	"agentgate/rules"
)

// applyFixes writes each file that has fixes once, and returns how many findings that fixed.
func applyFixes(p *Project, findings []*model.Finding) (int, error) {
	fixCount := 0
	options := rules.Options{Policy: p.Policy.Policy, Now: time.Now()}
	for _, fixed := range p.Policy.Engine.Rules.FixFiles(p.Snapshot, options, findings) {
		if err := p.ReplaceFile(fixed.File, fixed.Text); err != nil {
			return fixCount, fmt.Errorf("cannot fix %w", err)
		}
		fixCount += fixed.FixCount
	}
	return fixCount, nil
}

// ReplaceFile atomically replaces the content of old with text. Its error starts with the file's path.
func (p *Project) ReplaceFile(old *model.File, text string) error {
	if isBareRepository(p.root) {
		return newPathError(old.Path, errors.New("a bare repository has no working tree to edit"))
	}
	if err := replaceFile(p.root, old, text); err != nil {
		return newPathError(old.Path, err)
	}
	return nil
}

func replaceFile(directory string, old *model.File, text string) error {
	root, err := os.OpenRoot(directory) // so that no link can redirect a write out of the tree
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	name := filepath.FromSlash(old.Path)
	info, err := root.Lstat(name)
	if err != nil {
		return err
	}
	current, err := root.ReadFile(name)
	if err != nil {
		return err
	}
	if string(current) != old.Text {
		return errors.New("it changed while it was being checked")
	}
	temporaryPath := filepath.Join(filepath.Dir(name), ".agentgate-"+rand.Text())
	defer func() { _ = root.Remove(temporaryPath) }() // it is already gone after the rename
	if err := writeNewFile(root, temporaryPath, text, info.Mode().Perm()); err != nil {
		return err
	}
	return root.Rename(temporaryPath, name)
}

// writeNewFile returns after the text is synced to disk.
func writeNewFile(root *os.Root, name, text string, mode fs.FileMode) error {
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }() // Sync reports any failure to write
	if _, err := file.WriteString(text); err != nil {
		return err
	}
	if err := file.Chmod(mode); err != nil {
		return err
	}
	return file.Sync()
}
