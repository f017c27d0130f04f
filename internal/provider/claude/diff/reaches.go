package diff

import (
	"slices"
	"strings"

	"agentgate/internal/compare"
	"agentgate/internal/model"
	"agentgate/internal/provider/claude/toolset"
)

const (
	// anyTool stands for a setting that applies to every agent, whatever its tools.
	anyTool = ""
	// maxNamedAgents bounds the names in one grant, so that rules times agents do not fill the review.
	maxNamedAgents = 5
	// maxHolderSearches bounds the tools whose holders are looked for, so that the work is not servers times agents.
	maxHolderSearches = 500
)

type toolUsersKey struct {
	scope *toolset.Scope
	tools string
}

// addReach says which of the repository's agents a session's grant also applies to: those that hold one of the tools.
func (c *comparison) addReach(grant *model.Grant, scope *toolset.Scope, tools []string) {
	for ; scope != nil; scope = scope.Outer {
		found := c.findToolUsers(scope, tools)
		grant.ReachCount += found.count
		room := maxNamedAgents - len(grant.Reaches)
		grant.Reaches = append(grant.Reaches, found.names[:min(len(found.names), room)]...)
	}
}

// toolUsers counts the agents of one scope that hold some tools, and names the first few.
type toolUsers struct {
	count int
	names []string
}

func (c *comparison) findToolUsers(scope *toolset.Scope, tools []string) toolUsers {
	key := toolUsersKey{scope: scope, tools: strings.Join(tools, " ")}
	found, known := c.toolUsers[key]
	if known || len(c.toolUsers) >= maxHolderSearches && !slices.Contains(tools, anyTool) {
		return found
	}
	for _, agent := range scope.OwnAgents {
		if !slices.Contains(tools, anyTool) && !slices.ContainsFunc(tools, agent.HasTool) {
			continue
		}
		found.count++
		if len(found.names) < maxNamedAgents {
			found.names = append(found.names, compare.FormatLabel(agent.Name))
		}
	}
	c.toolUsers[key] = found
	return found
}
