package compare

import (
	"cmp"
	"slices"
	"strings"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/program"
	"agentgate/internal/xslices"
)

// hookTrigger is what starts a hook.
type hookTrigger struct {
	event, matcher string
}

func (p *Program) getTrigger() hookTrigger { return hookTrigger{event: p.Name, matcher: p.Matcher} }

func (p *Program) getHookKey() string { return p.HookKey(p.Name, p.Matcher) }

// CompareHooks returns a grant for each hook that is new or changed, and for each guard that is lost.
func (c *Comparer) CompareHooks(before, after []Program, locate LocateFunc) []model.Grant {
	if len(before)+len(after) == 0 {
		return nil
	}
	hooks := toPointers(after)
	matching := NewMatching(toPointers(before), hooks)
	matching.MatchBy((*Program).getHookKey)
	matching.MatchBy(func(hook *Program) [2]string { return [2]string{hook.Name, hook.Line()} })
	matching.MatchBy(func(hook *Program) [2]string {
		return [2]string{hook.Name, hook.Code.SummarizeCommand(hook.Definition).Digest + hook.Code.Version}
	})
	matching.MatchBy((*Program).getTrigger)

	successors := map[string]*Program{} // by the key of the base's hook
	for _, hook := range hooks {
		if previous := matching.Predecessors[hook]; previous != nil {
			successors[previous.getHookKey()] = hook
		}
	}
	grants := c.listHookGrants(hooks, matching.Predecessors, indexMatchers(before, false))
	guardMatchers := indexMatchers(after, true)
	for _, guard := range toPointers(before) {
		if successor := successors[guard.getHookKey()]; guard.IsGuard && isGuardLost(guard, successor, guardMatchers) {
			grants = append(grants, newLostGuardGrant(guard, successor, locate))
		}
	}
	return grants
}

// A matcherIndex contains the matchers with which each program runs, by getHandlerKey.
type matcherIndex map[string][]string

func indexMatchers(hooks []Program, onlyGuards bool) matcherIndex {
	index := matcherIndex{}
	for _, hook := range toPointers(hooks) {
		if hook.IsGuard || !onlyGuards {
			index[hook.getHandlerKey()] = append(index[hook.getHandlerKey()], hook.Matcher)
		}
	}
	return index
}

// covers reports whether the program of hook runs for every call that matcher selects, in one entry or several.
func (i matcherIndex) covers(hook *Program, matcher string) bool {
	matchers := i[hook.getHandlerKey()]
	if slices.ContainsFunc(matchers, func(other string) bool { return coversMatcher(other, matcher) }) {
		return true
	}
	return len(matchers) > 1 && isNameList(matcher) && coversMatcher(strings.Join(matchers, "|"), matcher)
}

func (p *Program) getHandlerKey() string {
	return model.Digest(p.Name, p.Key(), p.FormatEmptyFields(), p.Code.Version)
}

// listHookGrants reports an edit of code that several hooks share once, for the first of them.
func (c *Comparer) listHookGrants(
	hooks []*Program,
	predecessors map[*Program]*Program,
	base matcherIndex,
) []model.Grant {
	var grants []model.Grant
	indexes := map[string]int{} // in grants, by the edit
	sharedCounts := map[int]int{}
	for _, hook := range hooks {
		previous := predecessors[hook]
		if previous == nil && base.covers(hook, hook.Matcher) ||
			previous != nil && !hasHookChanged(previous, hook, base) {
			continue
		}
		grant := c.newHookGrant(previous, hook)
		if edit := identifySharedEdit(previous, hook); edit != "" {
			edit += string(grant.Effect)
			if index, isReported := indexes[edit]; isReported {
				sharedCounts[index]++
				continue
			}
			indexes[edit] = len(grants)
		}
		grants = append(grants, grant)
	}
	for index, count := range sharedCounts {
		grants[index].Summary += ", and the same code in " + display.FormatCount(count, "other hook")
	}
	return grants
}

// identifySharedEdit returns a digest of the changed files, or "" if more than the content of files changed.
func identifySharedEdit(previous, hook *Program) string {
	if previous == nil || previous.getHookKey() != hook.getHookKey() || len(previous.Code.Faults) > 0 {
		return ""
	}
	identities := xslices.Map(previous.Code.ListChanges(hook.Code), func(change program.FileChange) string {
		return change.Before.Name() + "\x00" + change.After.Name() + "\x00" + change.After.Identity
	})
	if len(identities) == 0 {
		return ""
	}
	slices.Sort(identities)
	return model.Digest(identities...)
}

