package cli

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"agentgate/internal/builtin"
	"agentgate/internal/model"
	"agentgate/internal/provider"
	"agentgate/internal/report"
)

// Can is the can command.
type Can struct {
	Calls    []string `arg:"" name:"call" help:"A call, written like a permission rule."`
	As       string   `help:"Who makes the calls: main, agent:NAME, skill:NAME or workflow:NAME." default:"main" placeholder:"WHO"`
	Mode     string   `help:"The permission mode, such as default or auto. By default, the one that a session starts in."`
	Provider string   `help:"The coding agent that makes the calls, such as claude or codex." default:"claude" placeholder:"NAME"`
	FormatFlag
	PolicyFlags
}

// Help is shown under the command's summary.
func (Can) Help() string {
	return `Answers allow, ask, deny or absent (the tool is not offered) for a coding agent started in the current directory.
It reads the repository's settings, and not your own. Exits with 0 whatever the answers are.

Examples:

    agentgate can 'Bash(git push)' 'Read(.env)'
    agentgate can --as agent:reviewer 'Write(docs/a.md)' mcp__db__query
    agentgate can --provider codex 'Bash(npm publish)'`
}

// Run decides each call.
func (c *Can) Run(ctx context.Context, env *Env) error {
	selected, err := builtin.Engine().Providers.Find(c.Provider)
	if err != nil {
		return err
	}
	calls := make([]model.Call, len(c.Calls))
	for i, text := range c.Calls {
		call, err := selected.ParseCall(text)
		if err != nil {
			return err
		}
		calls[i] = call
	}
	workingDirectory, err := os.Getwd()
	if err != nil {
		return err
	}
	subject, err := c.findSubject(ctx, env, workingDirectory, calls)
	if err != nil {
		return err
	}
	if c.Mode != "" {
		if subject, err = subject.WithMode(c.Mode); err != nil {
			return err
		}
	}
	answers := subject.Decide(relativizePaths(calls, workingDirectory)...)
	return c.WriteResult(env, report.NewAnswers(subject.ID(), calls, answers))
}

// relativizePaths rewrites the absolute paths below directory. An evaluator does not know the project's location, and
// treats every absolute path as outside the project.
func relativizePaths(calls []model.Call, directory string) []model.Call {
	calls = slices.Clone(calls)
	for i, call := range calls {
		if call.Tool == "Bash" || !filepath.IsAbs(call.Argument) {
			continue
		}
		if relative, err := filepath.Rel(directory, call.Argument); err == nil && filepath.IsLocal(relative) {
			calls[i].Argument = filepath.ToSlash(relative)
		}
	}
	return calls
}

// findSubject returns the subject that c.As names, as it runs in workingDirectory.
func (c *Can) findSubject(
	ctx context.Context, env *Env, workingDirectory string, calls []model.Call,
) (provider.Subject, error) {
	root := FindProjectRoot(workingDirectory)
	relative, err := filepath.Rel(root, workingDirectory)
	if err != nil {
		return nil, err
	}
	directory, err := openTree(ctx, root)
	if err != nil {
		return nil, err
	}
	policy, err := c.loadPolicy(ctx, directory)
	if err != nil {
		return nil, err
	}
	env.WriteWarnings(policy.Warnings)
	loadSubject := func(options provider.Options) (provider.Subject, error) {
		options.DefersCode = true
		others := slices.DeleteFunc(options.Registry.ListNames(), func(name string) bool {
			return model.ParseProvider(name) == model.ParseProvider(c.Provider)
		})
		options.ExcludedProviders = slices.Concat(options.ExcludedProviders, others)
		snapshots, err := provider.Load(ctx, options, directory)
		if err != nil {
			return nil, err
		}
		return snapshots[0].GetProject(model.ParseProvider(c.Provider)).FindSubject(filepath.ToSlash(relative), c.As)
	}

	// Reading a large repository dominates the run time, so try the narrowest options first.
	enclosingScopes := policy.GetLoadOptions(false)
	enclosingScopes.Directory = filepath.ToSlash(relative)
	if c.As == model.SessionName {
		settingsOnly := enclosingScopes
		settingsOnly.OmitsDefinitions = true
		settingsOnly.ShouldRead = func(string) bool { return false }
		if session, err := loadSubject(settingsOnly); err == nil && !session.NeedsDefinitions(calls...) {
			return session, nil
		}
	}
	if subject, err := loadSubject(enclosingScopes); err == nil {
		return subject, nil
	}
	return loadSubject(policy.GetLoadOptions(false))
}
