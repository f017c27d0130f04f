package probe

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"agentgate/internal/model"
	"agentgate/internal/provider/claude/catalog"
	"agentgate/internal/provider/claude/settings"
)

// witnessTool is denied in every recorded settings file. If Claude Code still offers it, the file was dropped.
const witnessTool = "NotebookEdit"

// What became of a settings file.
const (
	kept    = "kept"
	dropped = "dropped"
)

// SettingCase is one value in a project's settings, and whether releases of Claude Code kept the file that held it.
type SettingCase struct {
	Key      string            `json:"key"` // a path, such as "sandbox.enabled"
	Value    json.RawMessage   `json:"value"`
	Observed map[string]string `json:"observed"` // kept or dropped, by version
}

// ID names the case.
func (c *SettingCase) ID() string { return c.Key + "=" + string(c.Value) }

// newSettingsFile returns a file that holds the cases' values and denies the witness.
func newSettingsFile(cases ...*SettingCase) string {
	root := object{"permissions": object{"deny": []string{witnessTool}}}
	for _, one := range cases {
		keys := strings.Split(one.Key, ".")
		parent := root
		for _, key := range keys[:len(keys)-1] {
			child, ok := parent[key].(object)
			if !ok {
				child = object{}
				parent[key] = child
			}
			parent = child
		}
		parent[keys[len(keys)-1]] = one.Value
	}
	text, _ := json.Marshal(root) // every value came from JSON
	return string(text)
}

// read returns the case's file as agentgate reads it.
func (c *SettingCase) read(release *catalog.Release) *settings.File {
	return settings.Read(&model.File{Text: newSettingsFile(c)}, release)
}

// Compare returns how agentgate differs from one of the case's recordings, or "".
func (c *SettingCase) Compare(release *catalog.Release) string {
	file := c.read(release)
	switch observed := c.Observed[release.Requested]; {
	case observed == kept && file.Problem != nil:
		return "the file is kept, but reported as dropped"
	case observed == dropped && file.Problem == nil && file.IsChecked():
		return "the file is dropped, but reported as sound"
	}
	return ""
}

// RecordSettings adds this release's recording to each case that lacks it. The values that agentgate expects to be
// kept share files, which saves most of the runs.
func (c Claude) RecordSettings(ctx context.Context, cases []*SettingCase) error {
	release, err := catalog.Lookup(c.Version)
	if err != nil {
		return err
	}
	var shared, alone [][]*SettingCase
	for _, one := range cases {
		if one.Observed[c.Version] != "" {
			continue
		}
		if one.read(release).Problem != nil {
			alone = append(alone, []*SettingCase{one})
			continue
		}
		fitting := slices.IndexFunc(shared, func(group []*SettingCase) bool {
			return !slices.ContainsFunc(group, one.overlaps)
		})
		if fitting < 0 {
			shared = append(shared, []*SettingCase{one})
		} else {
			shared[fitting] = append(shared[fitting], one)
		}
	}
	for _, group := range slices.Concat(shared, alone) {
		if err := c.recordSettingsGroup(ctx, group); err != nil {
			return err
		}
	}
	return nil
}

func (c *SettingCase) overlaps(other *SettingCase) bool {
	return strings.HasPrefix(c.Key+".", other.Key+".") || strings.HasPrefix(other.Key+".", c.Key+".")
}

// recordSettingsGroup tries the values together. If the file is dropped, it tries each half.
func (c Claude) recordSettingsGroup(ctx context.Context, group []*SettingCase) error {
	result, err := c.observeSettings(ctx, newSettingsFile(group...))
	if err != nil && len(group) == 1 {
		return fmt.Errorf("%s: %w", group[0].ID(), err)
	}
	if result != kept && len(group) > 1 {
		half := len(group) / 2
		if err := c.recordSettingsGroup(ctx, group[:half]); err != nil {
			return err
		}
		return c.recordSettingsGroup(ctx, group[half:])
	}
	for _, one := range group {
		if one.Observed == nil {
			one.Observed = map[string]string{}
		}
		one.Observed[c.Version] = result
	}
	return nil
}

func (c Claude) observeSettings(ctx context.Context, text string) (string, error) {
	workspace, err := NewWorkspace(ctx, Tree{Files: map[string]string{".claude/settings.json": text}})
	if err != nil {
		return "", err
	}
	defer workspace.Remove()
	outcome, err := c.Run(ctx, workspace, Session{StopAtStart: true, SkipCommands: true})
	if err != nil {
		return "", err
	}
	if slices.Contains(outcome.Tools, witnessTool) {
		return dropped, nil
	}
	return kept, nil
}
