package diff

import (
	"maps"
	"slices"

	"agentgate/internal/compare"
	"agentgate/internal/model"
	"agentgate/internal/provider/claude/discovery"
	"agentgate/internal/provider/claude/frontmatter"
	"agentgate/internal/provider/claude/settings"
	"agentgate/internal/provider/claude/toolset"
	"agentgate/internal/source"
	"agentgate/internal/xslices"
)

// compareUnknownHooks returns a grant for each changed part of the hooks blocks whose meaning is unknown.
func compareUnknownHooks(before, after []*source.Value, locate compare.LocateFunc) []model.Grant {
	if slices.Equal(before, after) {
		return nil
	}
	differences := settings.HookTable().
		Diff(settings.ExtractUnknownHooks(before...), settings.ExtractUnknownHooks(after...))
	// CompareHooks reports a valid handler that is added under an unknown event.
	differences = slices.DeleteFunc(differences, func(difference compare.Difference) bool {
		return difference.Verdict == compare.GrantByValue && len(difference.After.Keys) == 2 &&
			settings.IsValidHandler(difference.After.Value)
	})
	return compare.ListGrants(differences, locate)
}

func listHookBlocks(scope *toolset.Scope) []*source.Value {
	blocks := slices.Clone(scope.HookBlocks)
	for _, root := range listSettingsRoots(scope) {
		blocks = append(blocks, root.Get("hooks"))
	}
	return blocks
}

// compareFrontmatter returns the grants for the fields that no other comparer covers. before may be nil.
func compareFrontmatter(table compare.Table, before, after *source.Value, locate compare.LocateFunc) []model.Grant {
	if before == after {
		return nil
	}
	return append(
		compare.ListGrants(table.Diff([]*source.Value{before}, []*source.Value{after}), locate),
		compareUnknownHooks([]*source.Value{before.Get("hooks")}, []*source.Value{after.Get("hooks")}, locate)...,
	)
}

// listFieldGrants compares every file that claims the agent's name, since any of them may load.
func (p agentPair) listFieldGrants() []model.Grant {
	var grants []model.Grant
	for i, file := range p.after.Files() {
		var before *source.Value
		if previous := p.before.Files(); len(previous) > 0 {
			before = previous[min(i, len(previous)-1)].Fields
		}
		grants = append(grants, compareFrontmatter(frontmatter.AgentTable(), before, file.Fields, p.explainLoss)...)
	}
	return grants
}

func (p skillPair) listFieldGrants() []model.Grant {
	var before *source.Value
	if p.before != nil {
		before = p.before.Fields
	}
	return compareFrontmatter(frontmatter.SkillTable(), before, p.after.Fields, p.explainLoss)
}

// compareMCPFields compares the keys beside `mcpServers` in a project's own .mcp.json.
func (c *comparison) compareMCPFields(pair scopePair) []model.Grant {
	getRoot := func(scope *toolset.Scope) *source.Value {
		file := scope.Project.MCP[scope.Dir]
		if file == nil || file.Root.Get("mcpServers") == nil || scope.Kind != discovery.ScopeProject {
			return nil
		}
		return file.Root
	}
	if getRoot(pair.head) == nil {
		return nil
	}
	return c.CompareSettings(settings.ComponentTable(), getRoot(pair.base), getRoot(pair.head))
}

// listPluginFieldGrants compares the fields of a plugin's own JSON files that no other comparer covers.
func (c *comparison) listPluginFieldGrants(pair scopePair) []model.Grant {
	return slices.Concat(
		c.compareManifest(pair.base.ManifestRoot, pair.head.ManifestRoot, pair.status == model.StatusAdded),
		compare.ListGrants(settings.ComponentTable().Diff(pair.base.Components, pair.head.Components), c.LocateRemoved),
		compare.ListGrants(
			settings.PluginSettingsTable().Diff(pair.base.SettingsRoots, pair.head.SettingsRoots), c.LocateRemoved,
		),
	)
}

// compareManifest compares a plugin.json or a marketplace's entry. A new plugin has no guard that a field could disable.
func (c *comparison) compareManifest(before, after *source.Value, isNew bool) []model.Grant {
	differences := settings.ManifestTable().Diff([]*source.Value{before}, []*source.Value{after})
	differences = slices.DeleteFunc(differences, func(difference compare.Difference) bool {
		return isNew && difference.After.Class == compare.GrantsAndRestricts
	})
	return compare.ListGrants(differences, c.LocateRemoved)
}

// compareMarketplaceFields compares the fields of each marketplace, and those of its entries.
func (c *comparison) compareMarketplaceFields() {
	changeIndexes := map[model.Subject]int{}
	for i, change := range c.changes {
		changeIndexes[change.Subject] = i
	}
	addGrants := func(dir string, root *source.Value, grants []model.Grant) {
		if len(grants) == 0 {
			return
		}
		subject := model.Subject{Kind: model.KindPlugin, Name: root.Get("name").Str(), Scope: dir}
		change := model.NewChange(subject, root.Span.File.Path, model.StatusModified)
		if _, found := changeIndexes[change.Subject]; !found {
			changeIndexes[change.Subject] = len(c.changes)
			c.changes = append(c.changes, change)
		}
		c.changes[changeIndexes[change.Subject]].AddGrants(grants)
	}
	for _, dir := range slices.Sorted(maps.Keys(c.head.Marketplaces)) {
		before, after := c.base.Marketplaces[dir], c.head.Marketplaces[dir]
		if before == after {
			continue
		}
		addGrants(dir, after, c.CompareSettings(settings.MarketplaceTable(), before, after))
		entries := listEntries(after)
		matching := compare.NewMatching(listEntries(before), entries)
		matching.MatchBy(func(entry *source.Value) string { return entry.Get("name").Str() })
		for _, entry := range entries {
			previous := matching.Predecessors[entry]
			if previous == nil ||
				previous.Span.Text() != entry.Span.Text() && previous.Canonical() != entry.Canonical() {
				addGrants(dir, entry, c.compareManifest(previous, entry, previous == nil))
			}
		}
	}
}

func listEntries(marketplace *source.Value) []*source.Value {
	return xslices.Map(settings.ParseListings(marketplace), func(listing settings.Listing) *source.Value {
		return listing.Entry
	})
}
