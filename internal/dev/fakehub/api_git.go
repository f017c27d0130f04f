package fakehub

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// GitHub's limits on what it returns.
const (
	maxTreeEntries  = 100_000
	maxTreeBytes    = 7 << 20
	maxCompareFiles = 300
	maxCommits      = 250
	maxGraphQLText  = 512_000
)

func (h *Hub) addGitRoutes(route router) {
	route("GET "+repoPath+"/git/ref/heads/{branch...}", h.requirePermission("contents:read", getRef))
	route(
		"GET "+repoPath+"/git/matching-refs/heads/{prefix...}",
		h.requirePermission("contents:read", listMatchingRefs),
	)
	route("GET "+repoPath+"/git/trees/{sha}", h.requireContentsRead(h.getTree))
	route("GET "+repoPath+"/git/blobs/{sha}", h.requireContentsRead(h.getBlob))
	route("GET "+repoPath+"/git/commits/{sha}", h.requireContentsRead(h.getCommit))
	route("GET "+repoPath+"/commits", h.requireContentsRead(h.listCommits))
	route("GET "+repoPath+"/contents/{path...}", h.requireContentsRead(h.getContents))
	route("GET "+repoPath+"/compare/{range}", h.requireContentsRead(h.compareCommits))
	route("POST "+graphQLPath, h.requireContentsRead(h.serveGraphQL))
}

func newEmptyRepositoryResponse() (int, any) {
	return newErrorResponse(http.StatusConflict, "Git Repository is empty.")
}

func getRef(r *request) (int, any) {
	if len(r.repo.refs) == 0 {
		return newEmptyRepositoryResponse()
	}
	sha := r.repo.getVisibleTip(r.PathValue("branch"))
	if sha == "" {
		return newNotFoundResponse()
	}
	return http.StatusOK, object{"object": object{"sha": sha, "type": "commit"}}
}

func listMatchingRefs(r *request) (int, any) {
	refs := []object{}
	for branch, sha := range r.repo.refs {
		if strings.HasPrefix(branch, r.PathValue("prefix")) {
			refs = append(refs, object{"ref": "refs/heads/" + branch, "object": object{"sha": sha, "type": "commit"}})
		}
	}
	return http.StatusOK, refs
}

// resolveRef returns the commit that an id or a branch's name stands for, or "". An empty name is the default branch.
func (r *Repo) resolveRef(ref string) string {
	if isID(ref) {
		return ref
	}
	defer r.hub.lock()()
	return r.getVisibleTip(cmp.Or(ref, r.defaultBranch))
}

type treeEntry struct {
	Path string `json:"path"`
	Mode string `json:"mode"`
	Type string `json:"type"`
	SHA  string `json:"sha"`
	Size int    `json:"size,omitempty"`
}

func (o *objectStore) listTree(sha string, recursive bool) (string, error) {
	if recursive {
		return o.runCached("ls-tree", "-r", "-t", "-z", "-l", sha)
	}
	return o.runCached("ls-tree", "-z", "-l", sha)
}

func (h *Hub) getTree(r *request) (int, any) {
	if !isID(r.PathValue("sha")) {
		return newNotFoundResponse()
	}
	listing, err := h.git.listTree(r.PathValue("sha"), r.URL.Query().Has("recursive"))
	// GitHub also answers 404 for the tree of a commit with no files.
	if err != nil || listing == "" {
		return newNotFoundResponse()
	}
	limit := cmp.Or(h.getBehaviour().MaxTree, maxTreeEntries)
	var entries []treeEntry
	bytes := 0
	for line := range strings.SplitSeq(strings.TrimSuffix(listing, "\x00"), "\x00") {
		bytes += len(line)
		if len(entries) == limit || bytes > maxTreeBytes {
			return http.StatusOK, object{"tree": entries, "truncated": true}
		}
		header, path, _ := strings.Cut(line, "\t")
		fields := strings.Fields(header)
		size, _ := strconv.Atoi(fields[3]) // "-" for a directory
		entries = append(entries, treeEntry{Path: path, Mode: fields[0], Type: fields[1], SHA: fields[2], Size: size})
	}
	return http.StatusOK, object{"tree": entries, "truncated": false}
}

func (h *Hub) getBlob(r *request) (int, any) { return h.renderBlob(r.PathValue("sha")) }

func (h *Hub) getContents(r *request) (int, any) {
	sha := r.repo.resolveRef(r.FormValue("ref"))
	id, _ := h.git.runCached("rev-parse", "--verify", "--quiet", sha+":"+r.PathValue("path"))
	return h.renderBlob(id)
}

