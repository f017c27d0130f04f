package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"agentgate/internal/builtin"
	"agentgate/internal/display"
	"agentgate/internal/github"
	"agentgate/internal/model"
	"agentgate/internal/policy"
	"agentgate/internal/tree"
	"agentgate/internal/xslices"
)

// remoteConcurrency is the number of repositories that are read from GitHub at once.
const remoteConcurrency = 8

// inventorySources is the input of the inventory command.
type inventorySources struct {
	repositories []repositorySource
	orgPolicy    *model.File // nil if there is none
	concurrency  int
}

type repositorySource struct {
	name     string
	openTree func(context.Context) (tree.Tree, error)
}

func (c *Inventory) listSources(ctx context.Context, env *Env) (*inventorySources, error) {
	orgPolicy, err := c.readOrgPolicy()
	if err != nil {
		return nil, err
	}
	if _, err := builtin.Engine().LoadPolicy(orgPolicy, nil); err != nil {
		return nil, err
	}
	if c.Org == "" {
		repositories, err := listLocalSources(c.Paths)
		// A worker also waits for git.
		concurrency := runtime.GOMAXPROCS(0) + 1
		return &inventorySources{repositories: repositories, orgPolicy: orgPolicy, concurrency: concurrency}, err
	}
	client, err := c.newClient()
	if err != nil {
		return nil, err
	}
	repositories, err := listOrgSources(ctx, client, c.Org)
	if err == nil && orgPolicy == nil {
		orgPolicy = fetchOrgPolicy(ctx, env, client.NewRepo(c.Org, policy.OrgRepository))
	}
	return &inventorySources{repositories: repositories, orgPolicy: orgPolicy, concurrency: remoteConcurrency}, err
}

// listLocalSources names each repository by its path below the directory that contains them all.
func listLocalSources(paths []string) ([]repositorySource, error) {
	if len(paths) == 0 {
		paths = []string{""}
	}
	var roots []string
	for _, argument := range paths {
		absolute, err := filepath.Abs(argument)
		if err != nil {
			return nil, newPathError(argument, err)
		}
		if argument == "" && isRepository(FindProjectRoot(absolute)) {
			absolute = FindProjectRoot(absolute)
		}
		if filepath.Base(absolute) == ".git" {
			absolute = filepath.Dir(absolute)
		}
		roots = append(roots, listRepositoryRoots(absolute)...)
	}
	roots = xslices.SortUnique(roots)
	parent := filepath.Dir(roots[0])
	for _, root := range roots {
		for parent != filepath.Dir(parent) && !strings.HasPrefix(root, parent+string(filepath.Separator)) {
			parent = filepath.Dir(parent)
		}
	}
	sources := make([]repositorySource, len(roots))
	for i, root := range roots {
		name, _ := filepath.Rel(parent, root) // "" for another volume
		sources[i].name = filepath.ToSlash(cmp.Or(name, root))
		sources[i].openTree = func(ctx context.Context) (tree.Tree, error) {
			if _, err := os.ReadDir(root); err != nil {
				return nil, err
			}
			return openTree(ctx, root)
		}
	}
	return sources, nil
}

// listRepositoryRoots returns the repositories in a directory of clones, or else directory. A subdirectory that is not
// a repository counts as one, so that an exported tree or a damaged clone is not skipped.
func listRepositoryRoots(directory string) []string {
	if isRepository(directory) || !containsClones(directory, maxCloneDepth) {
		return []string{directory}
	}
	entries, _ := os.ReadDir(directory) // containsClones has read it
	var roots []string
	for _, entry := range entries {
		child := filepath.Join(directory, entry.Name())
		// These include a link to a clone, and an organisation's repository ".github".
		if isRepository(child) || entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") {
			roots = append(roots, listRepositoryRoots(child)...)
		}
	}
	return roots
}

func (c *Inventory) newClient() (*github.Installation, error) {
	token := cmp.Or(os.Getenv("GH_TOKEN"), os.Getenv("GITHUB_TOKEN"))
	switch {
	case len(c.Paths) > 0:
		return nil, errors.New("--org and PATH are mutually exclusive")
	case token == "":
		return nil, errors.New("--org requires a token in GH_TOKEN or GITHUB_TOKEN, such as that of `gh auth token`")
	case !github.IsHTTPURL(c.APIURL):
		return nil, fmt.Errorf("--github-api-url is %q, which is not an HTTP address", c.APIURL)
	}
	return github.NewHost(c.APIURL, "", nil).NewTokenInstallation(token), nil
}

func listOrgSources(ctx context.Context, client *github.Installation, org string) ([]repositorySource, error) {
	repositories, err := client.ListOrgRepositories(ctx, org)
	if err != nil {
		return nil, fmt.Errorf("cannot list the repositories of the organisation %s: %w", display.Quote(org), err)
	}
	if len(repositories) == 0 {
		return nil, fmt.Errorf("the token has access to no repository of the organisation %s", display.Quote(org))
	}
	sources := make([]repositorySource, len(repositories))
	for i, repository := range repositories {
		sources[i].name = repository.Owner.Login + "/" + repository.Name
		sources[i].openTree = func(ctx context.Context) (tree.Tree, error) {
			remote := client.NewRepo(repository.Owner.Login, repository.Name)
			tip, err := remote.FetchBranchTip(ctx, repository.DefaultBranch)
			if github.GetStatusCode(err) == http.StatusConflict { // it has no commit
				return tree.Commit{Listing: tree.NewListing(nil), Contents: remote}, nil
			}
			if err != nil {
				return nil, err
			}
			return remote.FetchTree(ctx, tip)
		}
	}
	return sources, nil
}

// fetchOrgPolicy returns nil if the organisation has no policy, and also warns if it has one that cannot be used.
func fetchOrgPolicy(ctx context.Context, env *Env, repository *github.Repo) *model.File {
	text, err := repository.FetchFile(ctx, policy.OrgPath)
	file := &model.File{Path: policy.OrgRepository + "/" + policy.OrgPath, Text: text}
	if err == nil {
		_, err = builtin.Engine().LoadPolicy(file, nil)
	}
	if err == nil {
		return file
	}
	if !github.IsNotFound(err) {
		env.WriteWarnings([]string{"the organisation's policy was not applied: " + err.Error()})
	}
	return nil
}
