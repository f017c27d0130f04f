package workflow

import (
	"path"
	"slices"
	"strings"

	"agentgate/internal/model"
	"agentgate/internal/source"
)

// mayRunAgent returns false if neither file nor a local workflow or action that it uses names the agent or its key.
// file may be nil. visited contains the paths that were already searched.
func (r *Reader) mayRunAgent(file *model.File, visited map[string]bool) bool {
	if file == nil || visited[file.Path] {
		return false
	}
	visited[file.Path] = true
	// A YAML escape can encode any letter of the agent's name.
	text := file.Text
	if r.Adapter.isSuggestedBy(text) || containsAny(text, `\x \u \U`) {
		return true
	}
	return containsAny(text, "./ $/") && strings.Contains(text, "uses") && r.mayUseAgent(r.parse(file), visited)
}

// mayUseAgent applies mayRunAgent to the local files that the `uses` keys below value name.
func (r *Reader) mayUseAgent(value *source.Value, visited map[string]bool) bool {
	if value == nil {
		return false
	}
	if target, isLocal := parseLocalPath(value.Get("uses").Str()); isLocal {
		for _, name := range []string{"", "action.yml", "action.yaml"} {
			if r.mayRunAgent(r.ReadFile(path.Join(target, name)), visited) {
				return true
			}
		}
	}
	return slices.ContainsFunc(value.Items, func(item *source.Value) bool { return r.mayUseAgent(item, visited) }) ||
		slices.ContainsFunc(value.Fields, func(field source.Field) bool { return r.mayUseAgent(field.Value, visited) })
}
