package policy

import (
	"slices"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/program/artifact"
	"agentgate/internal/source"
)

// readPackagePattern returns a pattern in its normal form, so that another spelling is no relaxation.
func (r *reader) readPackagePattern(value *source.Value) string {
	text := r.readText(value)
	pattern, err := artifact.ParsePattern(text)
	if err == nil {
		err = pattern.ValidateVersion()
	}
	if err != nil && text != "" {
		r.fail(value.Span, "%s is invalid: %v", display.Quote(text), err)
	}
	return pattern.String()
}

// PackageViolation is an item of `forbid[].packages` that matches a component.
type PackageViolation struct {
	Item   ForbidItem
	Reason string
	// IsPossible is set if the component has no exact version, and may resolve to the forbidden one.
	IsPossible bool
}

// ForbidsPackages reports whether any entry has `packages`.
func (p *Policy) ForbidsPackages() bool {
	return slices.ContainsFunc(p.Forbid, func(entry ForbidEntry) bool {
		return slices.ContainsFunc(entry.Items, func(item ForbidItem) bool { return item.Key == ForbidPackage })
	})
}

// FindPackageViolation returns the first item that forbids a component's package.
func (p *Policy) FindPackageViolation(component model.Component) (PackageViolation, bool) {
	matchURL := func(text string) artifact.Match {
		pattern, _ := artifact.ParsePattern(text) // readPackagePattern validated it
		return pattern.MatchURL(component.PURL)
	}
	isExempt := func(exemption string) bool { return matchURL(exemption) == artifact.ExactMatch }
	for _, entry := range p.Forbid {
		for _, item := range entry.Items {
			if item.Key != ForbidPackage || component.PURL == "" {
				continue
			}
			match := matchURL(item.Value)
			if match >= artifact.PossibleMatch && entry.coversComponent(component, item) &&
				!slices.ContainsFunc(item.listExemptions(), isExempt) {
				return PackageViolation{
					Item:       item,
					Reason:     entry.Reason,
					IsPossible: match == artifact.PossibleMatch,
				}, true
			}
		}
	}
	return PackageViolation{}, false
}

func (p ForbidEntry) coversComponent(component model.Component, item ForbidItem) bool {
	return p.CoversProvider(component.Provider) && p.Covers(component.Subject.Kind, item) &&
		p.Matches(component.Subject.Name, component.Definition.File.Path)
}

// MarkForbidden sets the field Forbidden of each component that an item forbids, and returns components.
func (p *Policy) MarkForbidden(components []model.Component) []model.Component {
	for i := range components {
		violation, _ := p.FindPackageViolation(components[i])
		components[i].Forbidden = violation.Item.Value
	}
	return components
}
