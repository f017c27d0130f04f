package compare

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/secret"
	"agentgate/internal/source"
)

// Setting is one classified value of a document, or one item of a list. An absent setting has a nil Value.
type Setting struct {
	Keys   []string
	Value  *source.Value
	Class  Class
	Effect model.Effect
	// isList marks the setting that stands for a list whose items are settings too.
	isList bool
}

// Name returns the dot-separated key path.
func (s Setting) Name() string { return strings.Join(s.Keys, ".") }

// Format returns "name: value", with secrets masked.
func (s Setting) Format() string {
	return s.Name() + ": " + secret.MaskNamed(s.Name(), FormatValue(s.Value))
}

// settingID is the same for a value and its replacement. item is the canonical text of a list's item.
type settingID struct {
	path, item string
}

// flatten splits documents into settings. A later document's value replaces an earlier one's, and lists accumulate.
func (t Table) flatten(documents []*source.Value) map[settingID]Setting {
	settings := map[settingID]Setting{}
	for _, document := range documents {
		t.addEntries(settings, nil, document)
	}
	return settings
}

func (t Table) addEntries(settings map[settingID]Setting, parentKeys []string, parent *source.Value) {
	for _, entry := range parent.Entries() {
		keys := append(slices.Clip(parentKeys), entry.Key)
		if entry.Value.Is(source.Map) && t.isSection(keys) {
			t.addEntries(settings, keys, entry.Value)
			continue
		}
		row := t.FindRow(keys, entry.Value)
		path := strings.Join(keys, "\x00")
		setting := Setting{Keys: keys, Value: entry.Value, Class: row.Class, Effect: row.Effect}
		if entry.Value.Is(source.List) && row.Class != Inert && row.Class != Delegated {
			for _, value := range entry.Value.Items {
				item := setting
				item.Value = value
				settings[settingID{path: path, item: value.Canonical()}] = item
			}
			setting.isList = true
		}
		settings[settingID{path: path}] = setting
	}
}

// Verdict says why a difference is a grant.
type Verdict uint8

// The verdicts.
const (
	NoGrant      Verdict = iota
	GrantByValue         // the head's value grants, or may grant
	GrantByLoss          // the base's value restricted, or may have, and is removed or replaced
)

// Difference is a setting that was added, changed or removed.
type Difference struct {
	Before, After Setting
	Verdict       Verdict
}

// Diff returns every difference between two stacks of documents, each in order of increasing precedence.
func (t Table) Diff(base, head []*source.Value) []Difference {
	if slices.Equal(base, head) {
		return nil
	}
	before := t.flatten(base)
	after := t.flatten(head)
	all := maps.Clone(before)
	maps.Copy(all, after)
	// A list follows its items, because it is compared as a whole only if none of them differs.
	ids := slices.SortedFunc(maps.Keys(all), func(a, b settingID) int {
		return cmp.Or(
			cmp.Compare(a.path, b.path),
			model.CompareTrueFirst(a.item != "", b.item != ""),
			cmp.Compare(a.item, b.item),
		)
	})
	var differences []Difference
	previousPath := ""
	for _, id := range ids {
		previous, current := before[id], after[id]
		if previous.Value != nil && current.Value != nil && previous.Value.Canonical() == current.Value.Canonical() {
			continue
		}
		hasItemDifference := len(differences) > 0 && previousPath == id.path
		previousPath = id.path
		previous = reduceList(previous, hasItemDifference)
		current = reduceList(current, hasItemDifference)
		if current.Class == Allowlist && before[settingID{path: id.path}].Value == nil {
			current.Class = Restricts
		}
		differences = append(
			differences,
			Difference{Before: previous, After: current, Verdict: classifyDifference(previous, current)},
		)
	}
	return differences
}

// reduceList classifies what a list means apart from its items. An allowlist restricts by existing, and an unknown
// list may depend on its order or on being empty.
func reduceList(list Setting, hasItemDifference bool) Setting {
	if !list.isList || list.Class == Unknown && !hasItemDifference {
		return list
	}
	list.Value = &source.Value{Kind: source.List, Span: list.Value.Span}
	if list.Class == Allowlist {
		list.Class = Restricts
	} else {
		list.Class = Inert
	}
	return list
}

func classifyDifference(previous, current Setting) Verdict {
	isAmbiguous := func(class Class) bool { return class == Unknown || class == GrantsAndRestricts }
	restricted := previous.Value != nil && previous.Class == Restricts
	mayHaveRestricted := previous.Value != nil && isAmbiguous(previous.Class)
	switch {
	case current.Value == nil && (restricted || mayHaveRestricted):
		return GrantByLoss
	case current.Value == nil, previous.isList && current.isList && !mayHaveRestricted:
		return NoGrant
	case restricted && current.Class != Grants, mayHaveRestricted && current.Class == Inert && !current.isList:
		return GrantByLoss
	case isAmbiguous(current.Class), current.Class == Grants, current.Class == Allowlist:
		return GrantByValue
	}
	return NoGrant
}

// CompareSettings returns a grant for each difference between two documents that table does not classify as inert,
// delegated or restricting. Either document may be nil.
func (c *Comparer) CompareSettings(table Table, before, after *source.Value) []model.Grant {
	return ListGrants(table.Diff([]*source.Value{before}, []*source.Value{after}), c.LocateRemoved)
}

// ListGrants returns the grants of those differences that have one.
func ListGrants(differences []Difference, locate LocateFunc) []model.Grant {
	var grants []model.Grant
	for _, difference := range differences {
		if difference.Verdict != NoGrant {
			grants = append(grants, difference.NewGrant(locate))
		}
	}
	return grants
}

// NewGrant returns the grant for a difference. Stored approvals hash its key.
func (d Difference) NewGrant(locate LocateFunc) model.Grant {
	setting, action := d.After, "set"
	if d.Verdict == GrantByLoss {
		setting, action = d.Before, "unset"
	}
	grant := model.Grant{
		Kind:       model.GrantSetting,
		Key:        model.Digest(action, setting.Name(), setting.Value.Canonical()),
		Label:      FormatLabel(setting.Format()),
		Capability: model.RiskyCapabilities,
		Effect:     setting.Effect,
		Setting:    FormatLabel(setting.Name()),
		Summary:    "sets " + display.Quote(setting.Format()),
		Edits:      d.listEdits(),
	}
	if d.After.Value != nil {
		grant.Cause = model.NewCause(d.After.Value.Span)
	} else {
		grant.Cause = locate(d.Before.Value.Span)
	}
	if d.Verdict == GrantByLoss {
		grant.Label = FormatLabel("without " + setting.Format())
		grant.Summary = "is no longer subject to " + display.Quote(setting.Format())
		if setting.Class == Restricts {
			grant.Effect = cmp.Or(grant.Effect, model.EffectLosesGuard)
		}
	}
	if setting.Class == Unknown {
		grant.Cause = grant.Cause.WithReason("agentgate does not know what this setting does")
	}
	return grant
}

func (d Difference) listEdits() []model.Edit {
	switch previous, current := d.Before.Value, d.After.Value; {
	case previous == nil || current == nil:
		return nil
	case previous.Is(source.Map) && current.Is(source.Map):
		edits, _ := ListFieldEdits(d.After.Name()+".", previous, current)
		return edits
	default:
		return []model.Edit{NewEdit(d.After.Name(), FormatValue(previous), FormatValue(current))}
	}
}
