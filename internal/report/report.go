// Package report shows reviews, checks and toolsets as Markdown, terminal text, JSON or SARIF.
//
// It works on messages. A message is our own text, in which the repository's text stands between backticks that
// display.Quote made safe. Each output format escapes a message in its own way.
package report

import (
	"encoding/json/jsontext"
	"io"
	"strings"

	"agentgate/internal/display"
	"agentgate/internal/xslices"
)

// WriteJSON writes a value for programs to read.
func WriteJSON[T any](w io.Writer, value T) error {
	return display.WriteJSON(w, value, jsontext.WithIndent("  "))
}

// takeFirst returns up to n items from the start of the list.
func takeFirst[T any](list []T, n int) []T { return list[:min(len(list), n)] }

// fitsLimit reports whether a list is shown whole under a limit. One more item takes no more space than "and 1 more"
// would.
func fitsLimit[T any](list []T, limit int) bool { return len(list)-1 <= limit }

// groupBy splits the list into runs of items that have the same key, in the order of first appearance.
func groupBy[T any, K comparable](list []T, keyOf func(T) K) [][]T {
	var groups [][]T
	position := map[K]int{}
	for _, item := range list {
		key := keyOf(item)
		i, found := position[key]
		if !found {
			i = len(groups)
			position[key] = i
			groups = append(groups, nil)
		}
		groups[i] = append(groups[i], item)
	}
	return groups
}

// capitalize starts a message with a capital letter. A message starts with our own text or with a backtick, so its
// first character is one byte long.
func capitalize(message string) string {
	if message == "" || strings.HasPrefix(message, "agentgate") {
		return message
	}
	return strings.ToUpper(message[:1]) + message[1:]
}

// joinNonEmpty joins the parts that are not empty.
func joinNonEmpty(separator string, parts ...string) string {
	kept := xslices.Filter(parts, func(part string) bool { return part != "" })
	return strings.Join(kept, separator)
}