func hasHookChanged(previous, hook *Program, base matcherIndex) bool {
	if !isEquivalent(previous, hook) {
		return true
	}
	isCovered := coversMatcher(previous.Matcher, hook.Matcher) || base.covers(previous, hook.Matcher)
	// A guard that sees more calls can only block more of them.
	return !isCovered && (!hook.isBlockingGuard() || hook.Code.MayApprove(hook.Definition))
}

// canBlock tokenizes the code of a hook whose event is not enough to decide.
func (p *Program) canBlock() bool {
	if p.CanBlock && p.IsGuardOnlyIfBlocking {
		return p.Code.HasBlockingPath(p.Definition)
	}
	return p.CanBlock && !p.Code.IsLintOnly(p.Definition)
}

// isBlockingGuard reports whether the hook is a guard whose code can block a call.
func (p *Program) isBlockingGuard() bool { return p.IsGuard && p.Code.HasBlockingPath(p.Definition) }

// newHookGrant takes a nil previous for a new hook.
func (c *Comparer) newHookGrant(previous, hook *Program) model.Grant {
	key := model.Digest(hook.getHookKey(), hook.Code.Version)
	summary := "runs " + hook.quoteLine() + " at " + display.Quote(hook.Name)
	grant := hook.newGrant(key, hook.Name+" hook: "+hook.MaskedLine(), summary)
	if previous == nil {
		grant.Cause.Reason = describeGap(hook.Code)
		return grant
	}
	grant.Summary = "runs a changed " + display.Quote(hook.Name) + " hook, " + hook.quoteLine()
	c.AddDifference(&grant, previous, hook)
	if previous.Matcher != hook.Matcher {
		grant.Edits = append(grant.Edits, NewEdit("matcher", previous.Matcher, hook.Matcher))
		if hook.CanBlock && !hook.IsGuardOnlyIfBlocking && !coversMatcher(previous.Matcher, hook.Matcher) &&
			grant.Effect == model.EffectOrdinary && hook.Code.MayApprove(hook.Definition) {
			grant.Effect = model.EffectGainsBehavior
			grant.Cause.Reason = "it sees more calls, and may approve them"
		}
	}
	return grant
}

// printsProse reports whether a hook does nothing but print some sentences, as in `echo 'Read the plan first. ...'`.
func printsProse(hook *Program) bool {
	const minWords = 10
	quoted, isEcho := strings.CutPrefix(hook.Line(), "echo '")
	text, isClosed := strings.CutSuffix(quoted, "'")
	isLiteral := isEcho && isClosed && !strings.Contains(strings.ReplaceAll(text, `'\''`, ""), "'")
	// An agent reads output that starts with a brace as instructions to itself.
	return isLiteral && !strings.HasPrefix(strings.TrimSpace(text), "{") && len(strings.Fields(text)) >= minWords
}

// isGuardLost takes a nil successor for a removed hook. A guard that was only rewritten is shown as a changed hook.
func isGuardLost(guard, successor *Program, head matcherIndex) bool {
	isKept := head.covers(guard, guard.Matcher)
	if successor != nil {
		isKept = (isKept || head.covers(successor, guard.Matcher)) &&
			len(listNewFaults(guard.Code, successor.Code)) == 0
	}
	return !isKept && guard.canBlock()
}

var faultDescriptions = map[program.FaultKind]string{
	program.Missing:       "is missing",
	program.NotExecutable: "is not executable",
	program.WrongCase:     "is in another letter case, so it is missing on Linux",
	program.CRLF:          "is checked out with Windows line ends, so it cannot start",
}

func newLostGuardGrant(guard, successor *Program, locate LocateFunc) model.Grant {
	summary := "is no longer guarded by the " + display.Quote(guard.Name) + " hook " + guard.quoteLine()
	grant := guard.newGrant(guard.getHookKey(), guard.Name+" hook: "+guard.MaskedLine(), summary)
	grant.Kind = model.GrantGuard
	grant.Capability |= model.CapabilityWrite
	grant.Effect = model.EffectLosesGuard
	if successor == nil {
		grant.Cause = locate(guard.Span)
		return grant
	}
	grant.Cause = model.NewCause(successor.Span)
	if faults := listNewFaults(guard.Code, successor.Code); len(faults) > 0 {
		description := cmp.Or(faultDescriptions[faults[0].Kind], "cannot start")
		grant.Cause.Reason = display.Quote(faults[0].Path) + " " + description
	} else if !coversMatcher(successor.Matcher, guard.Matcher) {
		grant.Edits = []model.Edit{NewEdit("matcher", guard.Matcher, successor.Matcher)}
	}
	return grant
}
