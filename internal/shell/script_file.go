package shell

import (
	"path"
	"slices"
	"strings"

	"agentgate/internal/model"
)

// IsScript reports whether script is shell code, by its shebang or else by its extension.
func IsScript(script *model.File) bool {
	firstLine, _, _ := strings.Cut(script.Text, "\n")
	if interpreter, found := strings.CutPrefix(firstLine, "#!"); found {
		return slices.ContainsFunc(strings.Fields(interpreter), IsShell)
	}
	extension := path.Ext(script.Path)
	return extension == ".sh" || extension == ".bash" || extension == ""
}
