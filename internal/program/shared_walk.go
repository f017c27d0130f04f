package program

import (
	"cmp"
	"math"
	"slices"
	"strings"
)

// Many programs load one library. The walk through a file and all that it loads is therefore recorded, and replayed for
// each other program that reaches the file in the same state.
const (
	// minSharedSteps is the length from which a walk is recorded.
	minSharedSteps = 50
	// maxSharedDepth bounds the nesting of recorded walks, each of which contains the visits of the inner ones.
	maxSharedDepth = 6
	// stepGranularity is the number of earlier steps that a walk may ignore, so that it exceeds the limit at the same
	// point in traces that start a little differently.
	stepGranularity = 200
)

// A walkKey is the state that the walk through a file depends on, apart from the trace's visits and limits.
type walkKey struct {
	callState
	settings, path, identity, kind, limit, runningScripts string
	nesting                                               int
	toleratesMissing, suppressesGaps                      bool
}

// A visit is one call of markVisited or queryVisited.
type visit struct {
	key string
	// firstIndex is the index in trace.visits of the call that has added key, or of this call if none has.
	firstIndex int
	isQuery    bool
}

// walkEffects is what a walk has added to its trace. It shares the trace's slices.
type walkEffects struct {
	// visitIndex is the index of visits[0] in the trace that recorded them.
	visitIndex                       int
	visits                           []visit
	files                            []File
	gaps                             []Gap
	identities, launchIdentities     []string
	steps, totalSteps, runnableCount int
	// availableSteps is the number of steps that the trace had left before the walk.
	availableSteps int
	// exceededLimit is the first limit that the walk has exceeded.
	exceededLimit string
}

// shareWalk calls walk, or replays an earlier call. w must be a subshell for file that is discarded afterwards, and
// kind must identify what else walk depends on.
func (w *walker) shareWalk(file File, kind string, walk func()) {
	if w.importLimit != math.MaxInt || w.sharedDepth == maxSharedDepth || len(w.functions) > 0 ||
		w.steps > w.stepLimit {
		walk()
		return
	}
	key := walkKey{
		callState: w.getCallState(w.args), settings: w.commandSettings, kind: kind, limit: w.limit,
		path: file.Path, identity: file.Identity,
		runningScripts: strings.Join(w.runningScripts, "\x00"), nesting: w.nesting,
		toleratesMissing: w.toleratesMissing, suppressesGaps: w.suppressesGaps,
	}
	if w.sharedDepth == 0 {
		ignoredSteps := w.steps % stepGranularity
		w.steps -= ignoredSteps
		defer func() { w.steps += ignoredSteps }()
	}
	isReplayed, previousDepthErrors := true, w.depthErrorCount
	effects := w.walks.GetIf(w.graph, key, w.canReplay, func() (*walkEffects, bool) {
		isReplayed = false
		effects := w.recordWalk(walk)
		// Only a script has functions of its own. Any other file shares them with the shell that has started it.
		definesFunctions := kind != shellScriptWalk && len(w.functions) > 0
		return effects, effects.steps >= minSharedSteps && len(w.code.Files) <= maxFiles && !definesFunctions &&
			w.depthErrorCount == previousDepthErrors
	})
	if isReplayed {
		w.replayWalk(effects)
	}
}

// shellScriptWalk is the kind of walk through a shell script.
const shellScriptWalk = "script"

func (t *trace) recordWalk(walk func()) *walkEffects {
	before, previousTotalSteps := *t, t.totalSteps
	t.exceededLimit = ""
	t.sharedDepth++
	walk()
	t.sharedDepth--
	exceededLimit := t.exceededLimit
	t.exceededLimit = cmp.Or(before.exceededLimit, exceededLimit)
	return &walkEffects{
		visitIndex:       len(before.visits),
		visits:           t.visits[len(before.visits):],
		files:            t.code.Files[len(before.code.Files):],
		gaps:             t.code.Gaps[len(before.code.Gaps):],
		identities:       t.identities[len(before.identities):],
		launchIdentities: t.launchIdentities[len(before.launchIdentities):],
		steps:            t.steps - before.steps,
		runnableCount:    t.runnableCount - before.runnableCount,
		totalSteps:       t.totalSteps - previousTotalSteps,
		availableSteps:   t.stepLimit - before.steps,
		exceededLimit:    exceededLimit,
	}
}

// canReplay reports whether a walk meets the limits in the same way, and finds visited exactly what it did before.
func (t *trace) canReplay(effects *walkEffects) bool {
	availableSteps := t.stepLimit - t.steps
	if availableSteps != effects.availableSteps && effects.steps > min(availableSteps, effects.availableSteps) ||
		len(t.code.Files)+len(effects.files) > maxFiles {
		return false
	}
	return !slices.ContainsFunc(effects.visits, func(each visit) bool {
		_, isVisited := t.visitIndexes[each.key]
		return isVisited != (each.firstIndex < effects.visitIndex)
	})
}

func (t *trace) replayWalk(effects *walkEffects) {
	t.visits = slices.Grow(t.visits, len(effects.visits))
	for _, each := range effects.visits {
		t.addVisit(each.key, each.isQuery)
	}
	t.code.Files = append(t.code.Files, effects.files...)
	t.code.Gaps = append(t.code.Gaps, effects.gaps...)
	t.identities = append(t.identities, effects.identities...)
	t.launchIdentities = append(t.launchIdentities, effects.launchIdentities...)
	t.steps += effects.steps
	t.runnableCount += effects.runnableCount
	t.totalSteps += effects.totalSteps
	t.exceededLimit = cmp.Or(t.exceededLimit, effects.exceededLimit)
}

// markVisited adds key to the visited set, and reports whether it was absent.
func (t *trace) markVisited(key ...string) bool { return !t.addVisit(strings.Join(key, "\x00"), false) }

// queryVisited reports whether key is in the visited set.
func (t *trace) queryVisited(key ...string) bool { return t.addVisit(strings.Join(key, "\x00"), true) }

func (t *trace) addVisit(key string, isQuery bool) (wasVisited bool) {
	firstIndex, wasVisited := t.visitIndexes[key]
	if !wasVisited {
		firstIndex = len(t.visits)
	}
	if !wasVisited && !isQuery {
		t.visitIndexes[key] = firstIndex
	}
	// Only a recorded walk needs the repeated visits.
	if !wasVisited || t.sharedDepth > 0 {
		t.visits = append(t.visits, visit{key: key, firstIndex: firstIndex, isQuery: isQuery})
	}
	return wasVisited
}
