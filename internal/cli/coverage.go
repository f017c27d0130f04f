package cli

import (
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"agentgate/internal/builtin"
	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/policy"
	"agentgate/internal/provider"
	"agentgate/internal/report"
	"agentgate/rules"
)

// ErrNotConfiguration is returned for a named file that neither a provider nor agentgate reads.
var ErrNotConfiguration = errors.New("it is not an agent, a skill, a command, a settings file, an `.mcp.json`, " +
	"a plugin's JSON file, a workflow or a policy (a YAML file with `agentgate` or `policy` in its name)")

// mapRealPaths maps each path by which a checked file can be named to the path that its findings have. The two differ
// for a link.
func mapRealPaths(snapshot *provider.Snapshot) map[string]string {
	realPaths := map[string]string{}
	for _, file := range snapshot.ListFiles() {
		realPaths[file.Path] = file.Path
		realPaths[file.FoundAt] = file.Path
	}
	for _, file := range snapshot.Instructions {
		realPaths[file.Path] = file.Path
	}
	return realPaths
}

// listCoveredFiles returns the paths of the checked files that the named paths cover.
func (p *Project) listCoveredFiles() map[string]bool {
	covered := map[string]bool{}
	for name, file := range mapRealPaths(p.Snapshot) {
		if p.covers(name) {
			covered[file] = true
		}
	}
	return covered
}

// addCoverage counts what was checked, and lists what was not. It fails for a named file of no known kind.
func (p *Project) addCoverage(result *report.Check) error {
	unchecked, err := p.listUncheckedFiles()
	if err != nil {
		return err
	}
	result.FileCount += len(p.listCoveredFiles())
	result.IgnoredCount += p.Snapshot.IgnoredCount
	result.Skipped = append(result.Skipped, slices.Concat(p.listSkipped(), unchecked)...)
	for _, file := range p.Snapshot.ListFiles() {
		switch {
		case file.Problem != nil || !p.covers(file.FoundAt) && !p.covers(file.Path):
		case file.Subject.Kind == model.KindAgent:
			result.AgentCount++
		case file.Subject.Kind == model.KindSkill:
			result.SkillCount++
		}
	}
	return nil
}

// listUncheckedFiles returns each named file that was not read, with the reason.
func (p *Project) listUncheckedFiles() ([]report.Skipped, error) {
	if len(p.files) == 0 {
		return nil, nil
	}
	realPaths := mapRealPaths(p.Snapshot)
	ignore := p.Policy.Settings().IsIgnored
	var skipped []report.Skipped
	for _, file := range p.files {
		reason := explainUnread(file)
		// A SKILL.md that no provider loads is still read as instructions.
		isOnlyInstructions := slices.ContainsFunc(p.Snapshot.Instructions, func(each *model.File) bool {
			return each.Path == file
		})
		if realPaths[file] != "" && (reason == "" || !isOnlyInstructions) || isPolicyFile(file) {
			continue
		}
		if ignore != nil && ignore(file) {
			reason = "policy leaves it out"
		}
		if reason == "" {
			return nil, fmt.Errorf("cannot check %s: %w", display.Sanitize(p.pathPrefix+file), ErrNotConfiguration)
		}
		skipped = append(skipped, report.Skipped{Path: p.pathPrefix + file, Reason: reason})
	}
	return skipped, nil
}

// explainUnread returns the first reason that a provider gives for not reading file, or "".
func explainUnread(file string) string {
	for _, each := range builtin.Engine().Providers.Providers {
		if reason := each.ExplainUnread(file); reason != "" {
			return reason
		}
	}
	return ""
}

// listSkipped returns, once each, the covered files and directories from which nothing loads.
func (p *Project) listSkipped() []report.Skipped {
	var skipped []report.Skipped
	isListed := map[string]bool{}
	for _, project := range p.Snapshot.Projects {
		for _, entry := range project.ListSkipped() {
			if !isListed[entry.Path] && (p.covers(entry.FoundAt) || p.covers(entry.Path)) {
				isListed[entry.Path] = true
				skipped = append(skipped, report.Skipped{Path: p.pathPrefix + entry.Path, Reason: entry.Reason})
			}
		}
	}
	return skipped
}

func isPolicyFile(file string) bool {
	name := path.Base(file)
	isYAML := path.Ext(name) == ".yml" || path.Ext(name) == ".yaml"
	isWorkflow := path.Base(path.Dir(file)) == "workflows"
	return isYAML && !isWorkflow && (strings.Contains(name, "agentgate") || strings.Contains(name, "policy"))
}

// checkPolicyFiles returns a finding for each named policy file that does not parse, and counts the files.
func (t *target) checkPolicyFiles() (findings []*model.Finding, count int, err error) {
	for _, file := range t.files {
		if !isPolicyFile(file) {
			continue
		}
		data, err := os.ReadFile(filepath.Join(t.root, file)) //nolint:gosec // the user named this file
		if err != nil {
			return nil, 0, newPathError(file, err)
		}
		count++
		// Any file but a repository's own may be an organisation's.
		isOrg := !strings.HasSuffix("/"+file, "/"+policy.RepositoryPath)
		_, err = builtin.Engine().ParsePolicy(&model.File{Path: file, Text: string(data)}, isOrg)
		if invalid, ok := errors.AsType[policy.InvalidError](err); ok {
			findings = append(findings, rules.NewInvalidPolicyFindings(invalid)...)
		}
	}
	return findings, count, nil
}
