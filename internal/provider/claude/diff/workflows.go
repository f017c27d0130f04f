package diff

import (
	"slices"

	"agentgate/internal/compare"
	"agentgate/internal/model"
	"agentgate/internal/provider/claude/toolset"
	"agentgate/internal/provider/claude/workflow"
	ciworkflow "agentgate/internal/workflow"
	"agentgate/internal/xslices"
)

// maxJobRenames bounds the pairs of jobs that are compared to find a renamed one.
const maxJobRenames = 400

// compareJobs compares the workflow jobs that run Claude Code.
func (c *comparison) compareJobs() {
	matches := compare.NewMatching(c.base.Jobs, c.head.Jobs)
	matches.MatchBy(func(job *workflow.Job) string { return job.Name })
	// An added job continues a removed one, if the comparison of the two has no grant.
	matches.MatchFunc(
		maxJobRenames,
		func(previous, job *workflow.Job) bool { return !c.compareJob(previous, job).Widens },
	)
	for _, job := range c.head.Jobs {
		previous := matches.Predecessors[job]
		if previous == job && c.base.GetJobKey(job) == c.head.GetJobKey(job) {
			continue
		}
		change := c.compareJob(previous, job)
		if previous != nil {
			change.SetPreviousIdentity(previous.Name, change.Scope)
		}
		c.add(change)
	}
	for _, job := range matches.Removed {
		c.add(model.NewChange(toolset.NewJobSubject(job), job.Span.File.Path, model.StatusRemoved))
	}
}

func (c *comparison) compareUnreadableWorkflows() {
	known := xslices.ToSetBy(c.base.UnreadableWorkflows, func(unreadable ciworkflow.Unreadable) string {
		return unreadable.Source.Text
	})
	for _, unreadable := range c.head.UnreadableWorkflows {
		if !known[unreadable.Source.Text] {
			c.addUnreadable(".", unreadable.Source.Path, unreadable.Source.Text, unreadable.Cause)
		}
	}
}

// compareJob returns the change from previous, which is nil for an added job, to job. It compares only what the job
// passes to Claude Code, because a change to the repository's settings belongs to the session.
func (c *comparison) compareJob(previous, job *workflow.Job) model.Change {
	change := model.NewChange(toolset.NewJobSubject(job), job.Span.File.Path, model.StatusModified)
	pair := scopePair{base: c.base.NewJobScope(previous), head: c.head.NewJobScope(job)}
	// A mode that the repository's settings give is the session's change, so both sides use those of the head.
	pair.base.SetJobMode(c.head.ResolveJobMode(previous))
	previousExposure := c.base.FindExposure(previous)
	if previous == nil {
		change.Status = model.StatusAdded
		previous = &workflow.Job{}
	}
	grants := slices.Concat(
		c.compareMainAgent(pair, &change),
		c.compareSettings(pair),
		compareMentions(previous, job),
		workflow.Adapter.CompareJobs(&previous.Job, &job.Job),
	)
	for _, grant := range removeImpliedMode(grants, previous, job, &change) {
		if grant.Cause.Path == "" || grant.Cause.Deleted {
			grant.Cause = model.NewCause(job.Span).WithReason(grant.Cause.Reason)
		}
		if grant.Mode == "auto" && previous.Action != "" && previous.Action != job.Action && job.ModeFlag.Text == "" {
			grant.Cause.Reason = "the action changes, and this version starts in auto mode unless another mode is set"
		}
		// The columns of JSON inside YAML are not those of the file.
		grant.Cause.Column = 0
		grant.Cause.EndColumn = 0
		grant.Reaches = nil
		grant.ReachCount = 0
		change.AddGrant(grant.Key, grant)
	}
	ciworkflow.CompareExposures(previousExposure, c.head.FindExposure(job), &change)
	if change.Status == model.StatusModified {
		addSettingsNotes(pair, &change)
	}
	return change
}

// removeImpliedMode omits the grant of a mode that the job does not set, where another grant already stands for it:
// that of answering mentions, or those of a new job, which stored approvals name without the mode.
func removeImpliedMode(grants []model.Grant, previous, job *workflow.Job, change *model.Change) []model.Grant {
	i := slices.IndexFunc(grants, func(grant model.Grant) bool { return grant.Mode != "" })
	if i < 0 || job.ModeFlag.Text != "" {
		return grants
	}
	others := slices.Delete(slices.Clone(grants), i, i+1)
	needsApproval := func(grant model.Grant) bool { return grant.Effect.Risk() != model.RiskRoutine }
	switch mode := grants[i].Mode; {
	case mode == "acceptEdits" && job.Mentions != nil && previous.Mentions == nil:
		return others
	case mode == "auto" && change.Status == model.StatusAdded && slices.ContainsFunc(others, needsApproval):
		change.AddNote("runs in auto mode, where a model decides the calls that no rule covers")
		return others
	}
	return grants
}

func compareMentions(previous, job *workflow.Job) []model.Grant {
	if previous.Mentions != nil || job.Mentions == nil {
		return nil
	}
	return []model.Grant{
		{
			Kind:       model.GrantSetting,
			Key:        "mentions",
			Label:      "answering mentions",
			Capability: model.CapabilityShell | model.CapabilityWrite,
			Effect:     model.EffectPublishes,
			Summary:    "edits files, commits and pushes when it answers a mention",
			Cause: model.NewCause(job.Span).WithReason(

				"the action allows that without a `prompt`, or with `track_progress`"),
		},
	}
}
