package model

import (
	"cmp"
	"slices"
)

// Status is what became of a subject.
type Status string

// The statuses.
const (
	StatusAdded    Status = "added"
	StatusRemoved  Status = "removed"
	StatusModified Status = "modified"
	StatusRenamed  Status = "renamed"
	StatusMoved    Status = "moved" // to another scope

	// The documented JSON gives these two statuses to every source and policy. Code should test the kind instead.
	StatusUnreadable Status = "unreadable"
	StatusPolicy     Status = "policy"
)

// Change is how one subject differs between two trees.
type Change struct {
	Subject
	Path     string `json:"path"` // the file that defines the subject, if there is one
	BuiltIn  bool   `json:"builtIn,omitempty"`
	Status   Status `json:"status"`
	OldName  string `json:"oldName,omitempty"`
	OldScope string `json:"oldScope,omitempty"`
	// Widens is set if there is a grant other than the routine gain of a tool that only reads.
	Widens bool `json:"widens"`
	// Gained and Lost hold tools.
	Gained []string   `json:"gained"`
	Lost   []string   `json:"lost"`
	Before Capability `json:"capabilitiesBefore"`
	After  Capability `json:"capabilitiesAfter"`
	Grants []Grant    `json:"widenings"`
	Notes  []string   `json:"notes"` // what else changed, in words

	// OtherProviders holds the providers that read the same file, and gain nothing that Grants omits.
	OtherProviders []Provider `json:"otherProviders,omitempty"`
	// Toolset is nil unless Gained and Lost come from comparing an agent's whole toolsets. Old reviews lack it.
	Toolset *ToolsetChange `json:"toolset,omitempty"`

	ids map[string]bool // of Grants, made on first use
}

// ToolsetChange completes a change's Gained and Lost.
type ToolsetChange struct {
	UnchangedCount int       `json:"unchanged"`
	Foreground     ToolDelta `json:"foreground"`
	Background     ToolDelta `json:"background"`
}

// ToolDelta is the tools that a subject gains and loses in the foreground, or in the background.
type ToolDelta struct {
	Gained []string `json:"gained"`
	Lost   []string `json:"lost"`
}

// NewChange returns a change with nothing in it yet.
func NewChange(of Subject, path string, status Status) Change {
	return Change{Subject: of, Path: path, Status: status}
}

// AddGrant gives a grant its id and its risk, and adds it to the change. The key says what is granted: two grants of one
// kind and one key are the same grant, so the key must not depend on wording or on line numbers.
func (c *Change) AddGrant(key string, grant Grant) {
	grant.Key = key
	grant.ID = c.ComputeGrantID(grant.Kind, key)
	grant.Effect = cmp.Or(grant.Effect, EffectOrdinary)
	grant.Risk = grant.Effect.Risk()
	c.IncludeGrant(grant)
}

// AddGrants adds grants that carry their keys.
func (c *Change) AddGrants(grants []Grant) {
	c.Grants = slices.Grow(c.Grants, len(grants))
	for _, grant := range grants {
		c.AddGrant(grant.Key, grant)
	}
}

func (c *Change) AddNote(text string) { c.Notes = append(c.Notes, text) }

// IsEmpty reports whether there is nothing to say about the subject.
func (c *Change) IsEmpty() bool {
	return c.Status == StatusModified && len(c.Grants) == 0 && len(c.Notes) == 0 && !c.ChangesTools()
}

// IncludeGrant adds a grant that already has its id. It returns false if the change has that grant.
func (c *Change) IncludeGrant(grant Grant) bool {
	if c.hasGrant(grant.ID) {
		return false
	}
	if c.ids != nil {
		c.ids[grant.ID] = true
	}
	c.Grants = append(c.Grants, grant)
	if grant.Kind != GrantTool || grant.Risk != RiskRoutine {
		c.Widens = true
	}
	return true
}

// maxUnindexedGrants is the number of grants up to which a linear search is used. A review can have 20,000 changes,
// and an index for each would take tens of megabytes.
const maxUnindexedGrants = 64

func (c *Change) hasGrant(id string) bool {
	if len(c.Grants) <= maxUnindexedGrants {
		return slices.ContainsFunc(c.Grants, func(grant Grant) bool { return grant.ID == id })
	}
	if len(c.ids) != len(c.Grants) {
		c.ids = make(map[string]bool, len(c.Grants))
		for _, grant := range c.Grants {
			c.ids[grant.ID] = true
		}
	}
	return c.ids[id]
}

// GrantedCapabilities returns the capabilities that the change's grants concern.
func (c *Change) GrantedCapabilities() Capability {
	var all Capability
	for _, grant := range c.Grants {
		all |= grant.Capability
	}
	return all
}

// Risk returns the highest risk among the change's grants, or "" if it has none.
func (c *Change) Risk() Risk {
	var highest Risk
	for _, grant := range c.Grants {
		if grant.Risk.Rank() > highest.Rank() {
			highest = grant.Risk
		}
	}
	return highest
}

// SortChanges puts the riskiest changes first.
func SortChanges(changes []Change) {
	slices.SortStableFunc(changes, func(a, b Change) int {
		return cmp.Or(
			cmp.Compare(b.Risk().Rank(), a.Risk().Rank()),
			cmp.Compare(b.GrantedCapabilities().Rank(), a.GrantedCapabilities().Rank()),
			CompareTrueFirst(a.ChangesTools(), b.ChangesTools()),
			CompareTrueFirst(!a.BuiltIn, !b.BuiltIn),
			a.Compare(b.Subject),
		)
	})
}

func (c *Change) ChangesTools() bool { return len(c.Gained)+len(c.Lost) > 0 }

// CompareTrueFirst orders true before false.
func CompareTrueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

// SetPreviousIdentity sets the status of a change whose subject had another name or scope in the base.
func (c *Change) SetPreviousIdentity(oldName, oldScope string) {
	if oldScope != c.Scope {
		c.Status = StatusMoved
		c.OldScope = oldScope
	}
	if oldName != c.Name {
		c.OldName = oldName
		if c.Status != StatusMoved {
			c.Status = StatusRenamed
		}
	}
}
