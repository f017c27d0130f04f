package compare

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/program"
	"agentgate/internal/xslices"
)

// maxCommandLength bounds a command in a grant. The part of it that changed is in the grant's edits.
const maxCommandLength = 500

// Program is something that an agent starts by itself, together with the repository's code that it runs.
type Program struct {
	Kind model.ProgramKind
	// Name is a hook's event, a server's name, a helper's setting, or the name of the skill that contains a command.
	Name string
	// Span is where the program is defined.
	Span model.Span
	program.Definition
	Code program.Code

	// Matcher selects the calls for which a hook runs.
	Matcher string
	// CanBlock is set for a hook whose event lets it stop a call, and IsGuard if it is also sure to work.
	CanBlock, IsGuard bool
	// IsGuardOnlyIfBlocking is set for an event whose hooks mostly observe, so that a guard is known by its code.
	IsGuardOnlyIfBlocking bool
	// DefaultTimeout is the value of `timeout` where it is absent, or 0 if that is not known.
	DefaultTimeout float64
	// IsNameGenerated is set for a server whose name changes with that of its plugin.
	IsNameGenerated bool
	// Effect is the worst that an injected command can do.
	Effect model.Effect
}

// Describe returns the program as a grant shows it.
func (p *Program) Describe() *model.Program {
	described := &model.Program{
		Kind:    p.Kind,
		Name:    display.Truncate(display.Sanitize(p.Name), maxCommandLength),
		Command: display.Truncate(display.Sanitize(p.MaskedLine()), maxCommandLength),
	}
	// A server that also runs a command is more than its host, so it must not be approved by its host alone.
	if p.isRemote() {
		if address, err := url.Parse(p.Config.Get("url").Str()); err == nil {
			described.Host = display.Sanitize(strings.ToLower(address.Hostname()))
		}
	}
	return described
}

// newGrant returns the parts that the grants of all programs have in common. Stored approvals depend on key.
func (p *Program) newGrant(key, label, summary string) model.Grant {
	effect := model.EffectRunsAutomatically
	if p.isRemote() {
		effect = model.EffectConnectsToServer
	}
	return model.Grant{
		Kind:       model.GrantProgram,
		Key:        key,
		Label:      FormatLabel(label),
		Capability: model.CapabilityShell,
		Effect:     cmp.Or(p.Effect, effect),
		Program:    p.Describe(),
		Summary:    summary,
		Cause:      model.NewCause(p.Span),
	}
}

func (p *Program) isRemote() bool {
	return p.Config.Get("url") != nil && p.Config.Get("command") == nil && p.Config.Get("headersHelper") == nil
}

// isEquivalent reports whether current does what previous does, whatever its spelling, comments and timeout.
func isEquivalent(previous, current *Program) bool {
	return hasEquivalentDefinition(previous, current) && !RunsOtherCode(previous.Code, current.Code)
}

func hasEquivalentDefinition(previous, current *Program) bool {
	if previous.FormatEmptyFields() != current.FormatEmptyFields() {
		return false
	}
	if previous.Key() == current.Key() {
		return true
	}
	if previous.KeyWithout(isComparedSeparately) != current.KeyWithout(isComparedSeparately) ||
		mayShortenTimeout(previous, current) && current.canBlock() {
		return false
	}
	if previous.IsGuard && findNewFailOpen(previous, current) != nil && previous.canBlock() {
		return false
	}
	// What a guard prints is its decision.
	return hasEquivalentCommand(previous, current) ||
		printsProse(previous) && printsProse(current) && !current.canBlock()
}

func hasEquivalentCommand(previous, current *Program) bool {
	isOtherKey := func(key string) bool { return key != "command" && key != "args" }
	if previous.KeyWithout(isOtherKey) == current.KeyWithout(isOtherKey) {
		return true
	}
	before := previous.Code.SummarizeCommand(previous.Definition)
	return program.IsEquivalentSummary(before, current.Code.SummarizeCommand(current.Definition))
}

func isComparedSeparately(key string) bool {
	return key == "command" || key == "args" || strings.Contains(strings.ToLower(key), "timeout")
}

