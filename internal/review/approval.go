package review

import (
	"agentgate/internal/approval"
	"agentgate/internal/model"
	"agentgate/internal/policy"
)

// ApplyApprovals works out which grants still await approval, and from that the verdict.
func (r *Review) ApplyApprovals(p *policy.Policy, approvals []approval.Approval) {
	r.Status = approval.ComputeStatus(r.Changes, p, approvals)
	switch {
	case r.CountFindings(model.SeverityError) > 0:
		r.Verdict = Fail
	case len(r.Pending) > 0:
		r.Verdict = NeedsApproval
	default:
		r.Verdict = Pass
	}
}

// Grants returns what an approval needs to know about the review's grants.
func (r *Review) Grants() approval.Grants { return r.CollectGrants(r.Changes) }
