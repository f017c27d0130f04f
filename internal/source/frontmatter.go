package source

import (
	"strings"

	"agentgate/internal/model"
)

// Frontmatter is a Markdown file, split at its `---` lines.
type Frontmatter struct {
	// Language is the text after the opening delimiter, as in `---js`. It is usually empty.
	Language string
	// Span is the text between the delimiters. It is zero if the file has no closed frontmatter.
	Span model.Span
	Body model.Span
}

// SplitFrontmatter locates the frontmatter, which starts on the first line, after a BOM if there is one.
func SplitFrontmatter(file *model.File) Frontmatter {
	const delimiter = "---"
	text := strings.TrimPrefix(file.Text, model.BOM)
	opening, rest, _ := strings.Cut(text, "\n")
	language, isOpened := strings.CutPrefix(opening, delimiter)
	if isOpened && !strings.HasPrefix(language, "-") {
		start := len(file.Text) - len(rest)
		end := start
		for line := range strings.Lines(rest) {
			if strings.TrimRight(line, " \t\r\n") == delimiter {
				body := file.Span(end+len(line), len(file.Text))
				return Frontmatter{Language: strings.TrimSpace(language), Span: file.Span(start, end), Body: body}
			}
			end += len(line)
		}
	}
	return Frontmatter{Body: file.Span(len(file.Text)-len(text), len(file.Text))}
}

// ParseYAML parses the frontmatter as YAML. It returns nil if there is no frontmatter.
func (f Frontmatter) ParseYAML() (root *Value, err error) {
	if f.Span.IsZero() {
		return root, nil
	}
	return YAMLDialect{}.Parse(f.Span.File, f.Span.Text(), func(offset int) int { return f.Span.Start + offset })
}
