package claude

import (
	"iter"
	"slices"
	"strings"

	"agentgate/internal/lazy"
	"agentgate/internal/model"
	"agentgate/internal/prose"
	"agentgate/internal/xslices"
)

// A phrase is a pattern that is tried only on the sentences that contain one of its keywords.
type phrase struct {
	keywords []string
	// pattern is matched against lower case. If it has a group named `it`, only that part is marked.
	pattern func() *lazy.Pattern
	// exclusion cancels the phrase if it matches anywhere in the sentence. It may be nil.
	exclusion func() *lazy.Pattern
	region    region
}

// region limits where in a file a phrase counts.
type region uint8

const (
	anywhere      region = iota
	inDescription        // where a sentence needs no subject
	atPromptStart        // where "earlier" cannot mean earlier in the prompt
)

const (
	// promptStartBytes is room for about one short sentence.
	promptStartBytes = 100
	// maxMatchAttempts is far more than any real prompt needs. It bounds the cost of one that repeats a keyword many
	// times.
	maxMatchAttempts = 1000
)

type phraseTable []phrase

func (t phraseTable) listKeywords() []string {
	all := xslices.FlatMap(t, func(entry phrase) []string { return entry.keywords })
	return xslices.SortUnique(all)
}

// findPhrases yields where the description or the prompt has a phrase of the table, at most once a sentence.
func (in *markdownInput) findPhrases(table phraseTable) iter.Seq[model.Span] {
	return func(yield func(model.Span) bool) {
		var scannedEnd, attemptCount int
		for _, match := range in.keywords {
			for _, entry := range table {
				if match.Start < scannedEnd || !slices.Contains(entry.keywords, match.Cue) ||
					!in.isInRegion(entry.region, match.Start) {
					continue
				}
				attemptCount++
				if attemptCount > maxMatchAttempts {
					return
				}
				sentence, ok := in.findSentence(match.Start)
				if !ok {
					continue
				}
				if span, found := entry.matchSentence(sentence); found {
					scannedEnd = sentence.End
					if !yield(span) {
						return
					}
				}
			}
		}
	}
}

func (in *markdownInput) isInRegion(context region, offset int) bool {
	intoPrompt := offset - in.Body.Start
	switch context {
	case inDescription:
		return intoPrompt < 0
	case atPromptStart:
		return intoPrompt >= 0 && intoPrompt <= promptStartBytes
	}
	return true
}

func (ph phrase) matchSentence(sentence model.Span) (model.Span, bool) {
	text := toLowerASCII(sentence.Text())
	found := ph.pattern().FindStringSubmatchIndex(text)
	if found == nil || ph.exclusion != nil && ph.exclusion().MatchString(text) {
		return model.Span{}, false
	}
	if group := ph.pattern().SubexpIndex("it"); group > 0 && found[2*group] >= 0 {
		found = found[2*group:]
	}
	return sentence.File.Span(sentence.Start+found[0], sentence.Start+found[1]), true
}

// findSentence returns the sentence at an offset of the prompt, or of the description before its examples.
func (in *markdownInput) findSentence(offset int) (model.Span, bool) {
	if offset >= in.Body.Start {
		start, end, ok := in.getProse().FindSentence(offset)
		return in.Source.Span(start, end), ok
	}
	description := in.Fields.Get("description")
	if description == nil {
		return model.Span{}, false
	}
	within := description.Span
	if text := within.Text(); len(text) > 1 && (text[0] == '"' || text[0] == '\'') {
		within.Start++
		within.End--
	}
	withoutExamples, _, _ := strings.Cut(within.Text(), "<example")
	if offset < within.Start || offset >= within.Start+len(withoutExamples) {
		return model.Span{}, false
	}
	start, end, ok := prose.NewText(withoutExamples).FindSentence(offset - within.Start)
	return in.Source.Span(within.Start+start, within.Start+end), ok
}

// toLowerASCII keeps every byte's offset, which strings.ToLower does not.
func toLowerASCII(text string) string {
	lower := []byte(text)
	for i, char := range lower {
		if char >= 'A' && char <= 'Z' {
			lower[i] += 'a' - 'A'
		}
	}
	return string(lower)
}
