package fakehub

import (
	"slices"
	"time"
)

type installationState uint8

const (
	absent installationState = iota // the organisation exists, without the App
	active
	suspended
)

// Installation is an organisation, and the App's installation on it.
type Installation struct {
	ID      int64
	Account string

	hub        *Hub
	state      installationState
	freePlan   bool
	repos      []*Repo
	teams      map[string][]string
	callsUsed  map[string]int // this hour, by resource
	limitReset time.Time
}

// AddOrganisation makes an organisation on which the App is not installed yet.
func (h *Hub) AddOrganisation(account string) *Installation {
	defer h.lock()()
	installation := &Installation{
		ID:        h.allocateID(),
		Account:   account,
		hub:       h,
		teams:     map[string][]string{},
		callsUsed: map[string]int{},
	}
	h.installations = append(h.installations, installation)
	return installation
}

func (i *Installation) setState(state installationState, action string) {
	i.hub.applySingleEventChange(func() *Event {
		i.state = state
		return i.newEvent("installation", action, "owner", object{})
	})
}

// Install installs the App on all of the organisation's repositories.
func (i *Installation) Install() *Installation {
	i.setState(active, "created")
	return i
}

// Suspend suspends the App.
func (i *Installation) Suspend() { i.setState(suspended, "suspend") }

// Unsuspend ends a suspension.
func (i *Installation) Unsuspend() { i.setState(active, "unsuspend") }

// Uninstall removes the App.
func (i *Installation) Uninstall() { i.setState(absent, "deleted") }

// UseFreePlan makes the rules of the organisation's private repositories answer 403.
func (i *Installation) UseFreePlan() {
	defer i.hub.lock()()
	i.freePlan = true
}

// AddTeam makes a team, or replaces its members.
func (i *Installation) AddTeam(slug string, members ...string) {
	defer i.hub.lock()()
	i.teams[slug] = members
}

// AddRepo makes a private repository whose main branch contains the files, and tells the App.
func (i *Installation) AddRepo(name string, files Files) *Repo {
	repo := i.AddEmptyRepo(name)
	repo.initializeMain(repo.Commit("maintainer", "", files))
	return repo
}

// AddEmptyRepo makes a private repository with no commits. It sends no event; Announce does.
func (i *Installation) AddEmptyRepo(name string) *Repo {
	defer i.hub.lock()()
	repo := &Repo{
		ID:            i.hub.allocateID(),
		hub:           i.hub,
		installation:  i,
		name:          name,
		defaultBranch: "main",
		createdAt:     i.hub.now(),
		refs:          map[string]string{},
		runs:          map[string][]*Run{},
		runsByID:      map[int64]*Run{},
		permissions:   map[string]string{"author": "write", "maintainer": "write", "admin": "admin"},
	}
	i.repos = append(i.repos, repo)
	i.hub.repos[repo.fullName()] = repo
	return repo
}

// SendAddedEvent tells the App that the repository was added to its installation.
func (r *Repo) SendAddedEvent() {
	r.hub.applySingleEventChange(func() *Event { return r.newSelectionEvent("added") })
}

// RemoveFromInstallation takes the repository out of the installation.
func (r *Repo) RemoveFromInstallation() {
	r.hub.applySingleEventChange(func() *Event {
		r.removedFromInstallation = true
		return r.newSelectionEvent("removed")
	})
}

func (r *Repo) newSelectionEvent(action string) *Event {
	payload := object{"repositories_" + action: []object{r.toSummaryJSON()}}
	return r.installation.newEvent("installation_repositories", action, "owner", payload)
}

// Move renames the repository, or transfers it. Its old name redirects.
func (r *Repo) Move(to *Installation, name string) {
	r.hub.applySingleEventChange(func() *Event {
		action := "renamed"
		if to != r.installation {
			action = "transferred"
			r.installation.repos = slices.DeleteFunc(r.installation.repos, func(other *Repo) bool { return other == r })
			to.repos = append(to.repos, r)
		}
		r.installation = to
		r.name = name
		r.hub.repos[r.fullName()] = r
		return r.newEvent("repository", action, "admin", object{})
	})
}

func (i *Installation) toAccountJSON() object {
	return object{"login": i.Account, "type": "Organization"}
}

func (i *Installation) toJSON() object {
	installation := object{
		"id":                   i.ID,
		"app_id":               AppID,
		"account":              i.toAccountJSON(),
		"repository_selection": "selected",
		"permissions":          i.hub.permissions,
		"suspended_at":         nil,
	}
	if i.state == suspended {
		installation["suspended_at"] = i.hub.now()
	}
	return installation
}
