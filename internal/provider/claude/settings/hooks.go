package settings

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/program"
	"agentgate/internal/provider/claude/catalog"
	"agentgate/internal/source"
)

// The codes of the problems with a key under `hooks`.
const (
	// UnknownEvent is for a key that may be an event of a newer release.
	UnknownEvent model.ProblemCode = "unknown-event"
	// InvalidEvent is for a near miss of a known event, and for a key whose value is text.
	InvalidEvent model.ProblemCode = "invalid-event"
	// MisplacedEvent is for an event beside `hooks` in a plugin's hooks file.
	MisplacedEvent model.ProblemCode = "misplaced-event"
)

// Hook is one handler under one event.
type Hook struct {
	Event   string
	Matcher string
	// MatcherAt is the place of the matcher's value. It is zero if there is no matcher.
	MatcherAt model.Span
	// NeverApproves is set for the permission engine, where the hook's code shows that it can only block a call.
	NeverApproves bool
	program.Definition
}

// Hooks is a hooks block, in frontmatter, settings or a plugin.
type Hooks struct {
	List     []Hook
	Problems []*model.Problem
	// BadGuard is the first problem that touches a hook which could stop a tool call.
	BadGuard *model.Problem
	// BadEntry is the first problem inside an event's list.
	BadEntry *model.Problem
}

// hookShapes holds the shape of an entry in an event's list, and that of a handler in the entry.
var hookShapes = sync.OnceValues(func() (group, handler schema) {
	keys := map[string]schema{
		"command":       text,
		"args":          texts,
		"prompt":        text,
		"url":           checkURL,
		"server":        text,
		"tool":          text,
		"if":            text,
		"timeout":       checkPositive,
		"async":         boolean,
		"once":          boolean,
		"statusMessage": text,
		"shell":         expectEnum("bash", "powershell"),
	}
	byType := map[string]schema{
		"command":  expectObject(keys, "command"),
		"prompt":   expectObject(keys, "prompt"),
		"agent":    expectObject(keys, "prompt"),
		"http":     expectObject(keys, "url"),
		"mcp_tool": expectObject(keys, "server", "tool"),
	}
	hasType := expectObject(map[string]schema{"type": expectEnum(hookTypes...)}, "type")
	handler = func(name string, v *source.Value) *model.Problem {
		if problem := hasType(name, v); problem != nil {
			return problem
		}
		return byType[v.Get("type").Text](name, v)
	}
	return expectObject(map[string]schema{"matcher": text, "hooks": anyList}, "hooks"), handler
})

// ReadHooks reads a block, keeping the hooks that are well formed.
func ReadHooks(block *source.Value) Hooks {
	var hooks Hooks
	if block == nil || block.Is(source.Null) || block.IsBool(false) || block.Is(source.String) && block.Text == "" {
		return hooks
	}
	if !block.Is(source.Map) {
		hooks.addProblem(model.NewProblem(block.Span, "`hooks` must be a map from events to lists"), true)
	}
	for _, event := range block.Entries() {
		if !slices.Contains(catalog.HookEvents, event.Key) {
			hooks.addProblem(describeUnknownEvent(event), event.Key == "hooks" || containsGuard(event.Value))
			// A newer release may run these hooks. The known releases ignore their problems.
			var unknown Hooks
			unknown.readEvent(event)
			hooks.List = append(hooks.List, unknown.List...)
		} else if !event.Value.Is(source.Null) {
			hooks.readEvent(event)
		}
	}
	return hooks
}

func describeUnknownEvent(event source.Field) *model.Problem {
	key := display.Quote(event.Key)
	if intended := findIntendedEvent(event.Key); intended != "" {
		return InvalidEvent.At(event.Span, "%s is not a hook event; write `%s`", key, intended)
	}
	if event.Value.Is(source.String) && !isComment(event.Key) {
		return InvalidEvent.At(event.Span, "%s holds text, and every event takes a list", key)
	}
	return UnknownEvent.At(event.Span, "%s is not a known hook event", key)
}

