package workflow

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"agentgate/internal/display"
	"agentgate/internal/model"
)

// maxListedAssets limits the assets that a message names.
const maxListedAssets = 3

// Exposure is a path by which a user without write access can control a job's agent: their input reaches it, it can
// act without a prompt, and the job has something to lose.
type Exposure struct {
	// IsSevere is set if an outsider can certainly start the job, and it has an unrestricted shell or network.
	IsSevere bool

	inputs []input // at least one, and at most one of each kind
	action *action
	assets []Part
	step   model.Span
}

// Part is one link of an exposure's path.
type Part struct {
	Text string
	Span model.Span
}

// An input is one way in which outsiders reach the agent. Its text is a clause.
type input struct {
	Part
	kind inputKind
}

// FindExposure returns the exposure of job, or nil. prompts contains the action's inputs that are instructions to the
// agent, and any other text that they make it load.
func FindExposure(job *Job, prompts []Word, agent Agent) *Exposure {
	if job.Step == nil || job.Gate.isNeverTrue() {
		return nil
	}
	tracker := &flow{audience: job.findAudience(), jobs: map[string]*jobState{}}
	for _, step := range job.listPrecedingSteps() {
		tracker.applyStep(step)
	}
	view := tracker.enterStep(job.Step)
	exposure := &Exposure{inputs: view.listInputs(job, prompts, agent), step: job.Span}
	// Whether a fork can cause workflow_run depends on another workflow, so that trigger alone is no evidence. Nor is an
	// uncertain start of a command line, which unlike an action does not read the event.
	isWeakStart := tracker.trigger.Event == "workflow_run" || tracker.start == possibly && job.Action == ""
	if len(exposure.inputs) == 0 || len(exposure.inputs) == 1 && isWeakStart {
		return nil
	}
	exposure.action = job.findAction(agent, view.checkout)
	startsInCheckout := view.isCheckoutAtRoot && job.Directory == "."
	// An action that checks the actor also restores the base branch's configuration, but only some of it.
	if exposure.action == nil && startsInCheckout && (!job.ChecksActor || tracker.start != never) {
		exposure.action = &action{
			Text: "starts in that branch, whose configuration files can run programs", Span: job.Span,
			remedy: "check the branch out into a subdirectory",
		}
	}
	exposure.assets = job.listAssets()
	if exposure.action == nil || len(exposure.assets) == 0 {
		return nil
	}
	exposure.IsSevere = tracker.start == always && exposure.action.isUnrestricted
	return exposure
}

func (s *stepFlow) listInputs(job *Job, prompts []Word, agent Agent) []input {
	var inputs []input
	if s.start != never {
		who := "anyone can"
		if s.isBot {
			who = "anyone's GitHub App can"
		} else if s.start == possibly {
			who = "a user without write access may be able to"
		}
		text := who + " start this job with " + display.Quote(s.trigger.Event)
		inputs = append(inputs, input{Text: text, Span: s.trigger.Span, kind: inputStart})
	}

	var origins []*origin
	if job.Action == "" {
		// A script can pass text as an argument, on standard input or in a file.
		script := job.Step.getScript()
		s.applyCheckout()
		origins = append(origins, s.findInCode(script))
	}
	isAllowed := func(command string) bool { return agent.try(model.CapabilityShell, command, "", false) != nil }
	for _, prompt := range prompts {
		origins = append(origins, s.findInValues(prompt), s.findReadCall(prompt, isAllowed))
	}
	if len(prompts) > 0 && s.start == never && isAllowed("gh issue view") {
		origins = append(origins, s.findIssueReference(prompts[0]))
	}
	if !HasUnknownPart(job.Directory) && !path.IsAbs(job.Directory) {
		origins = append(origins, s.checkout)
	}
	for _, found := range origins {
		if found != nil && !slices.ContainsFunc(inputs, func(other input) bool { return other.kind == found.kind }) {
			text := "outsiders' text reaches the agent through " + found.name
			inputs = append(inputs, input{Text: text, Span: found.span, kind: found.kind})
		}
	}
	return inputs
}

// Span returns the line that lets outsiders in.
func (e *Exposure) Span() model.Span { return cmp.Or(e.inputs[len(e.inputs)-1].Span, e.step) }

