package dashboard

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"agentgate/internal/app/store"
	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/xslices"
)

const (
	maxSearchWords = 20
	maxValueBytes  = 2000

	allKinds      = "all"     // as a kind, it stands for every kind
	skippedStates = "skipped" // as a state, it stands for direct and bypassed
)

// A queryParser reads typed values from a query. It keeps the first error.
type queryParser struct {
	query
	err error
}

func (p *queryParser) setError(format string, args ...any) {
	if p.err == nil {
		p.err = badRequest(fmt.Sprintf(format, args...))
	}
}

func (p *queryParser) parseText(key string) string {
	if len(p.Get(key)) > maxValueBytes {
		p.setError("`%s` is longer than %d bytes.", key, maxValueBytes)
	}
	return p.Get(key)
}

func (p *queryParser) parseLogin(key string) string { return strings.TrimPrefix(p.parseText(key), "@") }

func (p *queryParser) parseFlag(key string) bool {
	off := slices.Contains([]string{"", "0", "false", "no", "off"}, strings.ToLower(p.Get(key)))
	if !off && !p.IsEnabled(key) {
		p.setError("`%s` must be 1 or 0.", key)
	}
	return p.IsEnabled(key)
}

// parseNumber reads a whole number from 1 up to a limit.
func (p *queryParser) parseNumber(key string, unset, limit int) int {
	if !p.Has(key) {
		return unset
	}
	n, err := strconv.Atoi(p.Get(key))
	if err != nil || n < 1 || n > limit {
		p.setError("`%s` must be a number from 1 to %d.", key, limit)
		return unset
	}
	return n
}

func (p *queryParser) parseDate(key string) time.Time {
	date, err := time.Parse(time.DateOnly, p.Get(key))
	if err != nil && p.Has(key) {
		p.setError("`%s` must be a date such as 2027-01-31.", key)
	}
	return date
}

// parseChoices reads a list whose items must be among the valid ones.
func parseChoices[T ~string](p *queryParser, key string, valid []T) []T {
	var chosen []T
	for _, word := range p.splitValues(key) {
		if !slices.Contains(valid, T(word)) {
			p.setError(
				"%s is not a value of `%s`. The choices are %s.",
				display.Quote(word),
				key,
				joinValues(valid, ", "),
			)
		} else if !slices.Contains(chosen, T(word)) {
			chosen = append(chosen, T(word))
		}
	}
	return chosen
}

func joinValues[T ~string](items []T, separator string) string {
	words := xslices.Map(items, func(item T) string { return string(item) })
	return strings.Join(words, separator)
}

// parseCapabilities reads a set of capabilities. "any" stands for all of them.
func (p *queryParser) parseCapabilities(key string, extra ...string) model.Capability {
	var set model.Capability
	for _, name := range parseChoices(p, key, slices.Concat(model.CapabilityNames, extra)) {
		one, isCapability := model.ParseCapability(name)
		if !isCapability {
			return ^model.Capability(0)
		}
		set |= one
	}
	return set
}

// parseKinds returns nil for every kind.
func (p *queryParser) parseKinds() []model.Kind {
	kinds := parseChoices(p, "kind", append([]model.Kind{allKinds}, model.Kinds...))
	if slices.Contains(kinds, allKinds) {
		return nil
	}
	return kinds
}

func (p *queryParser) parseSubjectFilter() store.SubjectFilter {
	filter := store.SubjectFilter{
		Words:        strings.Fields(p.parseText("q")),
		Repo:         p.parseText("repo"),
		Name:         p.parseText("name"),
		Kinds:        p.parseKinds(),
		Risks:        parseChoices(p, "risk", model.Risks),
		Capabilities: p.parseCapabilities("capability"),
		Reaches:      p.parseCapabilities("reaches", "any"),
		Drifted:      p.parseFlag("drifted"),
	}
	if len(filter.Words) > maxSearchWords {
		p.setError("`q` may have at most %d words.", maxSearchWords)
	}
	if !p.Has("kind") && !p.Has("call") {
		filter.Kinds = []model.Kind{model.KindAgent}
	}
	return filter
}

func (p *queryParser) parseLedgerFilter() store.LedgerFilter {
	filter := store.LedgerFilter{
		Repo:         p.parseText("repo"),
		Name:         p.parseText("name"),
		SubjectID:    p.parseText("subject"),
		Author:       p.parseLogin("author"),
		States:       parseChoices(p, "state", append(listStateNames(), skippedStates)),
		Capabilities: p.parseCapabilities("capability"),
		Significant:  p.parseFlag("widening"),
		Kinds:        p.parseKinds(),
		Risks:        parseChoices(p, "risk", model.Risks),
		Approver:     p.parseLogin("approver"),
		Unapproved:   p.parseFlag("unapproved"),
		From:         p.parseDate("from"),
		After:        p.parseCursor(),
	}
	if p.Has("agent") {
		filter.Name = p.parseText("agent")
	}
	if slices.Contains(filter.States, skippedStates) {
		filter.States = append(filter.States, store.Direct, store.Bypassed)
	}
	if directions := parseChoices(p, "direction", []store.Direction{store.Gained, store.Lost}); len(directions) == 1 {
		filter.Direction = directions[0]
	}
	if lastDay := p.parseDate("to"); !lastDay.IsZero() {
		filter.Before = lastDay.AddDate(0, 0, 1)
	}
	return filter
}

func (p *queryParser) parseCursor() store.Cursor {
	if !p.Has("after") {
		return store.Cursor{}
	}
	at, id, _ := strings.Cut(p.parseText("after"), ".")
	millis, err := strconv.ParseInt(at, 10, 64)
	if err != nil || id == "" {
		p.setError("`after` must come from a link to the next page.")
	}
	return store.Cursor{At: time.UnixMilli(millis), ID: id}
}

func formatCursor(cursor store.Cursor) string {
	return fmt.Sprintf("%d.%s", cursor.At.UnixMilli(), cursor.ID)
}
