package settings

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"agentgate/internal/model"
	"agentgate/internal/source"
)

// Listing is one entry of a marketplace.
type Listing struct {
	Name string
	// Span is the place of the entry's source.
	Span model.Span
	// Dir is the plugin's directory, from the marketplace's. It is empty for a plugin in another repository.
	Dir string
	// Entry takes the same keys as a manifest.
	Entry *source.Value
}

// ReadMarketplace reads a marketplace.json.
func ReadMarketplace(file *model.File) Document {
	return readDocument(file, expectObject(map[string]schema{"plugins": anyList}))
}

// ParseListings returns a marketplace's entries.
func ParseListings(marketplace *source.Value) []Listing {
	var listings []Listing
	for _, entry := range marketplace.Get("plugins").Elements() {
		from := entry.Get("source")
		name := entry.Get("name").Str()
		if name == "" || from.Str() == "" && !from.Is(source.Map) {
			continue
		}
		listing := Listing{Name: name, Span: from.Span, Entry: entry}
		if strings.HasPrefix(from.Str(), "./") {
			listing.Dir = path.Clean(from.Text)
		} else if from.Is(source.String) && !strings.Contains(from.Text, ":") {
			listing.Dir = path.Join(marketplace.Get("metadata").Get("pluginRoot").Str(), from.Text)
		}
		listings = append(listings, listing)
	}
	return listings
}

// Origin says where the plugin comes from. For a plugin in another repository, it also covers the keys of
// the entry that can add programs or permissions to it.
func (l Listing) Origin() string {
	if l.Dir != "" {
		return "./" + l.Dir
	}
	powers := []string{
		"hooks", "mcpServers", "lspServers", "monitors", "experimental", "commands", "settings", "dependencies",
		"headersHelper", "optionalDependencies",
	}
	added := slices.DeleteFunc(l.Entry.Entries(), func(field source.Field) bool {
		return !slices.Contains(powers, field.Key)
	})
	origin := l.Entry.Get("source").Canonical()
	if len(added) > 0 {
		origin += " with " + (&source.Value{Kind: source.Map, Fields: added}).Canonical()
	}
	return origin
}

// FormatDependencyName reads a dependency, which is a name or a map with a name and perhaps a marketplace.
func FormatDependencyName(dependency *source.Value) string {
	name := cmp.Or(dependency.Str(), dependency.Get("name").Str())
	if marketplace := dependency.Get("marketplace").Str(); marketplace != "" {
		return name + "@" + marketplace
	}
	return name
}
