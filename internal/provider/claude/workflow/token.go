package workflow

import (
	"slices"
	"strings"

	"agentgate/internal/model"
	"agentgate/internal/workflow"
)

const appPermissionsReason = "without `github_token`, the action uses a token of the Claude GitHub App"

// canGetAppToken reports whether token includes OIDC, which a job needs to get a token of the Claude GitHub App.
func canGetAppToken(token []workflow.Permission) bool {
	required := workflow.Permission{Scope: "id-token", Access: workflow.WriteAccess}
	return slices.ContainsFunc(token, func(permission workflow.Permission) bool { return permission.Covers(required) })
}

// newAppToken returns the permissions that the action requests from the Claude GitHub App without `github_token`.
func newAppToken(step model.Span) []workflow.Permission {
	var token []workflow.Permission
	for _, scope := range []string{"contents", "issues", "pull-requests"} {
		token = append(
			token,
			workflow.Permission{
				Scope:      scope,
				Access:     workflow.WriteAccess,
				Span:       step,
				IsAppToken: true,
				Reason:     appPermissionsReason,
			},
		)
	}
	return token
}

// addAppPermissions reads the input that requests more permissions from the Claude GitHub App.
func (b *builder) addAppPermissions(_ string, input workflow.Word) {
	token := slices.Clone(b.Token)
	for _, line := range input.Split("\n") {
		scope, level, _ := strings.Cut(line.Text, ":")
		token = append(token, workflow.Permission{
			Scope:      strings.ReplaceAll(strings.TrimSpace(scope), "_", "-"),
			Access:     workflow.ParseAccessLevel(strings.TrimSpace(level)),
			Span:       line.Span,
			IsAppToken: true,
			Reason:     appPermissionsReason,
		})
	}
	b.Token = token
}
