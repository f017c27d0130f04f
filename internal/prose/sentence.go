package prose

import (
	"sort"
	"strings"
	"unicode/utf8"
)

// maxDistance is how many bytes a sentence is followed each way. It bounds the work for one hit.
const maxDistance = 300

// Text is Markdown in which to look at hits.
type Text struct {
	text   string
	fences []int // where code blocks start and end, in turn; nil until needed
}

// NewText wraps a prompt or a description.
func NewText(text string) *Text { return &Text{text: text} }

// FindSentence returns the bounds of the sentence around an offset. It is not ok
// in a code block, a block quote or quotation marks, which hold examples.
func (t *Text) FindSentence(at int) (start, end int, ok bool) {
	from := max(at-maxDistance, 0)
	for !utf8.RuneStart(t.text[from]) && from < at {
		from++
	}
	start = from + strings.LastIndexByte(t.text[from:at], '\n') + 1
	line := t.text[start:at]
	if strings.HasPrefix(strings.TrimSpace(line), ">") || endsInsideQuotes(line) || t.IsInCode(at) {
		return 0, 0, false
	}
	for _, stop := range sentenceEnds {
		if i := strings.LastIndex(t.text[start:at], stop); i >= 0 {
			start += i + len(stop)
		}
	}
	end = min(at+maxDistance, len(t.text))
	if i := strings.IndexAny(t.text[at:end], "\r\n"); i >= 0 {
		end = at + i
	}
	for _, stop := range sentenceEnds {
		if i := strings.Index(t.text[at:end], stop); i >= 0 {
			end = at + i + len(strings.TrimSpace(stop))
		}
	}
	return start, end, true
}

var sentenceEnds = []string{". ", "! ", "? ", ".** ", "。", `\n`}

func endsInsideQuotes(before string) bool {
	if strings.Count(before, `"`)%2 == 1 || strings.Count(before, " '") > strings.Count(before, "' ") {
		return true
	}
	for _, pair := range [][2]string{{"“", "”"}, {"「", "」"}, {"『", "』"}, {"‘", "’"}} {
		if strings.LastIndex(before, pair[0]) > strings.LastIndex(before, pair[1]) {
			return true
		}
	}
	return false
}

// IsInCode reports whether the offset at is in a code block or an example block.
func (t *Text) IsInCode(at int) bool {
	if t.fences == nil {
		t.findFences()
	}
	return sort.SearchInts(t.fences, at+1)%2 == 1
}

// findFences looks at lines alone. A Markdown parser would cost more than all the rules together, and does not know
// the <example> blocks that prompts use.
func (t *Text) findFences() {
	t.fences = []int{}
	closer := "" // what ends the current block
	offset := 0
	for line := range strings.Lines(t.text) {
		content := strings.TrimLeft(line, " \t")
		if closer == "" {
			closer = getClosingDelimiter(content)
			if closer != "" {
				t.fences = append(t.fences, offset)
			}
		} else if isClosingFence(content, closer) {
			closer = ""
			t.fences = append(t.fences, offset+len(line))
		}
		offset += len(line)
	}
}

const exampleEnd = "</example"

// getClosingDelimiter returns what ends the block that a line opens, or "" if it opens none.
func getClosingDelimiter(line string) string {
	switch {
	case strings.HasPrefix(line, "```") || strings.HasPrefix(line, "~~~"):
		return line[:len(line)-len(strings.TrimLeft(line, line[:1]))]
	case strings.HasPrefix(line, "<example") && !strings.Contains(line, exampleEnd):
		return exampleEnd
	}
	return ""
}

func isClosingFence(line, closer string) bool {
	return strings.HasPrefix(line, closer) && (closer == exampleEnd || strings.Trim(line, closer[:1]+" \t\r\n") == "")
}

// FindHeading returns the Markdown heading that an offset stands under, if it is near.
func (t *Text) FindHeading(at int) string {
	before := t.text[max(at-8*maxDistance, 0):at]
	i := strings.LastIndex(before, "\n#")
	if i < 0 {
		return ""
	}
	heading, _, _ := strings.Cut(t.text[at-len(before)+i+1:], "\n")
	return heading[:min(len(heading), maxDistance)]
}
