package fakehub

import (
	"encoding/json"
	"time"
)

// A savedOrganisation is an installation with its repositories, as test data describes one.
type savedOrganisation struct {
	ID      int64
	Account string
	LastID  int64 // the highest id of anything in it
	Repos   []struct {
		ID       int64
		Name     string
		Branches map[string]string
		Pulls    []savedPull
		Runs     []*Run
	}
}

type savedPull struct {
	Title, Author, State           string
	Branch, Head, Base, BaseSHA    string
	MergeCommit                    string
	CreatedAt, UpdatedAt, MergedAt time.Time

	Comments []struct {
		ID          int64
		Login, Body string
		Reactions   []string
		At          time.Time
	}
	Reviews []struct {
		ID                   int64
		Login, State, Commit string
		At                   time.Time
	}
}

// Restore adds an organisation with the App installed, and returns its repositories. It keeps the saved ids, so that
// a database from an earlier run fits. The commits are in the format of git fast-import. No event is sent.
func (h *Hub) Restore(organisation, commits []byte) ([]*Repo, error) {
	var saved savedOrganisation
	if err := json.Unmarshal(organisation, &saved); err != nil {
		return nil, err
	}
	if _, err := h.git.run(string(commits), "fast-import", "--quiet"); err != nil {
		return nil, err
	}
	installation := h.AddOrganisation(saved.Account)
	for _, repo := range saved.Repos {
		installation.AddEmptyRepo(repo.Name)
	}

	defer h.lock()()
	h.lastID = max(h.lastID, saved.LastID)
	installation.ID = saved.ID
	installation.state = active
	for i, repo := range installation.repos {
		repo.ID = saved.Repos[i].ID
		repo.refs = saved.Repos[i].Branches
		for _, pull := range saved.Repos[i].Pulls {
			repo.restorePull(pull)
		}
		for _, run := range saved.Repos[i].Runs {
			repo.addRun(run)
		}
	}
	return installation.repos, nil
}

func (r *Repo) restorePull(saved savedPull) {
	pull := &Pull{
		Number:    len(r.pulls) + 1,
		Repo:      r,
		title:     saved.Title,
		author:    saved.Author,
		branch:    saved.Branch,
		baseSHA:   saved.BaseSHA,
		createdAt: saved.CreatedAt,
		pullState: pullState{
			state:       saved.State,
			head:        saved.Head,
			base:        saved.Base,
			updatedAt:   saved.UpdatedAt,
			mergedAt:    saved.MergedAt,
			mergeCommit: saved.MergeCommit,
		},
	}
	if saved.MergeCommit != "" {
		pull.mergedCommits = []string{saved.MergeCommit}
	}
	for _, c := range saved.Comments {
		comment := &Comment{ID: c.ID, Login: c.Login, Body: c.Body, Reactions: c.Reactions}
		comment.createdAt = c.At
		comment.updatedAt = c.At
		pull.comments = append(pull.comments, comment)
	}
	for _, v := range saved.Reviews {
		restored := &review{id: v.ID, login: v.Login, state: v.State, commit: v.Commit, submittedAt: v.At}
		pull.reviews = append(pull.reviews, restored)
	}
	r.pulls = append(r.pulls, pull)
}

// FindPullByTitle returns the first pull request with that title, or nil.
func (r *Repo) FindPullByTitle(title string) *Pull {
	defer r.hub.lock()()
	for _, pull := range r.pulls {
		if pull.title == title {
			return pull
		}
	}
	return nil
}
