package discovery

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"agentgate/internal/model"
	"agentgate/internal/provider/claude/workflow"
	"agentgate/internal/source"
	ci "agentgate/internal/workflow"
)

// findWorkflows reads the jobs that run Claude Code.
func (d *discovery) findWorkflows() {
	newJob := func(step *ci.Job, readFile func(string) *model.File) *workflow.Job {
		return workflow.NewJob(d.Release, step, readFile)
	}
	// Policy can add tools to a release, and a job's flags are interpreted with those.
	variant := d.Release.Version + " " + strconv.Itoa(len(d.Release.Tools))
	d.Jobs, d.UnreadableWorkflows = d.LoadWorkflows(&workflow.Adapter, variant, newJob)
	for _, job := range d.Jobs {
		for _, option := range job.Options {
			// The flag's value can be followed by the prompt.
			words := ci.Word{Text: option.Value}.SplitWith(strings.Fields)
			if option.Name == "--plugin-dir" && len(words) > 0 {
				_, directory := job.ResolveFile(words[0])
				d.findJobPlugin(directory)
			}
		}
	}
}

// findJobPlugin adds the plugin that a job loads from directory, if it has no manifest and so was not found before.
func (d *discovery) findJobPlugin(directory string) {
	isKnown := func(scope *Scope) bool { return scope.Kind == ScopePlugin && scope.Dir == directory }
	if directory == "" || slices.ContainsFunc(d.Scopes, isKnown) || !d.Resolve(directory).IsDirectory() ||
		d.SkipIgnored(directory) {
		return
	}
	name := source.Field{Key: "name", Value: &source.Value{Kind: source.String, Text: path.Base(directory)}}
	manifest := &source.Value{Kind: source.Map, Fields: []source.Field{name}}
	d.populatePlugin(&Scope{Dir: directory, Kind: ScopePlugin}, manifest, nil)
}

// followJobs finds the code of the hooks and servers that workflows give Claude Code.
func (f programFinder) followJobs() {
	from := f.newOrigin(".", ".")
	for _, job := range f.Jobs {
		f.followServers(from, job.Servers)
		for _, file := range job.Settings {
			f.followSettings(from, file)
		}
	}
}
