package tree

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"agentgate/internal/xslices"
)

// Bounds on the search for files that were renamed and edited at once.
const (
	maxRenameSources    = 100
	maxRenameCandidates = 400
)

// findRenames returns the new path of each file that one side renamed and the other side edited.
// As in git, a file is renamed if an added file has at least half of its content.
func findRenames(
	ctx context.Context,
	base, mover BlobReader,
	moves, edits map[string]Change,
) (map[string]string, error) {
	var deleted, added []Entry
	for _, entryPath := range slices.Sorted(maps.Keys(moves)) {
		change := moves[entryPath]
		_, changedByBoth := edits[entryPath]
		if change.After.Path == "" && change.Before.Kind == KindFile && edits[entryPath].After.Path != "" {
			deleted = append(deleted, change.Before)
		} else if change.Before.Path == "" && change.After.Kind == KindFile && !changedByBoth {
			added = append(added, change.After)
		}
	}
	addedByID := map[string]string{}
	for _, entry := range added {
		addedByID[entry.ID] = entry.Path
	}
	renames := map[string]string{}
	var unmatched []Entry
	for _, entry := range deleted {
		if to, found := addedByID[entry.ID]; found && entry.ID != "" {
			renames[entry.Path] = to
		} else if len(unmatched) < maxRenameSources {
			unmatched = append(unmatched, entry)
		}
	}
	candidates := listRenameCandidates(unmatched, added)
	if len(candidates) == 0 {
		return renames, nil
	}

	requested := xslices.Map(unmatched, func(entry Entry) version { return version{base, entry} })
	for _, entry := range candidates {
		requested = append(requested, version{mover, entry})
	}
	blobs, err := readVersions(ctx, requested)
	if err != nil {
		return nil, err
	}
	for i, entry := range unmatched {
		if best := findMostSimilar(blobs[i].Text, blobs[len(unmatched):]); best >= 0 {
			renames[entry.Path] = candidates[best].Path
		}
	}
	return renames, nil
}

// listRenameCandidates returns the added files that share a name with a deleted one, then those that share
// an extension.
func listRenameCandidates(deleted, added []Entry) []Entry {
	names := map[string]bool{}
	extensions := map[string]bool{}
	for _, entry := range deleted {
		names[entry.Name()] = true
		extensions[path.Ext(entry.Path)] = true
	}
	var sameName, sameExtension []Entry
	for _, entry := range added {
		if names[entry.Name()] {
			sameName = append(sameName, entry)
		} else if extensions[path.Ext(entry.Path)] {
			sameExtension = append(sameExtension, entry)
		}
	}
	candidates := slices.Concat(sameName, sameExtension)
	return candidates[:min(len(candidates), maxRenameCandidates)]
}

// findMostSimilar returns the index of the blob that shares the most lines with text, or -1 if none shares half.
func findMostSimilar(text string, blobs []Blob) int {
	lines := map[string]bool{}
	for line := range strings.Lines(text) {
		lines[line] = true
	}
	best := -1
	bestShare := 0.0
	for i, blob := range blobs {
		size := max(len(text), len(blob.Text), 1)
		if 2*min(len(text), len(blob.Text)) < size {
			continue
		}
		shared := 0
		for line := range strings.Lines(blob.Text) {
			if lines[line] {
				shared += len(line)
			}
		}
		if share := float64(shared) / float64(size); share >= 0.5 && share > bestShare {
			best = i
			bestShare = share
		}
	}
	return best
}
