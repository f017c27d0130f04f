package opencode

import (
	"slices"
	"strings"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/provider/base"
	"agentgate/internal/source"
)

// maxCheckedRules bounds the search for overridden rules, whose cost is quadratic.
const maxCheckedRules = 1000

// validateConfig returns the reason for which OpenCode rejects a configuration file, or nil.
func validateConfig(root *source.Value) *model.Problem {
	if field := root.Field("permissions"); field.Value.Is(source.Map) {
		return model.NewProblem(field.Span, "the key is `permission`, not `permissions`")
	}
	for _, server := range listEnabledServers(root) {
		if command := server.Value.Get("command"); command.Is(source.String) && server.Value.Get("enabled") == nil {
			return model.NewProblem(command.Span, "a server's `command` must be a list")
		}
	}
	return validatePermissions(root)
}

func validatePermissions(root *source.Value) *model.Problem {
	if tools := root.Get("tools"); tools.Is(source.String) || tools.Is(source.List) {
		return model.NewProblem(tools.Span, "`tools` must be a map from names to booleans")
	}
	for _, permission := range expandAction(root.Get("permission")).Entries() {
		if permission.Key == "webfetch" && permission.Value.Is(source.Map) {
			return model.NewProblem(permission.Span, "`webfetch` takes an action, not patterns")
		}
		for _, entry := range expandAction(permission.Value).Entries() {
			if action := entry.Value.Text; !isAction(action) && !strings.Contains(action, "{") {
				return model.NewProblem(entry.Value.Span, "%s is not `allow`, `ask` or `deny`", display.Quote(action))
			}
		}
	}
	return nil
}

// checkPermissions reports the restrictions of a configuration or an agent that have no effect.
func checkPermissions(loader *base.Loader, subject model.Subject, root *source.Value) {
	if field := root.Field("permision"); field.Value != nil {
		loader.Report("ignored-restriction", subject, field.Span, "OpenCode ignores this key. Write `permission`.")
	}
	rules := listRules(root)
	if len(rules) > maxCheckedRules {
		return
	}
	document := evaluator{Rules: rules}
	for i, each := range rules {
		if each.Decision == model.DecisionAllow {
			continue
		}
		text := display.Quote(each.formatText())
		intended := findIntendedPermission(each.Permission)
		overridingIndex := slices.IndexFunc(rules[i+1:], func(later rule) bool {
			return model.MatchGlob(later.Permission, each.Permission) && model.MatchGlob(later.Pattern, each.Pattern)
		})
		// The pattern, read as an argument, stands for the calls that it matches.
		isAllowed := func(permission string) bool {
			return document.evaluate(permission, each.Pattern).Decision == model.DecisionAllow
		}
		switch {
		case intended != "" && isAllowed(intended):
			loader.Report(
				"dead-rule",
				subject,
				each.span,
				"OpenCode has no permission %s, so this restricts nothing. Write %s.",
				display.Quote(each.Permission),
				display.Quote(intended),
			)
		case overridingIndex >= 0 && isAllowed(each.Permission):
			loader.Report("dead-rule", subject, each.span,
				"The %s rule %s never applies, because the last matching rule wins. Move it below %s.",
				each.Decision, text, display.Quote(rules[i+1+overridingIndex].formatText()))
		case (each.Permission == "read" || each.Permission == "edit") && strings.HasPrefix(each.Pattern, "./"):
			loader.Report("dead-rule", subject, each.span, "%s matches no path. Remove the leading `./`.", text)
		}
	}
}
