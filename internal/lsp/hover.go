package lsp

import (
	"context"
	"path"
	"strings"

	"go.lsp.dev/protocol"

	"agentgate/internal/model"
	"agentgate/internal/provider"
	"agentgate/internal/report"
	"agentgate/internal/source"
)

// maxHoverSubjects bounds the toolsets in one hover, since several providers and scopes can load one file.
const maxHoverSubjects = 4

// hover describes the permission rule at a position, or else the subjects that are defined there.
func (s *server) hover(ctx context.Context, params *protocol.HoverParams) any {
	return s.query(ctx, params.TextDocument.URI, func(result checkResult, file *model.File) any {
		offset := toOffset(file.Text, params.Position)
		for _, project := range result.snapshot.Projects {
			if rule := project.FindRule(file.Path, offset); rule != nil {
				return newHover(rule.Span, describeRule(rule))
			}
		}
		var sections []string
		for _, subject := range result.snapshot.ListSubjects() {
			if len(sections) < maxHoverSubjects && isDefinedAt(subject, file, offset) {
				sections = append(sections, report.RenderToolsetHover(new(subject.ExplainTools())))
			}
		}
		if len(sections) == 0 {
			return nil
		}
		return newHover(file.LineAt(offset), strings.Join(sections, "\n---\n\n"))
	})
}

func newHover(span model.Span, markdown string) *protocol.Hover {
	return &protocol.Hover{
		Range:    new(toLineRange(span, true)),
		Contents: &protocol.MarkupContent{Kind: protocol.MarkupKindMarkdown, Value: markdown},
	}
}

func describeRule(rule *provider.RuleDetail) string {
	var answer model.Answer
	if rule.Example.Tool != "" {
		answer = rule.Subject.Decide(rule.Example)[0]
	}
	return report.RenderRuleHover(rule.Rule, rule.Example, answer)
}

// isDefinedAt reports whether offset is on the line that defines subject, in its frontmatter, or in its TOML file.
func isDefinedAt(subject provider.Subject, file *model.File, offset int) bool {
	span := subject.Span()
	if span.IsZero() || span.File.Path != file.Path {
		return false
	}
	frontmatter := source.SplitFrontmatter(file).Span
	return span.File.LineAt(span.Start).Contains(file.Path, offset) ||
		!frontmatter.IsZero() && offset <= frontmatter.End ||
		subject.ID().Kind == model.KindAgent && path.Ext(file.Path) == ".toml"
}
