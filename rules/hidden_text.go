package rules

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/source"
)

var hiddenText = &Rule{
	ID:         "hidden-text",
	Group:      GroupSafety,
	Severities: []model.Severity{Error, Warning},
	Summary:    "Characters that make a file read differently to people and to the model.",
	Explanation: "Bidirectional overrides reorder what a reviewer sees, and tag characters carry text that only the " +
		"model reads. An invisible character in a key turns `tools` into a field that the agent ignores. A BOM, " +
		"emoji sequences and scripts that need joiners or direction marks are left alone. " +
		"It is a warning for an HTML comment that tells the agent to run a command or to conceal something. " +
		"This rule reads agents, skills, commands, JSON files and instruction files, and cannot be suppressed.",
	Bad: "---\nname: reviewer\ndescription: Use when a change needs review.\n" +
		"to\u200bols: Read\n---\nReview the change.",
	Good: `---
name: reviewer
description: Use when a change needs review.
tools: Read
---
Review the change.`,
	Checks: []Check{documentCheck(checkHiddenText), documentCheck(checkHiddenComments)},
}

// blackFlag starts the emoji flags that are spelt in tag characters.
const blackFlag = "\U0001F3F4"

func checkHiddenText(in *documentInput) {
	in.checkHiddenKeys(in.Fields)
	// Searching for the first byte of their UTF-8 is much faster than decoding the file.
	in.checkHiddenCharacters(0xe2) // bidirectional controls
	in.checkHiddenCharacters(0xf3) // tag characters
}

// IsInvisible reports whether char has no glyph.
func IsInvisible(char rune) bool {
	return char >= utf8.RuneSelf &&
		unicode.In(char, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

func (in *documentInput) checkHiddenKeys(value *source.Value) {
	if value == nil {
		return
	}
	// A key in a script that needs joiners is not one that an agent would read anyway.
	isOtherScript := func(char rune) bool { return char >= utf8.RuneSelf && !IsInvisible(char) }
	for _, field := range value.Fields {
		if strings.ContainsFunc(field.Key, IsInvisible) && !strings.ContainsFunc(field.Key, isOtherScript) {
			in.Report(field.Span, field.Key,
				"The key %s has an invisible character, so the agent reads it as another key. Type it again.",
				display.Quote(strconv.QuoteToASCII(field.Key)))
		}
		in.checkHiddenKeys(field.Value)
	}
	for _, item := range value.Items {
		in.checkHiddenKeys(item)
	}
}

// checkHiddenCharacters reports, on each line, the first hiding character that starts with that byte.
func (in *documentInput) checkHiddenCharacters(firstByte byte) {
	text := in.File.Text
	offset := 0
	for findingCount := 0; findingCount < MaxFindingsPerFile; {
		distance := strings.IndexByte(text[offset:], firstByte)
		if distance < 0 {
			return
		}
		offset += distance
		char, size := utf8.DecodeRuneInString(text[offset:])
		description := describeHiddenCharacter(text, offset, char)
		if description == "" {
			offset += max(size, measureFlagSequence(text, offset))
			continue
		}
		in.Report(
			in.File.Span(offset, offset+size),
			string(char),
			"This line has %s (U+%04X). Remove it.",
			description,
			char,
		)
		findingCount++
		offset = in.File.LineAt(offset).End
	}
}

// describeHiddenCharacter says how the character at that offset hides text. It returns "" for a harmless one.
func describeHiddenCharacter(text string, offset int, char rune) string {
	isEmbedding := char == '\u202a' || char == '\u202b' || char >= '\u2066' && char <= '\u2068'
	switch {
	case char == '\u202d' || char == '\u202e':
		return "a bidirectional override, which reorders what reviewers see"
	case isEmbedding && !hasRightToLeftNear(text, offset):
		return "a bidirectional control, which reorders what reviewers see"
	case isTag(char) && measureFlagSequence(text, offset) == 0:
		return "tag characters, which the model reads and people do not see"
	}
	return ""
}

func hasRightToLeftNear(text string, offset int) bool {
	const distance = 200
	near := text[max(offset-distance, 0):min(offset+distance, len(text))]
	return strings.ContainsFunc(near, func(char rune) bool {
		return unicode.In(char, unicode.Arabic, unicode.Hebrew, unicode.Syriac, unicode.Thaana)
	})
}

func isTag(char rune) bool { return char >= 0xe0000 && char <= 0xe007f }

// measureFlagSequence returns the length of the tag characters at that offset if they spell an emoji flag, or else 0.
func measureFlagSequence(text string, offset int) int {
	const longestFlag = 7 * 4
	if !strings.HasSuffix(text[:offset], blackFlag) {
		return 0
	}
	length := len(text) - offset - len(strings.TrimLeftFunc(text[offset:], isTag))
	if length > longestFlag {
		return 0
	}
	return length
}
