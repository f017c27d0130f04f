// Package artifact identifies the package or container image that a command downloads and runs.
package artifact

import (
	"slices"
	"strings"

	"github.com/package-url/packageurl-go"

	"agentgate/internal/lazy"
	"agentgate/internal/shell"
)

// Artifact is a package or a container image.
type Artifact struct {
	// URL has the type npm, pypi, golang or docker. Its Version is as written, so it may be a tag or a range. For a
	// package that is not from a registry, the type is generic and the name is its source.
	URL packageurl.PackageURL
	// Spec is the argument that names the artifact, and Name is Spec without the version.
	Spec, Name string
	// IsPinned is set for an exact version, a commit, a digest, or an image tag other than latest.
	IsPinned bool
	// IsInstalled is set if the command uses the project's installed copy, and downloads nothing.
	IsInstalled bool
	// Options contains the runner's arguments before Spec.
	Options []string
}

var (
	exactVersion = lazy.Regexp(`^v?\d+\.\d+\.\d+(?:[-+.]?[\w.+-]*)$`)
	commitSuffix = lazy.Regexp(`[@#](?:[0-9a-f]{40}\b|v?\d+\.\d+\.\d+[\w.+-]*$)`)
	npmSpec      = lazy.Regexp(`^((?:@[\w.-]+/)?[\w.-]+)(?:@([^:/]*))?$`)
	pythonSpec   = lazy.Regexp(`^([\w.-]+)(\[[\w,. -]*\])?(?:(==|@|[<>~!]=?)([^:/]*))?$`)
)

// Find returns the artifact that the simple command words runs.
func Find(words []string) (Artifact, bool) {
	runner := words
	for wrapped := range shell.WalkWrappers(words) {
		if wrapped.Kind == shell.PackageRunner && wrapped.Package != "" {
			return parsePackage(shell.NormalizeProgram(runner[0]), wrapped)
		}
		runner = wrapped.Command
	}
	words = shell.StripWrappers(words)
	if len(words) < 3 || words[1] != "run" {
		return Artifact{}, false
	}
	switch shell.NormalizeProgram(words[0]) {
	case "docker", "podman":
		return parseImage(words[2:])
	case "go":
		return parseGoModule(shell.SkipOptions(words[2:], "-C -tags -ldflags"))
	}
	return Artifact{}, false
}

func newURL(packageType, qualifiedName, version string) packageurl.PackageURL {
	namespace, name, hasNamespace := strings.CutLast(qualifiedName, "/")
	if !hasNamespace {
		namespace, name = "", qualifiedName
	}
	url := packageurl.NewPackageURL(packageType, namespace, name, version, nil, "")
	_ = url.Normalize() // an invalid name stays as written
	return *url
}

func parsePackage(runner string, wrapped shell.Wrapped) (Artifact, bool) {
	spec := wrapped.Package
	if strings.ContainsAny(spec[:1], "./$") {
		return Artifact{}, false
	}
	found := Artifact{Spec: spec, Name: spec, Options: wrapped.Options}
	// A project that runs TypeScript has these loaders in its lock file.
	found.IsInstalled = spec == "tsx" || spec == "ts-node" ||
		slices.Contains(wrapped.Options, "--no-install") || slices.Contains(wrapped.Options, "--offline")
	isPython := shell.ContainsWord("uvx uv pipx", runner)
	if match := pythonSpec().FindStringSubmatch(spec); match != nil && isPython {
		operator, version := match[3], match[4]
		found.Name = match[1] + match[2]
		found.IsPinned = operator == "==" && !strings.Contains(version, "*") ||
			operator == "@" && exactVersion().MatchString(version)
		if operator != "==" && operator != "@" {
			version = operator + version
		}
		found.URL = newURL(packageurl.TypePyPi, match[1], version)
		return found, true
	}
	if match := npmSpec().FindStringSubmatch(spec); match != nil && !isPython {
		found.Name = match[1]
		found.IsPinned = exactVersion().MatchString(match[2])
		found.URL = newURL(packageurl.TypeNPM, match[1], match[2])
		return found, true
	}
	version := ""
	if indexes := commitSuffix().FindStringIndex(spec); indexes != nil {
		found.Name = spec[:indexes[0]] + spec[indexes[1]:]
		found.IsPinned = true
		version = spec[indexes[0]+1 : indexes[1]]
	}
	found.URL = *packageurl.NewPackageURL(packageurl.TypeGeneric, "", found.Name, version, nil, "")
	return found, true
}

// dockerBooleanFlags lists the usual options of `docker run` that take no value.
const dockerBooleanFlags = "--rm --init --interactive --tty --read-only --privileged -i -t -it -d"

func parseImage(args []string) (Artifact, bool) {
	for i := 0; i < len(args); i++ {
		spec := args[i]
		if shell.IsOption(spec) {
			if !strings.Contains(spec, "=") && !shell.ContainsWord(dockerBooleanFlags, spec) {
				i++ // the option's value
			}
			continue
		}
		name, version, hasDigest := strings.Cut(spec, "@")
		if repository, tag, found := strings.CutLast(name, ":"); found && !strings.Contains(tag, "/") {
			name = repository
			if !hasDigest {
				version = tag
			}
		}
		return Artifact{
			URL:      newURL(packageurl.TypeDocker, name, version),
			Spec:     spec,
			Name:     name,
			IsPinned: version != "" && version != "latest",
			Options:  args[:i],
		}, spec != "" && !strings.Contains(spec[strings.LastIndexByte(name, '/')+1:], "$")
	}
	return Artifact{}, false
}

func parseGoModule(operands []string) (Artifact, bool) {
	if len(operands) == 0 {
		return Artifact{}, false
	}
	name, version, hasVersion := strings.Cut(operands[0], "@")
	return Artifact{
		URL:      newURL(packageurl.TypeGolang, name, version),
		Spec:     operands[0],
		Name:     name,
		IsPinned: exactVersion().MatchString(version),
	}, hasVersion
}

// Pins reports whether a is previous with an exact version, where previous had none or only an image tag.
func (a Artifact) Pins(previous Artifact) bool {
	addsDigest := a.URL.Type == packageurl.TypeDocker && !strings.Contains(previous.Spec, "@") &&
		strings.HasPrefix(a.Spec, previous.Spec+"@")
	return a.Name == previous.Name && a.IsPinned && (!previous.IsPinned || addsDigest)
}
