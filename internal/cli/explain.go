package cli

import (
	"fmt"
	"strings"

	"agentgate/internal/builtin"
	"agentgate/internal/display"
)

// Explain is the explain command.
type Explain struct {
	Rule string `arg:"" optional:"" help:"A rule's id. Without one, all rules are listed." predictor:"rule"`
}

// Run prints a rule's documentation.
func (c *Explain) Run(env *Env) error {
	if c.Rule == "" {
		env.newTerminal().WriteRules(builtin.Engine().Rules.ListRules())
		return nil
	}
	if rule := builtin.Engine().Rules.FindRule(strings.ToLower(c.Rule)); rule != nil {
		env.newTerminal().WriteRule(rule)
		return nil
	}
	if nearest, ok := display.FindNearest(c.Rule, builtin.Engine().Rules.ListIDs()); ok {
		return fmt.Errorf("there is no rule %s; did you mean `%s`?", display.Quote(c.Rule), nearest)
	}
	return fmt.Errorf("there is no rule %s; `agentgate explain` lists them", display.Quote(c.Rule))
}
