package discovery

import (
	"path"
	"strings"

	"agentgate/internal/lazy"
	"agentgate/internal/model"
	"agentgate/internal/provider/claude/frontmatter"
)

// DescribeSkip returns the reason to show for a file that does not load, or nil if it loads.
func (a *Agent) DescribeSkip() *model.Problem {
	if a.Skip == nil || a.IsIntendedAsAgent() {
		return a.Skip
	}
	return model.NewProblem(a.Skip.Span, "not an agent")
}

// rolePattern matches a file that opens, perhaps after a title, by giving the model a role.
var rolePattern = lazy.Regexp(`^\W*(?:[^\n]*\n\s*)?(?:You are (?:an?|the) |당신은 |あなたは)`)

// IsIntendedAsAgent distinguishes a broken agent from a README or notes.
func (a *Agent) IsIntendedAsAgent() bool {
	if a.Skip != nil && IsDocumentation(a.FoundAt) {
		return false
	}
	isMarkdown := path.Ext(a.FoundAt) == ".md"
	if a.Oversized {
		return isMarkdown
	}
	keys := ListIntendedKeys(a.Source, &a.Frontmatter)
	if a.YAML.IsZero() {
		hasFields := keys["name"] && (keys["description"] || keys["tools"])
		return hasFields || isMarkdown && rolePattern().MatchString(truncateBytes(extractPreamble(a.Source), 400))
	}
	return keys["name"] || keys["tools"] || keys["disallowedtools"] || keys["description"] && !keys["title"]
}

// IsDocumentation reports whether file is named like a README or a similar document.
func IsDocumentation(file string) bool {
	stem, _, _ := strings.Cut(path.Base(file), ".")
	switch strings.ToUpper(strings.Trim(stem, "_")) {
	case "README", "CLAUDE", "AGENTS", "INDEX", "CHANGELOG", "CONTRIBUTING", "LICENSE", "NOTES", "TEMPLATE":
		return true
	}
	return false
}

// ListIntendedKeys returns, in lower case, the keys that the author wrote, even where they are not valid frontmatter.
func ListIntendedKeys(file *model.File, markdown *frontmatter.Frontmatter) map[string]bool {
	text := markdown.YAML.Text()
	afterFence := true
	if markdown.YAML.IsZero() {
		// With no fences in the required position, only the first lines count, and those after something like a fence.
		text = extractPreamble(file)
		afterFence = false
	}
	keys := map[string]bool{}
	isLineEnd := func(char rune) bool { return char == '\n' || char == '\r' }
	lineNumber := 0
	for line := range strings.FieldsFuncSeq(text, isLineEnd) {
		lineNumber++
		if !afterFence && lineNumber > 5 {
			break
		}
		end := strings.IndexAny(line, ":=：")
		if end > 0 && (afterFence || lineNumber <= 3) {
			keys[strings.ToLower(strings.Trim(line[:end], " \t\"'{\ufeff\ufffd"))] = true
		}
		looksLikeFence := len(strings.TrimSpace(line)) < 12 && strings.ContainsAny(line, "-+—")
		afterFence = afterFence || looksLikeFence
	}
	return keys
}

// extractPreamble returns the start of a file, up to its first code block. Dropping NUL bytes makes UTF-16 readable.
func extractPreamble(file *model.File) string {
	top := strings.ReplaceAll(truncateBytes(file.Text, 4096), "\x00", "")
	if code := strings.Index(top, "```"); code > 0 {
		return top[:code]
	}
	return top
}

func truncateBytes(text string, count int) string { return text[:min(len(text), count)] }