func (h *Hub) renderBlob(id string) (int, any) {
	text, found := h.git.readBlobs(id)[id]
	if !found {
		return newNotFoundResponse()
	}
	var wrapped strings.Builder
	for line := range slices.Chunk(base64.StdEncoding.AppendEncode(nil, []byte(text)), 60) {
		wrapped.Write(line)
		wrapped.WriteByte('\n')
	}
	return http.StatusOK, object{"sha": id, "size": len(text), "encoding": "base64", "content": wrapped.String()}
}

func (h *Hub) getCommit(r *request) (int, any) {
	commits, err := h.git.log("-1", r.repo.resolveRef(r.PathValue("sha")))
	if err != nil {
		return newNotFoundResponse()
	}
	return http.StatusOK, commits[0].toGitJSON()
}

func (h *Hub) listCommits(r *request) (int, any) {
	sha := r.repo.resolveRef(r.FormValue("sha"))
	if sha == "" && r.FormValue("sha") == "" {
		return newEmptyRepositoryResponse()
	}
	args := []string{"--date-order", sha}
	for _, bound := range []string{"since", "until"} {
		if value := r.FormValue(bound); value != "" {
			args = append(args, "--"+bound+"="+value)
		}
	}
	if path := r.FormValue("path"); path != "" {
		args = append(args, "--", path)
	}
	commits, err := h.git.log(args...)
	if err != nil {
		return newNotFoundResponse()
	}
	return http.StatusOK, renderPage(r, commits, commit.toJSON)
}

func (h *Hub) compareCommits(r *request) (int, any) {
	base, head, _ := strings.Cut(r.PathValue("range"), "...")
	base = r.repo.resolveRef(base)
	head = r.repo.resolveRef(head)
	mergeBase, err := h.git.findMergeBase(base, head)
	if err != nil {
		return newErrorResponse(http.StatusNotFound, "No common ancestor")
	}
	commits := h.git.listCommitsBetween(base, head)
	reply := object{
		"status":            getComparisonStatus(base, head, mergeBase),
		"merge_base_commit": object{"sha": mergeBase},
		"total_commits":     len(commits),
	}
	if query := r.URL.Query(); query.Has("page") || query.Has("per_page") {
		reply["commits"] = renderPage(r, commits, commit.toJSON)
	} else {
		reply["commits"] = renderRange(commits, max(len(commits)-maxCommits, 0), len(commits), commit.toJSON)
	}
	if r.getIntParameter("page", 1) > 1 {
		return http.StatusOK, reply
	}
	if status := h.getBehaviour().DiffTooLarge; status != 0 {
		return newErrorResponse(status, "Sorry, this diff is taking too long to generate.")
	}
	reply["files"] = renderRange(h.git.listPatches(mergeBase, head), 0, maxCompareFiles, func(p patch) object {
		return object{"filename": p.path, "patch": p.hunks}
	})
	return http.StatusOK, reply
}

func getComparisonStatus(base, head, mergeBase string) string {
	switch {
	case base == head:
		return "identical"
	case mergeBase == base:
		return "ahead"
	case mergeBase == head:
		return "behind"
	}
	return "diverged"
}

var blobField = regexp.MustCompile(`(\w+): ?object\(oid: ?"([0-9a-f]{40})"\)`)

// serveGraphQL answers the query for blobs, and loses from their text what GitHub loses.
func (h *Hub) serveGraphQL(r *request) (int, any) {
	if h.getBehaviour().NoGraphQL {
		return newNotFoundResponse()
	}
	var query struct {
		Text      string `json:"query"`
		Variables struct {
			Owner string `json:"owner"`
			Name  string `json:"name"`
		} `json:"variables"`
	}
	err := json.Unmarshal(r.body, &query)
	balanced := strings.Count(query.Text, "{") == strings.Count(query.Text, "}")
	if err != nil || !balanced || !h.canAccessRepo(r.token, query.Variables.Owner+"/"+query.Variables.Name) {
		return http.StatusOK, object{"data": object{"repository": nil}, "errors": []object{{"type": "NOT_FOUND"}}}
	}

	aliases := map[string]string{}
	var ids []string
	for _, match := range blobField.FindAllStringSubmatch(query.Text, -1) {
		aliases[match[1]] = match[2]
		ids = append(ids, match[2])
	}
	blobs := h.git.readBlobs(ids...)
	answer := object{}
	for alias, id := range aliases {
		text, found := blobs[id]
		switch {
		case !found:
			answer[alias] = nil
		case strings.Contains(text, "\x00"):
			answer[alias] = object{"text": nil}
		default:
			text = strings.TrimPrefix(text[:min(len(text), maxGraphQLText)], "\ufeff")
			answer[alias] = object{"text": strings.ToValidUTF8(text, "\ufffd")}
		}
	}
	return http.StatusOK, object{"data": object{"repository": answer}}
}

func (h *Hub) canAccessRepo(t *token, fullName string) bool {
	defer h.lock()()
	return t.canAccess(h.repos[fullName])
}
