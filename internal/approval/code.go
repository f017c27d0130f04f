package approval

import (
	"slices"
	"strings"

	"agentgate/internal/model"
)

const (
	// digestLength is 96 bits in hexadecimal. The commit is named in full, so a collision would not change what is
	// compared with the head.
	digestLength = 24
	// minCodeLength distinguishes a truncated code from the first word of a reason. It is git's abbreviation length.
	minCodeLength = 7
	minSHALength  = 40
)

// Code identifies exactly what a review asks to have approved. It is the reviewed commit, followed by a digest of the
// base branch's name, its tip and the grants that require approval. So the approved version can be recovered without a
// database.
type Code string

// NewCode returns the code of a review, or "" if no grant requires approval. If tipSHA is "", it returns the code of the
// releases whose digest did not include the tip. Comments still hold those.
func NewCode(headSHA, baseRef, tipSHA string, grants Grants) Code {
	return newCode(headSHA, baseRef, tipSHA, grants.ListIDsRequiringApproval())
}

// NewCode is the function NewCode for the grants whose status this is.
func (s *Status) NewCode(headSHA, baseRef, tipSHA string) Code {
	required := slices.Clone(s.Pending)
	for _, record := range s.Approvals {
		required = append(required, record.GrantIDs...)
	}
	slices.Sort(required)
	return newCode(headSHA, baseRef, tipSHA, slices.Compact(required))
}

func newCode(headSHA, baseRef, tipSHA string, required []string) Code {
	if len(required) == 0 {
		return ""
	}
	if tipSHA != "" {
		baseRef += " " + tipSHA // a branch's name cannot contain a space
	}
	digest := model.Digest(append([]string{baseRef}, required...)...)
	return Code(headSHA + digest[:digestLength])
}

// Commit returns the commit that was reviewed, or "" if the code is too short to name one.
func (c Code) Commit() string {
	if len(c) < minSHALength+digestLength {
		return ""
	}
	return string(c[:len(c)-digestLength])
}

// SplitArgument splits what follows "/agentgate approve" into a code and a reason. Either may be empty.
//
// A word that looks like a corrupted code is returned as a code, and so is rejected. As a reason, it would approve whatever
// the newest review shows.
func SplitArgument(argument string) (code Code, reason string) {
	words := strings.Fields(argument)
	if len(words) == 0 {
		return "", ""
	}
	first := strings.ToLower(strings.Trim(words[0], "`'\"<>()*.,:;"))
	hexLength := len(first) - len(strings.TrimLeft(first, "0123456789abcdef"))
	isAllHex := hexLength == len(first)
	if hexLength >= minCodeLength && isAllHex || hexLength >= digestLength {
		return Code(first), strings.Join(words[1:], " ")
	}
	return "", strings.Join(words, " ")
}
