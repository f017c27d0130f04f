package model

import (
	"encoding/json"
	"fmt"
	"slices"
)

// Capability is a set of the things that tools let an agent do.
type Capability uint8

// The capabilities, riskiest first. The values are stored, so they never change.
const (
	CapabilityShell Capability = 1 << iota
	CapabilityWrite
	CapabilityNetwork
	CapabilityMCP
	CapabilitySpawn
	CapabilityUnknown
	CapabilityRead
	CapabilityOther

	// RiskyCapabilities holds the capabilities whose gain is a widening.
	RiskyCapabilities = CapabilityShell | CapabilityWrite | CapabilityNetwork | CapabilityMCP | CapabilitySpawn | CapabilityUnknown
)

// CapabilityNames names each capability, in the order of their bits.
var CapabilityNames = []string{"shell", "write", "network", "mcp", "spawn", "unknown", "read", "other"}

var capabilityVerbs = []string{
	"run shell commands", "write files", "reach the network", "use MCP tools", "start other work",
	"use tools that agentgate does not know", "read files", "use housekeeping tools",
}

// ParseCapability returns the capability of that name.
func ParseCapability(name string) (Capability, bool) {
	i := slices.Index(CapabilityNames, name)
	if i < 0 {
		return 0, false
	}
	return 1 << i, true
}

// Has reports whether the sets share a capability.
func (c Capability) Has(other Capability) bool { return c&other != 0 }

// Names lists the set, riskiest first.
func (c Capability) Names() []string { return c.selectLabels(CapabilityNames) }

// Verbs says what the set lets an agent do, each to follow "can".
func (c Capability) Verbs() []string { return c.selectLabels(capabilityVerbs) }

func (c Capability) selectLabels(from []string) []string {
	picked := []string{}
	for i, word := range from {
		if c.Has(1 << i) {
			picked = append(picked, word)
		}
	}
	return picked
}

// Rank returns a number by which to order sets. The riskiest capability that only one of two sets has decides.
func (c Capability) Rank() int {
	risk := 0
	for i := range CapabilityNames {
		risk <<= 1
		if (c & RiskyCapabilities).Has(1 << i) {
			risk++
		}
	}
	return risk
}

// MarshalJSON writes the set as a list of names.
func (c Capability) MarshalJSON() ([]byte, error) { return json.Marshal(c.Names()) }

// UnmarshalJSON reads a list of names.
func (c *Capability) UnmarshalJSON(data []byte) error {
	var names []string
	if err := json.Unmarshal(data, &names); err != nil {
		return err
	}
	*c = 0
	for _, name := range names {
		one, ok := ParseCapability(name)
		if !ok {
			return fmt.Errorf("unknown capability %q", name)
		}
		*c |= one
	}
	return nil
}
