package policy

import (
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/source"
)

const (
	lowerAndDigits   = "abcdefghijklmnopqrstuvwxyz0123456789"
	lettersAndDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZ" + lowerAndDigits
	hostCharacters   = lowerAndDigits + ".-_:"
)

// consistsOf reports whether text is not empty and has only those characters.
func consistsOf(text, characters string) bool {
	return text != "" && strings.Trim(text, characters) == ""
}

func (r *reader) readCapabilitySet(value *source.Value) model.Capability {
	var all model.Capability
	for _, name := range r.readChoices(value, "a capability", model.CapabilityNames...) {
		capability, _ := model.ParseCapability(name)
		all |= capability
	}
	return all
}

func (r *reader) readRisk(value *source.Value) model.Risk {
	return model.Risk(r.readChoice(value, "a risk", toStrings(model.Risks)...))
}

func (r *reader) readPathPattern(value *source.Value) string {
	pattern := path.Clean(strings.TrimPrefix(r.readText(value), "/"))
	if !doublestar.ValidatePattern(pattern) || strings.HasPrefix(pattern, "..") {
		r.fail(value.Span, "%s is not a valid pattern for paths in the repository", display.Quote(pattern))
	}
	return pattern
}

func (r *reader) readDirectory(value *source.Value) string {
	directory := r.readPathPattern(value)
	if strings.ContainsAny(directory, "*?[{") {
		r.fail(value.Span, "%s is a pattern; name each directory", display.Quote(directory))
	}
	return directory
}

func (r *reader) readRuleID(value *source.Value) string {
	if _, ok := r.schema.Severities[value.Text]; ok {
		return value.Text
	}
	return r.readChoice(value, "a rule", slices.Sorted(maps.Keys(r.schema.Severities))...)
}

// readToolPattern reads a tool's name, or a pattern of names.
func (r *reader) readToolPattern(value *source.Value) string {
	pattern, err := r.schema.Vocabulary.ResolveTool(r.readText(value))
	r.failOnError(value, err)
	return pattern
}

// readPermissionRule reads a rule or a call, such as Bash(git push:*).
func (r *reader) readPermissionRule(value *source.Value) string {
	rule := r.readText(value)
	r.failOnError(value, r.schema.Vocabulary.ValidateRule(rule))
	return rule
}

// readHostPattern reads a host's name, in which * matches anything. A URL with no path stands for its host.
func (r *reader) readHostPattern(value *source.Value) string {
	host := strings.ToLower(r.readText(value))
	if address, err := url.Parse(host); err == nil && address.Host != "" && len(address.Path) <= 1 {
		host = address.Host
	}
	if !consistsOf(host, hostCharacters+"*") || strings.Count(host, ":") == 1 {
		r.fail(
			value.Span,
			"%s is not a host such as `mcp.example.com`; leave out any port or path",
			display.Quote(host),
		)
	}
	return strings.TrimSuffix(host, ".")
}

// readApprover reads a login, or a team as org/team.
func (r *reader) readApprover(value *source.Value) string {
	name := strings.ToLower(strings.TrimPrefix(r.readText(value), "@"))
	owner, team, isTeam := strings.Cut(name, "/")
	const allowed = lowerAndDigits + "-_"
	if !consistsOf(owner, allowed) || isTeam && !consistsOf(team, allowed) {
		r.fail(value.Span, "%s is neither a login nor `org/team`", display.Quote(name))
	}
	return name
}

// dateLayouts are the accepted date formats. A text that two of them parse as different days is rejected.
var dateLayouts = []string{
	"2006-1-2", "2006/1/2", "2006.1.2", "2006年1月2日", "2006년 1월 2일",
	"2 January 2006", "2 Jan 2006", "2-Jan-2006", "January 2 2006", "Jan 2 2006",
	"2/1/2006", "1/2/2006", "2.1.2006", "1.2.2006", "2-1-2006", "1-2-2006",
}

func (r *reader) readDate(value *source.Value) time.Time {
	text := strings.ReplaceAll(value.Text, ", ", " ")
	var candidates []time.Time
	for _, layout := range dateLayouts {
		if day, err := time.Parse(layout, text); err == nil && !slices.ContainsFunc(candidates, day.Equal) {
			candidates = append(candidates, day)
		}
	}
	switch len(candidates) {
	case 0:
		r.fail(value.Span, "`expires` must be a date such as 2027-06-30")
	case 1:
		return candidates[0]
	default:
		r.fail(value.Span, "%s could be %s or %s; write the one that you mean",
			display.Quote(text), candidates[0].Format(time.DateOnly), candidates[1].Format(time.DateOnly))
	}
	return time.Time{}
}
