package diff

import (
	"agentgate/internal/compare"
	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/provider/claude/discovery"
)

type listingKey struct {
	marketplaceDir string
	name           string
}

// compareListings reports a marketplace entry that now gives its users a plugin from somewhere else.
func (c *comparison) compareListings() {
	// A name can be listed more than once, so its entries are compared in order.
	old := map[listingKey][]discovery.Listing{}
	remoteOrigins := map[string]bool{}
	for _, listing := range c.base.Listings {
		key := listingKey{marketplaceDir: listing.MarketplaceDir, name: listing.Name}
		old[key] = append(old[key], listing)
		remoteOrigins[listing.Name+" "+listing.Origin()] = true
	}
	oldPlugins := map[string]bool{}
	for _, scope := range c.base.Scopes {
		oldPlugins[scope.Dir] = oldPlugins[scope.Dir] || scope.Kind == discovery.ScopePlugin
	}
	// A plugin at the top of its marketplace may have a change already.
	changeIndexes := map[model.Subject]int{}
	for i, change := range c.changes {
		changeIndexes[change.Subject] = i
	}

	for _, listing := range c.head.Listings {
		key := listingKey{marketplaceDir: listing.MarketplaceDir, name: listing.Name}
		var previous discovery.Listing
		existed := len(old[key]) > 0
		if existed {
			previous = old[key][0]
			old[key] = old[key][1:]
		}
		isRemote := listing.Dir == ""
		switch {
		case existed && previous.Origin() == listing.Origin():
		case isRemote && !existed && remoteOrigins[listing.Name+" "+listing.Origin()]:
			// The marketplace has only moved.
		case isRemote:
			c.addListingGrant(previous, listing, model.EffectUnreadable, changeIndexes)
		case existed && listing.Scope != nil && oldPlugins[listing.Scope.Dir]:
			// A directory that is new as a plugin is compared as one. This directory held another plugin before.
			c.addListingGrant(previous, listing, model.EffectOrdinary, changeIndexes)
		}
	}
}

func (c *comparison) addListingGrant(
	previous, listing discovery.Listing, effect model.Effect, changeIndexes map[model.Subject]int,
) {
	grant := model.Grant{
		Kind:       model.GrantSetting,
		Label:      compare.FormatLabel("source " + listing.Origin()),
		Capability: model.RiskyCapabilities,
		Effect:     effect,
		Setting:    "source",
		Summary:    "comes from " + display.Quote(listing.Origin()),
		Cause:      model.NewCause(listing.Span),
	}
	status := model.StatusAdded
	if previous.Name != "" {
		status = model.StatusModified
		grant.Edits = []model.Edit{compare.NewEdit("source", previous.Origin(), listing.Origin())}
	}
	if effect == model.EffectUnreadable {
		grant.Summary += ", whose files are not in this repository"
	}

	subject := model.Subject{Kind: model.KindPlugin, Name: listing.Name, Scope: listing.MarketplaceDir}
	i, found := changeIndexes[subject]
	if !found {
		i = len(c.changes)
		changeIndexes[subject] = i
		c.changes = append(c.changes, model.NewChange(subject, grant.Cause.Path, status))
	}
	c.changes[i].AddGrant(listing.Origin(), grant)
}
