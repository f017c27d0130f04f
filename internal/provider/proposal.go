package provider

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/tree"
)

// Proposal is a change from its merge base to its head.
type Proposal struct {
	Base, Head *Snapshot
	// Tip is the branch that the change targets, and Merged the result of merging. They are nil where their
	// configuration equals that of Base and Head.
	Tip, Merged *Snapshot

	changesInstructions bool
}

// LoadProposal loads the snapshots of a change. tip is nil where it is the base. If there are several merge bases,
// tree.MergeBase gives base.
//
// A base or tip that is past a limit does not fail a change that brings the tree back under the limit, or that leaves
// the configuration alone. What was not read is then listed as unreviewed.
func LoadProposal(ctx context.Context, options Options, base, head, tip tree.Tree) (Proposal, error) {
	trees := []tree.Tree{base, head}
	if tip != nil {
		merged, err := tree.Merge(ctx, base, head, tip)
		if err != nil {
			return Proposal{}, err
		}
		trees = append(trees, tip, merged)
	}
	if options.Cache == nil {
		options.Cache = NewCache()
	}
	options.changedInstructions = listChangedInstructions(options, base, head)
	snapshots, err := loadSharing(ctx, options, trees)
	if err != nil {
		return Proposal{}, err
	}
	for pair := range slices.Chunk(snapshots, 2) {
		if err := reloadPastLimit(ctx, pair); err != nil {
			return Proposal{}, err
		}
	}

	p := Proposal{Base: snapshots[0], Head: snapshots[1]}
	if err := loadChangedInstructions(ctx, options, p.Base, p.Head); err != nil {
		return Proposal{}, err
	}
	p.changesInstructions = len(options.changedInstructions) > 0
	if tip == nil {
		return p, nil
	}
	if snapshots[2].Fingerprint() != p.Base.Fingerprint() || snapshots[3].Fingerprint() != p.Head.Fingerprint() {
		p.Tip = snapshots[2]
		p.Merged = snapshots[3]
	}
	return p, nil
}

// reloadPastLimit replaces the snapshots before and after a change, if the first is past a limit. It reads only the
// agents and skills that the second has, or none if that is past a limit too.
func reloadPastLimit(ctx context.Context, pair []*Snapshot) error {
	baseErr := pair[0].reader.Err()
	head := pair[1].reader
	if baseErr == nil {
		return head.Err()
	}
	options := pair[0].options
	options.ShouldRead = func(path string) bool { return head.Err() == nil && head.HasInput(path) }
	snapshots, err := Load(ctx, options, pair[0].Tree, pair[1].Tree)
	if err != nil {
		return err
	}
	before := snapshots[0]
	after := snapshots[1]
	reason := "This change removes %s that agentgate did not read, because before it %v."
	if head.Err() != nil {
		if before.Digest() != after.Digest() {
			return head.Err()
		}
		reason = "This change leaves %s as they are. The scripts that they run were not reviewed, because %v."
	}
	after.Unreviewed = append(slices.Clip(after.Unreviewed), Unreviewed{
		Path:     ".",
		Reason:   fmt.Sprintf(reason, display.FormatCount(before.unreadCount, "agent and skill file"), baseErr),
		Identity: "past a limit",
	})
	after.digest = model.Digest(after.Digest(), "past a limit")
	copy(pair, snapshots)
	return nil
}

// AffectsProviders reports whether the change alters any provider's configuration or code.
func (p Proposal) AffectsProviders() bool {
	return p.Base.Digest() != p.Head.Digest() || p.Tip != nil && p.Tip.Digest() != p.Merged.Digest()
}

// AffectsConfig reports whether the change alters that, or an auxiliary file.
func (p Proposal) AffectsConfig() bool {
	return p.AffectsProviders() || p.Base.Fingerprint() != p.Head.Fingerprint()
}

// NeedsReview reports whether the change alters that, or an instruction file.
func (p Proposal) NeedsReview() bool { return p.AffectsConfig() || p.changesInstructions }

// DependsOnNewBaseFiles reports whether the change makes files of its base branch matter that did not before, as a new
// hook does for the script that it runs. A push to that branch can then alter the result of merging, although the
// branch's own fingerprint stays the same.
func (p Proposal) DependsOnNewBaseFiles() bool {
	before, after := p.Base, p.Head
	if p.Tip != nil {
		before, after = p.Tip, p.Merged
	}
	return slices.ContainsFunc(after.reader.ListInputsNotIn(before.reader), func(key string) bool {
		_, isInBase := before.Tree.Lookup(key)
		entry, _ := after.Tree.Lookup(key)
		// A link's target may be added later.
		return isInBase || entry.Kind == tree.KindLink || strings.HasPrefix(key, codeFactPrefix)
	})
}
