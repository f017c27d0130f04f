package workflow

import (
	"slices"
	"strings"

	"agentgate/internal/shell"
)

// environmentPrefix starts the text of the predicate that stands for an environment's reviewers.
const environmentPrefix = "environment: "

// outsiderAssociations are the values of author_association that need no access. Anyone can have the first.
var outsiderAssociations = []string{"none", "first_time_contributor", "first_timer", "contributor"}

// A role is a person's relation to an event.
type role uint8

const (
	roleNone   role = iota
	roleActor       // caused the event, and wrote its comment or review
	roleAuthor      // wrote the issue, the pull request or the discussion
)

// findRole returns whose identity an expression tests.
func findRole(expression string) role {
	switch {
	case containsAny(expression, ".body .title .label"):
		return roleNone
	case containsAny(expression, ".actor _actor .sender. .comment.user. .comment.author_ .review.user. .review.author_"):
		return roleActor
	case containsAny(expression, ".user. .author_association .head.repo .head_repository"):
		return roleAuthor
	}
	return roleNone
}

// isSameUserTest reports whether expression compares the actor with the author.
func isSameUserTest(expression string) bool {
	left, right, _ := strings.Cut(expression, " == ")
	return findRole(left) != roleNone && findRole(right) != roleNone && findRole(left) != findRole(right)
}

// A likelihood says whether a scenario passes a check.
type likelihood uint8

const (
	never    likelihood = iota
	possibly            // it depends on a setting or a value that is not in the repository
	always
)

func newLikelihood(holds bool) likelihood {
	if holds {
		return always
	}
	return never
}

// A scenario is one way in which an event can involve a user without write access.
type scenario struct {
	event, activity string
	// isActor and isAuthor give the outsider's roles. A user with write access has the others.
	isActor, isAuthor bool
	association       string
	isBot             bool
	isPullRequest     bool
	// neutralSteps contains "steps.ID" for each earlier step whose outputs do not depend on who the actor is.
	neutralSteps map[string]bool
}

// listActivities returns the activity types of event that its author can cause, and those that another user can.
// Each list is separated by spaces, and "-" stands for an event without types.
func listActivities(event string) (byAuthor, byOther string) {
	switch event {
	case "issues":
		return "opened edited reopened closed", "labeled assigned"
	case "discussion":
		return "created edited", "labeled"
	case "pull_request_target":
		return "opened synchronize edited reopened ready_for_review closed", "labeled assigned review_requested"
	case "issue_comment", "discussion_comment":
		return "created edited", "created edited"
	case "pull_request_review", "pull_request_review_comment":
		// A run for a fork's pull request has no secrets, so the author is not an outsider.
		return "", "submitted created edited"
	case "workflow_run":
		return "completed requested in_progress", ""
	case "fork", "watch":
		return "- started", ""
	}
	return "", ""
}

// listScenarios returns the scenarios of trigger, each with the default association.
func listScenarios(trigger Trigger) []scenario {
	var scenarios []scenario
	add := func(activities string, isActor, isAuthor bool) {
		for activity := range strings.FieldsSeq(activities) {
			if len(trigger.Types) > 0 && !slices.Contains(trigger.Types, activity) {
				continue
			}
			s := scenario{event: trigger.Event, activity: activity, isActor: isActor, isAuthor: isAuthor}
			s.isPullRequest = containsAny(trigger.Event, "pull_request workflow_run")
			scenarios = append(scenarios, s)
			if trigger.Event == "issue_comment" {
				s.isPullRequest = true
				scenarios = append(scenarios, s)
			}
		}
	}
	if trigger.Event == "workflow_run" && trigger.hasBranchFilter {
		return nil // It follows a workflow of the repository's own branches.
	}
	byAuthor, byOther := listActivities(trigger.Event)
	add(byAuthor, true, true)
	if containsAny(trigger.Event, "comment review") {
		add(byOther, true, false)
	}
	if byAuthor != "" {
		add(byOther, false, true)
	}
	return scenarios
}

