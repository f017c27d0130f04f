package github

import "context"

// A requiredCheck is a check that a branch requires, and the App that must supply it. Any App may if that is 0 or -1.
type requiredCheck struct {
	name string
	app  int64
}

// FetchCheckRequirement reports whether a ruleset or classic branch protection requires a check on a branch, and
// whether it is pinned to this App. The result from one source is valid even if the other returns an error.
func (r *Repo) FetchCheckRequirement(ctx context.Context, branch, check string) (required, pinned bool, err error) {
	sources := []func(context.Context, string) ([]requiredCheck, error){r.listRulesetChecks, r.listProtectionChecks}
	for _, read := range sources {
		checks, readErr := read(ctx, branch)
		// Prefer a transient error to a rejection, so that the caller retries.
		if readErr != nil && (err == nil || IsRejected(err)) {
			err = readErr
		}
		for _, c := range checks {
			switch {
			case c.name != check:
			case c.app <= 0:
				required = true
			case c.app == r.appID:
				return true, true, nil
			}
		}
	}
	return required, false, err
}

func (r *Repo) listRulesetChecks(ctx context.Context, branch string) ([]requiredCheck, error) {
	type rule struct {
		Parameters struct {
			Checks []struct {
				Context string `json:"context"`
				App     int64  `json:"integration_id"`
			} `json:"required_status_checks"`
		} `json:"parameters"`
	}
	rules, err := list[rule](ctx, r.client, r.formatPath("/rules/branches/%s", escapePath(branch)))
	var checks []requiredCheck
	for _, rule := range rules {
		for _, c := range rule.Parameters.Checks {
			checks = append(checks, requiredCheck{name: c.Context, app: c.App})
		}
	}
	return checks, err
}

// listProtectionChecks reads the summary that comes with a branch. The full settings need the administration
// permission.
func (r *Repo) listProtectionChecks(ctx context.Context, branch string) ([]requiredCheck, error) {
	type summary struct {
		Protection struct {
			Required struct {
				Enforcement string `json:"enforcement_level"`
				Checks      []struct {
					Context string `json:"context"`
					App     int64  `json:"app_id"`
				} `json:"checks"`
			} `json:"required_status_checks"`
		} `json:"protection"`
	}
	response, err := get[summary](ctx, r.client, r.formatPath("/branches/%s", escapePath(branch)))
	if IsNotFound(err) || response.Protection.Required.Enforcement == "off" {
		return nil, nil
	}
	var checks []requiredCheck
	for _, c := range response.Protection.Required.Checks {
		checks = append(checks, requiredCheck{name: c.Context, app: c.App})
	}
	return checks, err
}
