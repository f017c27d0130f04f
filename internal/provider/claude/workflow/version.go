package workflow

import (
	_ "embed"
	"strings"

	"golang.org/x/mod/semver"

	"agentgate/internal/workflow"
)

// actionReleases has one line for each release of claude-code-action: its commit, a space and its tag.
//
//go:embed action_releases.txt
var actionReleases string

// The first releases of the action that have a behaviour.
const (
	firstV1                = "v1.0.0"
	firstStrippingComments = "v1.0.89"
	firstEscapingOperators = "v1.0.149"
	firstDefaultingToAuto  = "v1.0.273"
	firstSkippingForks     = "v1.0.288"
	newestV0, newestV1     = "v0.999.0", "v1.999.0" // what a floating tag resolves to
)

// actionVersion is a release of the action, or "" if the reference does not identify one.
type actionVersion string

// resolveActionVersion returns the release that a `uses` value runs. A comment after a commit hash is not evidence,
// because a pull request can write any version there.
func resolveActionVersion(uses string) actionVersion {
	if workflow.ParseActionName(uses) != "anthropics/claude-code-action" {
		return ""
	}
	_, ref, _ := strings.Cut(uses, "@")
	const hashLength = 40
	if _, rest, found := strings.Cut(actionReleases, strings.ToLower(ref)+" "); found && len(ref) == hashLength {
		ref, _, _ = strings.Cut(rest, "\n")
	}
	switch {
	case ref == "beta" || ref == "v0":
		return newestV0
	case ref == "main" || ref == "v1":
		return newestV1
	case semver.Canonical(ref) == ref:
		return actionVersion(ref)
	}
	return ""
}

// isBefore reports whether v is known to be older than release.
func (v actionVersion) isBefore(release string) bool {
	return v != "" && semver.Compare(string(v), release) < 0
}

// isAtLeast reports whether v is known to be release or newer.
func (v actionVersion) isAtLeast(release string) bool { return v != "" && !v.isBefore(release) }
