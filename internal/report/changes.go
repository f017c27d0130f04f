package report

import (
	"agentgate/internal/approval"
	"agentgate/internal/model"
	"agentgate/internal/xslices"
)

// WriteChanges writes the grants of changes that belong to no review, and the notes of the modified subjects.
func (t Terminal) WriteChanges(changes []model.Change) {
	for _, group := range buildGroups(listChangeGrants(changes), approval.State{}) {
		t.writeGroup(group)
	}
	t.writeNotes(listModificationNotes(changes))
}

// WriteChanges is Terminal.WriteChanges for Markdown.
func (p *Page) WriteChanges(changes []model.Change) {
	groups := buildGroups(listChangeGrants(changes), approval.State{})
	p.Printf("%s", p.renderHighRisk(groups, p.countFreeBytes()-otherSectionsBytes))
	p.writeLowerRisks(groups)
	p.writeNotes(listModificationNotes(changes), false)
}

func listModificationNotes(changes []model.Change) []Note {
	modified := xslices.Filter(changes, func(change model.Change) bool {
		return change.Status != model.StatusRemoved && change.Status != model.StatusAdded
	})
	return buildNotes(modified)
}
