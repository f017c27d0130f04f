package provider

// LocalSupport is what the command line needs from a provider before it loads a tree.
type LocalSupport interface {
	// ResolveVersion returns the modelled release that stands for requested. warning is a message if the two differ.
	ResolveVersion(requested string) (version, warning string, err error)
	// ExplainUnread returns the reason for which the provider does not read a file that is named like its
	// configuration. It returns "" for any other path.
	ExplainUnread(path string) string
}

// GetDefault returns the provider that a command uses unless the user names another.
func (r *Registry) GetDefault() Provider { return r.Providers[0] }
