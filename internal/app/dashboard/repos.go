package dashboard

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"agentgate/internal/app/store"
	"agentgate/internal/report"
	"agentgate/internal/xslices"
)

// repoLink is a repository, as pages show and link to it.
type repoLink struct {
	Name         string
	URL          string
	IndexProblem string
}

func (r *request) newRepoLink(id int64) repoLink {
	repo := r.view.Repo(id)
	name := repo.FullName()
	return repoLink{Name: name, URL: r.App.WebURL + "/" + report.EscapePath(name), IndexProblem: repo.IndexProblem}
}

// A revisionLink is a commit or a branch, in which lines can be linked to.
type revisionLink struct {
	repoLink
	Ref string
}

// FormatLineURL returns the address of a line on GitHub.
func (s revisionLink) FormatLineURL(path string, line int) string {
	return fmt.Sprintf("%s/blob/%s/%s?plain=1#L%d", s.URL, report.EscapePath(s.Ref), report.EscapePath(path), line)
}

// indexState says how far the lists can be trusted to be complete.
type indexState struct {
	Repos  int
	Done   int
	Failed int
}

// getIndexState counts the repositories that repoName selects. One that another release indexed is not done.
func (r *request) getIndexState(repoName string) indexState {
	var state indexState
	for _, repo := range r.view.FindRepos(repoName) {
		state.Repos++
		if repo.IndexedBy == r.Indexer {
			state.Done++
		}
		if repo.IndexProblem != "" {
			state.Failed++
		}
	}
	return state
}

type repoFilter struct {
	words       []string
	unprotected bool
	failed      bool
}

func (f repoFilter) matches(repo *store.Repo) bool {
	// A repository whose rules could not be read is not known to be safe.
	if f.unprotected && (!repo.NeedsCheck() || repo.Requirement == store.Required) {
		return false
	}
	if f.failed && repo.IndexProblem == "" {
		return false
	}
	name := strings.ToLower(repo.FullName())
	return !slices.ContainsFunc(f.words, func(word string) bool { return !strings.Contains(name, word) })
}

// findRepos returns the repositories that filter selects, those with the most subjects first.
func (r *request) findRepos(filter repoFilter) []*store.Repo {
	var found []*store.Repo
	for i := range r.view.Repos {
		if filter.matches(&r.view.Repos[i]) {
			found = append(found, &r.view.Repos[i])
		}
	}
	slices.SortStableFunc(found, func(a, b *store.Repo) int { return cmp.Compare(b.SubjectCount, a.SubjectCount) })
	return found
}

type repoRow struct {
	*store.Repo
	Link repoLink
}

func (r *request) newRepoRows(repos []*store.Repo) []repoRow {
	return xslices.Map(
		repos,
		func(repo *store.Repo) repoRow { return repoRow{Repo: repo, Link: r.newRepoLink(repo.ID)} },
	)
}

type repoList struct {
	Query query
	Rows  []repoRow
	Pager pager
}

var reposPage = newPage[repoList]("repos")

func (r *request) showRepos() error {
	p := &queryParser{query: r.query}
	page := p.parsePage(pageSize)
	filter := repoFilter{
		words:       strings.Fields(strings.ToLower(p.parseText("q"))),
		unprotected: p.parseFlag("unguarded"),
		failed:      p.parseFlag("failed"),
	}
	if p.err != nil {
		return p.err
	}
	repos := r.findRepos(filter)
	list := repoList{
		Query: r.query,
		Rows:  r.newRepoRows(slicePage(repos, page)),
		Pager: r.query.newPager(page, len(repos)),
	}
	reposPage.Render(r.w, http.StatusOK, r.newFrame("Repositories", "/repos"), list)
	return nil
}
