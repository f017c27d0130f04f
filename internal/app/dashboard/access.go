package dashboard

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/maypok86/otter/v2"

	"agentgate/internal/app/store"
	"agentgate/internal/github"
	"agentgate/internal/model"
)

const (
	// Together, accessTTL and accessTimeout make sure that lost access is noticed within five minutes.
	accessTTL     = 4 * time.Minute
	accessTimeout = 50 * time.Second
	// From this age on, a request has the answer renewed in the background.
	accessRefreshAge = 2 * time.Minute
	// minAccessAge limits how often we ask again while an installation is still adding repositories.
	minAccessAge = 3 * time.Second
)

// loadingCache is what the dashboard uses of otter.Cache. Behind an interface, its generic code is compiled once, and
// not again in each package that imports this one.
type loadingCache[V any] interface {
	GetIfPresent(key string) (V, bool)
	Invalidate(key string) (V, bool)
	Get(ctx context.Context, key string, loader otter.Loader[string, V]) (V, error)
	BulkGet(ctx context.Context, keys []string, loader otter.BulkLoader[string, V]) (map[string]V, error)
}

// accessCache remembers which repositories GitHub lets each token see.
type accessCache struct {
	host  *github.Host
	cache loadingCache[visibleRepos]
}

type visibleRepos struct {
	ids       []int64
	fetchedAt time.Time
}

// credential is a person's GitHub token.
type credential struct {
	token string
	// isBearer is set for a token from the Authorization header, which may be a personal access token.
	isBearer bool
}

func newAccessCache(host *github.Host) *accessCache {
	cache := otter.Must(&otter.Options[string, visibleRepos]{
		MaximumSize:       2000,
		ExpiryCalculator:  otter.ExpiryWriting[string, visibleRepos](accessTTL),
		RefreshCalculator: otter.RefreshWriting[string, visibleRepos](accessRefreshAge),
		Logger:            &otter.NoopLogger{},
	})
	return &accessCache{host: host, cache: cache}
}

// listVisibleRepos returns what a token can see. It asks GitHub again if a repository has been added since it last did.
func (a *accessCache) listVisibleRepos(
	ctx context.Context,
	userCredential credential,
	newestRepo time.Time,
) ([]int64, error) {
	key := model.Digest(userCredential.token)
	known, cached := a.cache.GetIfPresent(key)
	canRefetch := len(known.ids) == 0 || time.Since(known.fetchedAt) > minAccessAge
	if cached && known.fetchedAt.Before(newestRepo) && canRefetch {
		a.cache.Invalidate(key)
	}
	load := func(ctx context.Context, _ string) (visibleRepos, error) {
		return a.fetchVisibleRepos(ctx, userCredential)
	}
	known, err := a.cache.Get(ctx, key, otter.LoaderFunc[string, visibleRepos](load))
	if github.GetStatusCode(err) == http.StatusUnauthorized {
		return nil, errSignedOut
	}
	return known.ids, err
}

func (a *accessCache) fetchVisibleRepos(ctx context.Context, userCredential credential) (visibleRepos, error) {
	ctx, cancel := context.WithTimeout(ctx, accessTimeout)
	defer cancel()
	fetchedAt := time.Now()
	viewer := a.host.NewViewer(userCredential.token)
	ids, err := viewer.ListAppRepositoryIDs(ctx)
	if userCredential.isBearer && github.GetStatusCode(err) == http.StatusForbidden {
		ids, err = viewer.ListUserRepositoryIDs(ctx)
	}
	return visibleRepos{ids: ids, fetchedAt: fetchedAt}, err
}

// authenticate finds who makes the request and what they may see.
func (r *request) authenticate() error {
	if r.ClientID == "" {
		return errNoSignIn
	}
	userCredential := parseBearerToken(r.http)
	var session store.Session
	if !userCredential.isBearer {
		var err error
		session, err = r.loadSession(r.http)
		if errors.Is(err, store.ErrNotFound) {
			return errSignedOut
		}
		if err != nil {
			return err
		}
		userCredential.token = session.Token
	}
	newestRepo, err := r.Store.LoadLatestRepoAddedAt(r.ctx)
	if err != nil {
		return err
	}
	repos, err := r.access.listVisibleRepos(r.ctx, userCredential, newestRepo)
	if err != nil {
		return err
	}
	r.login = session.Login
	r.view, err = r.Store.LoadView(r.ctx, repos)
	return err
}

func parseBearerToken(r *http.Request) credential {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	knownScheme := strings.EqualFold(scheme, "bearer") || strings.EqualFold(scheme, "token")
	return credential{token: token, isBearer: knownScheme && token != ""}
}
