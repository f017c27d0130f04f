package lazy

import (
	"regexp"
	"sync"
	"sync/atomic"
)

// Regexp compiles pattern on first use, because most runs need few of the patterns.
func Regexp(pattern string) func() *Pattern {
	return sync.OnceValue(func() *Pattern {
		getPrefilter := sync.OnceValue(func() *prefilter { return newPrefilter(pattern) })
		return &Pattern{Regexp: regexp.MustCompile(pattern), getPrefilter: getPrefilter}
	})
}

// Pattern is a regular expression that first searches for the literals that a match needs. Package regexp takes about a
// hundred times as long to reject a text.
type Pattern struct {
	*regexp.Regexp
	getPrefilter func() *prefilter
	// searchedBytes stops counting once the prefilter is worth building.
	searchedBytes atomic.Int64
}

func (p *Pattern) mayMatch(text string) bool {
	const minSearchedBytes = 1000
	if p.searchedBytes.Load() < minSearchedBytes && p.searchedBytes.Add(int64(len(text))) < minSearchedBytes {
		return true
	}
	return p.getPrefilter().mayMatch(text)
}

// MatchString is regexp.Regexp.MatchString.
func (p *Pattern) MatchString(text string) bool {
	return p.mayMatch(text) && p.Regexp.MatchString(text)
}

// FindStringSubmatch is regexp.Regexp.FindStringSubmatch.
func (p *Pattern) FindStringSubmatch(text string) []string {
	if !p.mayMatch(text) {
		return nil
	}
	return p.Regexp.FindStringSubmatch(text)
}

// FindAllStringSubmatch is regexp.Regexp.FindAllStringSubmatch.
func (p *Pattern) FindAllStringSubmatch(text string, limit int) [][]string {
	if !p.mayMatch(text) {
		return nil
	}
	return p.Regexp.FindAllStringSubmatch(text, limit)
}

// FindAllStringSubmatchIndex is regexp.Regexp.FindAllStringSubmatchIndex.
func (p *Pattern) FindAllStringSubmatchIndex(text string, limit int) [][]int {
	if !p.mayMatch(text) {
		return nil
	}
	return p.Regexp.FindAllStringSubmatchIndex(text, limit)
}
