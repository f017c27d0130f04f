package setup

import (
	"go.yaml.in/yaml/v4"

	"agentgate"
)

// AppManifest is the manifest from which GitHub registers an App.
type AppManifest struct {
	Name        string            `json:"name" yaml:"name"`
	Description string            `json:"description" yaml:"description"`
	Public      bool              `json:"public" yaml:"public"`
	Permissions map[string]string `json:"default_permissions" yaml:"default_permissions"`
	Events      []string          `json:"default_events" yaml:"default_events"`

	URL  string `json:"url"`
	Hook struct {
		URL string `json:"url"`
	} `json:"hook_attributes"`
	RedirectURL  string   `json:"redirect_url"`
	CallbackURLs []string `json:"callback_urls"`
	SetupURL     string   `json:"setup_url"`
}

// LoadManifest returns app.yml, without addresses.
func LoadManifest() AppManifest {
	var m AppManifest
	if err := yaml.Unmarshal(agentgate.Manifest, &m); err != nil {
		panic(err) // it is embedded, and a test reads it
	}
	return m
}

func newManifest(publicURL, org string) AppManifest {
	const maxName = 34
	m := LoadManifest()
	if org != "" {
		m.Name += "-" + org // names are unique across all of GitHub
		m.Name = m.Name[:min(len(m.Name), maxName)]
	}
	m.URL = publicURL
	m.Hook.URL = publicURL + "/webhook"
	m.RedirectURL = publicURL + "/setup/callback"
	m.SetupURL = publicURL + "/login"
	m.CallbackURLs = []string{publicURL + "/login/callback"}
	return m
}
