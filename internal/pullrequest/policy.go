package pullrequest

import (
	"cmp"
	"fmt"

	"agentgate/internal/builtin"
	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/provider"
	"agentgate/internal/review"
)

// Policy is the effective policy, as far as its two files could be read.
type Policy struct {
	review.EffectivePolicy
	// Digest changes when either file does, and OrgDigest when the organisation's does.
	Digest    string
	OrgDigest string
	// Unusable is set where a file cannot be used, and there is no earlier valid version to use in its place.
	Unusable error
	// TransientErr is a failure to fetch a file that a retry may fix.
	TransientErr error
}

// PolicyFile is what is known about the organisation's or the repository's policy file.
type PolicyFile struct {
	Name    string // how reviews refer to it
	Present bool   // Text is the file, or its last valid version
	Text    string
	// Problem says why the current version cannot be used. It follows the file's name in a sentence.
	Problem      string
	TransientErr error
}

// FindPolicyProblem returns why text is not a valid policy, as for PolicyFile.Problem, or returns "".
func FindPolicyProblem(text string, isOrg bool) string {
	if _, err := builtin.Engine().ParsePolicy(&model.File{Text: text}, isOrg); err != nil {
		return fmt.Sprintf("is invalid (%v)", err)
	}
	return ""
}

// NewPolicy merges the repository's file into the organisation's. A file that cannot be used is left out, with a
// warning.
func NewPolicy(org, repo PolicyFile) (Policy, error) {
	p := Policy{
		Digest:       model.Digest(org.Text, org.Problem, repo.Text, repo.Problem),
		OrgDigest:    ComputeOrgDigest(org.Text),
		TransientErr: cmp.Or(org.TransientErr, repo.TransientErr),
	}
	orgSource := p.addFile(org, true)
	repoSource := p.addFile(repo, false)
	effectivePolicy, err := builtin.Engine().LoadPolicy(orgSource, repoSource)
	if err != nil {
		return Policy{}, err
	}
	effectivePolicy.Warnings = append(p.Warnings, effectivePolicy.Warnings...)
	p.EffectivePolicy = effectivePolicy
	return p, nil
}

// addFile records a file's problem, and returns its text if that can be used.
func (p *Policy) addFile(file PolicyFile, isOrg bool) *model.File {
	if file.Present {
		if problem := FindPolicyProblem(file.Text, isOrg); problem != "" {
			file.Present = false
			file.Problem = problem
		}
	}
	problem := "The policy " + display.Quote(file.Name) + " " + file.Problem
	switch {
	case file.Problem == "":
	case file.Present:
		p.Warnings = append(p.Warnings, problem+". Its last valid version applies.")
	default:
		p.Warnings = append(p.Warnings, problem+". Changes to Claude Code's configuration fail until that is fixed.")
		if p.Unusable == nil {
			message := problem + ", and there is no earlier valid version to use."
			p.Unusable = &PolicyError{Message: message, Cause: file.TransientErr}
		}
	}
	if !file.Present {
		return nil
	}
	return &model.File{Path: file.Name, Text: file.Text}
}

// ValidateFor returns an error if a proposal needs a part of the policy that is missing. A change to the policy file
// alone does not, so that a pull request can repair it.
func (p *Policy) ValidateFor(proposal provider.Proposal) error {
	if proposal.AffectsProviders() {
		return p.Unusable
	}
	return nil
}

// ComputeOrgDigest returns the Policy.OrgDigest of a text of the organisation's file.
func ComputeOrgDigest(text string) string { return model.Digest(text) }
