package cli

import (
	"context"
	"os"
	"path"
	"slices"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/provider"
	"agentgate/internal/report"
)

// Tools is the tools command.
type Tools struct {
	Name  string `arg:"" optional:"" help:"An agent, skill, plugin or workflow to explain, or main; or the directory to list."`
	Dir   string `arg:"" optional:"" help:"The directory, after a name. Default: the current one." predictor:"path"`
	Local bool   `help:"Add your own and the managed agents, and show which definition wins."`
	FormatFlag
	PolicyFlags
}

// Help is shown under the command's summary.
func (Tools) Help() string {
	return `Examples:

    agentgate tools
    agentgate tools main
    agentgate tools reviewer
    agentgate tools skill:deploy
    agentgate tools --claude-version 2.1.221 --format json path/to/repository`
}

// Run lists the callers, or explains those that have a name.
func (c *Tools) Run(ctx context.Context, env *Env) error {
	name, dir := c.splitArguments()
	targets, err := groupTargets([]string{dir})
	if err != nil {
		return err
	}
	var descriptions []*model.Description
	var skipped []report.Skipped
	var notFound error
	for i, t := range targets {
		p, err := t.open(ctx, c.PolicyFlags)
		if err != nil {
			return err
		}
		env.WriteWarnings(p.Policy.Warnings)
		subjects, err := p.listSubjects(ctx, c.Local && i == 0)
		if err != nil {
			return err
		}
		describe := provider.Subject.Summarize
		if name == "" {
			skipped = append(skipped, p.listSkipped()...)
		} else {
			describe = provider.Subject.Explain
			subjects, notFound = selectByName(p.Snapshot, subjects, name)
		}
		skipped = append(skipped, p.listDroppedFiles()...)
		for _, subject := range subjects {
			descriptions = append(descriptions, addPathPrefix(describe(subject), t.pathPrefix))
		}
	}
	if len(descriptions) == 0 && notFound != nil {
		return notFound
	}
	listing := report.NewListing(descriptions, skipped)
	listing.InDetail = name != ""
	return c.WriteResult(env, listing)
}

// addPathPrefix makes the paths of a clone's subject relative to the directory of clones.
func addPathPrefix(description model.Description, prefix string) *model.Description {
	if prefix == "" {
		return &description
	}
	description.Scope = path.Join(prefix, description.Scope)
	paths := []*string{&description.Path}
	for i := range description.Reasons {
		paths = append(paths, &description.Reasons[i].Path)
	}
	for _, rules := range [][]model.PermissionRule{description.AllowRules, description.Restrictions} {
		for i := range rules {
			paths = append(paths, &rules[i].Path)
		}
	}
	for i := range description.Programs {
		paths = append(paths, &description.Programs[i].Path)
	}
	for _, filePath := range paths {
		if *filePath != "" {
			*filePath = prefix + *filePath
		}
	}
	return &description
}

// listDroppedFiles returns the covered settings, MCP and plugin files that their agent ignores whole.
func (p *Project) listDroppedFiles() []report.Skipped {
	var dropped []report.Skipped
	for _, file := range p.Snapshot.ListFiles() {
		if file.Problem != nil && file.Subject.Kind == "" && p.covers(file.FoundAt) {
			dropped = append(dropped, report.Skipped{Path: p.pathPrefix + file.Path, Reason: file.Problem.Cause})
		}
	}
	return slices.Compact(dropped)
}

// listSubjects returns the subjects that the named paths cover, and with includeLocal those outside the tree.
func (p *Project) listSubjects(ctx context.Context, includeLocal bool) ([]provider.Subject, error) {
	isUncovered := func(subject provider.Subject) bool { return !slices.ContainsFunc(subject.ListPaths(), p.covers) }
	var all []provider.Subject
	for _, index := range p.Snapshot.Projects {
		subjects := slices.DeleteFunc(index.ListSubjects(), isUncovered)
		if includeLocal {
			var err error
			subjects, err = index.AddLocalSubjects(ctx, subjects)
			if err != nil {
				return nil, err
			}
		}
		all = append(all, subjects...)
	}
	return all, nil
}

// splitArguments tells the two arguments apart. A single one is the directory if that exists.
func (c *Tools) splitArguments() (name, dir string) {
	if c.Dir != "" {
		return c.Name, c.Dir
	}
	if _, err := os.Stat(c.Name); err == nil {
		return "", c.Name
	}
	return c.Name, "."
}

// selectByName returns the subjects that have the name, which may start with a kind, as in "skill:deploy".
func selectByName(snapshot *provider.Snapshot, subjects []provider.Subject, name string) ([]provider.Subject, error) {
	var matches []provider.Subject
	var knownNames []string
	for _, subject := range subjects {
		knownNames = append(knownNames, subject.ID().Name)
		if provider.HasName(subject, name) {
			matches = append(matches, subject)
		}
	}
	if len(matches) > 0 {
		return matches, nil
	}
	// A built-in agent, and a session without settings, have no file and so are not in subjects.
	for _, qualifiedName := range []string{name, "agent:" + name} {
		if subject, err := snapshot.FindSubject(".", qualifiedName); err == nil {
			return []provider.Subject{subject}, nil
		}
	}
	if err := snapshot.ExplainSkipped(name); err != nil {
		return nil, err
	}
	return nil, display.NewNotFoundError("agent, skill or directory", name, knownNames)
}
