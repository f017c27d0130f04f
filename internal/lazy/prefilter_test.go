package lazy

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
)

func generatePattern(random *rand.Rand, depth int) string {
	atoms := []string{"ab", "K", "sk", "Ba", "[ab]", "[^a]", ".", `\b`, "^", "$", "é", "禁", `\W`}
	if depth == 0 {
		return atoms[random.IntN(len(atoms))]
	}
	templates := []string{"LR", "LR", "LR", "(?:L|R)", "(L)?R", "(?:L)+R", "(?:L)*R", "(?i:L)R", "(?:L){2}R"}
	operands := strings.NewReplacer("L", generatePattern(random, depth-1), "R", generatePattern(random, depth-1))
	return operands.Replace(templates[random.IntN(len(templates))])
}

func TestPrefilterRejectsNoMatch(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	fragments := []string{"ab", "AB", "a", "Ba", "K", "k", "\u212a", "sk", "\u017f", "é", "É", "禁", " ", "\xff"}
	var matchCount, rejectionCount int
	for range 1000 {
		pattern := generatePattern(random, 1+random.IntN(3))
		filter, compiled := newPrefilter(pattern), regexp.MustCompile(pattern)
		for range 50 {
			var text string
			for range random.IntN(8) {
				text += fragments[random.IntN(len(fragments))]
			}
			matches := compiled.MatchString(text)
			switch {
			case matches && !filter.mayMatch(text):
				t.Fatalf("the prefilter of %q rejects %q", pattern, text)
			case matches && filter != nil:
				matchCount++
			case !filter.mayMatch(text):
				rejectionCount++
			}
		}
	}
	if matchCount < 500 || rejectionCount < 500 {
		t.Errorf("%d matches and %d rejections test too little", matchCount, rejectionCount)
	}
}

func TestEvictKeepsOnlyRecentlyUsedValues(t *testing.T) {
	var values Map[string, int]
	callCount := 0
	count := func() int { callCount++; return callCount }
	used, unused := values.Get("used", count), values.Get("unused", count)
	values.Evict()
	values.Get("used", count)
	values.Evict()
	if values.Get("used", count) != used || values.Get("unused", count) == unused {
		t.Errorf("compute was called %d times, expected again for only the unused key", callCount)
	}
}
