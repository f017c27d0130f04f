package fakehub

import (
	"encoding/json"
	"net/http"
	"slices"
	"time"
	"unicode/utf8"
)

const maxCommentLength = 65_536

var reactions = []string{"+1", "-1", "laugh", "confused", "heart", "hooray", "rocket", "eyes"}

// Comment is a comment on a pull request.
type Comment struct {
	ID          int64
	Login, Body string
	Edits       int
	Reactions   []string

	createdAt, updatedAt time.Time
	lag                  lag
}

// Comment posts a comment, and returns its id.
func (p *Pull) Comment(login, body string) (id int64) {
	hub := p.Repo.hub
	hub.applySingleEventChange(func() *Event {
		comment := p.addComment(login, body)
		comment.lag = hub.newLag(hub.behaviour.ReadLag)
		id = comment.ID
		return p.newCommentEvent("created", login, comment)
	})
	return id
}

// EditComment rewrites anyone's comment.
func (p *Pull) EditComment(login string, id int64, body string) {
	p.Repo.hub.applySingleEventChange(func() *Event {
		comment := p.findComment(id)
		comment.edit(body, p.Repo.hub.now())
		return p.newCommentEvent("edited", login, comment)
	})
}

// DeleteComment deletes anyone's comment.
func (p *Pull) DeleteComment(login string, id int64) {
	p.Repo.hub.applySingleEventChange(func() *Event {
		comment := p.findComment(id)
		p.removeComment(comment)
		return p.newCommentEvent("deleted", login, comment)
	})
}

// Comments returns the comments, oldest first.
func (p *Pull) Comments() []Comment {
	defer p.Repo.hub.lock()()
	comments := make([]Comment, len(p.comments))
	for i, comment := range p.comments {
		comments[i] = *comment
	}
	return comments
}

func (p *Pull) addComment(login, body string) *Comment {
	now := p.Repo.hub.now()
	comment := &Comment{ID: p.Repo.hub.allocateID(), Login: login, Body: body, createdAt: now, updatedAt: now}
	p.comments = append(p.comments, comment)
	return comment
}

func (c *Comment) edit(body string, at time.Time) {
	c.Body = body
	c.updatedAt = at
	// Tests edit within the second, which GitHub's times could not show.
	if !at.After(c.createdAt) {
		c.updatedAt = c.createdAt.Add(time.Second)
	}
	c.Edits++
}

func (p *Pull) removeComment(comment *Comment) {
	p.comments = filter(p.comments, func(other *Comment) bool { return other != comment })
}

func (p *Pull) findComment(id int64) *Comment {
	for _, comment := range p.comments {
		if comment.ID == id {
			return comment
		}
	}
	return nil
}

func (p *Pull) listVisibleComments() []*Comment {
	return filter(p.comments, func(c *Comment) bool { return !p.Repo.hub.isLagging(c.lag) })
}

func (p *Pull) newCommentEvent(action, sender string, comment *Comment) *Event {
	issue := object{
		"number":       p.Number,
		"state":        p.state,
		"user":         renderUser(p.author),
		"pull_request": object{"url": ""},
	}
	return p.Repo.newEvent("issue_comment", action, sender, object{"issue": issue, "comment": comment.toJSON()})
}

func (c *Comment) toJSON() object {
	comment := object{
		"id":                       c.ID,
		"body":                     c.Body,
		"user":                     renderUser(c.Login),
		"created_at":               c.createdAt,
		"updated_at":               c.updatedAt,
		"author_association":       "OWNER", // for everyone, because it must count for nothing
		"performed_via_github_app": nil,
	}
	switch c.Login {
	case BotLogin:
		comment["performed_via_github_app"] = object{"id": AppID}
	case ActionsLogin:
		comment["performed_via_github_app"] = object{"id": actionsAppID}
	}
	return comment
}

func (h *Hub) addCommentRoutes(route router) {
	const (
		onPull = repoPath + "/issues/{number}/comments"
		byID   = repoPath + "/issues/comments/{id}"
	)
	route("GET "+onPull, h.requirePermission(readPulls, listComments))
	route("POST "+onPull, h.requirePermission(writePulls, h.createComment))
	route("PATCH "+byID, h.requirePermission(writePulls, withComment(h.updateComment)))
	route("DELETE "+byID, h.requirePermission(writePulls, withComment(deleteComment)))
	route("POST "+byID+"/reactions", h.requirePermission(writePulls, withComment(h.addReaction)))
}

// withComment finds the comment that the path names, and its pull request.
func withComment(next func(*request, *Comment) (int, any)) handler {
	return func(r *request) (int, any) {
		for _, pull := range r.repo.pulls {
			if comment := pull.findComment(r.getPathID()); comment != nil {
				r.pull = pull
				return next(r, comment)
			}
		}
		return newNotFoundResponse()
	}
}

func listComments(r *request) (int, any) {
	return http.StatusOK, renderPage(r, r.pull.listVisibleComments(), (*Comment).toJSON)
}

// getStringField returns one field of a body that contains only strings, or "".
func (r *request) getStringField(name string) string {
	var fields map[string]string
	_ = json.Unmarshal(r.body, &fields)
	return fields[name]
}

func isValidComment(body string) bool {
	return body != "" && utf8.RuneCountInString(body) <= maxCommentLength
}

func (h *Hub) createComment(r *request) (int, any) {
	if r.pull.locked {
		return newErrorResponse(http.StatusForbidden, "Unable to create comment because issue is locked.")
	}
	body := r.getStringField("body")
	if !isValidComment(body) {
		return h.rejectInvalidCall(r, "the body is empty or too long")
	}
	return http.StatusCreated, r.pull.addComment(r.token.login, body).toJSON()
}

func (h *Hub) updateComment(r *request, comment *Comment) (int, any) {
	body := r.getStringField("body")
	if !isValidComment(body) {
		return h.rejectInvalidCall(r, "the body is empty or too long")
	}
	comment.edit(body, h.now())
	return http.StatusOK, comment.toJSON()
}

func deleteComment(r *request, comment *Comment) (int, any) {
	r.pull.removeComment(comment)
	return http.StatusNoContent, nil
}

func (h *Hub) addReaction(r *request, comment *Comment) (int, any) {
	reaction := r.getStringField("content")
	if !slices.Contains(reactions, reaction) {
		return h.rejectInvalidCall(r, "no such reaction")
	}
	if slices.Contains(comment.Reactions, reaction) {
		return http.StatusOK, object{}
	}
	comment.Reactions = append(slices.Clip(comment.Reactions), reaction) // earlier copies share the array
	return http.StatusCreated, object{}
}
