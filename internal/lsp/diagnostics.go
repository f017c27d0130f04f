package lsp

import (
	"context"
	"iter"
	"maps"
	"path/filepath"
	"slices"

	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"agentgate/internal/model"
	"agentgate/internal/xslices"
)

const (
	sourceName = "agentgate"
	// approvalCode is the code of a mark. Other diagnostics have their rule's id.
	approvalCode = "needs-approval"
)

// diagnostic is a comparable protocol.Diagnostic.
type diagnostic struct {
	textRange     protocol.Range
	severity      protocol.DiagnosticSeverity
	code, message string
}

// publication is the diagnostics that the client has for one file.
type publication struct {
	buffer      *buffer // nil if the file is not open
	diagnostics []diagnostic
}

func (d diagnostic) toProtocol() protocol.Diagnostic {
	return protocol.Diagnostic{
		Range:    d.textRange,
		Severity: d.severity,
		Code:     protocol.String(d.code),
		Source:   protocol.NewOptional(sourceName),
		Message:  protocol.String(d.message),
	}
}

// convertFinding takes isOpen for a finding in an editor's buffer.
func convertFinding(finding *model.Finding, isOpen bool) diagnostic {
	converted := diagnostic{code: finding.Rule, message: finding.Message}
	switch finding.Severity {
	case model.SeverityError:
		converted.severity = protocol.DiagnosticSeverityError
	case model.SeverityWarning:
		converted.severity = protocol.DiagnosticSeverityWarning
	default:
		converted.severity = protocol.DiagnosticSeverityHint
	}
	if !finding.Span.IsZero() {
		converted.textRange = toLineRange(finding.Span, isOpen)
	}
	return converted
}

func (w *workspace) listDiagnostics(path string) []diagnostic {
	open := w.buffers[path]
	diagnostics := xslices.Map(w.result.findings[path], func(finding *model.Finding) diagnostic {
		return convertFinding(finding, open != nil)
	})
	for _, each := range w.marks[path] {
		span, isCurrent := each.span, true
		if open != nil {
			span, isCurrent = moveSpan(span, open.text)
		}
		if isCurrent {
			diagnostics = append(diagnostics, diagnostic{
				textRange: toLineRange(span, open != nil),
				severity:  protocol.DiagnosticSeverityInformation,
				code:      approvalCode,
				message:   each.message,
			})
		}
	}
	return diagnostics
}

// publishDiagnostics sends the diagnostics of each file whose buffer or diagnostics changed. Open files come first.
func (w *workspace) publishDiagnostics(ctx context.Context) {
	isSilent := w.published == nil && w.server.options.OnlyEdits
	previous := w.published
	w.published = make(map[string]publication, len(previous))
	for _, paths := range []iter.Seq[string]{
		maps.Keys(w.buffers), maps.Keys(w.result.findings), maps.Keys(w.marks), maps.Keys(previous),
	} {
		for path := range paths {
			if _, isDone := w.published[path]; isDone {
				continue
			}
			current := publication{buffer: w.buffers[path], diagnostics: w.listDiagnostics(path)}
			w.published[path] = current
			if current.buffer != nil || !isSilent {
				w.publishFile(ctx, path, previous[path], current)
			}
		}
	}
	maps.DeleteFunc(w.published, func(_ string, each publication) bool {
		return each.buffer == nil && len(each.diagnostics) == 0
	})
}

func (w *workspace) publishFile(ctx context.Context, path string, previous, current publication) {
	if previous.buffer == current.buffer && slices.Equal(previous.diagnostics, current.diagnostics) {
		return
	}
	params := &protocol.PublishDiagnosticsParams{URI: w.getURI(path, current.buffer)}
	// A file that is opened through a link has another URI while it is open.
	if previousURI := w.getURI(path, previous.buffer); previousURI != params.URI {
		w.server.notify(ctx, protocol.MethodTextDocumentPublishDiagnostics, &protocol.PublishDiagnosticsParams{
			URI:         previousURI,
			Diagnostics: []protocol.Diagnostic{},
		})
	}
	if current.buffer != nil {
		params.Version = protocol.NewOptional(current.buffer.version)
	}
	params.Diagnostics = make([]protocol.Diagnostic, len(current.diagnostics))
	for i, each := range current.diagnostics {
		params.Diagnostics[i] = each.toProtocol()
	}
	w.server.notify(ctx, protocol.MethodTextDocumentPublishDiagnostics, params)
}

func (w *workspace) getURI(path string, open *buffer) uri.URI {
	if open != nil {
		return open.uri
	}
	return uri.File(filepath.Join(w.root, filepath.FromSlash(path)))
}
