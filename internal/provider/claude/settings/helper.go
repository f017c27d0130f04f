package settings

import (
	"cmp"
	"slices"

	"agentgate/internal/model"
	"agentgate/internal/program"
)

// Helper is a setting that makes Claude Code run a command.
type Helper struct {
	// Name is the setting's key.
	Name string
	Span model.Span // of the key
	program.Definition
}

var (
	// commandKeys holds the settings whose value is a command.
	commandKeys = []string{
		"apiKeyHelper", "awsAuthRefresh", "awsCredentialExport", "customHeadersHelper", "gcpAuthRefresh",
		"otelHeadersHelper", "proxyAuthHelper", "processWrapper",
	}
	// commandMapKeys holds the settings whose value is a map with a `command`.
	commandMapKeys = []string{"statusLine", "subagentStatusLine", "fileSuggestion"}
)

// ListHelpers returns the commands that the file sets, apart from hooks.
func (f *File) ListHelpers() []Helper {
	var helpers []Helper
	for _, key := range slices.Concat(commandKeys, commandMapKeys) {
		field := f.Root.Field(key)
		if command := cmp.Or(field.Value.Get("command"), field.Value); command.Str() != "" {
			helpers = append(
				helpers,
				Helper{Name: key, Span: field.Span, Definition: program.NewCommandDefinition(command)},
			)
		}
	}
	return helpers
}
