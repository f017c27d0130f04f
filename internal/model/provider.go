package model

import "cmp"

// Provider names a coding agent product. The values are stored, so they never change.
type Provider string

// The providers. Claude Code is the zero value, so that data which was stored without a provider refers to it. Use
// String, not a conversion, for a provider's name.
const (
	ProviderClaude   Provider = ""
	ProviderCodex    Provider = "codex"
	ProviderCopilot  Provider = "copilot"
	ProviderOpenCode Provider = "opencode"
	ProviderGemini   Provider = "gemini"
	ProviderCursor   Provider = "cursor"
	ProviderVSCode   Provider = "vscode"
)

// ListProviders returns every provider, in the order in which they are loaded.
func ListProviders() []Provider {
	return []Provider{
		ProviderClaude,
		ProviderCodex,
		ProviderCopilot,
		ProviderOpenCode,
		ProviderGemini,
		ProviderCursor,
		ProviderVSCode,
	}
}

const claudeName = "claude"

var productNames = map[Provider]string{
	ProviderClaude:   "Claude Code",
	ProviderCodex:    "Codex",
	ProviderCopilot:  "GitHub Copilot",
	ProviderOpenCode: "OpenCode",
	ProviderGemini:   "Gemini CLI",
	ProviderCursor:   "Cursor",
	ProviderVSCode:   "VS Code",
}

// ParseProvider is the inverse of Provider.String. It does not validate name.
func ParseProvider(name string) Provider {
	if name == claudeName {
		return ProviderClaude
	}
	return Provider(name)
}

// String returns the name that JSON, flags and policy files use.
func (p Provider) String() string { return cmp.Or(string(p), claudeName) }

// GetProductName returns the name that messages use.
func (p Provider) GetProductName() string { return cmp.Or(productNames[p], string(p)) }

// MarshalText implements encoding.TextMarshaler.
func (p Provider) MarshalText() ([]byte, error) { return []byte(p.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (p *Provider) UnmarshalText(text []byte) error {
	*p = ParseProvider(string(text))
	return nil
}
