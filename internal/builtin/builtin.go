// Package builtin is the wiring: it lists the providers and rules of this release.
package builtin

import (
	"sync"

	"agentgate/internal/provider"
	"agentgate/internal/provider/claude"
	"agentgate/internal/provider/codex"
	"agentgate/internal/provider/copilot"
	"agentgate/internal/provider/cursor"
	"agentgate/internal/provider/gemini"
	"agentgate/internal/provider/opencode"
	"agentgate/internal/provider/vscode"
	"agentgate/internal/review"
	"agentgate/rules"
	clauderules "agentgate/rules/claude"
	copilotrules "agentgate/rules/copilot"
)

// Engine returns the engine with every provider. Each call returns the same one.
var Engine = sync.OnceValue(func() *review.Engine {
	return &review.Engine{
		Providers: provider.NewRegistry(
			claude.Provider{},
			codex.New(),
			copilot.New(),
			opencode.New(),
			gemini.New(),
			vscode.New(),
			cursor.New(),
		),
		Rules:      rules.NewRegistry(clauderules.NewSet(), copilotrules.NewSet()),
		Vocabulary: claude.Vocabulary{},
	}
})
