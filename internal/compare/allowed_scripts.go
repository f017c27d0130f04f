package compare

import (
	"slices"

	"agentgate/internal/secret"

	"agentgate/internal/display"
	"agentgate/internal/model"
)

// CompareAllowedScripts returns a grant for each script that a permission rule runs without a prompt and whose code
// changed. A program's Name is its rule. A rule in ruleGrants also gets one, so that its approval covers one version.
func (c *Comparer) CompareAllowedScripts(before, after []Program, ruleGrants []model.Grant) []model.Grant {
	scripts := toPointers(after)
	matching := NewMatching(toPointers(before), scripts)
	matching.MatchBy(func(script *Program) string { return script.Name })
	matching.MatchBy((*Program).getScriptPath)
	matching.MatchBy(func(script *Program) string { return script.Code.Version })

	var grants []model.Grant
	for _, script := range scripts {
		if script.getScriptPath() == "" {
			continue
		}
		previous := matching.Predecessors[script]
		name := display.Quote(script.getScriptPath())
		rule := display.Quote(secret.MaskNamed("", script.Name))
		key := model.Digest("allowed script", script.getScriptPath(), script.Code.Version)
		grant := script.newGrant(key, "script "+script.getScriptPath(), "runs this version of "+name+" through "+rule)
		grant.Program.Name = grant.Program.Command
		grant.Effect = model.EffectOrdinary
		isGranted := func(other model.Grant) bool {
			return other.Kind == model.GrantPermission && other.Rule == display.Sanitize(script.Name)
		}
		switch {
		case previous != nil && RunsOtherCode(previous.Code, script.Code):
			grant.Summary = "runs a changed " + name + " without a prompt, through " + rule
			c.AddDifference(&grant, &Program{Code: previous.Code}, &Program{Code: script.Code})
		case previous != nil || !slices.ContainsFunc(ruleGrants, isGranted):
			continue
		}
		grants = append(grants, grant)
	}
	return grants
}

// getScriptPath returns the program's first entry point, or "".
func (p *Program) getScriptPath() string {
	if files := p.Code.ListEntryPoints(); len(files) > 0 {
		return files[0].Path
	}
	return ""
}
