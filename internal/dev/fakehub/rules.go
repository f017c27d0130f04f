package fakehub

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
)

// A rule is one rule of a ruleset. Every rule applies to the default branch.
type rule struct {
	Type       string `json:"type"`
	Parameters struct {
		Checks []requiredCheck `json:"required_status_checks,omitempty"`
	} `json:"parameters"`
}

type requiredCheck struct {
	Name string `json:"context"`
	App  int64  `json:"integration_id,omitempty"` // 0 for any
}

// RequireCheck sets a ruleset that only requires the check: from that App, or with 0 from any.
func (r *Repo) RequireCheck(app int64) {
	defer r.hub.lock()()
	required := rule{Type: "required_status_checks"}
	required.Parameters.Checks = []requiredCheck{{Name: Slug, App: app}}
	r.rules = []rule{required}
}

// SetRuleset applies a ruleset, in the JSON that GitHub's API takes, to the default branch.
func (r *Repo) SetRuleset(text []byte) error {
	var ruleset struct {
		Rules []rule `json:"rules"`
	}
	if err := json.Unmarshal(text, &ruleset); err != nil {
		return err
	}
	defer r.hub.lock()()
	r.rules = ruleset.Rules
	return nil
}

// CheckPush returns why the ruleset would reject a direct push of a commit to the default branch, or nil. Required
// checks alone do not reject a commit on which they have passed, whichever base they were run against.
func (r *Repo) CheckPush(sha string) error {
	conclusion := r.Check(sha).Conclusion
	defer r.hub.lock()()
	for _, rule := range r.rules {
		switch {
		case rule.Type == "pull_request":
			return errors.New("changes must be made through a pull request")
		case rule.Type == "required_status_checks" && !slices.Contains(passingConclusions, conclusion):
			return errors.New("a required status check has not passed")
		}
	}
	return nil
}

// Protection is the check that classic branch protection requires.
type Protection struct {
	Check string
	App   *int64 // nil for any
	Off   bool
}

// SetProtection gives the default branch classic protection.
func (r *Repo) SetProtection(protection Protection) {
	defer r.hub.lock()()
	r.protection = &protection
}

func (h *Hub) addRuleRoutes(route router) {
	route("GET "+repoPath+"/rules/branches/{branch...}", h.requirePermission("metadata:read", listRules))
	route("GET "+repoPath+"/branches/{branch...}", h.requirePermission("contents:read", getBranch))
}

func listRules(r *request) (int, any) {
	if r.repo.installation.freePlan && !r.repo.public {
		return newErrorResponse(
			http.StatusForbidden,
			"Upgrade to GitHub Pro or make this repository public to enable this feature.",
		)
	}
	rules := []rule{{Type: "a_type_newer_than_go_github"}}
	if r.PathValue("branch") == r.repo.defaultBranch {
		rules = append(rules, r.repo.rules...)
	}
	return http.StatusOK, rules
}

func getBranch(r *request) (int, any) {
	name := r.PathValue("branch")
	sha := r.repo.getVisibleTip(name)
	if sha == "" {
		return newNotFoundResponse()
	}
	required := object{"enforcement_level": "off", "checks": []object{}}
	protection := cmp.Or(r.repo.protection, &Protection{})
	if protection.Check != "" && name == r.repo.defaultBranch {
		required["checks"] = []object{{"context": protection.Check, "app_id": protection.App}}
		if !protection.Off {
			required["enforcement_level"] = "non_admins"
		}
	}
	return http.StatusOK, object{
		"name":       name,
		"commit":     object{"sha": sha},
		"protection": object{"required_status_checks": required},
	}
}
