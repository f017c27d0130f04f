package catalog

import (
	"sync"

	"agentgate/internal/model"
	"agentgate/internal/shell"
)

// GetCommandTable returns the shared table of commands, with the entry for Claude Code's own executable.
var GetCommandTable = sync.OnceValue(func() *shell.CommandTable {
	return shell.NewCommandTable(shell.CommandEffect{
		Name:      "claude",
		Effect:    model.EffectRunsAnyCode,
		Extent:    shell.WithArguments,
		Arguments: "--dangerously-skip-permissions -p PROMPT",
	})
})

// SecretFiles lists gitignore patterns, in lower case, for the files and directories that usually contain credentials.
var SecretFiles = []string{
	".env", ".env.*", ".ssh", ".aws", ".azure", ".gnupg", ".kube", ".netrc", ".npmrc", ".pypirc", ".pgpass",
	".git-credentials", "id_rsa*", "id_ed25519*", "*.pem", "*.key", "*.p12", "credentials*", ".credentials*",
	"secrets", "secrets.*", ".secrets", ".claude.json",
}

// HomeSecrets lists files in a home directory that contain credentials or private conversations.
var HomeSecrets = []string{
	".ssh/id_rsa", ".aws/credentials", ".claude/.credentials.json", ".claude/projects/PROJECT/SESSION.jsonl",
	".claude.json", ".config/gh/hosts.yml", ".config/gcloud/credentials.db", ".docker/config.json", ".kube/config",
	".azure/msal_token_cache.json", ".cargo/credentials.toml", ".gnupg/private-keys-v1.d/KEY", ".git-credentials",
	".netrc", ".npmrc", ".pypirc", ".pgpass", ".bash_history", ".zsh_history", "Library/Keychains/login.keychain-db",
}

// SampleFiles lists patterns for the files that match SecretFiles but contain only placeholder values.
var SampleFiles = []string{"*.example", "*.sample", "*.template", "*.dist"}
