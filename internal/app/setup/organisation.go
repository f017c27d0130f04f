package setup

import (
	"regexp"
	"strings"
)

// parseOrganisationName extracts the organisation from a name, an @mention, or the URL of one of its pages under
// webURL.
func parseOrganisationName(input, webURL string) (name string, ok bool) {
	name = trimScheme(strings.TrimSpace(input))
	host, path, _ := strings.Cut(name, "/")
	if strings.EqualFold(strings.TrimPrefix(host, "www."), trimScheme(webURL)) {
		path = strings.TrimPrefix(path, "orgs/")
		path = strings.TrimPrefix(path, "organizations/")
		path, _, _ = strings.Cut(path, "?")
		name, _, _ = strings.Cut(path, "/")
	}
	name = strings.Trim(name, "@/")
	return name, regexp.MustCompile(`^[A-Za-z0-9][\w-]{0,38}$`).MatchString(name)
}

func trimScheme(address string) string {
	return strings.TrimPrefix(strings.TrimPrefix(address, "https://"), "http://")
}
