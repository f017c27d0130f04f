package policy

import (
	"fmt"
	"maps"
	"slices"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/xslices"
)

// RelaxationCode says how a key was changed. The values are part of stored identities, so they never change.
type RelaxationCode string

// The codes.
const (
	RelaxationChanged     RelaxationCode = "changed"      // the key, or one name under it, has another value
	RelaxationAdded       RelaxationCode = "added"        // its list has a new item
	RelaxationRemoved     RelaxationCode = "removed"      // an item was removed from its list
	RelaxationFileRemoved RelaxationCode = "file-removed" // the organisation's file was deleted
)

// Relaxation is one way in which a policy is less restrictive than another.
type Relaxation struct {
	Key  string
	Code RelaxationCode
	// Value is the item or the new value. It has several parts where one is not enough, such as a rule and its
	// severity.
	Value []string
	// Summary follows the file's name in a sentence. It is only for display.
	Summary string
	Span    model.Span // in the changed file; zero if the key is not there
}

// Identity is the same for the same relaxation, regardless of its summary and its position in the file.
func (l Relaxation) Identity() string {
	return model.Digest(append([]string{l.Key, string(l.Code)}, l.Value...)...)
}

// NewOrgFileRemovedRelaxation returns the relaxation for deleting the organisation's file, besides those of its keys.
func NewOrgFileRemovedRelaxation() Relaxation {
	return Relaxation{
		Key:     relaxableKeysSetting,
		Code:    RelaxationFileRemoved,
		Summary: "lets repositories relax everything",
	}
}

// FindRelaxations compares two policies. changed is the file that makes after differ, and may be nil.
func FindRelaxations(before, after *Policy, changed *File) []Relaxation {
	var all []Relaxation
	for _, s := range listSettings() {
		span := changed.findKeySpan(s.key)
		for _, relaxation := range s.findRelaxations(before, after) {
			relaxation.Key = s.key
			relaxation.Span = span
			all = append(all, relaxation)
		}
	}
	return all
}

// listMissing returns the items that are not in list, each once.
func listMissing(list, items []string) []string {
	return xslices.Deduplicate(xslices.Subtract(items, list))
}

// newRelaxations returns a relaxation for each value. summary is a format with a %s for the value.
func newRelaxations(values []string, code RelaxationCode, summary string) []Relaxation {
	var all []Relaxation
	for _, value := range values {
		formatted := fmt.Sprintf(summary, display.Quote(value))
		all = append(all, Relaxation{Code: code, Value: []string{value}, Summary: formatted})
	}
	return all
}

// newFlagRelaxation returns the relaxation of a key that has only two values, if isRelaxed is set.
func newFlagRelaxation(isRelaxed bool, summary string) []Relaxation {
	if !isRelaxed {
		return nil
	}
	return []Relaxation{{Code: RelaxationChanged, Summary: summary}}
}

// No release is stricter than another, so any change counts.
func findVersionRelaxations(before, after *Policy) []Relaxation {
	if before.ClaudeVersion == after.ClaudeVersion {
		return nil
	}
	return newRelaxations([]string{after.ClaudeVersion}, RelaxationChanged, "judges by Claude Code %s")
}

func findModeRelaxations(before, after *Policy) []Relaxation {
	return newFlagRelaxation(after.ReportOnly && !before.ReportOnly, "only reports, and blocks nothing")
}

func findModelRelaxations(before, after *Policy) []Relaxation {
	switch {
	case len(before.AvailableModels) == 0:
		return nil
	case len(after.AvailableModels) == 0:
		return newFlagRelaxation(true, "assumes that every model is available")
	}
	added := listMissing(before.AvailableModels, after.AvailableModels)
	return newRelaxations(added, RelaxationAdded, "assumes that the model %s is available")
}

func findToolRelaxations(before, after *Policy) []Relaxation {
	var all []Relaxation
	for _, name := range slices.Sorted(maps.Keys(after.Tools)) {
		previous, wasClassified := before.Tools[name]
		current := after.Tools[name]
		if current != previous && (wasClassified || !current.Has(model.RiskyCapabilities)) {
			capability := current.Names()[0]
			summary := fmt.Sprintf("counts %s as `%s`", display.Quote(name), capability)
			all = append(all, Relaxation{Code: RelaxationChanged, Value: []string{name, capability}, Summary: summary})
		}
	}
	dropped := xslices.Filter(slices.Sorted(maps.Keys(before.Tools)), func(name string) bool {
		return after.Tools[name] == 0 && before.Tools[name].Has(model.RiskyCapabilities)
	})
	return append(all, newRelaxations(dropped, RelaxationRemoved, "no longer classifies %s")...)
}

func findSeverityRelaxations(before, after *Policy) []Relaxation {
	var all []Relaxation
	for _, id := range slices.Sorted(maps.Keys(after.schema.Severities)) {
		previous, wasSet := before.Rules[id]
		current, isSet := after.Rules[id]
		if !wasSet {
			previous = after.schema.Severities[id]
		}
		switch {
		case isSet && current.Rank() < previous.Rank():
			summary := fmt.Sprintf("lowers `%s` to `%s`", id, current)
			all = append(
				all,
				Relaxation{Code: RelaxationChanged, Value: []string{id, string(current)}, Summary: summary},
			)
		case wasSet && !isSet && previous.Rank() >= after.schema.Severities[id].Rank():
			// Some of the rule's findings may have a lower severity by default.
			all = append(
				all,
				newRelaxations([]string{id}, RelaxationRemoved, "sets %s back to its default severity")...)
		}
	}
	return all
}

func findDirectoryRelaxations(before, after *Policy) []Relaxation {
	return newRelaxations(
		listMissing(after.AgentDirectories, before.AgentDirectories),
		RelaxationRemoved,
		"no longer reviews %s",
	)
}

func findBuiltInRelaxations(before, after *Policy) []Relaxation {
	isRelaxed := before.BuiltInsEverywhere && !after.BuiltInsEverywhere
	return newFlagRelaxation(isRelaxed, "no longer reviews scopes that have no agents of their own")
}

func findCapabilityRelaxations(before, after *Policy) []Relaxation {
	dropped := before.ApprovalCapabilities &^ after.ApprovalCapabilities
	return newRelaxations(dropped.Names(), RelaxationRemoved, "needs no approval for %s")
}

func findMinRiskRelaxations(before, after *Policy) []Relaxation {
	if after.MinRisk.Rank() <= before.MinRisk.Rank() {
		return nil
	}
	return newRelaxations(
		[]string{string(after.MinRisk)},
		RelaxationChanged,
		"needs no approval for grants below %s risk",
	)
}

func findRelaxableKeyRelaxations(before, after *Policy) []Relaxation {
	added := slices.DeleteFunc(listMissing(nil, after.RelaxableKeys), before.isRelaxable)
	return newRelaxations(added, RelaxationAdded, "lets repositories relax %s")
}
