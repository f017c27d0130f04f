package pullrequest

import (
	"strings"

	"agentgate/internal/command"
	"agentgate/internal/github"
)

// Issuer is the person who issues a command on a pull request.
type Issuer struct {
	Login      string
	Permission github.Permission
}

// MayIssue reports whether the issuer may issue the command verb on a pull request by pullAuthor. Approving and
// revoking need write access. The author may issue the other commands without it.
func (i Issuer) MayIssue(verb, pullAuthor string) bool {
	return i.Permission.CanWrite() || !command.IsDecision(verb) && strings.EqualFold(i.Login, pullAuthor)
}
