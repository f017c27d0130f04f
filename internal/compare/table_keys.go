package compare

import (
	"slices"
	"strings"
)

// ListKeyPaths returns the key paths of the table's patterns, without those that start with a key in excludedKeys.
// White space separates those keys.
func (t Table) ListKeyPaths(excludedKeys string) []string {
	excluded := strings.Fields(excludedKeys)
	var keyPaths []string
	for _, row := range t {
		for _, pattern := range row.Patterns {
			keyPath, _, _ := strings.Cut(pattern, "=")
			if key, _, _ := strings.Cut(keyPath, "."); !slices.Contains(excluded, key) {
				keyPaths = append(keyPaths, keyPath)
			}
		}
	}
	return keyPaths
}
