// Package frontmatter reads the files of agents, skills and commands as Claude Code does, keeping positions.
package frontmatter

import (
	"errors"
	"strings"
	"unicode"

	"agentgate/internal/model"
	"agentgate/internal/provider/claude/catalog"
	"agentgate/internal/provider/claude/settings"
	"agentgate/internal/source"
)

const fence = "---"

// Frontmatter is the head of a Markdown file, as Claude Code cuts and parses it.
type Frontmatter struct {
	Fields *source.Value // nil if Broken
	YAML   model.Span    // between the fences; zero if there are none
	Body   model.Span
	Broken *model.Problem
	// Unreadable is set where Broken is a limit of ours, so Claude Code may well load the file.
	Unreadable bool
	// Invalid is what strict YAML objects to in a file that was repaired.
	Invalid *source.SyntaxError
	// Quoted holds the values that the repair put in quotes.
	Quoted []model.Span
}

// ReadFrontmatter reads the head of an agent or a skill.
func ReadFrontmatter(src *model.File, release *catalog.Release) Frontmatter {
	head := Frontmatter{Body: src.Span(0, len(src.Text))}
	head.YAML, head.Broken = findYAML(src, release)
	if head.Broken != nil {
		return head
	}
	head.Body.Start = head.YAML.End + len(fence)

	fields, err := parseYAML(head.YAML, release)
	if invalid, ok := errors.AsType[*source.SyntaxError](err); ok {
		fields, head.Quoted, err = repairAndParse(head.YAML, release)
		if err == nil {
			head.Invalid = invalid
		}
	}
	invalid, isInvalid := errors.AsType[*source.SyntaxError](err)
	switch {
	case isInvalid:
		head.Broken = explainInvalid(head.YAML, invalid, release)
	case err != nil:
		head.Broken = TooComplex.At(src.LineAt(0), "%v", err)
		head.Unreadable = true
	case !fields.Is(source.Map):
		head.Broken = NotAMap.At(src.LineAt(0), "its frontmatter holds no `key: value` lines")
	default:
		head.Fields = fields
	}
	return head
}

// GetKeySpan returns where a field's key is, or the zero Span.
func (f *Frontmatter) GetKeySpan(key string) model.Span { return f.Fields.Field(key).Span }

// limitLists marks the frontmatter as unreadable if one of its lists is too long.
func (f *Frontmatter) limitLists(lists ...List) {
	for _, list := range lists {
		if len(list.Entries) > settings.MaxRules {
			f.Broken = TooComplex.At(list.Key, "it lists over %d entries", settings.MaxRules)
			f.Unreadable = true
		}
	}
}

// findYAML returns the text between the fences. It ends at the next three dashes, wherever they are.
func findYAML(src *model.File, release *catalog.Release) (model.Span, *model.Problem) {
	text := src.Text
	if release.DropsBOM {
		text = strings.TrimPrefix(text, model.BOM)
	}
	rest, opened := strings.CutPrefix(text, fence)
	blank := rest[:len(rest)-len(strings.TrimLeftFunc(rest, isSpace))]
	newline := strings.LastIndexByte(blank, '\n')
	if !opened || newline < 0 {
		return model.Span{}, explainNoFence(src.LineAt(0), text, release)
	}
	start := len(src.Text) - len(rest) + newline + 1
	length := strings.Index(src.Text[start:], fence)
	if length < 0 {
		return model.Span{}, Unclosed.At(src.LineAt(0), "its frontmatter has no closing `---`")
	}
	return src.Span(start, start+length), nil
}

func explainNoFence(at model.Span, text string, release *catalog.Release) *model.Problem {
	start := text[:min(len(text), 2)]
	switch {
	case start == "\xff\xfe" || start == "\xfe\xff" || strings.Contains(start, "\x00"):
		return BadEncoding.At(at, "it is saved as UTF-16; save it as UTF-8")
	case strings.HasPrefix(text, model.BOM):
		const cause = "it starts with a byte order mark (BOM) that Claude Code %s does not drop; " +
			"save it as UTF-8 without one"
		return BadEncoding.At(at, cause, release.Version)
	case strings.HasPrefix(text, fence+"\r"):
		return BadEncoding.At(at, "its lines end in a bare CR; save it with LF or CRLF")
	}
	return NoFrontmatter.At(at, "its very first line must be `---` and nothing else")
}

func explainInvalid(yaml model.Span, invalid *source.SyntaxError, release *catalog.Release) *model.Problem {
	const cause = "its frontmatter is not valid YAML (%v)"
	if text := yaml.Text(); strings.Contains(text, "\r\n") {
		unix := &model.File{Text: strings.ReplaceAll(text, "\r\n", "\n")}
		if _, _, err := repairAndParse(unix.Span(0, len(unix.Text)), release); err == nil {
			const crlf = ", and CRLF line ends keep Claude Code %s from repairing it; put the value in quotes"
			return InvalidYAML.At(invalid.Span, cause+crlf, invalid, release.Version)
		}
	}
	return InvalidYAML.At(invalid.Span, cause, invalid)
}

// isSpace reports whether JavaScript counts the character as white space.
func isSpace(r rune) bool { return r == '\ufeff' || r != '\u0085' && unicode.IsSpace(r) }
