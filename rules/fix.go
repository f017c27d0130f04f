package rules

import (
	"slices"
	"strings"

	"agentgate/internal/model"
	"agentgate/internal/provider"
)

// FixedFile is the text that a file has after all its fixes.
type FixedFile struct {
	File     *model.File
	Text     string
	FixCount int
}

// FixFiles computes the new text of each file in which one of the findings has a fix. findings is the result of Check.
func (r *Registry) FixFiles(snapshot *provider.Snapshot, options Options, findings []*model.Finding) []FixedFile {
	paths := map[string]bool{}
	for _, finding := range findings {
		if finding.Fix != nil {
			paths[finding.Path] = true
		}
	}
	run := r.newRun(options)
	var files []FixedFile
	for _, set := range r.sets {
		if project := snapshot.GetProject(set.Provider); project != nil && set.FixFiles != nil {
			files = append(files, set.FixFiles(run, project, paths)...)
		}
	}
	return files
}

// CombineFixes returns the edits for some findings of one file, and how many it fixes.
// It takes only those of one rule, because fixes of different rules were not validated together.
func CombineFixes(findings []*model.Finding) (edits []model.TextEdit, fixCount int) {
	rule := ""
	for _, finding := range findings {
		if finding.Fix == nil || finding.Suppressed != "" {
			continue
		}
		if (fixCount == 0 || finding.Rule == rule) && !hasOverlap(edits, finding.Fix.Edits) {
			rule = finding.Rule
			edits = append(edits, finding.Fix.Edits...)
			fixCount++
		}
	}
	slices.SortFunc(edits, func(a, b model.TextEdit) int { return a.Start - b.Start })
	return edits, fixCount
}

func hasOverlap(edits, others []model.TextEdit) bool {
	for _, edit := range edits {
		for _, other := range others {
			if edit.Start < other.End && other.Start < edit.End {
				return true
			}
		}
	}
	return false
}

// ApplyEdits returns text after edits, which must be sorted and must not overlap.
func ApplyEdits(text string, edits []model.TextEdit) string {
	var result strings.Builder
	offset := 0
	for _, edit := range edits {
		result.WriteString(text[offset:edit.Start])
		result.WriteString(edit.Text)
		offset = edit.End
	}
	result.WriteString(text[offset:])
	return result.String()
}
