package main

import (
	"context"

	"agentgate/internal/dev/fakehub"
	"agentgate/internal/dev/rig"
)

func newServerFiles(spec string) fakehub.Files {
	return fakehub.Files{".mcp.json": `{
  "mcpServers": {
    "db": {"command": "npx", "args": ["-y", "` + spec + `"]},
    "tracker": {"type": "http", "url": "https://mcp.tracker.example/mcp"}
  }
}
`}
}

// simulateIncident adds a package to three repositories, upgrades it in one, and then forbids the older version.
func simulateIncident(
	ctx context.Context, r *rig.Rig, org *fakehub.Installation, repos map[string]*fakehub.Repo,
) error {
	repos["data-platform"].Push("admin", "main", newServerFiles("@example/db-mcp@latest"))
	for _, change := range []struct{ repo, version string }{
		{"payments-api", "1.4.0"}, {"search", "1.4.0"}, {"search", "1.4.1"},
	} {
		files := newServerFiles("@example/db-mcp@" + change.version)
		pull := repos[change.repo].Open(fakehub.Proposal{Title: "Use db-mcp " + change.version, Files: files})
		if err := r.WaitUntilIdle(ctx); err != nil {
			return err
		}
		pull.Comment("maintainer", "/agentgate approve it has read-only credentials")
		if err := r.WaitUntilIdle(ctx); err != nil {
			return err
		}
		pull.Merge("maintainer")
	}
	org.AddRepo(".github", fakehub.Files{"agentgate.yml": "forbid:\n  - packages: [pkg:npm/@example/db-mcp@1.4.0]\n"})
	return r.WaitUntilIdle(ctx)
}
