package policy

import (
	"maps"
	"slices"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/source"
	"agentgate/internal/xslices"
)

const relaxableKeysSetting = "allow-loosening"

// An applyFunc applies one entry of a file to a policy. It replaces lists and maps, and never changes them in place,
// because a copy of a policy shares them with the original.
type applyFunc func(*Policy)

// A setting is one key of the file: how to read it, and which changes to it are relaxations.
type setting struct {
	key  string
	read func(r *reader, value *source.Value) applyFunc
	// readNamed replaces read for a map whose entries are accepted or rejected one by one.
	readNamed       func(r *reader, field source.Field) applyFunc
	findRelaxations func(before, after *Policy) []Relaxation
	// onlyRestricts is set where a repository's entries add to the organisation's, and so can never relax them.
	onlyRestricts bool
}

// listSettings lists the keys in the order of the documentation. Keys with a common prefix are adjacent.
func listSettings() []*setting {
	return []*setting{
		{key: "claude-version", read: readVersion, findRelaxations: findVersionRelaxations},
		{key: "providers", read: readProviders, findRelaxations: findProviderRelaxations},
		{key: "mode", read: readMode, findRelaxations: findModeRelaxations},
		newListSetting("managed.deny", (*reader).readText, "assumes that %s is denied everywhere",
			func(p *Policy) *[]string { return &p.ManagedDeny }),
		{key: "managed.available-models", read: readModels, findRelaxations: findModelRelaxations},
		{key: "managed.auto-mode", read: readAutoMode, findRelaxations: findAutoModeRelaxations},
		{key: "tools", readNamed: readTool, findRelaxations: findToolRelaxations},
		{key: "rules", readNamed: readSeverity, findRelaxations: findSeverityRelaxations},
		newListSetting("ignore", (*reader).readPathPattern, "leaves out %s",
			func(p *Policy) *[]string { return &p.Ignore }),
		{
			key:             "agent-folders",
			read:            readAgentDirectories,
			findRelaxations: findDirectoryRelaxations,
			onlyRestricts:   true,
		},
		{key: "built-in-agents", read: readBuiltIns, findRelaxations: findBuiltInRelaxations},
		{key: "forbid", read: readForbid, findRelaxations: findForbidRelaxations, onlyRestricts: true},
		{key: "approval.capabilities", read: readCapabilities, findRelaxations: findCapabilityRelaxations},
		{key: "approval.min-risk", read: readMinRisk, findRelaxations: findMinRiskRelaxations},
		newListSetting("approval.preapproved.rules", (*reader).readPermissionRule, "needs no approval for the rule %s",
			func(p *Policy) *[]string { return &p.Preapproved.Rules }),
		newListSetting(
			"approval.preapproved.mcp-hosts",
			(*reader).readHostPattern,
			"needs no approval for MCP servers at %s",
			func(p *Policy) *[]string { return &p.Preapproved.MCPHosts },
		),
		newListSetting("approval.preapproved.plugins", (*reader).readPluginID, "needs no approval for the plugin %s",
			func(p *Policy) *[]string { return &p.Preapproved.Plugins }),
		newListSetting("approval.preapproved.env", (*reader).readText, "needs no approval for the variable %s",
			func(p *Policy) *[]string { return &p.Preapproved.Env }),
		newFlagSetting(
			"approval.unreviewed",
			false,
			"needs no approval for changes to files that agentgate does not review",
			func(p *Policy) *bool { return &p.UnreviewedRequiresApproval },
		),
		{key: "approval.approvers", read: readApprovers, findRelaxations: findApproverRelaxations, onlyRestricts: true},
		newFlagSetting("approval.count-reviews", true, "counts an ordinary approving review as approval",
			func(p *Policy) *bool { return &p.CountReviews }),
		newFlagSetting("approval.admin-self-approval", true, "lets admins approve their own changes",
			func(p *Policy) *bool { return &p.AdminSelfApproval }),
		{key: "exceptions", read: readExceptions, findRelaxations: findExceptionRelaxations},
		{key: relaxableKeysSetting, read: readRelaxableKeys, findRelaxations: findRelaxableKeyRelaxations},
	}
}

func findSetting(key string) *setting {
	return xslices.Find(listSettings(), func(s *setting) bool { return s.key == key })
}

// ListRelaxableKeys lists the keys that an organisation can let its repositories relax.
func ListRelaxableKeys() []string {
	var keys []string
	for _, s := range listSettings() {
		if s.key == "approval.preapproved.rules" {
			keys = append(keys, "approval.preapproved") // stands for all four of its lists
		}
		if !s.onlyRestricts && s.key != relaxableKeysSetting {
			keys = append(keys, s.key)
		}
	}
	return keys
}

