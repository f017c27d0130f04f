package workflow

import (
	"slices"
	"strings"
)

const (
	// permissionCheckKeywords occur in the API calls, variables and names of actions that test a user's access.
	permissionCheckKeywords = `collaboratorpermission checkcollaborator /collaborators/ membership /members/
		author_association authorassociation user-permission actor-permission check-permission has-permission
		permission-check allowed_users allowedusers authorized_users authorizedusers trusted_users`
	// authorListKeywords name a list of logins, in a step that also reads the author's.
	authorListKeywords = "whitelist allowlist allowed_authors trusted_authors"
	authorKeywords     = `issue.user.login issue.author_association pull_request.user.login pr.user.login
		pull_request.author_association pr.author_association`
	actorNames = ".actor _actor sender. comment.user comment.author_"
	// forkKeywords occur in a test of whether a pull request comes from a fork.
	forkKeywords = "repo.fork is_fork isfork is-fork crossrepo cross_repo same_repo samerepo same-repo"
	// headKeywords read the repository of a pull request's branch, which a checkout of a fork needs as well.
	headKeywords    = "head.repo.full_name head_repository.full_name headrepository head_repo"
	failureKeywords = "exit setfailed throw require"
)

// stepChecks says whom the steps before an agent keep out. They are recognized by keywords.
type stepChecks struct {
	// hasActorCheck is set if a step tests the actor's access, and can stop the job.
	hasActorCheck bool
	// authorChecks and forkChecks contain the condition of each step that does so for the author, or for a fork.
	authorChecks, forkChecks []Gate
}

// runsAny reports whether a step with one of the conditions can run in s.
func (s scenario) runsAny(conditions []Gate) bool {
	return slices.ContainsFunc(conditions, func(condition Gate) bool { return condition.evaluate(s) != never })
}

func (j *Job) findStepChecks() stepChecks {
	var outputs string // the outputs that the agent's conditions read
	for _, predicate := range slices.Concat(j.Gate.Alternatives...) {
		if strings.Contains(predicate.subject, ".outputs.") {
			outputs += " " + predicate.subject
		}
	}
	var checks stepChecks
	for _, step := range j.listPrecedingSteps() {
		text := strings.ToLower(step.Value.Canonical())
		script := strings.ToLower(step.getScript().Text)
		if outputs != "" || containsAny(text, failureKeywords) || script == "" {
			testsAccess := containsAny(text, permissionCheckKeywords)
			checks.hasActorCheck = checks.hasActorCheck || testsAccess
			testsAuthor := containsAny(text, authorKeywords) && !containsAny(text, actorNames) &&
				(testsAccess || containsAny(text, authorListKeywords))
			if testsAuthor {
				checks.authorChecks = append(checks.authorChecks, readGate(step.Value.Get("if")))
			}
		}
		isRead := containsAny(outputs, "steps."+strings.ToLower(step.Value.Get("id").Str())+". needs."+
			strings.ToLower(step.Definition.ID)+".")
		if failsForForks(step, script) || isRead && findForkTest(script) >= 0 {
			checks.forkChecks = append(checks.forkChecks, readGate(step.Value.Get("if")))
		}
	}
	return checks
}

// findForkTest returns the offset of the first line of script that tests for a fork, or -1.
func findForkTest(script string) int {
	offset := 0
	for line := range strings.Lines(script) {
		if containsAny(line, forkKeywords+" "+headKeywords) && containsAny(line, "== != if( [") ||
			containsAny(line, forkKeywords) && strings.Contains(line, "if ") {
			return offset
		}
		offset += len(line)
	}
	return -1
}

// failsForForks reports whether step, whose code is script, fails the job directly after a test for a fork.
func failsForForks(step *Step, script string) bool {
	const maxBranchLines = 6
	if !containsAny(strings.ToLower(step.Value.Get("if").Str()), forkKeywords+" "+headKeywords) {
		offset := findForkTest(script)
		if offset < 0 {
			return false
		}
		script = script[offset:]
	}
	lines := strings.SplitN(script, "\n", maxBranchLines+1)
	branch := strings.Join(lines[:min(len(lines), maxBranchLines)], "\n")
	return strings.Contains(branch, "exit 1") || containsAny(branch, "setfailed throw")
}
