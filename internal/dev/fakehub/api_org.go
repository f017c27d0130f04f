package fakehub

import (
	"net/http"
	"strings"
)

// listOrgRepos lists the organisation's repositories that the user can see.
func (h *Hub) listOrgRepos(r *request) (int, any) {
	for _, installation := range h.installations {
		if strings.EqualFold(installation.Account, r.PathValue("org")) {
			return http.StatusOK, renderPage(r, installation.listVisibleRepos(r.token.login), (*Repo).toJSON)
		}
	}
	return newNotFoundResponse()
}
