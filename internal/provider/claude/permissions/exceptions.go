package permissions

import (
	"slices"

	"agentgate/internal/model"
	"agentgate/internal/xslices"
)

// findExceptionGrants returns the exceptions, such as Read(!.env), whose change may allow more calls: one that is added
// to a deny or ask list, or removed from an allow list.
func (c comparison) findExceptionGrants() []Grant {
	grants := xslices.Map(findStrongerExceptions(model.DecisionAllow, c.before, c.after), func(exception *rule) Grant {
		return c.newGrant(exception, model.EffectOrdinary)
	})
	for _, list := range []model.Decision{model.DecisionDeny, model.DecisionAsk} {
		for _, exception := range findStrongerExceptions(list, c.after, c.before) {
			grants = append(grants, c.newGrant(exception, model.EffectLosesGuard))
		}
	}
	return grants
}

// findStrongerExceptions returns the exceptions that cancel more rules in engine than in other. An exception cancels
// the preceding rules, so it is stronger if other does not have it or has one of those rules after it.
func findStrongerExceptions(list model.Decision, engine, other *Engine) []*rule {
	var stronger []*rule
	for _, l := range engine.layers {
		if len(l.selectList(list).exceptions) == 0 || slices.Contains(other.layers, l) {
			continue
		}
		otherPositions := other.indexRules(list)
		latest := -1 // the highest index in other of the preceding rules
		for _, r := range l.selectList(list).rules {
			position, exists := otherPositions[r.Text]
			switch {
			case r.negated && (!exists || position < latest):
				stronger = append(stronger, r)
			case !r.negated && exists && getArgumentKind(r.group) == pathKind:
				latest = max(latest, position)
			}
		}
	}
	return stronger
}

// indexRules numbers the rules of a list through all layers, by their text.
func (e *Engine) indexRules(list model.Decision) map[string]int {
	positions := map[string]int{}
	count := 0
	for _, l := range e.layers {
		for _, r := range l.selectList(list).rules {
			positions[r.Text] = count
			count++
		}
	}
	return positions
}