// evaluate returns whether the predicate holds in s.
func (p Predicate) evaluate(s scenario) likelihood {
	test := func(actual string) likelihood {
		if p.operator == operatorOpaque {
			return possibly
		}
		return newLikelihood(p.accepts(actual))
	}
	testTruth := func(actual bool) likelihood { return newLikelihood(actual != p.isNegated) }
	switch p.subject {
	case "false":
		return never
	case "github.event_name":
		return test(s.event)
	case "github.event.action":
		return test(s.activity)
	case "github.event.workflow_run.event":
		return test("pull_request")
	case "github.event.issue.pull_request":
		return testTruth(s.event == "issue_comment" && s.isPullRequest)
	case "github.event.workflow_run.pull_requests[0]": // empty for a fork
		return testTruth(false)
	case "github.event.pull_request.merged": // a maintainer has accepted the content
		return testTruth(false)
	case "github.event.repository.private":
		return testTruth(false)
	case "github.event.repository.visibility":
		return test("public")
	case "github.event.label.name":
		if s.activity != "labeled" {
			return test("")
		}
	}

	subjectRole := findRole(p.subject)
	step, _, _ := strings.Cut(p.subject, ".outputs.")
	switch {
	case s.neutralSteps[step]:
		return always
	case subjectRole == roleNone && (!p.ChecksActor || p.isNegated && strings.Contains(p.subject, "label")):
		return always
	case subjectRole == roleNone && containsAny(p.subject, "label assignee") && s.isActor:
		return never // A maintainer has to act first.
	case subjectRole == roleNone:
		return possibly
	case p.operator == operatorOpaque && isSameUserTest(p.subject):
		return testTruth(s.isActor == s.isAuthor)
	case subjectRole == roleActor && !s.isActor, subjectRole == roleAuthor && !s.isAuthor:
		return always
	case p.operator == operatorOpaque:
		// A field such as `head.repo.fork` is set. A comparison with a value that is not a literal fails.
		return testTruth(!containsAny(p.subject, "== ("))
	case strings.HasSuffix(p.subject, "author_association"):
		return test(s.association)
	case strings.HasSuffix(p.subject, ".type") && s.isBot:
		return test("bot")
	case strings.HasSuffix(p.subject, ".type"):
		return test("user")
	case s.isBot:
		return test("\x00[bot]")
	}
	return test("\x00") // a login that no list contains
}

// evaluate returns whether the gate lets s through, for the most favourable association.
func (g Gate) evaluate(s scenario) likelihood {
	if len(g.Alternatives) == 0 {
		return always
	}
	best := never
	for i, association := range outsiderAssociations {
		s.association = association
		for _, alternative := range g.Alternatives {
			result := always
			if i > 0 {
				result = possibly
			}
			for _, predicate := range alternative {
				result = min(result, predicate.evaluate(s))
			}
			best = max(best, result)
		}
	}
	return best
}

// An audience says how users without write access can take part in a job's runs.
type audience struct {
	// start says whether they can start the job by trigger.
	start   likelihood
	trigger Trigger
	isBot   bool
	// writesIssue and writesPullRequest are set if a run can be about an item that they wrote.
	writesIssue, writesPullRequest bool
	// hasHead is set if the payload of such a run describes the pull request. That of a comment does not.
	hasHead bool
}

