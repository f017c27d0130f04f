package program

import (
	"strings"

	"agentgate/internal/model"
	"agentgate/internal/program/artifact"
	"agentgate/internal/shell"
)

// ArtifactUse is a command in a shell script that runs a package or a container image.
type ArtifactUse struct {
	artifact.Artifact
	Span model.Span
}

// ListArtifactUses returns the artifacts that file runs, each once. It returns nil unless file is shell code that is
// known to be loaded.
func (f File) ListArtifactUses() []ArtifactUse {
	if f.Source == nil || f.Limit != "" || f.language != shell.LanguagePOSIX {
		return nil
	}
	var uses []ArtifactUse
	isListed := map[string]bool{}
	for _, words := range shell.ListCommands(f.Text()) {
		if found, isFound := artifact.Find(words); isFound && !isListed[found.Spec] {
			isListed[found.Spec] = true
			uses = append(uses, ArtifactUse{Artifact: found, Span: locateCommand(f.Source, words[0], found.Spec)})
		}
	}
	return uses
}

// locateCommand returns the first line that has program and then argument outside a comment. For a command that spans
// lines, it returns the first occurrence of argument.
func locateCommand(file *model.File, program, argument string) model.Span {
	argument, _, _ = strings.Cut(argument, "$") // the parser normalizes variables
	offset := 0
	for line := range strings.Lines(file.Text) {
		before, after, found := strings.Cut(line, program)
		if found && !strings.Contains(before, "#") && strings.Contains(after, argument) {
			return file.LineAt(offset)
		}
		offset += len(line)
	}
	return file.LineAt(max(strings.Index(file.Text, argument), 0))
}
