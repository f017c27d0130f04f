package diff

import (
	"agentgate/internal/compare"
	"agentgate/internal/model"
)

// compareSources holds each place that Claude Code may load from, that cannot be read, and that is new or changed.
func (c *comparison) compareSources(pair scopePair) {
	known := map[string]bool{"": true} // An empty identity stands for a place that can hold nothing.
	for _, unreadable := range pair.base.ListUnreadableSources() {
		known[unreadable.Identity] = true
	}
	for _, unreadable := range pair.head.ListUnreadableSources() {
		if !known[unreadable.Identity] {
			c.addUnreadable(pair.head.Dir, unreadable.Path, unreadable.Identity, unreadable.Cause)
		}
	}
}

func (c *comparison) addUnreadable(scope, path, identity, cause string) {
	grant := model.Grant{
		Kind:       model.GrantSource,
		Key:        model.Digest(identity),
		Label:      compare.FormatLabel(path),
		Capability: model.RiskyCapabilities,
		Effect:     model.EffectUnreadable,
		Summary:    "may grant anything: " + cause,
		Cause:      model.Cause{Location: model.Location{Path: path, Line: 1}},
	}
	// A file that several scopes share is shown once.
	if !c.isFirstReport(model.Subject{Kind: model.KindSource, Name: path}, grant) {
		return
	}
	change := model.NewChange(
		model.Subject{Kind: model.KindSource, Name: path, Scope: scope},
		path,
		model.StatusUnreadable,
	)
	change.AddGrant(grant.Key, grant)
	c.add(change)
}
