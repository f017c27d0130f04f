package github

import (
	"context"
	"fmt"
	"net/http"
)

// maxAccessProbes is the number of an owner's repositories to probe, because one may be disabled or blocked.
const maxAccessProbes = 3

// Viewer calls the API as a user.
type Viewer struct{ client client }

// NewViewer returns the client for a user's token.
func (h *Host) NewViewer(token string) Viewer { return Viewer{client: h.newTokenClient(token)} }

// FetchLogin returns the user's login.
func (v Viewer) FetchLogin(ctx context.Context) (string, error) {
	user, err := get[User](ctx, v.client, "user")
	return user.Login, err
}

// ListAppRepositoryIDs returns the ids of the repositories whose contents the token can read. GitHub answers only for a
// token that it issued through an App.
func (v Viewer) ListAppRepositoryIDs(ctx context.Context) ([]int64, error) {
	type page struct {
		Installations []InstallationInfo `json:"installations"`
	}
	items := func(p page) []InstallationInfo { return p.Installations }
	installations, err := listWrapped(ctx, v.client, "user/installations", items)
	if err != nil {
		return nil, err
	}
	var listed []Repository
	for _, installation := range installations {
		path := fmt.Sprintf("user/installations/%d/repositories", installation.ID)
		repos, err := listWrapped(ctx, v.client, path, repositoryPage.getItems)
		// One organisation may reject the call, for example without a SAML session, while others answer.
		if err != nil && !IsRejected(err) {
			return nil, err
		}
		listed = append(listed, repos...)
	}
	return v.filterReadable(ctx, listed)
}

// ListUserRepositoryIDs is ListAppRepositoryIDs for a personal access token.
func (v Viewer) ListUserRepositoryIDs(ctx context.Context) ([]int64, error) {
	listed, err := list[Repository](ctx, v.client, "user/repos")
	if err != nil {
		return nil, err
	}
	return v.filterReadable(ctx, listed)
}

// filterReadable returns the ids of the listed repositories whose contents the token can read. Listing them needs only
// the metadata permission. A token has the same permissions in all of one owner's repositories that it can access, so
// one probe for each owner is enough.
func (v Viewer) filterReadable(ctx context.Context, listed []Repository) ([]int64, error) {
	var ids []int64
	privateByOwner := map[string][]Repository{}
	for _, repo := range listed {
		if repo.IsPublic() {
			ids = append(ids, repo.ID)
		} else {
			privateByOwner[repo.Owner.Login] = append(privateByOwner[repo.Owner.Login], repo)
		}
	}
	for _, repos := range privateByOwner {
		allowed, err := v.canReadAny(ctx, repos[:min(len(repos), maxAccessProbes)])
		if err != nil {
			return nil, err
		}
		if !allowed {
			continue
		}
		for _, repo := range repos {
			ids = append(ids, repo.ID)
		}
	}
	return ids, nil
}

func (v Viewer) canReadAny(ctx context.Context, repos []Repository) (bool, error) {
	for _, repo := range repos {
		_, err := get[[]Commit](ctx, v.client, formatRepoPath(repo.Owner.Login, repo.Name)+"/commits?per_page=1")
		isEmpty := GetStatusCode(err) == http.StatusConflict
		if err == nil || isEmpty {
			return true, nil
		}
		if !IsRejected(err) {
			return false, err
		}
	}
	return false, nil
}
