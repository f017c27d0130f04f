// Package catalog holds what agentgate knows about Claude Code's releases and tools, and about shell commands.
package catalog

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"agentgate/internal/display"
	"agentgate/internal/model"
)

// Reach says which subagents may hold a tool.
type Reach uint8

// From the most subagents to none.
const (
	Everywhere     Reach = iota
	ForegroundOnly       // removed in the background
	PlanModeOnly         // needs permissionMode: plan
	MainOnly             // no subagent gets it
)

// Tool is a built-in tool.
type Tool struct {
	Name       string
	Capability model.Capability
	Reach      Reach
	Condition  string // when the tool exists at all, if not always
	Needs      string // a tool whose removal also removes this one
	RuledBy    string // a tool whose permission rules also cover this one
	Asks       bool   // a call needs approval unless a rule or the mode allows it
	since      string
}

// Quirks are the behaviours that differ between releases.
type Quirks struct {
	DropsBOM            bool // else a file with a BOM has no frontmatter
	DropsManifestBOM    bool // else a plugin whose manifest has one does not load
	RejectsNUL          bool // else a NUL ends the frontmatter
	RepairsCRLF         bool // the YAML repair also reaches lines that end in CRLF
	RepairKeepsComments bool // the repair leaves alone a quoted value or list that a comment follows
	// RejectsBadGuards makes a malformed PreToolUse or PermissionRequest hook drop its file, and other
	// malformed hooks only themselves. Before it, any dropped a settings file and none an agent.
	RejectsBadGuards    bool
	RejectsColonInName  bool
	KnowsManualMode     bool // else `defaultMode: manual` drops a settings file
	SharesLocalSettings bool // the repository's settings.local.json applies in nested scopes too
	BackgroundByDefault bool
	RefusesEmptyToolset bool
	ReadsSpawnDepth     bool // from the settings' env
	SpawnDepth          int
	MaxName             int // 0 for no limit

	ReadDenyStopsEdit  bool // a Read deny rule also stops the Edit tool on that path
	ReadDenyStopsWrite bool // and the Write tool
	// StartsInAutoMode and PrintsInAutoMode give the mode of a terminal session and of `claude -p` if nothing sets one.
	StartsInAutoMode, PrintsInAutoMode bool
	// IgnoresProjectBypass means that bypassPermissions has no effect in a project's settings or in an agent.
	IgnoresProjectBypass bool
	ShellChecks          ShellChecks
}

// ShellChecks says how closely a release looks at a shell command before it runs it.
type ShellChecks uint8

// The recorded releases check shell commands in one of two ways.
const (
	LenientChecks ShellChecks = iota
	EitherChecks              // a release between the recorded ones, which may check in either way
	StrictChecks
)

// BuiltIn is an agent that comes with Claude Code.
type BuiltIn struct {
	Name        string
	Frontmatter string // what would give a project's agent the same tools
}

// Release is one version of Claude Code.
type Release struct {
	Quirks
	Version string // the release whose behaviour this is
	// Requested is the version that was asked for. It differs from Version if it is newer than the catalogue.
	Requested string
	Tools     []Tool // by name
	Fields    []string
	names     []string
}

var loadNewest = sync.OnceValue(func() *Release { return release(NewestVersion) })

// GetNewestRelease returns the newest release in the catalogue. The result is shared, and must not be modified.
func GetNewestRelease() *Release { return loadNewest() }

// Lookup returns the release of that version. One newer than the catalogue
// behaves like the newest that it knows.
func Lookup(version string) (*Release, error) {
	version = strings.TrimPrefix(strings.TrimSpace(version), "v")
	if parseVersion(version) == nil {
		return nil, fmt.Errorf("%s is not a Claude Code version such as %s", display.Quote(version), NewestVersion)
	}
	if slices.Compare(parseVersion(version), parseVersion(NewestVersion)) > 0 {
		newest := release(NewestVersion)
		newest.Requested = version
		return newest, nil
	}
	return release(version), nil
}

// Describe names the release that is used, and the one that was asked for if that is another.
func (r *Release) Describe() string {
	if r.Requested == r.Version {
		return "Claude Code " + r.Version
	}
	return fmt.Sprintf("Claude Code %s (the newest release that agentgate knows, used for %s)", r.Version, r.Requested)
}

// IsAtLeast reports whether the release is the given one or newer. Every release is at least "".
func (r *Release) IsAtLeast(version string) bool {
	return version == "" || slices.Compare(parseVersion(r.Version), parseVersion(version)) >= 0
}

func release(version string) *Release {
	r := &Release{Version: version, Requested: version}
	for _, change := range history {
		if r.IsAtLeast(change.since) {
			change.apply(&r.Quirks)
		}
	}
	for _, tool := range tools {
		if r.IsAtLeast(tool.since) {
			r.add(tool)
		}
	}
	for _, field := range fields {
		if r.IsAtLeast(field.since) {
			r.Fields = append(r.Fields, field.name)
		}
	}
	return r
}

// parseVersion returns the three parts of a version, or nil if the text is not a version.
func parseVersion(version string) []int {
	var parsed []int
	for part := range strings.SplitSeq(version, ".") {
		n, err := strconv.Atoi(part)
		if err != nil || n < 0 {
			return nil
		}
		parsed = append(parsed, n)
	}
	if len(parsed) != 3 {
		return nil
	}
	return parsed
}

// add inserts the tool, or replaces an earlier entry for it.
func (r *Release) add(tool Tool) {
	i, found := slices.BinarySearch(r.names, tool.Name)
	if found {
		r.Tools[i] = tool
		return
	}
	r.Tools = slices.Insert(r.Tools, i, tool)
	r.names = slices.Insert(r.names, i, tool.Name)
}

// WithTools returns the release with tools that are newer than the catalogue.
func (r *Release) WithTools(extra map[string]model.Capability) *Release {
	with := *r
	with.Tools = slices.Clone(r.Tools)
	with.names = slices.Clone(r.names)
	for _, name := range slices.Sorted(maps.Keys(extra)) {
		if _, known := r.LookupTool(name); !known {
			with.add(Tool{Name: name, Capability: extra[name], Condition: "named by policy", Asks: true})
		}
	}
	return &with
}

// LookupTool returns the tool of exactly that name.
func (r *Release) LookupTool(name string) (*Tool, bool) {
	i, found := slices.BinarySearch(r.names, name)
	if !found {
		return nil, false
	}
	return &r.Tools[i], true
}

// GetCapability classifies any name that a toolset can hold.
func (r *Release) GetCapability(name string) model.Capability {
	if tool, ok := r.LookupTool(name); ok {
		return tool.Capability
	}
	if IsMCP(name) {
		return model.CapabilityMCP
	}
	return model.CapabilityUnknown
}

// GetCapabilities classifies a list of names.
func (r *Release) GetCapabilities(names []string) model.Capability {
	var all model.Capability
	for _, name := range names {
		all |= r.GetCapability(name)
	}
	return all
}
