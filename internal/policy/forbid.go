package policy

import (
	"fmt"
	"slices"
	"strings"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/source"
)

// ForbidKey is a key of a `forbid` entry that names something to forbid.
type ForbidKey string

// The keys. They are spelt as in the file.
const (
	ForbidTool           ForbidKey = "tools"
	ForbidCapability     ForbidKey = "capabilities"
	ForbidPermissionMode ForbidKey = "permission-modes"
	ForbidModel          ForbidKey = "models"
	ForbidMCPServer      ForbidKey = "mcp-servers"
	ForbidWithoutPrompt  ForbidKey = "unasked"
	ForbidMCPHost        ForbidKey = "mcp-hosts"
	ForbidPlugin         ForbidKey = "plugins"
	ForbidPackage        ForbidKey = "packages"
)

var forbidKeys = []ForbidKey{
	ForbidTool,
	ForbidCapability,
	ForbidPermissionMode,
	ForbidModel,
	ForbidMCPServer,
	ForbidWithoutPrompt,
	ForbidMCPHost,
	ForbidPlugin,
	ForbidPackage,
}

// forbidKinds lists the kinds of subject to which something can be forbidden.
var forbidKinds = []model.Kind{
	model.KindSession,
	model.KindAgent,
	model.KindSkill,
	model.KindPlugin,
	model.KindWorkflow,
}

// ForbidItem is one forbidden value, such as the tool Bash.
type ForbidItem struct {
	Key   ForbidKey
	Value string
	// exemptions is the entry's `except`, or nil. It is a pointer so that an item can be a map key.
	exemptions *[]string
}

// String names the forbidden value in a sentence.
func (b ForbidItem) String() string {
	value := display.Quote(b.Value)
	switch b.Key {
	case ForbidCapability:
		return "the " + value + " capability"
	case ForbidPermissionMode:
		return "the permission mode " + value
	case ForbidModel:
		return "the model " + value
	case ForbidMCPServer:
		return "the MCP server " + value
	case ForbidWithoutPrompt:
		return value + " without a prompt"
	case ForbidMCPHost:
		return "MCP servers at " + value
	case ForbidPlugin:
		return "the plugin " + value
	case ForbidPackage:
		return "the package " + value
	}
	return value
}

// ForbidEntry is one entry of `forbid`.
type ForbidEntry struct {
	Selector
	Kinds     []model.Kind // as written; see Covers
	Providers []string     // empty for all
	Items     []ForbidItem
	Reason    string
}

// Covers reports whether item, which is one of the entry's, applies to kind. Without `kinds`, tools and
// capabilities cover agents alone, because every session has every tool. So does an entry that names agents.
func (p ForbidEntry) Covers(kind model.Kind, item ForbidItem) bool {
	if len(p.Kinds) > 0 {
		return slices.Contains(p.Kinds, kind)
	}
	coversEveryKind := item.Key != ForbidTool && item.Key != ForbidCapability
	return kind == model.KindAgent || coversEveryKind && len(p.Agents) == 0
}

func readForbid(r *reader, value *source.Value) applyFunc {
	forbidEntries := readList(value, r.readForbidEntry)
	return func(p *Policy) { p.Forbid = slices.Concat(p.Forbid, forbidEntries) }
}

func (r *reader) readForbidEntry(value *source.Value) ForbidEntry {
	previousProblemCount := len(r.problems)
	r.readFields(value, append(toStrings(forbidKeys), "except", "agents", "paths", "kinds", "providers", "reason")...)
	forbidEntry := ForbidEntry{
		Selector:  r.readSelector(value),
		Providers: r.readProviderNames(value.Get("providers")),
		Reason:    strings.Join(readList(value.Get("reason"), r.readText), " "),
	}
	for _, kind := range r.readChoices(value.Get("kinds"), "a kind of subject", toStrings(forbidKinds)...) {
		forbidEntry.Kinds = append(forbidEntry.Kinds, model.Kind(kind))
	}
	for _, key := range forbidKeys {
		for _, forbidden := range r.readForbidValues(key, value.Get(string(key))) {
			forbidEntry.Items = append(forbidEntry.Items, ForbidItem{Key: key, Value: forbidden})
		}
	}
	r.readExemptions(value.Get("except"), forbidEntry.Items)
	if len(forbidEntry.Items) == 0 && len(r.problems) == previousProblemCount {
		keys := display.QuoteAll(toStrings(forbidKeys), len(forbidKeys))
		r.fail(value.Span, "this entry forbids nothing; give it one of %s", keys)
	}
	return forbidEntry
}

