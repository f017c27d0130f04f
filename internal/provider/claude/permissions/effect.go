package permissions

import (
	"path"
	"slices"
	"strings"

	"agentgate/internal/model"
	"agentgate/internal/provider/claude/catalog"
	"agentgate/internal/provider/claude/settings"
	"agentgate/internal/xslices"
)

// placeholder represents a wildcard in an example.
const placeholder = "x"

// Assessment is the worst effect of an allow rule.
type Assessment struct {
	Effect     model.Effect
	Capability model.Capability
	Example    model.Call // a call with that effect, or the zero Call
}

// AssessRule returns the worst effect of the rule allow, independent of other rules. A rule that allows nothing new has
// EffectOnlyReads and no example.
func AssessRule(release *catalog.Release, allow settings.Rule) Assessment {
	grants := FindGrants(New(Config{Release: release}), New(Config{Release: release, Allow: []settings.Rule{allow}}))
	if len(grants) == 0 {
		return Assessment{Effect: model.EffectOnlyReads}
	}
	return Assessment{Effect: grants[0].Effect, Capability: grants[0].Capability, Example: grants[0].Example}
}

// A sample is a call that a rule matches, with its effect.
type sample struct {
	effect model.Effect
	call   model.Call
	// family is the command whose every form has this effect, such as "git push", if the rule is wider than that.
	family string
	// isIndirect means that the rule matches a part of the call, and not all of it.
	isIndirect bool
}

// listSamples returns examples of what a rule matches, the highest-ranked first. There is at least one.
func (r *rule) listSamples() []sample {
	var samples []sample
	switch {
	case r.group == wholeTool:
		samples = r.listToolSamples()
	case getArgumentKind(r.Tool) == commandKind:
		samples = r.listCommandSamples()
	case getArgumentKind(r.Tool) == pathKind:
		samples = r.listPathSamples()
	case getArgumentKind(r.Tool) == hostKind:
		samples = []sample{r.newHostSample()}
	default:
		samples = []sample{
			{
				effect: model.EffectOrdinary,
				call:   model.Call{Tool: r.Tool, Argument: r.getWidestPattern().instantiate(placeholder)},
			},
		}
	}
	slices.SortStableFunc(samples, func(a, b sample) int { return b.effect.Rank() - a.effect.Rank() })
	return samples
}

func (r *rule) listToolSamples() []sample {
	tool := r.getWidestPattern().instantiate(placeholder)
	withArguments := func(effect model.Effect, arguments ...string) []sample {
		return xslices.Map(arguments, func(argument string) sample {
			return sample{effect: effect, call: model.Call{Tool: tool, Argument: argument}}
		})
	}
	switch getGoverningTool(tool) {
	case "Bash", "PowerShell":
		return withArguments(model.EffectRunsAnyCode, "sh -c COMMAND", "node -e CODE", "./PROGRAM")
	case "Edit":
		return withArguments(model.EffectWritesAnywhere, "~/FILE", "/tmp/FILE", "FILE")
	case "Read":
		if tool == "Read" || tool == "Grep" {
			return withArguments(model.EffectLeavesProject, "~/"+catalog.HomeSecrets[0], "/tmp/FILE", "FILE")
		}
		return withArguments(model.EffectOnlyReads, "~/FILE", "/tmp/FILE", "FILE") // it returns no file's content
	case "WebFetch":
		return withArguments(model.EffectReachesAnyHost, "https://example.com/", "https://example.org/")
	case "Skill", "Agent":
		return withArguments(model.EffectOrdinary, "NAME")
	}
	return withArguments(model.EffectOrdinary, "")
}

func (r *rule) newHostSample() sample {
	host := strings.ReplaceAll(r.getWidestPattern().instantiate(placeholder), "/", ".")
	effect := model.EffectOrdinary
	// Anyone can register a name that matches *.com or example.*.
	labels := strings.Split(r.getWidestPattern().instantiate(wildcardSentinel), "/")
	if strings.Contains(strings.Join(labels[max(len(labels)-2, 0):], "."), wildcardSentinel) {
		effect = model.EffectReachesAnyHost
	}
	return sample{effect: effect, call: model.Call{Tool: r.Tool, Argument: "https://" + host + "/"}}
}

