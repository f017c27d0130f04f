package artifact

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"agentgate/internal/display"
	"agentgate/internal/lazy"
	"agentgate/internal/model"
	"agentgate/internal/xslices"
)

// Query is a search for components. It matches those that any of its terms does. An empty query matches all.
type Query []Term

// Term is a package URL if it has a Type. Otherwise its Name is text to find in a component's search text.
type Term Pattern

const versionText = `v?\d+(?:\.[\w*+-]+)*|[0-9a-f]{7,64}|sha256:[0-9a-f]+`

var (
	loneVersion = lazy.Regexp(`^(?:v?\d+\.[\dx*]+(?:\.[\dx*]+(?:[-+a-z][\w.+-]*)?)?|v\d+)$`)
	// versionedName captures a name, and then a version or else a tag or a range, which is not searched for.
	versionedName = lazy.Regexp(`^(.+?)(?:(?:@|===?|:)(` + versionText + `)|[@:]latest|@?[\^~<>!]=?[\d.<>=*]*)$`)
	webAddress    = lazy.Regexp(`^[a-z+]+://(?:[^/@]*@)?([^/:?#]+)`)
	packagePage   = lazy.Regexp(
		`^(?:https?://)?(?:www\.)?(?:npmjs\.com/package/((?:@[^/]+/)?[^/?#]+)(?:/v/([^/?#]+))?|` +
			`pypi\.org/project/([^/?#]+)(?:/([^/?#]+))?)`,
	)
	// hostWithPort also matches the usual paths of an MCP server. Any other path may be part of an image's name.
	hostWithPort = lazy.Regexp(`^([\w-]+(?:\.[\w-]+)+|localhost)(?::\d+(?:/.*)?|/(?:sse|mcp)/?)$`)
)

// ParseQuery parses a command line that runs a package, or else terms that spaces or commas separate. A term is a
// package URL, an address, or any text with an optional version.
func ParseQuery(text string) (Query, error) {
	words := strings.FieldsFunc(strings.ToLower(norm.NFC.String(text)), func(r rune) bool {
		return strings.ContainsRune(" \t\r\n\u00a0,;\"'`“”", r) || display.IsInvisible(r)
	})
	if found, isCommand := Find(words); isCommand {
		purl := found.GetCanonicalURL()
		words = []string{purl.ToString()}
	}
	var query Query
	for _, word := range words {
		if strings.ContainsAny(word[:1], "<>=^~|") && len(query) > 0 {
			continue // part of a range, so every version is listed
		}
		if loneVersion().MatchString(word) && len(query) > 0 {
			previous := query[len(query)-1]
			if previous.Version == "" {
				query = query[:len(query)-1]
			}
			query = append(query, Term{Type: previous.Type, Name: previous.Name, Version: normalizeVersion(word)})
			continue
		}
		term, err := parseTerm(word)
		if err != nil {
			return nil, fmt.Errorf("%s is invalid: %w", display.Quote(word), err)
		}
		query = append(query, term)
	}
	return query, nil
}

func parseTerm(word string) (Term, error) {
	if strings.HasPrefix(word, "pkg:") {
		pattern, err := ParsePattern(word)
		if pattern.ValidateVersion() != nil || pattern.Version == "latest" {
			pattern.Version = ""
		}
		return Term(pattern), err
	}
	if match := packagePage().FindStringSubmatch(word); match != nil {
		return Term{Name: match[1] + match[3], Version: normalizeVersion(match[2] + match[4])}, nil
	}
	if strings.Contains(word, "github.com") || strings.HasPrefix(word, "github:") {
		if source := ParseSource(word, ""); source.URL.Type == "github" {
			return Term{Name: source.Name, Version: normalizeVersion(source.URL.Version)}, nil
		}
	}
	for _, address := range [][]string{webAddress().FindStringSubmatch(word), hostWithPort().FindStringSubmatch(word)} {
		if address != nil {
			return Term{Name: address[1]}, nil
		}
	}
	word = strings.TrimPrefix(strings.TrimPrefix(unescape(word), "npm:"), "docker.io/")
	word = cmp.Or(strings.TrimRight(word, "./@"), word)
	if match := versionedName().FindStringSubmatch(word); match != nil {
		return Term{Name: match[1], Version: normalizeVersion(match[2])}, nil
	}
	return Term{Name: word}, nil
}

// FormatSearchText returns the text in which terms are searched for.
func FormatSearchText(component model.Component) string {
	name := ""
	if pattern, err := ParsePattern(component.PURL); err == nil {
		name = pattern.String()
	}
	return foldText(strings.Join([]string{name, component.Host, component.Name, component.Command}, " "))
}

// foldText ignores the differences that PyPI ignores in a name.
func foldText(text string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '.' {
			return '-'
		}
		return r
	}, strings.ToLower(norm.NFC.String(text)))
}

// ListSubstrings returns texts that the search text of every match contains, in this order.
func (t Term) ListSubstrings() []string { return strings.Split(foldText(t.Name), "*") }

// String describes the term in a message.
func (t Term) String() string {
	description := "any package, host, name or command that contains " + display.Quote(t.Name)
	if t.Type != "" {
		description = "the package " + display.Quote(Pattern{Type: t.Type, Name: t.Name}.String())
	}
	if t.Version == "" {
		return description
	}
	return description + ", at version " + display.Quote(t.Version)
}

// Describe returns a message for each term, or nil for an empty query.
func (q Query) Describe() []string {
	return xslices.Map(q, Term.String)
}

// Match returns the strongest match of any term with a component's package URL and search text.
func (q Query) Match(packageURL, searchText string) Match {
	if len(q) == 0 {
		return ExactMatch
	}
	best := NoMatch
	for _, term := range q {
		switch {
		case !model.MatchParts(slices.Concat([]string{""}, term.ListSubstrings(), []string{""}), searchText):
		case term.Type != "":
			best = max(best, Pattern(term).MatchURL(packageURL))
		case term.Version == "":
			return ExactMatch
		default:
			found, _ := ParsePattern(packageURL) // without a package, the version is unknown
			best = max(best, matchVersion(term.Version, found.Version))
		}
	}
	return best
}

// FormatWithoutVersions returns the text of a query that has the same terms at any version.
func (q Query) FormatWithoutVersions() string {
	words := make([]string, len(q))
	for i, term := range q {
		words[i] = term.Name
		if term.Type != "" {
			words[i] = Pattern{Type: term.Type, Name: term.Name}.String()
		}
	}
	return strings.Join(slices.Compact(words), " ")
}
