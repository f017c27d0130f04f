package claude

import (
	"math"
	"slices"
	"unicode"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/provider/claude"
	"agentgate/internal/provider/claude/discovery"
	"agentgate/internal/xslices"
	"agentgate/rules"
)

var overlappingDescription = &rules.Rule{
	ID:          "overlapping-description",
	Group:       rules.GroupDelegation,
	Severities:  []model.Severity{rules.Notice},
	Summary:     "Two agents' descriptions are nearly the same.",
	Explanation: "Claude cannot tell which of the two to choose. Say in each what sets it apart.",
	Bad: `-- .claude/agents/reviewer.md --
---
name: reviewer
description: Use when a pull request needs review for style and correctness.
tools: Read
---
Review the change.
-- .claude/agents/checker.md --
---
name: checker
description: Use when a pull request needs review for style and correctness.
tools: Read
---
Review the change.`,
	Good: `-- .claude/agents/reviewer.md --
---
name: reviewer
description: Use when a pull request needs review for style and correctness.
tools: Read
---
Review the change.
-- .claude/agents/checker.md --
---
name: checker
description: Use when a migration needs a check for locks.
tools: Read
---
Review the change.`,
	Checks: []rules.Check{scopeCheck(checkOverlap)},
}

const (
	// minSimilarity is the share of terms that two descriptions must have in common.
	minSimilarity = 0.85
	// minTerms leaves out descriptions that are too short to compare.
	minTerms = 4
	// bandCount is the number of MinHash bands. Two descriptions are compared only if they agree in one, so the work is
	// linear. Near copies almost always do.
	bandCount = 4
)

// bandKey is a description's two MinHash values in one band.
type bandKey struct {
	band          int
	first, second uint64
}

func checkOverlap(in *scopeInput) {
	agents := in.Scope.OwnAgents
	if len(agents) < 2 {
		return
	}
	firstWithKey := make(map[bandKey]int, len(agents))
	terms := make([][]uint64, len(agents))
	for i, agent := range agents {
		terms[i] = hashTerms(agent.File().Description)
		if len(terms[i]) < minTerms {
			continue
		}
		for band := range bandCount {
			key := bandKey{
				band:   band,
				first:  computeMinHash(terms[i], 2*band),
				second: computeMinHash(terms[i], 2*band+1),
			}
			earlier, found := firstWithKey[key]
			if !found {
				firstWithKey[key] = i
			} else if computeJaccardIndex(terms[i], terms[earlier]) >= minSimilarity {
				in.reportOverlap(agent.File(), agents[earlier].Name)
				break
			}
		}
	}
}

func (in *scopeInput) reportOverlap(file *discovery.Agent, other string) {
	finding := in.Report(file.Fields.Get("description").Span, "",
		"This is nearly the description of %s, so Claude cannot tell which to choose. Say how this agent differs.",
		display.Quote(other))
	finding.Subject = claude.NewAgentSubject(in.Scope, file)
}

// hashTerms returns the sorted FNV hashes of a text's words, or of its pairs of characters in scripts without spaces.
func hashTerms(text string) []uint64 {
	const (
		fnvBasis = 14695981039346656037
		fnvPrime = 1099511628211
		firstCJK = 0x2e80
	)
	terms := make([]uint64, 0, len(text)/5)
	word := uint64(fnvBasis)
	var previous uint64
	for _, char := range text + " " {
		code := uint64(char) //nolint:gosec // characters are not negative
		switch {
		case char >= firstCJK:
			terms = append(terms, (previous<<21|code)*fnvPrime)
			previous = code
		case unicode.IsLetter(char) || unicode.IsDigit(char):
			const lowerCaseBit = 0x20
			word = (word ^ (code | lowerCaseBit)) * fnvPrime
		case word != fnvBasis:
			terms = append(terms, word)
			word = fnvBasis
		}
	}
	return xslices.SortUnique(terms)
}

// computeMinHash returns the smallest of the terms under one of a family of hash functions.
func computeMinHash(terms []uint64, function int) uint64 {
	multiplier := 0x9e3779b97f4a7c15 * uint64(2*function+1) //nolint:gosec // a small count
	minimum := uint64(math.MaxUint64)
	for _, term := range terms {
		minimum = min(minimum, (term^term>>29)*multiplier)
	}
	return minimum
}

// computeJaccardIndex is the Jaccard index of two sorted sets.
func computeJaccardIndex(first, second []uint64) float64 {
	shared := 0
	for _, term := range first {
		if _, found := slices.BinarySearch(second, term); found {
			shared++
		}
	}
	return float64(shared) / float64(len(first)+len(second)-shared)
}
