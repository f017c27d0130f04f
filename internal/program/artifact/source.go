package artifact

import (
	"cmp"
	"strings"

	"github.com/package-url/packageurl-go"

	"agentgate/internal/lazy"
)

var (
	commitID = lazy.Regexp(`^(?:[0-9a-f]{40}|(?:sha256:)?[0-9a-f]{64})$`)
	// gitHubSource matches a repository as OWNER/NAME, or by any of its URLs, with an optional path and reference.
	gitHubSource = lazy.Regexp(`(?i)^(?:github:|(?:[a-z+]+://)?(?:[^/@]+@)?(?:www\.)?github\.com[:/])?` +
		`([\w-]+)/([\w.-]+?)(?:\.git)?(/[^@#]*)?(?:[@#]([^#=]*))?(?:#.*)?$`)
	// sourceAffixes matches the parts of a URL that are credentials or that do not identify a repository.
	sourceAffixes = lazy.Regexp(`^(?:[a-z+]+://)?(?:[^/@]+@)?|(?:\.git)?/?(?:[?#].*)?$`)
)

// ParseSource returns the artifact in a git repository or at a URL. A source of the form OWNER/NAME is on GitHub.
// reference overrides one that source contains. Only a commit id pins the artifact, because a tag can move.
func ParseSource(source, reference string) Artifact {
	packageType, name := packageurl.TypeGeneric, sourceAffixes().ReplaceAllString(source, "")
	if match := gitHubSource().FindStringSubmatch(source); match != nil {
		packageType, name = packageurl.TypeGithub, match[1]+"/"+match[2]
		reference = cmp.Or(reference, match[4])
	}
	return Artifact{
		URL:      newURL(packageType, name, reference),
		Spec:     source,
		Name:     name,
		IsPinned: commitID().MatchString(reference),
	}
}

// ParseNPM returns the artifact that npm installs for spec.
func ParseNPM(spec string) (Artifact, bool) { return Find([]string{"npx", spec}) }

// GetCanonicalURL returns URL, with a generic source replaced by its repository and without credentials.
func (a Artifact) GetCanonicalURL() packageurl.PackageURL {
	if a.URL.Type != packageurl.TypeGeneric {
		return a.URL
	}
	// PEP 508 allows NAME@URL.
	source := a.Name
	if name, address, _ := strings.Cut(source, "@"); strings.Contains(address, "://") && !strings.Contains(name, "/") {
		source = strings.TrimSpace(address)
	}
	return ParseSource(source, a.URL.Version).URL
}