type itemReader func(*reader, *source.Value) string

// newListSetting returns a list that each layer appends to. Every new item is a relaxation.
func newListSetting(key string, readItem itemReader, summary string, list func(*Policy) *[]string) *setting {
	return &setting{
		key: key,
		read: func(r *reader, value *source.Value) applyFunc {
			items := readList(value, func(item *source.Value) string { return readItem(r, item) })
			return func(p *Policy) { *list(p) = slices.Concat(*list(p), items) }
		},
		findRelaxations: func(before, after *Policy) []Relaxation {
			return newRelaxations(listMissing(*list(before), *list(after)), RelaxationAdded, summary)
		},
	}
}

// newFlagSetting returns a boolean setting. A change to relaxedValue is a relaxation.
func newFlagSetting(key string, relaxedValue bool, summary string, flag func(*Policy) *bool) *setting {
	return &setting{
		key: key,
		read: func(r *reader, value *source.Value) applyFunc {
			on := r.readBool(value)
			return func(p *Policy) { *flag(p) = on }
		},
		findRelaxations: func(before, after *Policy) []Relaxation {
			return newFlagRelaxation(*flag(before) != relaxedValue && *flag(after) == relaxedValue, summary)
		},
	}
}

func readVersion(r *reader, value *source.Value) applyFunc {
	version, err := r.schema.Vocabulary.ResolveVersion(r.readText(value))
	r.failOnError(value, err)
	return func(p *Policy) { p.ClaudeVersion = version }
}

func readAutoMode(r *reader, value *source.Value) applyFunc {
	state := r.readChoice(value, "a state of auto mode", "enabled", "disabled")
	return func(p *Policy) { p.AutoModeDisabled = state == "disabled" }
}

func findAutoModeRelaxations(before, after *Policy) []Relaxation {
	isRelaxed := !before.AutoModeDisabled && after.AutoModeDisabled
	return newFlagRelaxation(isRelaxed, "assumes that auto mode is disabled everywhere")
}

func readMode(r *reader, value *source.Value) applyFunc {
	mode := r.readChoice(value, "a mode", "enforce", "report-only")
	return func(p *Policy) { p.ReportOnly = mode == "report-only" }
}

func readModels(r *reader, value *source.Value) applyFunc {
	models := readList(value, r.readText)
	return func(p *Policy) { p.AvailableModels = models }
}

func readTool(r *reader, field source.Field) applyFunc {
	if !consistsOf(field.Key, lettersAndDigits) {
		r.fail(field.Span, "%s is not a tool's name", display.Quote(field.Key))
	}
	capability, _ := model.ParseCapability(r.readChoice(field.Value, "a capability", model.CapabilityNames...))
	return func(p *Policy) { p.Tools = copyWithEntry(p.Tools, field.Key, capability) }
}

func readSeverity(r *reader, field source.Field) applyFunc {
	id := r.readRuleID(&source.Value{Kind: source.String, Text: field.Key, Span: field.Span})
	severity := model.Severity(r.readChoice(field.Value, "a severity", model.SeverityNames...))
	return func(p *Policy) { p.Rules = copyWithEntry(p.Rules, id, severity) }
}

func copyWithEntry[V any](original map[string]V, key string, value V) map[string]V {
	copied := make(map[string]V, len(original)+1)
	maps.Copy(copied, original)
	copied[key] = value
	return copied
}

func readAgentDirectories(r *reader, value *source.Value) applyFunc {
	directories := readList(value, r.readDirectory)
	return func(p *Policy) {
		p.AgentDirectories = slices.Concat(p.AgentDirectories, listMissing(p.AgentDirectories, directories))
	}
}

func readBuiltIns(r *reader, value *source.Value) applyFunc {
	choice := r.readChoice(value, "a valid value", "beside-own", "everywhere")
	return func(p *Policy) { p.BuiltInsEverywhere = choice == "everywhere" }
}

func readCapabilities(r *reader, value *source.Value) applyFunc {
	capabilities := r.readCapabilitySet(value)
	return func(p *Policy) { p.ApprovalCapabilities = capabilities }
}

func readMinRisk(r *reader, value *source.Value) applyFunc {
	risk := r.readRisk(value)
	return func(p *Policy) { p.MinRisk = risk }
}

func readRelaxableKeys(r *reader, value *source.Value) applyFunc {
	keys := r.readChoices(value, "a key that can be relaxed", ListRelaxableKeys()...)
	return func(p *Policy) { p.RelaxableKeys = keys }
}

// toStrings returns the values of an enumeration as plain strings.
func toStrings[T ~string](values []T) []string {
	return xslices.Map(values, func(value T) string { return string(value) })
}
