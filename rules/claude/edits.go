package claude

import (
	"strings"

	"agentgate/internal/model"
	"agentgate/internal/provider/claude/frontmatter"
)

func addFix(finding *model.Finding, title string, edits ...model.TextEdit) {
	if len(edits) > 0 {
		finding.Fix = &model.Fix{Title: title, Edits: edits}
	}
}

// addWordFix attaches the fix that replaces word at the start of the finding's span.
func addWordFix(finding *model.Finding, word, replacement string) {
	addFix(finding, "write `"+replacement+"`", replaceWord(finding.Span, word, replacement)...)
}

// addToolNameFix attaches the fix that replaces every occurrence of name in list, which has one finding for it.
func addToolNameFix(finding *model.Finding, list frontmatter.List, name, replacement string) {
	var edits []model.TextEdit
	for _, entry := range list.Entries {
		if entry.Name == name && (len(edits) == 0 || entry.Span.Start >= edits[len(edits)-1].End) {
			edits = append(edits, replaceWord(entry.Span, name, replacement)...)
		}
	}
	addFix(finding, "write `"+replacement+"`", edits...)
}

// replaceWord returns no edit if word is escaped or folded in the file.
func replaceWord(span model.Span, word, replacement string) []model.TextEdit {
	if !strings.HasPrefix(span.Text(), word) {
		return nil
	}
	return []model.TextEdit{{Start: span.Start, End: span.Start + len(word), Text: replacement}}
}

const quoteValueTitle = "put the value in quotes"

// quoteInvalidValues returns the edits that quote each top-level value that is not valid YAML.
func (in *agentFileInput) quoteInvalidValues() []model.TextEdit {
	var edits []model.TextEdit
	for _, value := range frontmatter.FindValuesNeedingQuotes(in.YAML, in.release) {
		text := strings.TrimRight(value.Text(), " \t")
		quoted := `"` + text + `"`
		if strings.ContainsAny(text, `"\`) {
			quoted = "'" + strings.ReplaceAll(text, "'", "''") + "'"
		}
		edits = append(edits, model.TextEdit{Start: value.Start, End: value.Start + len(text), Text: quoted})
	}
	return edits
}
