package permissions

import (
	"slices"

	"agentgate/internal/model"
)

func (e *Engine) decideRead(call model.Call) verdict {
	file := resolvePath(workingDir, call.Argument)
	if v, restricted := e.findRestriction("Read", file); restricted {
		return v
	}
	if e.isWorkingPath(file) {
		reading := newVerdict(model.DecisionAllow, "reading in the working directories needs no approval")
		return reading.requireForCertainty(!e.matchesIfUnderHome(model.DecisionDeny, "Read", file))
	}
	if allowRule := e.findPathAllowRule(call.Tool, file); allowRule != nil {
		return newRuleVerdict(allowRule)
	}
	if allowRule := e.findRule(model.DecisionAllow, "Edit", file); allowRule != nil {
		return newRuleVerdict(allowRule)
	}
	return newVerdict(model.DecisionAsk, "the path is outside the working directories, and no rule allows it")
}

func (e *Engine) decideWrite(call model.Call) verdict {
	file := resolvePath(workingDir, call.Argument)
	readDenyApplies := call.Tool == "Edit" && e.release.ReadDenyStopsEdit ||
		call.Tool == "Write" && e.release.ReadDenyStopsWrite
	if denyRule := e.findRule(model.DecisionDeny, "Read", file); denyRule != nil && readDenyApplies {
		return newRuleVerdict(denyRule)
	}
	if v, restricted := e.findRestriction("Edit", file); restricted {
		return v
	}
	switch {
	case e.isMemoryPath(file):
		return newVerdict(model.DecisionAllow, "an agent writes to its own memory without approval")
	case isProtected(file):
		return askProtectedPath()
	case e.mode == "plan":
		return e.newModeVerdict(model.DecisionAsk, "the mode `plan` asks before every edit")
	}
	if allowRule := e.findPathAllowRule(call.Tool, file); allowRule != nil {
		return newRuleVerdict(allowRule)
	}
	if e.acceptsEdits() && e.isWorkingPath(file) {
		return e.allowAcceptedEdit()
	}
	if e.matchesIfUnderHome(model.DecisionAllow, "Edit", file) {
		return allowUncertain("a rule allows it if the repository is checked out in the home directory")
	}
	return askWithoutRule()
}

func askProtectedPath() verdict {
	return newVerdict(model.DecisionAsk, "a write to a protected path always needs approval")
}

func (e *Engine) allowAcceptedEdit() verdict {
	return e.newModeVerdict(model.DecisionAllow, "the mode `"+e.mode+"` allows changes in the working directories")
}

// findRestriction returns the verdict of a deny or ask rule of the group that matches the path.
func (e *Engine) findRestriction(group, file string) (verdict, bool) {
	for _, list := range []model.Decision{model.DecisionDeny, model.DecisionAsk} {
		if r := e.findRule(list, group, file); r != nil {
			return newRuleVerdict(r), true
		}
	}
	return verdict{}, false
}

// matchesIfUnderHome reports whether a rule such as Edit(~/**) would match a file of the project, if the project were
// checked out in the home directory.
func (e *Engine) matchesIfUnderHome(list model.Decision, group, file string) bool {
	return isWithin(file, workingDir) && e.findRule(list, group, homeDir+file) != nil
}

func (e *Engine) findPathAllowRule(tool, file string) *rule {
	if allowRule := e.findToolRule(model.DecisionAllow, tool); allowRule != nil {
		return allowRule
	}
	return e.findRule(model.DecisionAllow, getGoverningTool(tool), file)
}

func (e *Engine) isWorkingPath(file string) bool {
	return isWithin(file, workingDir) || e.isMemoryPath(file) || slices.ContainsFunc(e.layers, func(l *layer) bool {
		return slices.ContainsFunc(l.directories, func(dir string) bool { return isWithin(file, dir) })
	})
}

func (e *Engine) isMemoryPath(file string) bool {
	return slices.ContainsFunc(e.layers, func(l *layer) bool {
		return l.memoryDir != "" && isWithin(file, l.memoryDir)
	})
}
