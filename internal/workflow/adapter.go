package workflow

import (
	"slices"
	"strings"
	"unicode"

	"agentgate/internal/prose"
	"agentgate/internal/source"

	"github.com/bmatcuk/doublestar/v4"
)

// Adapter recognizes the steps that run one provider's agent.
type Adapter struct {
	// Product is the agent's name in messages.
	Product string
	// Keyword is a lower-case substring of every name that IsAction or IsProgram accepts. Most files that do not
	// contain it are not parsed.
	Keyword string
	// IsAction reports whether name, a result of ParseActionName, is the agent's action.
	IsAction func(name string) bool
	// IsProgram reports whether word is the agent's executable or its package.
	IsProgram func(word string) bool
	// StartsSession returns false for the arguments of an inert invocation, such as --version.
	StartsSession func(arguments []Word) bool

	// The remaining fields are optional.

	// SkipsWorkflow returns true for a workflow that the provider reviews by other means.
	SkipsWorkflow func(root *source.Value) bool
	// HeadlessFlags contains the first arguments that identify a command line of the agent after an unknown launcher.
	HeadlessFlags []string
	// KeyMarkers contains lower-case substrings of the names of the variables and secrets that hold the agent's key.
	KeyMarkers []string
	// EmbeddingMarkers contains lower-case substrings by which a file uses the agent's SDK, or sets the permissions of
	// its editor extension.
	EmbeddingMarkers []string
	// ConfigPatterns contains the globs of the agent's configuration. A command that changes a match is a grant.
	ConfigPatterns []string
	// UserSettingsPath, which starts with "~/", is exempt from that if its content is known. The provider then reads it
	// with Job.ResolveFile.
	UserSettingsPath string
}

// ParseActionName returns a `uses` value in lower case, without its version.
func ParseActionName(uses string) string {
	name, _, _ := strings.Cut(strings.ToLower(uses), "@")
	return name
}

func (a *Adapter) containsKeyword(text string) bool {
	return prose.ContainsFolded(text, a.Keyword)
}

// referencesAgent reports whether unparsed text has the action or the executable as a whole word.
func (a *Adapter) referencesAgent(text string) bool {
	if !strings.Contains(text, a.Keyword) {
		return false
	}
	isSeparator := func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune("\"'`()[]{};|&=\\", r) }
	return slices.ContainsFunc(strings.FieldsFunc(text, isSeparator), func(word string) bool {
		_, defaultValue, _ := strings.Cut(word, ":-") // as in ${PROGRAM:-NAME}
		return a.IsAction(ParseActionName(word)) || a.IsProgram(word) || a.IsProgram(defaultValue)
	})
}

// isSuggestedBy reports whether text names the agent or its key.
func (a *Adapter) isSuggestedBy(text string) bool {
	return a.containsKeyword(text) || containsAnyFolded(text, a.KeyMarkers)
}

// isConfigPath reports whether name, in any directory, holds configuration that the agent loads.
func (a *Adapter) isConfigPath(name string) bool {
	return slices.ContainsFunc(a.ConfigPatterns, func(pattern string) bool {
		return doublestar.MatchUnvalidated("**/"+pattern, strings.TrimPrefix(name, "/"))
	})
}
