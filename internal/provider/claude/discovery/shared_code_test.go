package discovery_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"agentgate/internal/dev/treetest"
	"agentgate/internal/provider/claude"
)

// Hooks share the walk through the files that they have in common. That may not change the code of any of them.
func TestAHookHasTheSameCodeBesideOtherHooks(t *testing.T) {
	const fileCount, hookCount = 10, 5
	random := rand.New(rand.NewPCG(3, 4))
	statements := []string{
		"require('./f%d.js')", "require('./f%d.js')", "execSync('sh h/f%d.sh')", "readFileSync('h/f%d.json')",
		"require('./missing%d')", "execSync('node h/f%d.js a')",
	}
	padding := strings.Repeat("require('fs')\n", 50) // a short walk is not shared
	load := func(scripts files, commands ...string) []uint64 {
		scripts[".claude/settings.json"] = `{"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": "` +
			strings.Join(commands, `"}, {"type": "command", "command": "`) + `"}]}]}}`
		var fingerprints []uint64
		for _, hook := range claude.Resolve(treetest.Load(t, treetest.NewOptions().Settings, scripts)).Root().OwnHooks() {
			fingerprints = append(fingerprints, hook.Code.Fingerprint)
		}
		return fingerprints
	}
	for range 10 {
		scripts := files{}
		for i := range fileCount {
			name := fmt.Sprint("h/f", i)
			scripts[name+".json"] = name
			scripts[name+".sh"] = fmt.Sprintf(
				"node h/f%d.js; sh h/f%d.sh",
				random.IntN(fileCount),
				random.IntN(fileCount),
			)
			scripts[name+".js"] = padding
			for range random.IntN(3) {
				scripts[name+".js"] += fmt.Sprintf(
					statements[random.IntN(len(statements))]+"\n",
					random.IntN(fileCount),
				)
			}
		}
		var commands []string
		for i := range hookCount {
			commands = append(commands, fmt.Sprintf("node h/f%d.js; node h/f%d.js", i, random.IntN(fileCount)))
		}
		together := load(scripts, commands...)
		for i, command := range commands {
			if load(scripts, command)[0] != together[i] {
				t.Fatalf("%q has other code beside %q, in %q", command, commands, scripts)
			}
		}
	}
}
