package artifact

import (
	"cmp"
	"errors"
	"net/url"
	"strings"

	"github.com/package-url/packageurl-go"

	"agentgate/internal/lazy"
	"agentgate/internal/model"
)

// Pattern is a package URL in a normal form, in which `*` matches any text. Without a Version it matches every version.
type Pattern struct{ Type, Name, Version string }

// Match says whether a package is the one that a pattern names.
type Match int

// The results of a match, from the weakest to the strongest.
const (
	NoMatch       Match = iota
	OtherVersion        // the same package, at a version that cannot be the pattern's
	PossibleMatch       // a tag, a range or no version, which may resolve to the pattern's version
	ExactMatch
)

var (
	typePattern = lazy.Regexp(`^[a-z*][a-z0-9.*-]*$`)
	// versionPrefix captures the numbers that every version of a range starts with.
	versionPrefix = lazy.Regexp(`^(?:\^(\d+)[\d.]*|~(\d+(?:\.\d+)?)[\d.]*|(\d+(?:\.\d+)?)(?:\.[x*])*)$`)
	numberPrefix  = lazy.Regexp(`^v?\d+\.`)

	errInvalidPattern = errors.New("expected a package URL, such as `pkg:npm/@acme/db-mcp@1.4.0` or `pkg:pypi/*`")
)

// ParsePattern parses a package URL. It ignores letter case, qualifiers and the subpath, and does not require
// percent-encoding.
func ParsePattern(text string) (Pattern, error) {
	rest, hasScheme := strings.CutPrefix(strings.ToLower(strings.TrimSpace(text)), "pkg:")
	rest, _, _ = strings.Cut(rest, "#")
	rest, _, _ = strings.Cut(rest, "?")
	if rest == "*" {
		rest = "*/*"
	}
	var pattern Pattern
	pattern.Type, pattern.Name, _ = strings.Cut(strings.Trim(rest, "/"), "/")
	if name, version, found := strings.CutLast(pattern.Name, "@"); found && name != "" {
		pattern.Name, pattern.Version = name, normalizeVersion(unescape(version))
	}
	if !hasScheme || !typePattern().MatchString(pattern.Type) || pattern.Name == "" || strings.Contains(rest, " ") {
		return Pattern{}, errInvalidPattern
	}
	pattern.Name = unescape(pattern.Name)
	switch pattern.Type {
	case packageurl.TypePyPi:
		pattern.Name = strings.NewReplacer("_", "-", ".", "-").Replace(pattern.Name)
	case packageurl.TypeDocker, packageurl.TypeOCI:
		pattern.Type = packageurl.TypeDocker
		pattern.Name = strings.TrimPrefix(strings.TrimPrefix(pattern.Name, "docker.io/"), "library/")
	case "githubactions": // the type in GitHub's own dependency graph
		pattern.Type = packageurl.TypeGithub
	}
	return pattern, nil
}

func unescape(text string) string {
	unescaped, _ := url.PathUnescape(text) // "" for an invalid escape
	return cmp.Or(unescaped, text)
}

// normalizeVersion returns version in lower case, without the "v" before a number, and with `*` for a final "x".
func normalizeVersion(version string) string {
	version = strings.ToLower(version)
	if numberPrefix().MatchString(version + ".") {
		version = strings.TrimPrefix(version, "v")
	}
	if prefix, _, found := strings.Cut(version+".", ".x."); found {
		return prefix + ".*"
	}
	return version
}

// String returns the pattern as a package URL without percent-encoding.
func (p Pattern) String() string {
	return strings.TrimSuffix("pkg:"+p.Type+"/"+p.Name+"@"+p.Version, "@")
}

// MatchURL matches a package URL, which may be empty.
func (p Pattern) MatchURL(packageURL string) Match {
	found, err := ParsePattern(packageURL)
	if err != nil || !model.MatchGlob(p.Type, found.Type) {
		return NoMatch
	}
	// `go run` names a package, and an advisory names its module.
	isInModule := found.Type == packageurl.TypeGolang && model.MatchGlob(p.Name+"/*", found.Name)
	if !isInModule && !model.MatchGlob(p.Name, found.Name) {
		return NoMatch
	}
	return matchVersion(p.Version, found.Version)
}

// matchVersion matches a version as written in a configuration. Both arguments are normalized. A pattern of one or two
// numbers matches every version that starts with them.
func matchVersion(pattern, version string) Match {
	const minAbbreviationLength = 7
	isCommit := commitID().MatchString(version)
	switch {
	case pattern == "" || model.MatchGlob(pattern, version) || strings.HasPrefix(version, pattern+"."):
		return ExactMatch
	case isCommit && len(pattern) >= minAbbreviationLength && strings.HasPrefix(version, pattern):
		return ExactMatch
	case !isCommit && commitID().MatchString(pattern):
		return PossibleMatch // any tag can be moved to that commit
	case isCommit || exactVersion().MatchString(version):
		return OtherVersion
	}
	numbers := versionPrefix().FindStringSubmatch(version)
	if numbers == nil || !numberPrefix().MatchString(pattern+".") {
		return PossibleMatch
	}
	prefix := numbers[1] + numbers[2] + numbers[3] + "."
	literal, _, _ := strings.Cut(pattern+".", "*")
	if strings.HasPrefix(literal, prefix) || strings.HasPrefix(prefix, literal) {
		return PossibleMatch
	}
	return OtherVersion
}

// ValidateVersion returns an error if Version is a range, which would match only its own spelling.
func (p Pattern) ValidateVersion() error {
	if strings.ContainsAny(p.Version, "^~<>=|,") {
		return errors.New("version ranges are not supported; list each version, or use `*` as in `1.4.*`")
	}
	return nil
}
