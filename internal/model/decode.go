package model

import (
	"encoding/json"
)

// UnmarshalJSON also reads the changes that the first release stored. Those have no kind, and their grants have
// no risk and no typed fields.
func (c *Change) UnmarshalJSON(data []byte) error {
	type plain Change // This type has no methods, so decoding it does not come back here.
	if err := json.Unmarshal(data, (*plain)(c)); err != nil {
		return err
	}
	if c.Kind != "" {
		return nil
	}
	switch c.Status {
	case StatusPolicy:
		c.Kind = KindPolicy
	case StatusUnreadable:
		c.Kind = KindSource
	default:
		c.Kind = KindAgent
		c.BuiltIn = c.Path == ""
	}
	for i := range c.Grants {
		c.Grants[i].upgrade()
	}
	return nil
}

// upgrade fills in a grant of the first release. Its label was a tool, a capability or a digest.
func (g *Grant) upgrade() {
	g.Effect = EffectOrdinary
	switch g.Kind {
	case GrantTool:
		g.Tool = g.Label
	case GrantProgram:
		g.Effect = EffectRunsAutomatically
	case GrantGuard:
		g.Effect = EffectLosesGuard
	case GrantSource:
		g.Effect = EffectUnreadable
	case GrantPermission:
		if g.Label == "bypassPermissions" || g.Label == "default bypassPermissions" {
			g.Effect = EffectBypassesPrompts
		}
	}
	if g.Kind != GrantTool {
		g.Label = g.Summary
	}
	g.Risk = g.Effect.Risk()
}
