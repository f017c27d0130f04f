// Package program follows a command to the repository's code that it executes or
// loads: scripts, the scripts and modules that those load, and the entries of
// package.json, Makefile or justfile that it names. It runs nothing.
package program

import (
	"hash/maphash"
	"strconv"
	"sync/atomic"

	"agentgate/internal/model"
	"agentgate/internal/shell"
)

// Code is the repository's code that one program runs.
type Code struct {
	// Files contains the code in the order in which it was found.
	Files []File
	// Version changes whenever the code does. Stored approvals hash it. For scripts that load nothing else it is
	// model.Digest of their blob ids, with an empty id for a missing script.
	Version string
	// Fingerprint changes whenever any other field does.
	Fingerprint uint64
	// Faults contains the reasons why scripts of the command cannot start.
	Faults []Fault
	// Broken is set when there are faults and none of the command's scripts can start.
	Broken bool
	// Gaps lists the loads whose target could not be resolved. If the target's directory is known, Files and Version
	// cover all the code in it.
	Gaps []Gap
	// Application is set by FollowApplication for a whole application. Files and Version then exclude what its entry
	// points import, and Application is a digest of that code.
	Application string

	// importsProduct is set if Application covers only the files of isImportedProduct, which remain in Files.
	importsProduct bool
	// launchVersion is the part of Version that is not the content of Files, such as the faults.
	launchVersion string
	// command is the first command that was followed.
	command   Command
	filesHash uint64
	// commandVersion changes when command or one of its entry points does.
	commandVersion string
	cache          *Cache
}

// File is a file, or a part of a file, that a program executes or loads.
type File struct {
	Path string
	// Part names the section of the file that runs, such as "scripts.lint". It is empty for a whole file.
	Part string
	// Identity changes when the file or its part does.
	Identity string
	// Source is nil for a file that was not read: one that is too large, or in a submodule.
	Source *model.File
	// TooDeep is set if the file was not read because the chain of loads that leads to it exceeds the depth limit.
	TooDeep bool
	// IsEntryPoint is set when the command itself names the file. The others are loaded by other code.
	IsEntryPoint bool
	// IsSubmodule is set for a path in a submodule or behind a link that leaves the repository.
	IsSubmodule bool
	// IsGuardData is set for a file that a guard reads, such as a list of patterns.
	IsGuardData bool
	// IsDeclaration is set for a part that declares a package's version or source. Origin is that source, unless it
	// is the default registry.
	IsDeclaration bool
	Origin        string
	// Limit is set if the file is not known to be loaded. It is a clause that says where the analysis stopped.
	Limit string

	language shell.Language
	partText string
	// summary caches the latest result of Code.Summarize for the whole file. It may be nil.
	summary *atomic.Pointer[languageSummary]
}

// FaultKind is a reason why a script cannot start.
type FaultKind string

// The kinds of fault.
const (
	Missing       FaultKind = "missing"
	NotExecutable FaultKind = "not-executable"
	// CRLF is a shell script, or a script's #! line, with Windows line endings after checkout.
	CRLF FaultKind = "crlf"
	// WrongCase is a script that is found only on a case-insensitive file system.
	WrongCase FaultKind = "wrong-case"
)

// Fault is a script that the command names and that cannot start.
type Fault struct {
	Kind FaultKind
	Path string
}

// Gap is a load of code whose target could not be resolved.
type Gap struct {
	// Path is the script that loads the code. It is empty when the command itself does.
	Path string
	// Reason is a clause for display, such as "it runs `$TOOL`, whose value is not known".
	Reason string
}

// computeFingerprint returns a hash that is valid only within the process.
func (c Code) computeFingerprint() uint64 {
	var hash maphash.Hash
	hash.SetSeed(hashSeed)
	maphash.WriteComparable(
		&hash,
		[...]string{c.Version, c.Application, c.commandVersion, strconv.FormatBool(c.Broken)},
	)
	maphash.WriteComparable(&hash, c.filesHash)
	for _, fault := range c.Faults {
		maphash.WriteComparable(&hash, fault)
	}
	for _, gap := range c.Gaps {
		maphash.WriteComparable(&hash, gap)
	}
	return hash.Sum64()
}

// hashFiles returns a hash of all that describes the files, which is valid only within the process.
func hashFiles(files []File) uint64 {
	var hash maphash.Hash
	hash.SetSeed(hashSeed)
	for _, file := range files {
		maphash.WriteComparable(&hash, file.Source == nil)
		file.Source, file.summary = nil, nil
		maphash.WriteComparable(&hash, file)
	}
	return hash.Sum64()
}
