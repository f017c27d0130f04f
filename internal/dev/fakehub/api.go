package fakehub

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"time"
)

const (
	graphQLPath = "/graphql"
	repoPath    = "/repos/{owner}/{repo}"
)

// object is a JSON object in a reply or an event.
type object = map[string]any

// A request is a call, with who made it and what it is about.
type request struct {
	*http.Request
	replyHeader http.Header
	body        []byte
	token       *token
	repo        *Repo
	pull        *Pull
}

// A handler answers a call. The wrappers in auth.go say whether it runs with the hub locked.
type handler func(*request) (status int, reply any)

// A router adds a handler for a pattern of http.ServeMux.
type router func(pattern string, handle handler)

func newErrorResponse(status int, message string) (int, any) {
	return status, object{"message": message}
}

func newNotFoundResponse() (int, any) { return newErrorResponse(http.StatusNotFound, "Not Found") }

// rejectInvalidCall rejects a call that agentgate should never have made.
func (h *Hub) rejectInvalidCall(r *request, format string, args ...any) (int, any) {
	message := fmt.Sprintf(format, args...)
	h.violations = append(h.violations, r.Method+" "+r.URL.Path+": "+message)
	return newErrorResponse(http.StatusUnprocessableEntity, message)
}

func (h *Hub) newAPIHandler() http.Handler {
	mux := http.NewServeMux()
	route := func(pattern string, handle handler) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			status, reply := handle(&request{Request: r, replyHeader: w.Header(), body: must(io.ReadAll(r.Body))})
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(status)
			if reply != nil {
				_ = json.NewEncoder(w).Encode(reply)
			}
		})
	}
	h.addAppRoutes(route)
	h.addRepoRoutes(route)
	h.addRuleRoutes(route)
	h.addGitRoutes(route)
	h.addPullRoutes(route)
	h.addCommentRoutes(route)
	h.addCheckRunRoutes(route)
	h.addActionsRoutes(route)
	h.addUserRoutes(route)
	h.addSetupRoutes(route)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { h.serveAPI(w, r, mux) })
}

// serveAPI wraps every call in the hub's behaviour: validation, faults and latency.
func (h *Hub) serveAPI(w http.ResponseWriter, r *http.Request, routes http.Handler) {
	// An Enterprise Server has the same API under other paths.
	r.URL.Path = strings.TrimPrefix(r.URL.Path, "/api/v3")
	if r.URL.Path == "/api/graphql" {
		r.URL.Path = graphQLPath
	}
	r.URL.RawPath = ""

	call := Call{Method: r.Method, Path: r.URL.Path, Start: time.Now()}
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	rewound := func() *http.Request {
		r.Body = io.NopCloser(bytes.NewReader(body))
		return r
	}
	behaviour := h.getBehaviour()
	var violation error
	if behaviour.Validate != nil && r.URL.Path != graphQLPath {
		violation = behaviour.Validate(rewound())
	}
	fault := Healthy
	if behaviour.Fault != nil {
		fault = behaviour.Fault(rewound())
	}
	answer := httptest.NewRecorder()
	if fault.takesEffect() {
		routes.ServeHTTP(answer, rewound())
	}
	time.Sleep(behaviour.Latency - time.Since(call.Start))
	h.recordCall(call, violation)

	if fault != Healthy {
		fault.write(w, r)
		return
	}
	maps.Copy(w.Header(), answer.Header())
	w.Header().Set("Content-Length", strconv.Itoa(answer.Body.Len()))
	w.WriteHeader(answer.Code)
	_, _ = answer.Body.WriteTo(w)
}

func (h *Hub) recordCall(call Call, violation error) {
	defer h.lock()()
	call.End = time.Now()
	h.calls = append(h.calls, call)
	if violation != nil {
		h.violations = append(h.violations, call.Method+" "+call.Path+": "+violation.Error())
	}
}

// getIntParameter returns a parameter of the query, or a default.
func (r *request) getIntParameter(name string, defaultValue int) int {
	n, err := strconv.Atoi(r.URL.Query().Get(name))
	if err != nil {
		return defaultValue
	}
	return n
}

// getPathID returns the {id} in the path, or 0.
func (r *request) getPathID() int64 {
	id, _ := strconv.ParseInt(r.PathValue("id"), 10, 64)
	return id
}

func (r *request) getPageSize() int { return min(r.getIntParameter("per_page", 30), 100) }

// setNextLink links to the same call with one parameter changed.
func (r *request) setNextLink(parameter string, value int) {
	query := r.URL.Query()
	query.Set(parameter, strconv.Itoa(value))
	r.replyHeader.Set("Link", fmt.Sprintf(`<http://%s%s?%s>; rel="next"`, r.Host, r.URL.Path, query.Encode()))
}

// renderPage renders the numbered page of a list that a call asks for, and links to the next.
func renderPage[T any](r *request, items []T, render func(T) object) []object {
	number := r.getIntParameter("page", 1)
	end := number * r.getPageSize()
	if end < len(items) {
		r.setNextLink("page", number+1)
	}
	return renderRange(items, end-r.getPageSize(), end, render)
}

// renderCursorPage is page for the lists that GitHub pages with a cursor, which is the named parameter.
func renderCursorPage[T any](r *request, cursor string, items []T, render func(T) object) []object {
	start := r.getIntParameter(cursor, 0)
	end := start + r.getPageSize()
	if end < len(items) {
		r.setNextLink(cursor, end)
	}
	return renderRange(items, start, end, render)
}

func renderRange[T any](items []T, start, end int, render func(T) object) []object {
	rendered := []object{}
	for _, item := range items[min(start, len(items)):min(end, len(items))] {
		rendered = append(rendered, render(item))
	}
	return rendered
}

func renderUser(login string) object {
	if strings.HasSuffix(login, "[bot]") {
		return object{"login": login, "type": "Bot"}
	}
	return object{"login": login, "type": "User"}
}
