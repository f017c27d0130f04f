package fakehub

import (
	"encoding/json"
	"net/http"
	"strings"
)

// addSetupRoutes adds the writes with which the contract tests set up a repository. agentgate makes none of them.
func (h *Hub) addSetupRoutes(route router) {
	for pattern, handle := range map[string]func(*request, setupBody) (int, any){
		"POST " + repoPath + "/git/refs":                     createRef,
		"DELETE " + repoPath + "/git/refs/heads/{branch...}": deleteRef,
		"PUT " + repoPath + "/contents/{path...}":            putContents,
		"POST " + repoPath + "/pulls":                        createPull,
		"PUT " + repoPath + "/pulls/{number}/merge":          mergePull,
		"PUT " + repoPath + "/pulls/{number}/merge-async":    enqueuePull,
		"POST " + repoPath + "/stacks":                       createStack,
		"POST " + repoPath + "/rulesets":                     acceptRuleset,
		"DELETE " + repoPath + "/rulesets/{id}":              acceptRuleset,
	} {
		route(pattern, h.requirePermissionUnlocked("contents:write", func(r *request) (int, any) {
			var body setupBody
			if len(r.body) > 0 && json.Unmarshal(r.body, &body) != nil {
				return newErrorResponse(http.StatusBadRequest, "Problems parsing JSON")
			}
			return handle(r, body)
		}))
	}
}

// setupBody has the fields of every setup request.
type setupBody struct {
	Ref         string `json:"ref"`
	SHA         string `json:"sha"`
	Branch      string `json:"branch"`
	Content     []byte `json:"content"`
	Head        string `json:"head"`
	Base        string `json:"base"`
	PullNumbers []int  `json:"pull_requests"`
}

func createRef(r *request, body setupBody) (int, any) {
	r.repo.ForcePush(r.token.login, strings.TrimPrefix(body.Ref, "refs/heads/"), body.SHA)
	return http.StatusCreated, object{}
}

func deleteRef(r *request, _ setupBody) (int, any) {
	r.repo.push(r.token.login, r.PathValue("branch"), "", branchDeletion)
	return http.StatusNoContent, nil
}

func putContents(r *request, body setupBody) (int, any) {
	sha := r.repo.Push(r.token.login, body.Branch, Files{r.PathValue("path"): string(body.Content)})
	return http.StatusCreated, object{"commit": object{"sha": sha}}
}

func createPull(r *request, body setupBody) (int, any) {
	proposal := Proposal{Author: r.token.login, Base: body.Base, Branch: body.Head}
	if owner, branch, isFork := strings.Cut(body.Head, ":"); isFork {
		unlock := r.repo.hub.lock()
		fork := r.repo.hub.repos[owner+"/"+r.repo.name]
		unlock()
		proposal = Proposal{Author: r.token.login, Base: body.Base, Head: fork.GetTip(branch), Fork: true}
	}
	pull := r.repo.Open(proposal)
	defer r.repo.hub.lock()()
	return http.StatusCreated, pull.toJSON(pull.pullState)
}

func mergePull(r *request, _ setupBody) (int, any) {
	return http.StatusOK, object{"sha": r.pull.MergeWith(r.token.login, MergeCommit)}
}

// enqueuePull adds a stack's layers, up to the requested one, to a new merge queue. Without a ruleset it merges them.
func enqueuePull(r *request, _ setupBody) (int, any) {
	if !r.repo.hasMergeQueue.Load() {
		r.pull.MergeStack(r.token.login)
		return http.StatusAccepted, object{}
	}
	queue := r.repo.NewMergeQueue(r.pull.stack[0].Base(), Squash)
	for _, layer := range r.pull.stack {
		queue.Add(r.token.login, layer)
		if layer == r.pull {
			break
		}
	}
	return http.StatusAccepted, object{}
}

func createStack(r *request, body setupBody) (int, any) {
	var layers []*Pull
	unlock := r.repo.hub.lock()
	for _, number := range body.PullNumbers {
		layers = append(layers, r.repo.pulls[number-1])
	}
	unlock()
	r.repo.CreateStack(layers...)
	return http.StatusCreated, object{}
}

// acceptRuleset records only whether there is a ruleset with a merge queue.
func acceptRuleset(r *request, _ setupBody) (int, any) {
	r.repo.hasMergeQueue.Store(strings.Contains(string(r.body), `"merge_queue"`))
	return http.StatusOK, object{"id": 1}
}
