package diff

import (
	"agentgate/internal/compare"
	"agentgate/internal/model"
	"agentgate/internal/provider/claude/catalog"
	"agentgate/internal/provider/claude/permissions"
	"agentgate/internal/provider/claude/toolset"
	"agentgate/internal/xslices"
)

// CompareAccess returns the grants that after has over before by its tools and rules, and by running in afterMode
// instead of beforeMode. It needs no tree, so the grants have no cause.
func CompareAccess(release *catalog.Release, before, after toolset.Access, beforeMode, afterMode string) []model.Grant {
	grants := xslices.Map(after.ListToolsBeyond(before.ToolAccess), func(tool string) model.Grant {
		return compare.NewToolGrant(tool, release.GetCapability(tool))
	})
	previous, current := toolset.PermissionMode{Name: beforeMode}, toolset.PermissionMode{Name: afterMode}
	if current.IsWiderThan(previous) {
		grants = append(grants, newModeGrant(previous, current, after))
	}
	for _, grant := range permissions.FindGrants(before.Engine, after.Engine) {
		grants = append(grants, newRuleGrant(grant, model.NewCause))
	}
	var change model.Change
	change.AddGrants(grants)
	return change.Grants
}
