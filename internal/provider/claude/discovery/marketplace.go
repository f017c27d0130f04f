package discovery

import (
	"maps"
	"path"
	"slices"
	"strings"

	"agentgate/internal/provider"
	"agentgate/internal/provider/claude/settings"
	"agentgate/internal/tree"
	"agentgate/internal/xslices"
)

// findPlugins adds each directory that has a plugin manifest, or that a marketplace lists.
func (d *discovery) findPlugins() {
	marked := d.FindMarkedDirectories(pluginDir)
	if d.Directory != "" {
		marked = append(marked, d.listProjectPluginDirectories()...)
		marked = xslices.SortUnique(marked)
	}
	// listed holds, for each plugin's directory, the indexes of its entries in d.Listings.
	listed := map[string][]int{}
	holder := &Scope{Dir: ".", Kind: ScopePlugin}
	for _, dir := range marked {
		listed[dir] = nil
		d.readMarketplace(holder, dir)
	}
	// Policy's `ignore` does not hide a marketplace that reviewed settings add.
	for _, dir := range d.listProjectPluginDirectories() {
		if !slices.Contains(marked, dir) && d.Marketplaces[dir] == nil {
			d.readMarketplace(holder, dir)
		}
	}
	if holder.UnreadableSources != nil {
		d.addScope(holder)
	}
	enabled := d.mapEnabledPlugins()
	for i, listing := range d.Listings {
		dir := path.Join(listing.MarketplaceDir, listing.Dir)
		_, isEnabled := enabled[listing.Name]
		if listing.Dir == "" || tree.IsWithin(dir, "..") || !isEnabled && d.SkipIgnored(dir) {
			continue
		}
		if d.Directory == "" || isEnabled || tree.IsWithin(d.Directory, dir) {
			listed[dir] = append(listed[dir], i)
		}
	}
	for _, dir := range slices.Sorted(maps.Keys(listed)) {
		var listings []*Listing
		isIgnored := d.IsIgnored
		for _, index := range listed[dir] {
			listings = append(listings, &d.Listings[index])
			if _, isEnabled := enabled[d.Listings[index].Name]; isEnabled {
				d.IsIgnored = nil // it does not hide the components of an enabled plugin either
			}
		}
		d.findPlugin(dir, listings)
		d.IsIgnored = isIgnored
	}
}

func (d *discovery) readMarketplace(holder *Scope, dir string) {
	// The plugin in the same directory reports a .claude-plugin that is in the wrong case.
	home := d.FollowAnyCase(new(provider.UnreadableSources), tree.Join(dir, pluginDir))
	if !home.IsDirectory() {
		return
	}
	file := d.Open(
		&holder.UnreadableSources,
		d.FollowAnyCase(&holder.UnreadableSources, home.FoundAt+"/marketplace.json"),
	)
	if file == nil {
		return
	}
	document := d.readDocument(file, "marketplace", settings.ReadMarketplace)
	root := d.addManifest(holder, document)
	if root != nil {
		d.Marketplaces[dir] = root
	}
	for _, listing := range settings.ParseListings(root) {
		d.Listings = append(d.Listings, Listing{
			Listing:        listing,
			Marketplace:    root.Get("name").Str(),
			MarketplaceDir: dir,
		})
	}
}

// mapEnabledPlugins returns, for each plugin name that a project enables, the first such project's directory.
func (d *discovery) mapEnabledPlugins() map[string]string {
	enabled := map[string]string{}
	for _, scope := range d.Scopes {
		for _, file := range scope.Settings {
			for _, entry := range file.Root.Get("enabledPlugins").Entries() {
				name, _, _ := strings.Cut(entry.Key, "@")
				if !entry.Value.IsBool(false) {
					getOrAdd(enabled, name, func() string { return scope.Dir })
				}
			}
		}
	}
	return enabled
}

// listProjectPluginDirectories returns the directories of the marketplaces that the projects' settings add, and of
// the plugins in their skills directories. It stands in for a search of the tree.
func (d *discovery) listProjectPluginDirectories() []string {
	var dirs []string
	for _, scope := range d.Scopes {
		for _, file := range scope.Settings {
			for _, entry := range file.Root.Get("extraKnownMarketplaces").Entries() {
				if entryPath := entry.Value.Get("source").Get("path").Str(); entryPath != "" && !path.IsAbs(entryPath) {
					dir, _, _ := strings.Cut(entryPath, pluginDir)
					dirs = append(dirs, path.Join(scope.Dir, dir))
				}
			}
		}
		if skills := d.Resolve(path.Join(scope.Dir, claudeDir, "skills")); skills.IsDirectory() {
			for _, entry := range d.List(skills.Path) {
				dirs = append(dirs, entry.Path)
			}
		}
	}
	return slices.DeleteFunc(dirs, func(dir string) bool { return !d.Resolve(tree.Join(dir, pluginDir)).Exists })
}