// formatPart returns the part's text with its line.
func (e *Exposure) formatPart(part Part) string {
	location := cmp.Or(part.Span, e.step).Location()
	if location.Path != e.Span().File.Path {
		return fmt.Sprintf("%s (%s)", part.Text, display.Quote(fmt.Sprintf("%s:%d", location.Path, location.Line)))
	}
	return fmt.Sprintf("%s (line %d)", part.Text, location.Line)
}

// DescribePath returns a sentence for each of the three parts of the path.
func (e *Exposure) DescribePath() []string {
	var inputs, assets []string
	for _, each := range e.inputs {
		inputs = append(inputs, e.formatPart(each.Part))
	}
	for _, asset := range e.assets[:min(len(e.assets), maxListedAssets)] {
		assets = append(assets, e.formatPart(asset))
	}
	if omitted := len(e.assets) - len(assets); omitted > 0 {
		assets = append(assets, fmt.Sprintf("%d more", omitted))
	}
	return []string{
		capitalize(strings.Join(inputs, ", and ")) + ".",
		"Without a prompt, the agent " + e.formatPart(e.action.Part) + ".",
		"The job holds " + display.JoinAnd(assets) + ".",
	}
}

// DescribeRemedy returns a sentence with the smallest change that breaks the path.
func (e *Exposure) DescribeRemedy() string {
	remedy := "To break the path, " + e.action.remedy
	if e.hasInput(inputStart) && len(e.inputs) == 1 {
		remedy += ", or let only users with write access start the job"
	}
	return remedy + "."
}

// hasInput accepts a nil Exposure.
func (e *Exposure) hasInput(kind inputKind) bool {
	return e != nil && slices.ContainsFunc(e.inputs, func(each input) bool { return each.kind == kind })
}

func capitalize(text string) string { return strings.ToUpper(text[:1]) + text[1:] }

// CompareExposures adds a grant to change if after has a path that before does not, and a note if a path is removed.
// Either may be nil.
func CompareExposures(before, after *Exposure, change *model.Change) {
	if after == nil {
		if before != nil {
			change.AddNote("fixed: outsiders can no longer control the agent")
		}
		return
	}
	isStartClosed := before.hasInput(inputStart) && !after.hasInput(inputStart)
	if isStartClosed {
		change.AddNote("fixed: outsiders can no longer start the job")
	}
	var added []string
	cause := after.action.Span
	for _, each := range after.inputs {
		// A job that outsiders could start was already about their text.
		if !before.hasInput(each.kind) && (!isStartClosed || each.kind != inputEvent) {
			added = append(added, string(each.kind))
			cause = each.Span
		}
	}
	if after.IsSevere && (before == nil || !before.IsSevere) {
		added = append(added, "unrestricted")
	}
	if len(added) == 0 {
		return
	}
	slices.Sort(added)
	grant := newTriggerGrant("exposed "+strings.Join(added, " "), "exposed to outsiders", cmp.Or(cause, after.step))
	grant.Effect = model.EffectOpenToOutsiders
	grant.Summary = "acts on their input without a prompt"
	grant.Cause.Reason = strings.TrimSuffix(strings.Join(after.DescribePath(), " "), ".")
	change.AddGrant(grant.Key, grant)
}

// Describe returns what the job's workflow gives the agent. exposure may be nil.
func (j *Job) Describe(exposure *Exposure) *model.WorkflowSummary {
	summary := &model.WorkflowSummary{}
	for _, trigger := range j.Triggers {
		summary.Triggers = append(summary.Triggers, display.Sanitize(trigger.Event))
	}
	for _, credential := range j.listCredentials() {
		summary.Secrets = append(summary.Secrets, display.Sanitize(strings.TrimPrefix(credential.name, "secrets.")))
	}
	token := slices.Clone(j.Token)
	slices.SortStableFunc(token, func(a, b Permission) int { return cmp.Compare(b.Access, a.Access) })
	for _, permission := range token {
		text := display.Sanitize(permission.String())
		switch {
		case permission.Scope == DefaultScopes:
			text = "default"
		case permission.IsAppToken:
			text += " (app)"
		}
		summary.Token = append(summary.Token, text)
	}
	if exposure != nil {
		summary.Exposure = exposure.DescribePath()
	}
	return summary
}