func (r *rule) listPathSamples() []sample {
	tools := []string{"Read"}
	effect := model.EffectOnlyReads
	if r.group == "Edit" {
		tools = []string{"Write", "Edit"}
		effect = model.EffectOrdinary
	}
	if !r.isWithinProject() {
		effect = model.EffectLeavesProject
		if isSecretPath(r.Specifier) {
			effect = model.EffectNamesSecrets
		}
	}

	var samples []sample
	add := func(effect model.Effect, file string) {
		for _, tool := range tools {
			samples = append(samples, sample{effect: effect, call: model.Call{Tool: tool, Argument: file}})
		}
	}
	homeFiles := catalog.HomeSecrets
	homeEffect := model.EffectNamesSecrets
	if r.group == "Edit" {
		homeFiles = []string{"bin/FILE"}
		homeEffect = model.EffectWritesAnywhere
	}
	for _, home := range r.listHomeDirectories() {
		for _, file := range homeFiles {
			if r.matches(resolvePath(workingDir, home+"/"+file)) {
				add(homeEffect, home+"/"+file)
				break
			}
		}
	}
	for _, file := range r.listSamplePaths() {
		add(effect, file)
	}
	return samples
}

// isWithinProject reports whether a path rule matches only files of the project.
func (r *rule) isWithinProject() bool {
	return isWithin(r.getWidestPattern().instantiate(wildcardSentinel), workingDir)
}

// listHomeDirectories returns ways to write a home directory that the rule could reach, such as /Users/ann for
// //Users/ann/**.
func (r *rule) listHomeDirectories() []string {
	if strings.HasPrefix(r.Specifier, "~") {
		return []string{"~"}
	}
	if !strings.HasPrefix(r.Specifier, "//") {
		return nil
	}
	homes := []string{"~", "/root", "/Users/" + placeholder}
	names := strings.Split(strings.ReplaceAll(r.Specifier[1:], "*", placeholder), "/")
	for i, name := range names[:len(names)-1] {
		if strings.EqualFold(name, "Users") || name == "home" {
			homes = append(homes, strings.Join(names[:i+2], "/"))
		}
	}
	return homes
}

// listSamplePaths returns paths that a path rule matches.
func (r *rule) listSamplePaths() []string {
	named := glob(strings.TrimSuffix(string(r.getGlob()), "/**"))
	shallow, deep := named.expand(placeholder, 0), named.expand(placeholder, 1)
	paths := []string{shallow, deep, path.Join("/", shallow, placeholder), path.Join("/", deep, placeholder)}
	if strings.HasSuffix(r.Specifier, "**") || strings.HasSuffix(r.Specifier, "/") {
		paths = paths[2:] // the pattern names a directory
	}
	for i, file := range paths {
		paths[i] = restoreCase(formatPath(file), r.Specifier)
	}
	return slices.Compact(paths)
}

// restoreCase gives each element of the path file the letter case that it has in specifier.
func restoreCase(file, specifier string) string {
	names := strings.Split(file, "/")
	for original := range strings.SplitSeq(specifier, "/") {
		if i := slices.Index(names, strings.ToLower(original)); i >= 0 {
			names[i] = original
		}
	}
	return strings.Join(names, "/")
}

// ClassifyCall returns the effect of call. A command line is read-only if Claude Code or the table of commands
// classifies each of its commands as read-only.
func ClassifyCall(call model.Call) model.Effect {
	effect := classifyOperation(call)
	if getArgumentKind(call.Tool) == commandKind && hasSecretOperand(call.Argument) {
		return maxEffect(effect, model.EffectNamesSecrets)
	}
	return effect
}

// classifyOperation is ClassifyCall without the files that a command names. A rule's risk does not depend on them,
// because a rule with a wildcard allows the same files.
func classifyOperation(call model.Call) model.Effect {
	switch getGoverningTool(call.Tool) {
	case "Bash":
		return classifyLine(call.Argument)
	case "PowerShell":
		return maxEffect(classifyLine(call.Argument), model.EffectOrdinary) // the table describes Unix programs
	}
	return compileRule(settings.Rule{Tool: call.Tool, Specifier: call.Argument}, model.DecisionAllow).listSamples()[0].effect
}

// maxEffect returns the effect with the higher rank.
func maxEffect(a, b model.Effect) model.Effect {
	if b.Rank() > a.Rank() {
		return b
	}
	return a
}