// findIntendedEvent returns the event of which key is a near miss, or "".
func findIntendedEvent(key string) string {
	nearest, _ := display.FindNearest(strings.NewReplacer("_", "", "-", "").Replace(key), catalog.HookEvents)
	return nearest
}

func (h *Hooks) readEvent(event source.Field) {
	isGuard := slices.Contains(catalog.GuardEvents, event.Key) || containsGuard(event.Value)
	if problem := anyList(event.Key, event.Value); problem != nil {
		h.addProblem(problem, isGuard)
	}
	isValid := func(check schema, value *source.Value) bool {
		problem := check(event.Key, value)
		if problem != nil {
			h.addProblem(problem, isGuard)
			h.BadEntry = cmp.Or(h.BadEntry, problem)
		}
		return problem == nil
	}
	groupShape, handlerShape := hookShapes()
	for _, group := range event.Value.Items {
		if !isValid(groupShape, group) {
			continue
		}
		hook := Hook{Event: event.Key}
		if matcher := group.Get("matcher"); matcher != nil {
			hook.Matcher = matcher.Text
			hook.MatcherAt = matcher.Span
		}
		for _, handler := range group.Get("hooks").Items {
			if isValid(handlerShape, handler) {
				hook.Config = handler
				h.List = append(h.List, hook)
			}
		}
	}
}

func (h *Hooks) addProblem(problem *model.Problem, isGuard bool) {
	h.Problems = append(h.Problems, problem)
	if isGuard {
		h.BadGuard = cmp.Or(h.BadGuard, problem)
	}
}

// containsGuard reports whether a guard's event is a key anywhere inside the value.
func containsGuard(value *source.Value) bool {
	for _, field := range value.Fields {
		if slices.Contains(catalog.GuardEvents, field.Key) || containsGuard(field.Value) {
			return true
		}
	}
	return slices.ContainsFunc(value.Items, containsGuard)
}

// FindMisplacedGuard returns the problem of a guard's event that stands beside `hooks` rather than under it.
func FindMisplacedGuard(root *source.Value) *model.Problem {
	for _, event := range catalog.GuardEvents {
		if field := root.Field(event); field.Value != nil && !field.Value.Is(source.Null) {
			return model.NewProblem(field.Span, "`%s` must be under `hooks`", event)
		}
	}
	return nil
}

// Key is the same for two spellings of one hook. Stored approvals hash it.
func (h Hook) Key() string { return h.HookKey(h.Event, h.Matcher) }

// GetBlocking returns when the hook is a guard. An asynchronous hook never is.
func (h Hook) GetBlocking() catalog.Blocking {
	if h.Config.Get("async").IsBool(true) {
		return catalog.NeverBlocks
	}
	return catalog.GetBlocking(h.Event)
}

// Matches reports whether the hook's matcher takes the tool, as recorded on 2.1.358. A matcher is a list of
// exact names, or else a JavaScript regular expression.
func (h Hook) Matches(tool string) bool {
	if h.Matcher == "" || h.Matcher == "*" {
		return true
	}
	isPatternPart := func(r rune) bool { return !isNamePart(r) && !strings.ContainsRune("|, ", r) }
	if strings.ContainsFunc(h.Matcher, isPatternPart) {
		return matchesPattern(h.Matcher, tool)
	}
	for name := range strings.FieldsFuncSeq(h.Matcher, func(r rune) bool { return r == '|' || r == ',' }) {
		if catalog.ResolveAlias(strings.TrimSpace(name)) == tool {
			return true
		}
	}
	return false
}

// matchesPattern takes a pattern that only JavaScript can read as matching, apart from the usual ^(?!NAMES).
func matchesPattern(pattern, tool string) bool {
	if rest, found := strings.CutPrefix(pattern, "^(?!"); found {
		end := strings.LastIndexByte(rest, ')')
		excluded, err := regexp.Compile("^(?:" + rest[:end+1])
		if err == nil {
			return !excluded.MatchString(tool) && matchesPattern("^"+rest[end+1:], tool)
		}
	}
	compiled, err := regexp.Compile(pattern)
	if strings.Contains(pattern, "(?i)") || isInvalidInJavaScript(err) {
		return false
	}
	return err != nil || compiled.MatchString(tool)
}
