package report

import (
	"slices"
	"strconv"
	"strings"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/policy"
	"agentgate/internal/review"
	"agentgate/internal/xslices"
)

// fixtureWords are the words in the names of directories that hold test data or examples.
var fixtureWords = []string{"example", "examples", "fixture", "fixtures", "samples", "testdata"}

// suggestIgnore returns a message with the policy line that ignores the fixture directories in which r blocks, or "".
// It goes by the scopes of subjects, because a script in such a directory may run for a real session.
func suggestIgnore(r *review.Review) string {
	const maxDirectories = 3
	pending := r.IndexByGrant().Pending
	var scopes []string
	for _, change := range r.Changes {
		if slices.ContainsFunc(change.Grants, func(grant model.Grant) bool { return pending[grant.ID] }) {
			scopes = append(scopes, change.Scope)
		}
	}
	for _, finding := range filterBySeverity(r.Findings, model.SeverityError) {
		if finding.Rule != "secret" {
			scopes = append(scopes, finding.Scope)
		}
	}
	directories := xslices.Filter(
		xslices.Deduplicate(xslices.Map(scopes, findFixtureDirectory)),
		func(directory string) bool {
			// As a pattern, a name with one of these characters would match other directories.
			return directory != "" && !strings.ContainsAny(directory, "*?[]{}\\`")
		},
	)
	directories = takeFirst(directories, maxDirectories)
	line := "ignore: [" + strings.Join(xslices.Map(directories, strconv.Quote), ", ") + "]"
	if len(directories) == 0 || isTruncatedByQuote(line) {
		return ""
	}
	return "If nobody runs an agent in " + display.JoinOr(
		xslices.Map(directories, display.Quote),
	) + ", add " + display.Quote(
		line,
	) +
		" to `" + policy.RepositoryPath + "` in a separate pull request."
}

// findFixtureDirectory returns the innermost fixture directory that is or contains scope, or "".
func findFixtureDirectory(scope string) string {
	segments := strings.Split(scope, "/")
	for i, segment := range slices.Backward(segments) {
		words := strings.FieldsFunc(
			strings.ToLower(segment),
			func(char rune) bool { return char == '-' || char == '_' },
		)
		if len(words) > 0 && slices.Contains(fixtureWords, words[len(words)-1]) {
			return strings.Join(segments[:i+1], "/")
		}
	}
	return ""
}
