package model

// ConfigFile is a configuration file of a project.
type ConfigFile struct {
	*File
	// FoundAt is the path by which the provider finds the file. It differs from Path behind a link.
	FoundAt string
	// Subject is the agent or skill that the file defines. It is zero for any other file.
	Subject Subject
	// Problem says why the provider ignores the whole file. It is nil for a file that loads.
	Problem *Problem
}
