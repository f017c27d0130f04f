package program

import (
	"path"
	"slices"
	"strings"

	"agentgate/internal/program/artifact"
	"agentgate/internal/xslices"

	"agentgate/internal/program/analysis"
)

// FileChange is a file whose behaviour differs between two versions of a program. A zero File is absent.
type FileChange struct {
	Before, After File
}

// Name returns the path of the file, followed by its part.
func (f File) Name() string {
	if f.Part == "" {
		return strings.TrimSpace(f.Path)
	}
	return strings.TrimSpace(f.Path + " " + f.Part)
}

// IsEquivalent reports whether c and after differ only in comments, layout, paths and pinned versions, or in the
// source of the repository's own product.
func (c Code) IsEquivalent(after Code) bool {
	if c.Version == after.Version {
		return true
	}
	previousFiles, files := c.listComparedFiles(after)
	return c.launchVersion == after.launchVersion && slices.EqualFunc(previousFiles, files, c.isEquivalentFile)
}

func (c Code) listComparedFiles(after Code) (previousFiles, files []File) {
	if c.Application == "" || after.Application == "" {
		return c.Files, after.Files
	}
	if c.importsProduct || after.importsProduct {
		return slices.DeleteFunc(slices.Clone(c.Files), c.isImportedProduct),
			slices.DeleteFunc(slices.Clone(after.Files), after.isImportedProduct)
	}
	return slices.DeleteFunc(slices.Clone(c.Files), isProductSource),
		slices.DeleteFunc(slices.Clone(after.Files), isProductSource)
}

// isEquivalentFile tokenizes the files only if their contents differ.
func (c Code) isEquivalentFile(previous, file File) bool {
	if previous.Identity == file.Identity {
		return true
	}
	if previous.Source == nil || file.Source == nil || previous.Part != file.Part || file.language == "" ||
		path.Ext(previous.Path) != path.Ext(file.Path) {
		return false
	}
	return IsEquivalentSummary(c.Summarize(previous), c.Summarize(file))
}

// IsEquivalentSummary reports whether after is the same code as before, with each package unchanged or newly pinned.
func IsEquivalentSummary(before, after *analysis.Summary) bool {
	isSameOrPinned := func(previous, current artifact.Artifact) bool {
		return previous.Spec == current.Spec || current.Pins(previous)
	}
	return before.Digest == after.Digest && slices.EqualFunc(before.Artifacts, after.Artifacts, isSameOrPinned)
}

// ListChanges returns the files that are added, removed or not equivalent in after.
func (c Code) ListChanges(after Code) []FileChange {
	previousFiles, files := c.listComparedFiles(after)
	if !slices.EqualFunc(previousFiles, files, func(a, b File) bool { return a.Path == b.Path && a.Part == b.Part }) {
		return c.pairChangedFiles(previousFiles, files)
	}
	var changes []FileChange
	for i, file := range files {
		if !c.isEquivalentFile(previousFiles[i], file) {
			changes = append(changes, FileChange{Before: previousFiles[i], After: file})
		}
	}
	return changes
}

// pairChangedFiles is ListChanges where files are added, removed or moved.
func (c Code) pairChangedFiles(previousFiles, files []File) []FileChange {
	remaining := xslices.IndexBy(previousFiles, File.Name)
	changes := make([]FileChange, len(files))
	for i, file := range files {
		changes[i] = FileChange{Before: remaining[file.Name()], After: file}
		delete(remaining, file.Name())
	}
	var removed []File
	for _, file := range previousFiles {
		if _, isRemoved := remaining[file.Name()]; isRemoved {
			removed = append(removed, file)
		}
	}
	for i, change := range changes {
		if change.Before.Path != "" {
			continue
		}
		// A moved file keeps its content or its name.
		index := slices.IndexFunc(removed, func(file File) bool {
			return file.Identity == change.After.Identity || path.Base(file.Name()) == path.Base(change.After.Name())
		})
		if index >= 0 {
			changes[i].Before = removed[index]
			removed = slices.Delete(removed, index, index+1)
		}
	}
	changes = slices.DeleteFunc(changes, func(change FileChange) bool {
		return change.Before.Path != "" && c.isEquivalentFile(change.Before, change.After)
	})
	for _, file := range removed {
		changes = append(changes, FileChange{Before: file})
	}
	return changes
}
