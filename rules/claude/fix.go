package claude

import (
	"slices"

	"agentgate/internal/model"
	"agentgate/internal/provider"
	"agentgate/internal/provider/claude"
	"agentgate/internal/provider/claude/discovery"
	"agentgate/internal/provider/claude/frontmatter"
	"agentgate/internal/provider/claude/toolset"
	"agentgate/rules"
)

// fixOrder lists the rules that have fixes. A fix can expose a finding of a later rule, but not of an earlier one.
var fixOrder = []*rules.Rule{
	notLoaded, pluginStrayFile, yamlRepaired, unknownField, unknownTool, ignoredRestriction, retiredTool, notReadOnly,
}

// agentVersion is an agent file as it is, or as it would be after some edits.
type agentVersion struct {
	*agentFileInput
	agent *toolset.Agent // nil if the file does not load
	// findings holds the findings of all rules. It is set only while fixes are validated.
	findings []*model.Finding
}

func (c *checker) newAgentFileInput(scope *toolset.Scope, file *discovery.Agent) *agentFileInput {
	document := claude.NewAgentDocument(scope, file)
	return &agentFileInput{c.newMarkdownInput(scope, document, &file.Frontmatter, c.release.Fields), file}
}

func (c *checker) newAgentVersion(scope *toolset.Scope, file *discovery.Agent) *agentVersion {
	version := &agentVersion{agentFileInput: c.newAgentFileInput(scope, file)}
	if file.Skip == nil {
		version.agent = scope.LookupAgent(file.Name).ResolveFileAlone(file)
	}
	return version
}

// applyEdits returns the version after edits, or nil if it would not load.
func (in *agentFileInput) applyEdits(edits []model.TextEdit) *agentVersion {
	edited := &model.File{Path: in.Source.Path, Text: rules.ApplyEdits(in.Source.Text, edits)}
	file := *in.File
	if in.isInPlugin() {
		file.File = frontmatter.ParseInPlugin(edited, in.release, "", "")
		file.Name = in.File.Name
	} else {
		file.File = frontmatter.Parse(edited, in.release)
	}
	if file.Skip != nil || file.Broken != nil {
		return nil
	}
	return &agentVersion{agentFileInput: in.newAgentFileInput(in.Scope, &file), agent: in.Scope.ResolveFile(&file)}
}

func (v *agentVersion) runAgentChecks() []*model.Finding {
	findings := v.agentFileChecks.Run(v.agentFileInput)
	if v.agent == nil {
		return findings
	}
	return append(findings, v.agentChecks.Run(&agentInput{agentFileInput: v.agentFileInput, Agent: v.agent})...)
}

// collectFindings sets v.findings to agentFindings and the findings of every other check that reads the file.
func (v *agentVersion) collectFindings(agentFindings []*model.Finding) {
	programs := claude.ListAgentPrograms(v.Scope, v.File)
	v.findings = slices.Concat(
		agentFindings,
		v.checkPrograms(programs),
		v.run.CheckPrograms(programs.Convert(v.project)),
		v.run.CheckDocument(claude.NewAgentDocument(v.Scope, v.File)),
	)
	if v.agent != nil {
		v.findings = append(v.findings, v.run.CheckSubject(v.newSubject(v.agent))...)
	}
}

// removeUnsafeFixes validates each fix alone, because a reviewer may accept one suggestion and no other.
func (v *agentVersion) removeUnsafeFixes(findings []*model.Finding) {
	for _, finding := range findings {
		// A tool's old and new names are equivalent, so that fix needs no validation.
		if finding.Fix == nil || finding.Rule == retiredTool.ID {
			continue
		}
		if v.findings == nil {
			v.collectFindings(findings)
		}
		if v.applySafeEdits(finding.Fix.Edits) == nil {
			finding.Fix = nil
		}
	}
}

// applySafeEdits returns the checked version after edits, or nil if they cause a regression. After safe edits the
// agent loads, launches if it did before, has no new error, and has no new tool that it does not list.
func (v *agentVersion) applySafeEdits(edits []model.TextEdit) *agentVersion {
	edited := v.applyEdits(edits)
	if edited == nil || v.agent != nil && isUsable(v.agent) && !isUsable(edited.agent) {
		return nil
	}
	for _, tool := range edited.agent.ListToolsNotIn(v.agent) {
		if edited.agent.ExplainTool(tool).Kind != toolset.Listed {
			return nil
		}
	}
	edited.collectFindings(edited.runAgentChecks())
	previousCounts := v.countErrorsByRule()
	for rule, count := range edited.countErrorsByRule() {
		if count > previousCounts[rule] {
			return nil
		}
	}
	return edited
}

func isUsable(agent *toolset.Agent) bool { return agent.Foreground.Launches && len(agent.Tools()) > 0 }

func (v *agentVersion) countErrorsByRule() map[string]int {
	counts := map[string]int{}
	for _, finding := range v.findings {
		if v.run.ResolveSeverity(finding) == rules.Error {
			counts[finding.Rule]++
		}
	}
	return counts
}

// fixFiles removes each path that it handles from paths, so that no file is fixed twice.
func (c *checker) fixFiles(paths map[string]bool) []rules.FixedFile {
	files := c.fixWorkflows(paths)
	for _, scope := range c.project.Scopes {
		newNames := map[string]bool{} // two files that start to load must not share a name
		for _, file := range scope.Agents {
			if !paths[file.Source.Path] {
				continue
			}
			delete(paths, file.Source.Path)
			fixed, fixCount := applyAllFixes(c.newAgentVersion(scope, file))
			startsToLoad := file.Skip != nil
			if fixCount == 0 || startsToLoad && newNames[fixed.Name] {
				continue
			}
			newNames[fixed.Name] = true
			files = append(files, rules.FixedFile{File: file.Source, Text: fixed.Source.Text, FixCount: fixCount})
		}
	}
	return files
}

// applyAllFixes applies the fixes of each rule in fixOrder, and returns the resulting file.
func applyAllFixes(version *agentVersion) (fixed *discovery.Agent, totalCount int) {
	version.collectFindings(version.runAgentChecks())
	// The second iteration applies the fixes that a later rule's fix has made safe.
	for _, rule := range slices.Concat(fixOrder, fixOrder) {
		document := claude.NewAgentDocument(version.Scope, version.File)
		commentFindings := version.run.ApplySuppressions([]provider.Document{document}, version.findings)
		version.findings = version.run.ApplyPolicy(append(version.findings, commentFindings...))
		edits, fixCount := version.combineSafeFixes(rule)
		if fixCount == 0 {
			continue
		}
		if edited := version.applySafeEdits(edits); edited != nil {
			version = edited
			totalCount += fixCount
		}
	}
	return version.File, totalCount
}

// combineSafeFixes returns the edits of those fixes of rule that are safe and do not overlap.
func (v *agentVersion) combineSafeFixes(rule *rules.Rule) (edits []model.TextEdit, fixCount int) {
	var safe []*model.Finding
	for _, finding := range v.findings {
		if finding.Rule == rule.ID && finding.Fix != nil && v.applySafeEdits(finding.Fix.Edits) != nil {
			safe = append(safe, finding)
		}
	}
	return rules.CombineFixes(safe)
}
