package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sourcegraph/conc/pool"

	"agentgate/internal/builtin"
	"agentgate/internal/display"
	"agentgate/internal/lazy"
	"agentgate/internal/model"
	"agentgate/internal/policy"
	"agentgate/internal/program/artifact"
	"agentgate/internal/provider"
	"agentgate/internal/report"
	"agentgate/internal/review"
	"agentgate/internal/tree"
)

// Inventory is the inventory command.
type Inventory struct {
	Paths  []string `arg:"" optional:"" help:"Checkouts, bare repositories, or directories of them. Default: the current directory." placeholder:"PATH" predictor:"path"`
	Org    string   `help:"Read every repository of this organisation through GitHub's API, with the token in GH_TOKEN or GITHUB_TOKEN." placeholder:"NAME"`
	APIURL string   `name:"github-api-url" help:"GitHub's API, for --org." env:"AGENTGATE_GITHUB_API_URL,GITHUB_API_URL" default:"https://api.github.com" placeholder:"URL"`
	Search string   `help:"List only the components that match: names, NAME@VERSION, package URLs or hosts." placeholder:"TEXT"`
	Format string   `help:"One of ${enum}." enum:"text,json,csv,cyclonedx" default:"text"`
	OrgPolicyFlag
}

// Help is shown under the command's summary.
func (Inventory) Help() string {
	return `A repository that cannot be read is listed as such. Exits with 2 if none can be read.

Examples:

    agentgate inventory ~/src
    agentgate inventory --org acme --search @acme/db-mcp@1.4.0
    agentgate inventory --format cyclonedx > agents.cdx.json`
}

// repositoryResult is one repository with all its components.
type repositoryResult struct {
	report.InventoryRepository
	components []model.Component
}

// Run reads the repositories, and prints their ranking and components.
func (c *Inventory) Run(ctx context.Context, env *Env) error {
	query, err := artifact.ParseQuery(c.Search)
	if err != nil {
		return fmt.Errorf("--search: %w", err)
	}
	sources, err := c.listSources(ctx, env)
	if err != nil {
		return err
	}
	inventory := newInventory(sources.readAll(ctx, env), query)
	if err := c.writeResult(env, inventory); err != nil {
		return err
	}
	unreadable := inventory.ListUnreadable()
	if len(unreadable) == len(inventory.Repositories) {
		return errors.New("no repository could be read")
	}
	if len(unreadable) > 0 && c.Format != "text" {
		env.WriteWarnings([]string{
			fmt.Sprintf("%d of %d repositories cannot be read", len(unreadable), len(inventory.Repositories)),
		})
	}
	return nil
}

func (s *inventorySources) readAll(ctx context.Context, env *Env) []repositoryResult {
	results := make(chan repositoryResult)
	go func() {
		workers := pool.New().WithMaxGoroutines(s.concurrency)
		for _, source := range s.repositories {
			workers.Go(func() {
				// A future returns a panic as an error, so that it affects only this repository.
				result, err := lazy.NewFuture(
					func() (repositoryResult, error) { return s.readRepository(ctx, source) },
				)()
				if err != nil {
					result.Risk, result.Reason = report.RiskUnknown, "it cannot be read"
					result.Error, _, _ = strings.Cut(err.Error(), "\n")
				}
				result.Name = source.name
				results <- result
			})
		}
		workers.Wait()
		close(results)
	}()
	progress := newProgress(env, "Reading repository", len(s.repositories))
	defer progress.clear()
	var all []repositoryResult
	for result := range results {
		progress.show(len(all))
		all = append(all, result)
	}
	return all
}

func (s *inventorySources) readRepository(ctx context.Context, source repositorySource) (repositoryResult, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel() // ends the git process of a bare repository
	var result repositoryResult
	files, err := source.openTree(ctx)
	if err != nil {
		return result, err
	}
	var effective review.EffectivePolicy
	policyFile, err := tree.ReadFile(ctx, files, policy.RepositoryPath)
	if err == nil {
		effective, err = builtin.Engine().LoadPolicy(s.orgPolicy, policyFile)
	}
	if err != nil {
		result.Gaps = []string{display.Quote(policy.RepositoryPath) + " cannot be used, so it was not applied"}
		if effective, err = builtin.Engine().LoadPolicy(s.orgPolicy, nil); err != nil {
			return result, err
		}
	}
	options := effective.GetLoadOptions(false)
	options.AuxiliaryFiles = nil
	snapshots, err := provider.Load(ctx, options, files)
	if err != nil {
		return result, err
	}
	result.components = effective.MarkForbidden(snapshots[0].ListComponents())
	result.RepositoryRisk = review.AssessRisk(snapshots[0], result.components)
	result.Gaps = append(result.Gaps, snapshots[0].ListComponentGaps()...)
	for i := range result.components {
		// Spans would keep the text of every repository's files in memory.
		result.components[i].Span, result.components[i].Definition = model.Span{}, model.Span{}
	}
	return result, nil
}

func newInventory(results []repositoryResult, query artifact.Query) *report.Inventory {
	slices.SortFunc(results, func(a, b repositoryResult) int {
		isReadableFirst := model.CompareTrueFirst(a.Error == "", b.Error == "")
		return cmp.Or(isReadableFirst, a.Compare(&b.RepositoryRisk), strings.Compare(a.Name, b.Name))
	})
	inventory := &report.Inventory{Search: query.Describe()}
	for _, result := range results {
		inventory.Repositories = append(inventory.Repositories, result.InventoryRepository)
		for _, component := range result.components {
			match := query.Match(component.PURL, artifact.FormatSearchText(component))
			if match == artifact.OtherVersion {
				inventory.OtherVersionCount++
			} else if match != artifact.NoMatch {
				inventory.Components = append(inventory.Components, report.InventoryComponent{
					Repository: result.Name, Component: component, IsPossibleMatch: match == artifact.PossibleMatch,
				})
			}
		}
	}
	return inventory
}

func (c *Inventory) writeResult(env *Env, inventory *report.Inventory) error {
	switch c.Format {
	case "json":
		return report.WriteJSON(env.Out, inventory)
	case "csv":
		return inventory.WriteCSV(env.Out)
	case "cyclonedx":
		return inventory.WriteCycloneDX(env.Out, env.Version, time.Now())
	}
	env.newTerminal().WriteInventory(inventory)
	return nil
}
