package lsp

import (
	"context"
	"slices"
	"strings"

	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"agentgate/internal/builtin"
	"agentgate/internal/model"
	"agentgate/internal/xslices"
)

// fixAllKind is the kind of the action that does what `check --fix` does to one file.
const fixAllKind protocol.CodeActionKind = "source.fixAll.agentgate"

// listCodeActions returns the fixes of the findings on the requested lines.
func (s *server) listCodeActions(ctx context.Context, params *protocol.CodeActionParams) any {
	id := params.TextDocument.URI
	isRequested := func(kind protocol.CodeActionKind) bool {
		return slices.ContainsFunc(params.Context.Only, func(only protocol.CodeActionKind) bool {
			return strings.HasPrefix(string(kind)+".", string(only)+".")
		})
	}
	return s.query(ctx, id, func(result checkResult, file *model.File) any {
		actions := []*protocol.CodeAction{}
		findings := result.findings[file.Path]
		offersQuickFixes := len(params.Context.Only) == 0 || isRequested(protocol.CodeActionKindQuickFix)
		for _, finding := range findings {
			if finding.Fix == nil || !offersQuickFixes {
				continue
			}
			converted := convertFinding(finding, true)
			if line := converted.textRange.Start.Line; params.Range.Start.Line <= line &&
				line <= params.Range.End.Line {
				actions = append(actions, &protocol.CodeAction{
					Title:       finding.Fix.Title,
					Kind:        new(protocol.CodeActionKindQuickFix),
					IsPreferred: new(true),
					Diagnostics: []protocol.Diagnostic{converted.toProtocol()},
					Edit:        newWorkspaceEdit(id, file.Text, finding.Fix.Edits...),
				})
			}
		}
		if !isRequested(fixAllKind) {
			return actions
		}
		for _, fixed := range builtin.Engine().Rules.FixFiles(result.snapshot, result.ruleOptions, findings) {
			actions = append(actions, &protocol.CodeAction{
				Title: "Apply all of agentgate's fixes",
				Kind:  new(fixAllKind),
				Edit:  newWorkspaceEdit(id, file.Text, model.TextEdit{End: len(file.Text), Text: fixed.Text}),
			})
		}
		return actions
	})
}

func newWorkspaceEdit(id uri.URI, text string, edits ...model.TextEdit) *protocol.WorkspaceEdit {
	converted := xslices.Map(edits, func(edit model.TextEdit) protocol.TextEdit {
		return protocol.TextEdit{Range: toRange(text, edit.Start, edit.End), NewText: edit.Text}
	})
	return &protocol.WorkspaceEdit{Changes: map[uri.URI][]protocol.TextEdit{id: converted}}
}