func (r *reader) readForbidValues(key ForbidKey, value *source.Value) []string {
	switch key {
	case ForbidTool:
		return readList(value, r.readToolPattern)
	case ForbidCapability:
		return r.readCapabilitySet(value).Names()
	case ForbidPermissionMode:
		return r.readChoices(value, "a permission mode", r.schema.Vocabulary.ListPermissionModes()...)
	case ForbidWithoutPrompt:
		return readList(value, r.readPermissionRule)
	case ForbidMCPHost:
		return readList(value, r.readHostPattern)
	case ForbidPackage:
		return readList(value, r.readPackagePattern)
	}
	return readList(value, r.readText)
}

// target is the subjects that one name and one path of an entry match. An empty name or path matches all.
type target struct{ name, path string }

func (s Selector) listTargets() []target {
	orAll := func(patterns []string) []string {
		if len(patterns) == 0 {
			return []string{""}
		}
		return patterns
	}
	var targets []target
	for _, name := range orAll(s.Agents) {
		for _, path := range orAll(s.Paths) {
			targets = append(targets, target{name: name, path: path})
		}
	}
	return targets
}

// includes reports whether the selector is certain to match all of t. It compares patterns as text.
func (s Selector) includes(t target) bool {
	return (len(s.Agents) == 0 || slices.Contains(s.Agents, t.name)) &&
		(len(s.Paths) == 0 || slices.Contains(s.Paths, t.path))
}

// findForbidRelaxations finds each item that is no longer forbidden to some of the subjects that it was forbidden to.
func findForbidRelaxations(before, after *Policy) []Relaxation {
	remaining := map[ForbidItem][]ForbidEntry{}
	for _, forbidEntry := range after.Forbid {
		for _, item := range forbidEntry.Items {
			remaining[item.dropExemptions()] = append(remaining[item.dropExemptions()], forbidEntry)
		}
	}
	var all []Relaxation
	for _, forbidEntry := range before.Forbid {
		for _, t := range forbidEntry.listTargets() {
			for _, item := range forbidEntry.Items {
				others := remaining[item.dropExemptions()]
				if uncovered := forbidEntry.listUncoveredKinds(item, t, others); len(uncovered) > 0 {
					all = append(all, newRemovedItemRelaxation(item, t, uncovered))
				}
				all = append(all, forbidEntry.findExemptionRelaxations(item, t, others)...)
				all = append(all, forbidEntry.findProviderRelaxations(item, t, others)...)
			}
		}
	}
	return all
}

// listUncoveredKinds returns the kinds of subject for which this entry forbids item, and none of others does.
func (p ForbidEntry) listUncoveredKinds(item ForbidItem, t target, others []ForbidEntry) []string {
	var uncovered []string
	for _, kind := range forbidKinds {
		stillCovers := func(other ForbidEntry) bool { return other.Covers(kind, item) && other.includes(t) }
		if p.Covers(kind, item) && !slices.ContainsFunc(others, stillCovers) {
			uncovered = append(uncovered, string(kind))
		}
	}
	return uncovered
}

func newRemovedItemRelaxation(item ForbidItem, t target, kinds []string) Relaxation {
	subjects := "any " + strings.Join(kinds, " or ")
	if len(kinds) == len(forbidKinds) {
		subjects = "anything"
	}
	if t.name != "" {
		subjects += " named " + display.Quote(t.name)
	}
	if t.path != "" {
		subjects += " under " + display.Quote(t.path)
	}
	return Relaxation{
		Code:    RelaxationRemoved,
		Value:   append([]string{string(item.Key), item.Value, t.name, t.path}, kinds...),
		Summary: fmt.Sprintf("no longer forbids %s to %s", item, subjects),
	}
}
