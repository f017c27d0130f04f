package toolset

import (
	"agentgate/internal/model"
	claudeworkflow "agentgate/internal/provider/claude/workflow"
	"agentgate/internal/workflow"
)

// FindExposure returns the path by which outsiders can control job, or nil. job may be nil.
func (p *Project) FindExposure(job *claudeworkflow.Job) *workflow.Exposure {
	if job == nil {
		return nil
	}
	return p.Memoize(p.GetJobKey(job), func() *workflow.Exposure {
		// A rule in a file that an earlier step deletes or replaces is no evidence.
		_, settingsPath := job.ResolveFile(workflow.Word{Text: ".claude/settings.json"})
		caller := p.newJobCaller(job, job.SelectsProjectSettings() && settingsPath != "")
		prompts := job.ListPrompts()
		if skill := p.Root().FindSkill(job.FindInvokedSkill()); skill != nil {
			caller.Skill = skill
			prompts = append(prompts, workflow.Word{Text: skill.Body.Text(), Span: skill.Body})
		}
		step := job.Job
		if job.GetInput("github_token").Text == "" {
			step.AllowedUsers = nil // The action ignores them when it uses its App's token.
		}
		return workflow.FindExposure(&step, prompts, newWorkflowAgent(caller))
	})
}

func newWorkflowAgent(caller *Caller) workflow.Agent {
	access := caller.Access()
	return func(capability model.Capability, argument string) (model.Call, model.Answer) {
		var call model.Call
		var result model.Answer
		for _, tool := range listProbeTools(capability) {
			call = model.Call{Tool: tool, Argument: argument}
			answer := access.Can(call)
			// A broad rule still counts, because a job runs in Manual mode whenever auto mode is unavailable.
			isReviewed := answer.ByClassifier && answer.ManualDecision != model.DecisionAllow
			if answer.Decision == model.DecisionAllow && !isReviewed {
				result = model.Answer{
					Decision: answer.Decision,
					Certain:  answer.Certain,
					Span:     answer.Span,
					Rule:     answer.Rule.Text,
				}
				break
			}
		}
		return call, result
	}
}

func listProbeTools(capability model.Capability) []string {
	switch capability {
	case model.CapabilityNetwork:
		return []string{"WebFetch"}
	case model.CapabilityWrite:
		return []string{"Edit", "Write"}
	}
	return []string{"Bash"}
}
