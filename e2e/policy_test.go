package e2e

import (
	"testing"

	"agentgate/internal/dev/fakehub"
)

const noShell = "forbid: [{capabilities: shell, reason: No shells.}]\n"

func newOrgPolicy(text string) files { return files{"agentgate.yml": text} }

func TestARepositoryRelaxesPolicyOnlyWhereAllowed(t *testing.T) {
	env := newTestEnvironment(t)
	org := env.addNamedRepo(".github", newOrgPolicy(noShell))
	repo := env.addRepo(readOnlyAgent, files{repoPolicyPath: "mode: report-only\nforbid: [{tools: WebFetch}]"})
	pull := repo.Propose(agentWithBash)
	env.expectConclusion(
		pull,
		failure,
		"No shells.",
		"`acme/.github:agentgate.yml` and `acme/app:.github/agentgate.yml`",
	)
	env.expectConclusion(pull, failure, "Line 1 of `.github/agentgate.yml` has no effect")
	env.expectConclusion(repo.Propose(formatAgent("tools: WebFetch")), failure, "Policy forbids `WebFetch`")
	env.expectConclusion(repo.Propose(readme), success, "acme/.github:agentgate.yml")

	allowing := org.Propose(newOrgPolicy(noShell + "allow-loosening: [mode]"))
	env.expectConclusion(allowing, actionRequired, "lets repositories relax `mode`")
	allowing.Merge("admin")
	env.expectConclusion(pull, "neutral", "Report only")
}

func TestAPullRequestCannotConfigureItsOwnReview(t *testing.T) {
	env := newTestEnvironment(t)
	repo := env.addRepo(readOnlyAgent, files{repoPolicyPath: noShell})
	relaxation := repo.Propose(mergeFiles(agentWithBash, files{repoPolicyPath: "mode: report-only\nignore: .claude"}))
	env.expectConclusion(relaxation, failure, "No shells.", "policy is relaxed")
	broken := repo.Propose(files{repoPolicyPath: noShell + "mdoe: enforce"})
	assertEqual(
		t,
		"a broken policy",
		formatAnnotations(env.expectConclusion(broken, failure, "did you mean `mode`")),
		repoPolicyPath+":2 failure",
	)
	suppressing := repo.Propose(formatAgent("# agentgate-ignore: unknown-tool fine\ntools: Read, Grap"))
	env.expectConclusion(suppressing, actionRequired, "an error is suppressed")

	// Nor can a branch that anyone may write stand in for the default branch's policy.
	repo.Push("author", "lenient", files{repoPolicyPath: fakehub.Delete})
	env.expectConclusion(repo.Open(fakehub.Proposal{Base: "lenient", Files: agentWithBash}), failure, "No shells.")
}

func TestAnInvalidPolicyFallsBackToItsLastValidVersion(t *testing.T) {
	env := newTestEnvironment(t)
	org := env.addNamedRepo(".github", newOrgPolicy(noShell))
	repo := env.addRepo(readOnlyAgent)
	org.Push("admin", "main", newOrgPolicy("forbid: ["))
	env.expectConclusion(repo.Propose(agentWithBash), failure, "No shells.", "is invalid", "last valid version")

	org.RemoveFromInstallation()
	env.expectConclusion(repo.Propose(formatAgent("tools: Bash")), failure, "No shells.", "cannot be read")
}

func TestADeletedPolicyNoLongerApplies(t *testing.T) {
	env := newTestEnvironment(t)
	org := env.addNamedRepo(".github", newOrgPolicy(noShell))
	pull := env.addRepo(readOnlyAgent).Propose(agentWithBash)
	env.expectConclusion(pull, failure)
	org.Push("admin", "main", newOrgPolicy(fakehub.Delete))
	env.expectConclusion(pull, actionRequired, "default policy")
}

func TestWithNoValidPolicyAgentChangesFailClosed(t *testing.T) {
	env := newTestEnvironment(t)
	repo := env.addRepo(readOnlyAgent, files{repoPolicyPath: "mode: report-only\nforbid: ["})
	harmless := repo.Propose(formatAgent("tools: Read, Grep"))
	env.expectConclusion(harmless, failure, "could not be completed", "is invalid")
	env.expectConclusion(repo.Propose(readme), success, "is invalid")
	repair := repo.Propose(files{repoPolicyPath: noShell})
	env.expectConclusion(repair, success)
	repair.Merge("maintainer")
	env.expectConclusion(harmless, success)
}

func TestAnUnreachablePolicy(t *testing.T) {
	env := newTestEnvironment(t)
	env.addNamedRepo(".github", newOrgPolicy(noShell))
	repo := env.addRepo(readOnlyAgent)
	env.injectFault("GET /.github/contents/agentgate.yml", fakehub.ServerError, -1)
	pull := repo.Propose(agentWithBash)
	env.waitUntil("a check", func() bool { return pull.Check().Conclusion != "" })
	env.assertContains(pull.Check().Output.Summary, "No shells.", "cannot be read")
	env.clearFaults()
	env.assertNotContains(env.expectConclusion(pull, failure).Output.Summary, "cannot be read")
}