// findAudience evaluates the job's triggers, conditions and permission checks.
func (j *Job) findAudience() audience {
	var result audience
	checks := j.findStepChecks()
	neutralSteps := j.findNeutralSteps()
	for _, trigger := range j.Triggers {
		for _, s := range listScenarios(trigger) {
			if s.isAuthor && s.runsAny(checks.authorChecks) {
				continue
			}
			s.neutralSteps = neutralSteps
			passes := j.Gate.evaluate(s)
			if s.isActor {
				var accepts likelihood
				accepts, s.isBot = j.acceptsOutsiders()
				passes = min(j.Gate.evaluate(s), accepts, newLikelihood(!checks.hasActorCheck))
			}
			// The workflow that precedes a workflow_run may not run for forks. A fork or a star carries no text.
			isSkipped := s.isPullRequest && s.isAuthor && (j.SkipsForks || s.runsAny(checks.forkChecks))
			if isSkipped || shell.ContainsWord("workflow_run fork watch", s.event) {
				passes = min(passes, possibly)
			}
			// Without a fork, an outsider can still open a pull request between the repository's own branches.
			if passes == never || isSkipped && (!s.isActor || s.event == "workflow_run") {
				continue
			}
			if s.isActor && passes > result.start {
				result.start, result.trigger, result.isBot = passes, trigger, s.isBot
			}
			result.writesIssue = result.writesIssue || s.isAuthor && !s.isPullRequest
			result.writesPullRequest = result.writesPullRequest || s.isAuthor && s.isPullRequest
			result.hasHead = result.hasHead || s.isAuthor && s.isPullRequest && s.event != "issue_comment"
		}
	}
	return result
}

// findNeutralSteps finds the earlier inline scripts that reference no account, label, other step or other program.
func (j *Job) findNeutralSteps() map[string]bool {
	const keywords = `actor user author sender login owner label permission member steps. needs. secrets. vars. ./ .sh
		.js .py curl`
	neutralSteps := map[string]bool{}
	for _, step := range j.Step.ListEarlier() {
		if step.Value.Get("run") != nil && !containsAny(strings.ToLower(step.Value.Canonical()), keywords) {
			neutralSteps["steps."+strings.ToLower(step.Value.Get("id").Str())] = true
		}
	}
	return neutralSteps
}

// acceptsOutsiders evaluates the step's own actor check. isBot is set if only a GitHub App, which anyone can create,
// passes it.
func (j *Job) acceptsOutsiders() (result likelihood, isBot bool) {
	if !j.ChecksActor {
		return always, false
	}
	for _, user := range j.AllowedUsers {
		switch {
		case user.Text == "*" || strings.HasPrefix(user.Text, "${{ github.") && !containsAny(user.Text, "&& _owner"):
			return always, false
		case containsAny(user.Text, "* github.actor .login .outputs."):
			result = possibly
		}
	}
	if result == never && slices.ContainsFunc(j.AllowedBots, func(bot Word) bool { return bot.Text == "*" }) {
		return possibly, true
	}
	return result, false
}

// listPrecedingSteps returns the steps of the jobs that j needs, directly or not, and then its own earlier steps.
func (j *Job) listPrecedingSteps() []*Step {
	if j.Step == nil {
		return nil
	}
	byID := map[string][]*Definition{}
	for _, definition := range j.Definitions {
		for outer := definition; outer != nil; outer = outer.Caller {
			byID[outer.ID] = append(byID[outer.ID], definition)
		}
	}
	var steps []*Step
	isVisited := map[*Definition]bool{j.Step.Definition: true}
	var visitNeeds func(definition *Definition)
	visitNeeds = func(definition *Definition) {
		for outer := definition; outer != nil; outer = outer.Caller {
			for _, id := range listScalars(outer.Value.Get("needs")) {
				for _, required := range byID[id.Text] {
					if !isVisited[required] {
						isVisited[required] = true
						visitNeeds(required)
						steps = append(steps, required.Steps...)
					}
				}
			}
		}
	}
	visitNeeds(j.Step.Definition)
	return append(steps, j.Step.ListEarlier()...)
}

// isNeverTrue reports whether the job is disabled with `if: false`.
func (g Gate) isNeverTrue() bool {
	return len(g.Alternatives) > 0 && !slices.ContainsFunc(g.Alternatives, func(alternative []Predicate) bool {
		return !impliesPredicate(alternative, newOpaquePredicate("false"))
	})
}
