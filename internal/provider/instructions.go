package provider

import (
	"context"
	"path"
	"slices"
	"strings"

	"agentgate/internal/model"
	"agentgate/internal/shell"
	"agentgate/internal/tree"
	"agentgate/internal/xslices"
)

// The files from which coding agents take instructions, in lower case. They grant nothing, so they are not part of a
// snapshot's digest.
const (
	instructionNames = `agents.md agents.override.md claude.md claude.local.md gemini.md copilot-instructions.md
		.cursorrules .clinerules .windsurfrules`
	instructionDirectories = `.claude/agent-memory .claude/agent-memory-local .claude/output-styles .claude/rules
		.cursor/commands .cursor/rules .github/instructions .github/prompts .windsurf/rules`
	// instructionExtensions selects the files of those directories, and the reference files of a skill.
	instructionExtensions = ".md .mdc .mdx .markdown .txt"
	skillMarker           = "skill.md"
)

// listInstructionMarkers returns the names from which findInstructions starts.
func listInstructionMarkers() []string {
	names := append(strings.Fields(instructionNames), skillMarker)
	for directory := range strings.FieldsSeq(instructionDirectories) {
		names = append(names, path.Dir(directory))
	}
	return slices.Compact(names)
}

func isInstructionFile(from tree.Tree, filePath string) bool {
	folded := tree.FoldCase(filePath)
	if shell.ContainsWord(instructionNames, path.Base(folded)) {
		return true
	}
	if !shell.ContainsWord(instructionExtensions, path.Ext(folded)) {
		return false
	}
	return slices.ContainsFunc(tree.ListAncestors(path.Dir(filePath)), func(directory string) bool {
		name := tree.FoldCase(path.Base(path.Dir(directory)) + "/" + path.Base(directory))
		_, isSkill := from.Lookup(tree.Join(directory, "SKILL.md"))
		return shell.ContainsWord(instructionDirectories, name) || isSkill && directory != "."
	})
}

// findInstructions returns every instruction file of a directory on disk.
func (r *Reader) findInstructions() []*model.File {
	var paths []string
	for name := range strings.FieldsSeq(instructionNames) {
		paths = append(paths, r.FindMarkers(name)...)
	}
	for directory := range strings.FieldsSeq(instructionDirectories) {
		for _, marker := range r.FindMarkers(path.Dir(directory)) {
			paths = r.appendTextPaths(paths, tree.Join(marker, path.Base(directory)))
		}
	}
	for _, marker := range r.FindMarkers(skillMarker) {
		if directory := path.Dir(marker); directory != "." {
			paths = r.appendTextPaths(paths, directory)
		}
	}
	disk, isOnDisk := r.Tree.(tree.Disk)
	paths = slices.DeleteFunc(paths, func(filePath string) bool {
		// A personal file can hold a credential, unless it is committed.
		isPersonal := strings.HasSuffix(filePath, ".local.md") || strings.Contains(filePath, "/agent-memory-local/")
		return r.HasInput(filePath) || r.isIgnored(filePath) || isPersonal && isOnDisk && !disk.IsTracked(filePath)
	})
	files, _ := readInstructions(r.Reader, xslices.SortUnique(paths))
	return files
}

// appendTextPaths appends the paths of the files below directory that have one of instructionExtensions.
func (r *Reader) appendTextPaths(paths []string, directory string) []string {
	if entry, found := r.Tree.Lookup(directory); !found || entry.Kind != tree.KindDirectory {
		return paths
	}
	entries := r.List(directory)
	if !r.CountVisits(len(entries)) {
		return paths
	}
	for _, entry := range entries {
		switch {
		case entry.Kind != tree.KindDirectory:
			if shell.ContainsWord(instructionExtensions, tree.FoldCase(path.Ext(entry.Path))) {
				paths = append(paths, entry.Path)
			}
		case !shell.ContainsWord(".git .venv node_modules venv", entry.Name()):
			paths = r.appendTextPaths(paths, entry.Path)
		}
	}
	return paths
}

// readInstructions reads the files at paths in one batch, and returns those over the size limit separately.
func readInstructions(reader *tree.Reader, paths []string) (files []*model.File, tooLarge []tree.Entry) {
	var entries []tree.Entry
	isRequested := map[string]bool{}
	for _, filePath := range paths {
		if target := reader.Resolve(filePath); target.IsFile() && !isRequested[target.Path] {
			isRequested[target.Path] = true
			entries = append(entries, target.Entry)
			reader.Request(target.Entry)
		}
	}
	for _, entry := range entries {
		if reader.Peek(entry).TooLarge {
			tooLarge = append(tooLarge, entry)
		} else if file := reader.PeekFile(entry); file != nil {
			files = append(files, file)
		}
	}
	return files, tooLarge
}

// listChangedInstructions returns the paths of the instruction files that differ between two commits. It returns none
// if the change only deletes such files, because that cannot add a finding.
func listChangedInstructions(options Options, base, head tree.Tree) []string {
	changes, _ := tree.ListChanges(base, head) // Loading the trees reports a limit that they exceed.
	var paths []string
	hasNewContent := false
	for _, change := range changes {
		filePath := change.Path()
		isIgnored := options.IsIgnored != nil && options.IsIgnored(filePath)
		if !isIgnored && (isInstructionFile(head, filePath) || isInstructionFile(base, filePath)) {
			paths = append(paths, filePath)
			hasNewContent = hasNewContent || change.After.Path != ""
		}
	}
	if !hasNewContent {
		return nil
	}
	return paths
}

// requestChangedInstructions adds the changed instruction files to the next batch, so that they need no round trip of
// their own.
func (r *Reader) requestChangedInstructions() {
	for _, filePath := range r.changedInstructions {
		if entry, found := r.Tree.Lookup(filePath); found && entry.Kind == tree.KindFile && r.LacksInput() {
			r.Request(entry)
		}
	}
}

// loadChangedInstructions sets the Instructions of a change's base and head.
func loadChangedInstructions(ctx context.Context, options Options, base, head *Snapshot) error {
	snapshots := []*Snapshot{base, head}
	var tooLarge []tree.Entry
	trees := []tree.Tree{base.Tree, head.Tree}
	options.Cache.mutex.Lock()
	defer options.Cache.mutex.Unlock()
	err := tree.NewLoader(&options.Cache.contents).Run(ctx, trees, func(index int, reader *tree.Reader) {
		var skipped []tree.Entry
		snapshots[index].Instructions, skipped = readInstructions(reader, options.changedInstructions)
		if snapshots[index] == head {
			tooLarge = skipped
		}
	})
	for _, entry := range tooLarge {
		const reason = "It is an instruction file over 1 MiB, so it was not searched for hidden text or credentials."
		file := Unreviewed{Path: entry.Path, Reason: reason, Identity: entry.ID}
		head.Unreviewed = append(slices.Clip(head.Unreviewed), file)
	}
	return err
}
