// Package agentgate holds the files at the top of the repository that the binary embeds.
package agentgate

import _ "embed"

// Manifest is app.yml.
//
//go:embed app.yml
var Manifest []byte
