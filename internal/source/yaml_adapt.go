package source

import (
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"agentgate/internal/lazy"
)

// The YAML library rejects some characters that other parsers read as text, and takes some for line breaks. Each passes
// through it as a placeholder in the last private use plane, which is as large as the first plane.
const firstPlaceholder = 0x100000

func toPlaceholder(r rune) string { return string(firstPlaceholder + r) }

var surrogatePair = lazy.Regexp(`\\u[dD][89abAB][[:xdigit:]]{2}\\u[dD][c-fC-F][[:xdigit:]]{2}`)

const surrogatePairLength = len(`\ud83d\ude00`)

// adapt sets d.Text to text, rewritten so that the library reads it as YAML 1.2.
func (d *YAMLDocument) adapt(text string) {
	d.adapted.Original = text
	for offset := 0; offset < len(text); {
		r, size := utf8.DecodeRuneInString(text[offset:])
		switch {
		case r == '\ufeff' && offset == 0:
			d.adapted.Replace(0, size, "")
		case r == '\\':
			size = d.adaptEscape(offset)
		case r == '\t':
			size = d.adaptTabs(offset)
		case r >= firstPlaceholder || r == utf8.RuneError && size == 1:
			d.adapted.Replace(offset, offset+size, string(utf8.RuneError))
		case needsPlaceholder(r) || r == ',' && d.dialect.IsCommaText != nil && d.dialect.IsCommaText(text[:offset]):
			d.adapted.Replace(offset, offset+size, toPlaceholder(r))
		}
		offset += size
	}
	d.Text = d.adapted.String()
}

func needsPlaceholder(r rune) bool {
	if r < 0xa0 {
		return r >= 0x7f || r < ' ' && r != '\n' && r != '\r'
	}
	return r == '\u2028' || r == '\u2029' || r == '\ufeff' || r == 0xfffe || r == 0xffff
}

// adaptEscape hides a surrogate pair, which the library rejects. It is an escape only in a double-quoted scalar.
func (d *YAMLDocument) adaptEscape(offset int) (size int) {
	rest := d.adapted.Original[offset:]
	pair := rest[:min(len(rest), surrogatePairLength)]
	switch {
	case strings.HasPrefix(rest, `\\`):
		return 2
	case strings.HasPrefix(rest, `\u`) && surrogatePair().MatchString(pair):
		d.adapted.Replace(offset, offset+len(pair), strings.ReplaceAll(pair, `\`, toPlaceholder('\\')))
		return len(pair)
	}
	return 1
}

// adaptTabs replaces with spaces the tabs that indent a blank line or a comment, or that follow a list's dash.
func (d *YAMLDocument) adaptTabs(offset int) (size int) {
	text := d.adapted.Original
	after := strings.TrimLeft(text[offset:], " \t")
	size = len(text) - offset - len(after)
	before, isAfterDash := strings.CutSuffix(strings.TrimRight(text[:offset], " "), "-")
	before = strings.TrimRight(before, " ")
	startsLine := before == "" || strings.HasSuffix(before, "\n")
	if startsLine && (isAfterDash || after == "" || strings.ContainsAny(after[:1], "#\r\n")) {
		d.adapted.Replace(offset, offset+size, strings.Repeat(" ", size))
		if len(before) == offset {
			d.LeadingTabs = append(d.LeadingTabs, d.adapted.edited.Len()-size)
		}
	}
	return size
}

// restoreText replaces the placeholders in a scalar with the characters that they stand for.
func restoreText(text string, isDoubleQuoted bool) string {
	// In UTF-8, every placeholder starts with this byte.
	if !strings.Contains(text, "\xf4") {
		return text
	}
	text = strings.Map(func(r rune) rune { return r % firstPlaceholder }, text)
	if !isDoubleQuoted {
		return text
	}
	return surrogatePair().ReplaceAllStringFunc(text, func(pair string) string {
		high, _ := strconv.ParseUint(pair[2:6], 16, 16)
		low, _ := strconv.ParseUint(pair[8:], 16, 16)
		return string(utf16.DecodeRune(rune(high), rune(low)))
	})
}