// mayShortenTimeout matters for a guard, which blocks nothing once it times out.
func mayShortenTimeout(previous, current *Program) bool {
	before, after := previous.getTimeout(), current.getTimeout()
	return after < before || before == 0 && after != 0
}

// getTimeout returns 0 if the timeout is not known.
func (p *Program) getTimeout() float64 {
	for _, field := range p.Config.Entries() {
		if strings.HasPrefix(field.Key, "timeout") {
			timeout, _ := strconv.ParseFloat(field.Value.Text, 64)
			return timeout
		}
	}
	return p.DefaultTimeout
}

func (p *Program) quoteLine() string { return display.Quote(p.MaskedLine()) }

// RunsOtherCode reports whether a program whose definition is the same now runs code that it did not run before.
func RunsOtherCode(before, after program.Code) bool {
	if after.Broken {
		return false
	}
	isSameFile := func(a, b program.File) bool { return a.Identity == b.Identity }
	if len(listNewFaults(before, after)) > 0 && slices.EqualFunc(before.Files, after.Files, isSameFile) {
		return false // The same scripts are there, and fewer of them can start.
	}
	return !before.IsEquivalent(after) || len(listNewFaults(after, before)) > 0
}

// listNewFaults returns the reasons why scripts cannot start that only after has.
func listNewFaults(before, after program.Code) []program.Fault {
	return xslices.Subtract(after.Faults, before.Faults)
}

// describeGap says what a new program loads that could not be followed.
func describeGap(code program.Code) string {
	if len(code.Gaps) == 0 {
		return ""
	}
	return "not all of its code could be followed: " + code.Gaps[0].Reason
}

// AddDifference gives a grant the parts that differ between two programs, and points it at the most relevant one.
// It rates the grant by the behaviour that the edit adds.
func (c *Comparer) AddDifference(grant *model.Grant, previous, current *Program) {
	changes := previous.Code.ListChanges(current.Code)
	found := findHazard(previous, current, changes)
	fieldEdits, field := ListFieldEdits("", previous.Config, current.Config)
	codeEdits, codeCause := c.listCodeEdits(changes, found)
	isInCode := found != nil && found.file.Path != ""
	grant.Edits = slices.Concat(fieldEdits, codeEdits)
	switch {
	case (len(fieldEdits) == 0 || isInCode) && codeCause.Path != "":
		grant.Cause = codeCause
		grant.Edits = slices.Concat(codeEdits, fieldEdits)
	case !field.IsZero():
		grant.Cause = model.NewCause(field)
	}

	fixed := listNewFaults(current.Code, previous.Code)
	switch {
	case found != nil && found.losesGuard:
		grant.Effect = model.EffectLosesGuard
		grant.Cause.Reason = found.reason
	case found != nil:
		if !current.isRemote() {
			grant.Effect = model.EffectGainsBehavior
		}
		grant.Cause.Reason = found.reason
	case len(fixed) > 0:
		grant.Cause.Reason = display.Quote(fixed[0].Path) + " could not start before, and now can"
	case len(grant.Edits) == 0 && RunsOtherCode(previous.Code, current.Code):
		grant.Cause.Reason = "its scripts are loaded or checked out differently"
	default:
		grant.Effect = model.EffectOrdinary
		grant.Cause.Reason = c.describeOrdinaryEdit(changes)
	}
	if limit := findLimit(changes); limit != "" {
		grant.Cause.Reason = strings.TrimPrefix(grant.Cause.Reason+"; this file counts because "+limit, "; ")
	}
}

// findLimit returns where the analysis stopped, if no changed file is known to be loaded.
func findLimit(changes []program.FileChange) string {
	limit := ""
	for _, change := range changes {
		if limit = cmp.Or(change.After.Limit, change.Before.Limit); limit == "" {
			break
		}
	}
	return limit
}

