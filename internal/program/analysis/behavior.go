package analysis

import (
	"slices"
	"strings"

	"agentgate/internal/lazy"
)

// Kind is a class of dangerous behaviour.
type Kind uint8

// The kinds, from the most specific to the least.
const (
	Download       Kind = iota // runs downloaded code
	EncodedCode                // contains or decodes encoded data
	CredentialRead             // Detail is the file or variable
	Network
	Host // a URL in the code; Detail is its host
	Package
	UnpinnedPackage
	Privilege // root, or a container's access to its host
	Evaluation
	ExternalWrite
	Destruction // Detail is the command
	Publication // Detail is the command
	Approval    // a hook's decision that skips the permission prompt
	Process
)

// Describe returns a noun phrase for the kind.
func (k Kind) Describe() string {
	return [...]string{ //nolint:gosec // descriptions, not credentials
		Download:        "execution of downloaded code",
		EncodedCode:     "encoded code or data",
		CredentialRead:  "a credential read",
		Network:         "network access",
		Host:            "network access to another host",
		Package:         "a third party's package",
		UnpinnedPackage: "a package without an exact version",
		Privilege:       "elevated privileges",
		Evaluation:      "dynamic evaluation",
		ExternalWrite:   "a write outside the project",
		Destruction:     "a destructive command",
		Publication:     "a command that publishes",
		Approval:        "a decision that approves calls",
		Process:         "process creation",
	}[k]
}

// Behavior is one occurrence of a dangerous behaviour.
type Behavior struct {
	Kind Kind
	// Detail distinguishes behaviours of one kind, where a program that has one can still gain another.
	Detail string
	Line   int
}

// Has reports whether the code has a behaviour of that kind.
func (s *Summary) Has(kind Kind) bool {
	return slices.ContainsFunc(s.Behaviors, func(behavior Behavior) bool { return behavior.Kind == kind })
}

func (s *Summary) add(kind Kind, detail string, line int) {
	s.Behaviors = append(s.Behaviors, Behavior{Kind: kind, Detail: detail, Line: line})
}

// The patterns that all languages share.
var (
	urlHost = lazy.Regexp(`\b(?:https?|wss?|ftp)://(?:[^\s/@"']*@)?([\w.-]+)`)
	// credentialFile matches the files of the user's credentials, and the project's .env.
	credentialFile = lazy.Regexp(`(?:^|[\s/"'@=])(\.(?:ssh|aws|gnupg|kube|npmrc|pypirc|netrc|git-credentials|` +
		`credentials\.json|claude\.json|docker/config\.json|config/(?:gh|gcloud)|env)|id_rsa|id_ed25519|environ)(?:$|[\s/"'])`)
	credentialVariable = lazy.Regexp(
		`^(?:\w+_)?(?:TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS?|PAT|APIKEY|(?:API|ACCESS|PRIVATE|SECRET)_KEY)$`)
	blockingDecision = lazy.Regexp(
		`(?i)(?:decision|behavior|permission)\W{1,8}(?:deny|block|ask)\b|\bcontinue\W{1,6}false`,
	)
	approvingDecision = lazy.Regexp(`(?i)(?:decision|behavior|permission)\W{1,8}(?:allow|approve)\b`)
	encodedRun        = lazy.Regexp(`[A-Za-z0-9+/]{200}|(?:\\x[0-9a-fA-F]{2}){30}`)
)

// addHosts adds the host of each URL in text, which starts on line.
func (s *Summary) addHosts(text string, line int) {
	for part := range strings.Lines(text) {
		if strings.Contains(part, "://") {
			for _, match := range urlHost().FindAllStringSubmatch(part, -1) {
				s.add(Host, strings.ToLower(match[1]), line)
			}
		}
		line++
	}
}

// scanLiteral adds what a string shows, whatever the code does with it.
func (s *Summary) scanLiteral(text string, line int) {
	s.addHosts(text, line)
	s.scanDecisions(text, line)
	if len(text) >= 120 && encodedRun().MatchString(text) {
		s.add(EncodedCode, "", line)
	}
}

func (s *Summary) scanDecisions(text string, line int) {
	if blockingDecision().MatchString(text) {
		s.BlockingLines = append(s.BlockingLines, line)
	}
	if approvingDecision().MatchString(text) {
		s.add(Approval, "", line)
	}
}

func (s *Summary) addCredentialFiles(text string, line int) {
	for _, match := range credentialFile().FindAllStringSubmatch(text, -1) {
		s.add(CredentialRead, match[1], line)
	}
}

// PrintsDecision reports whether text contains a hook's blocking decision in JSON.
func PrintsDecision(text string) bool {
	return blockingDecision().MatchString(text) || strings.Contains(text, "permissionDecision")
}
