package fakehub

import (
	"net/http"
	"slices"
	"time"
)

func (h *Hub) addAppRoutes(route router) {
	route("GET /app", h.requireAppJWT(h.getApp))
	route("GET /app/hook/config", h.requireAppJWT(h.getWebhook))
	route("GET /app/hook/deliveries", h.requireAppJWT(h.listDeliveries))
	route("POST /app/hook/deliveries/{id}/attempts", h.requireAppJWT(h.redeliver))
	route("GET /app/installations", h.requireAppJWT(h.listInstallations))
	route("GET /app/installations/{id}", h.requireAppJWT(h.getInstallation))
	route("POST /app/installations/{id}/access_tokens", h.requireAppJWT(h.createInstallationToken))
	route("GET /installation/repositories", h.requirePermission("metadata:read", listInstallationRepos))
	route("GET /orgs/{org}/teams/{team}/memberships/{login}", h.requirePermission("members:read", getTeamMembership))
}

func (h *Hub) getApp(*request) (int, any) {
	return http.StatusOK, object{
		"id":          AppID,
		"slug":        Slug,
		"html_url":    h.WebURL + h.formatAppPageURL(),
		"permissions": h.permissions,
		"events":      h.events,
	}
}

func (h *Hub) getWebhook(*request) (int, any) {
	config := object{"url": "", "content_type": "json"}
	if len(h.webhookURLs) > 0 {
		config["url"] = h.webhookURLs[0]
	}
	return http.StatusOK, config
}

func (h *Hub) listDeliveries(r *request) (int, any) {
	newestFirst := slices.Clone(h.deliveries)
	slices.Reverse(newestFirst)
	return http.StatusOK, renderCursorPage(r, "cursor", newestFirst, delivery.toJSON)
}

func (h *Hub) redeliver(r *request) (int, any) {
	id := r.getPathID()
	i := slices.IndexFunc(h.deliveries, func(d delivery) bool { return d.id == id })
	if i < 0 {
		return newNotFoundResponse()
	}
	go h.deliveries[i].event.Send()
	return http.StatusAccepted, object{}
}

func (h *Hub) listInstallations(r *request) (int, any) {
	installed := filter(h.installations, func(i *Installation) bool { return i.state != absent })
	return http.StatusOK, renderPage(r, installed, (*Installation).toJSON)
}

// findInstallation returns the installation that the path names, or nil.
func (h *Hub) findInstallation(r *request) *Installation {
	for _, installation := range h.installations {
		if installation.ID == r.getPathID() && installation.state != absent {
			return installation
		}
	}
	return nil
}

func (h *Hub) getInstallation(r *request) (int, any) {
	installation := h.findInstallation(r)
	if installation == nil {
		return newNotFoundResponse()
	}
	return http.StatusOK, installation.toJSON()
}

func (h *Hub) createInstallationToken(r *request) (int, any) {
	installation := h.findInstallation(r)
	if installation == nil {
		return newNotFoundResponse()
	}
	if installation.state == suspended {
		return newErrorResponse(http.StatusForbidden, "This installation has been suspended")
	}
	text := h.issueToken("ghs", &token{kind: installationToken, login: BotLogin, installation: installation})
	return http.StatusCreated, object{"token": text, "expires_at": time.Now().Add(time.Hour)}
}

func listInstallationRepos(r *request) (int, any) {
	if r.token.isUserToken() {
		return newErrorResponse(http.StatusForbidden, "You must authenticate with an installation access token")
	}
	return listRepos(r, filter(r.token.installation.repos, r.token.canAccess))
}

func listRepos(r *request, repos []*Repo) (int, any) {
	return http.StatusOK, object{"total_count": len(repos), "repositories": renderPage(r, repos, (*Repo).toJSON)}
}

func getTeamMembership(r *request) (int, any) {
	org := r.token.installation
	if org == nil || org.Account != r.PathValue("org") {
		return newNotFoundResponse()
	}
	if !slices.Contains(org.teams[r.PathValue("team")], r.PathValue("login")) {
		return newNotFoundResponse()
	}
	return http.StatusOK, object{"state": "active"}
}