// CompareServers returns a grant for each MCP server, language server or monitor that is new or changed.
func (c *Comparer) CompareServers(before, after []Program) []model.Grant {
	servers := toPointers(after)
	matching := NewMatching(toPointers(before), servers)
	matching.MatchBy((*Program).getServerIdentity)
	matching.MatchBy(func(server *Program) string { return server.Name })
	matching.MatchBy((*Program).Key)

	var grants []model.Grant
	for _, server := range servers {
		previous := matching.Predecessors[server]
		// Permission rules name an MCP server, so under a new name it may escape a deny rule.
		hasSameName := previous != nil && (previous.Name == server.Name || server.IsNameGenerated)
		if !hasSameName || !isEquivalent(previous, server) {
			grants = append(grants, c.newServerGrant(previous, server))
		}
	}
	return grants
}

func (p *Program) getServerIdentity() string { return model.Digest(p.Name, p.Key(), p.Code.Version) }

var serverNouns = map[model.ProgramKind]string{
	model.ProgramMCPServer:      "MCP server",
	model.ProgramLanguageServer: "language server",
	model.ProgramMonitor:        "monitor",
}

func (c *Comparer) newServerGrant(previous, server *Program) model.Grant {
	noun := serverNouns[server.Kind]
	description := noun + " " + display.Quote(server.Name) + " (" + server.quoteLine() + ")"
	grant := server.newGrant(server.getServerIdentity(), noun+" "+server.Name, "uses the new "+description)
	if server.Kind == model.ProgramMCPServer {
		grant.Capability = model.CapabilityMCP
	}
	if previous == nil {
		grant.Cause.Reason = describeGap(server.Code)
		return grant
	}
	grant.Summary = "uses the changed " + description
	c.AddDifference(&grant, previous, server)
	if previous.Name != server.Name {
		grant.Edits = append(grant.Edits, NewEdit("name", previous.Name, server.Name))
	}
	return grant
}

// CompareHelpers returns a grant for each setting whose command is new or changed.
func (c *Comparer) CompareHelpers(before, after []Program) []model.Grant {
	helpers := toPointers(after)
	matching := NewMatching(toPointers(before), helpers)
	matching.MatchBy(func(helper *Program) string { return helper.Name })

	var grants []model.Grant
	for _, helper := range helpers {
		previous := matching.Predecessors[helper]
		if previous != nil && hasEquivalentCommand(previous, helper) && !RunsOtherCode(previous.Code, helper.Code) {
			continue
		}
		key := model.Digest(helper.Name, helper.Line(), helper.Code.Version)
		summary := "runs " + helper.quoteLine() + " as its " + display.Quote(helper.Name)
		grant := helper.newGrant(key, helper.Name+": "+helper.MaskedLine(), summary)
		grant.Setting = helper.Name
		if previous != nil {
			grant.Summary = "runs a changed " + display.Quote(helper.Name) + ", " + helper.quoteLine()
			c.AddDifference(&grant, previous, helper)
		}
		grants = append(grants, grant)
	}
	return grants
}

// CompareCommands returns a grant for each injected command that is new, or whose code changed.
func (c *Comparer) CompareCommands(before, after []Program) []model.Grant {
	byLine := map[string]*Program{}
	byVersion := map[string]*Program{}
	for _, command := range toPointers(before) {
		byVersion[command.Code.Version] = command
		byLine[command.Line()] = command
	}
	var grants []model.Grant
	for _, command := range toPointers(after) {
		previous := byLine[command.Line()]
		// The same scripts can have another spelling or location.
		if other := byVersion[command.Code.Version]; previous == nil && other != nil &&
			hasEquivalentCommand(other, command) {
			previous = other
		}
		if previous != nil && !RunsOtherCode(previous.Code, command.Code) {
			continue
		}
		key := model.Digest(command.Line(), command.Code.Version)
		grant := command.newGrant(key, "!"+command.MaskedLine(), "runs "+command.quoteLine()+" when it starts")
		if previous != nil {
			grant.Summary = "runs changed code through " + command.quoteLine() + " when it starts"
			c.AddDifference(&grant, previous, command)
		}
		grants = append(grants, grant)
	}
	return grants
}
