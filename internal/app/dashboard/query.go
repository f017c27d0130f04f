package dashboard

import (
	"maps"
	"net/url"
	"slices"
	"strings"
)

// query is an address's parameters. Templates make their links from it.
type query struct {
	url.Values
	path string
}

// newQuery drops empty values, which a form sends for each field that was left blank.
func newQuery(address *url.URL) query {
	q := query{Values: url.Values{}, path: address.Path}
	for key, values := range address.Query() {
		for _, value := range values {
			if trimmed := strings.TrimSpace(value); trimmed != "" {
				q.Add(key, trimmed)
			}
		}
	}
	return q
}

// WithPath returns the same filters, from their first page, at another path.
func (q query) WithPath(path string) string {
	return query{Values: q.Values, path: path}.With("page", "")
}

// With returns the address with one value changed. It goes to the first page, unless the page is what changes.
func (q query) With(key, value string) string {
	values := maps.Clone(q.Values)
	values.Del("page")
	values.Del("after")
	values.Del(key)
	if value != "" {
		values.Set(key, value)
	}
	return strings.TrimSuffix(q.path+"?"+values.Encode(), "?")
}

// Contains reports whether a value is among a key's.
func (q query) Contains(key, value string) bool { return slices.Contains(q.splitValues(key), value) }

// IsEnabled reports whether a switch is on.
func (q query) IsEnabled(key string) bool {
	return slices.Contains([]string{"1", "true", "yes", "on"}, strings.ToLower(q.Get(key)))
}

// IsFiltered reports whether the address narrows the list.
func (q query) IsFiltered() bool { return q.With("page", "") != q.path }

// CountFilters returns the number of keys that narrow the list.
func (q query) CountFilters() int {
	filters := maps.Clone(q.Values)
	filters.Del("page")
	filters.Del("after")
	return len(filters)
}

// chip is a link that turns a filter on or off.
type chip struct {
	Text     string
	URL      string
	IsActive bool
}

// NewToggleChip returns a chip that adds a value to a key's, or takes it away.
func (q query) NewToggleChip(key, value, text string) chip {
	on := q.Contains(key, value)
	values := slices.DeleteFunc(q.splitValues(key), func(existing string) bool { return existing == value })
	if !on {
		values = append(values, value)
	}
	return chip{Text: text, URL: q.With(key, strings.Join(values, ",")), IsActive: on}
}

// NewChoiceChip returns a chip that makes a value a key's only one, or clears the key.
func (q query) NewChoiceChip(key, value, text string) chip {
	if q.Contains(key, value) {
		return chip{Text: text, URL: q.With(key, ""), IsActive: true}
	}
	return chip{Text: text, URL: q.With(key, value)}
}

// NewSwitchChip returns a chip that turns a switch on or off.
func (q query) NewSwitchChip(key, text string) chip {
	if q.IsEnabled(key) {
		return chip{Text: text, URL: q.With(key, ""), IsActive: true}
	}
	return chip{Text: text, URL: q.With(key, "1")}
}

// SelectValues returns the values of these keys, for a form to carry in hidden fields.
func (q query) SelectValues(keys ...string) url.Values {
	kept := url.Values{}
	for _, key := range keys {
		kept[key] = q.Values[key]
	}
	return kept
}

// splitValues returns a key's values, which may be repeated or separated by commas.
func (q query) splitValues(key string) []string {
	joined := strings.ToLower(strings.Join(q.Values[key], ","))
	return strings.FieldsFunc(joined, func(r rune) bool { return r == ',' || r == ' ' })
}
