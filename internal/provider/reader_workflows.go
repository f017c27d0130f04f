package provider

import (
	"path"
	"slices"
	"strings"

	"agentgate/internal/model"
	"agentgate/internal/program"
	"agentgate/internal/tree"
	"agentgate/internal/workflow"
	"agentgate/internal/xslices"
)

type workflowKey struct {
	adapter       *workflow.Adapter
	path, variant string
	// omitsEngines leaves out the steps that are reviewed as part of an agentic workflow.
	omitsEngines bool
}

// A workflowResult is what one adapter finds in one workflow.
type workflowResult struct {
	jobs         any // a slice of the adapter's job type
	invalidFiles []workflow.Unreadable
	unreviewed   []workflow.Unreviewed
	// paths contains the paths of the files that were read, the workflow's first.
	paths []string
	// launchDigest is empty unless there are jobs, and they depend on more than those files.
	launchDigest string
}

// An observedFile is the file that a path leads to. It is zero if there is none, or if the file is not ready.
type observedFile struct {
	path    string
	content *tree.Content
}

func (c *Cache) readFile(filePath string) observedFile {
	if target := c.reader.Resolve(filePath); target.IsFile() {
		if content := c.reader.Peek(target.Entry); content.IsReady {
			return observedFile{path: target.Path, content: content}
		}
	}
	return observedFile{}
}

func (c *Cache) readIdentity(filePath string) string {
	if target := c.reader.Resolve(filePath); target.Exists {
		return c.reader.Identify(target.Entry)
	}
	return ""
}

func isEqual[T comparable](a, b T) bool { return a == b }

// LoadWorkflows returns the steps that adapter recognizes, each converted by newJob. variant identifies every other
// input of newJob, for the cache. Only a workflow with such a step is part of the digest, so a change to any other
// workflow needs no review.
func (r *Reader) LoadWorkflows[J any](
	adapter *workflow.Adapter,
	variant string,
	newJob func(step *workflow.Job, readFile func(path string) *model.File) J,
) (jobs []J, unreadable []workflow.Unreadable) {
	r.findOtherPipelines(adapter)
	reviewsAgenticWorkflows := r.Registry.Get(model.ProviderCopilot) != nil && !r.isExcluded(model.ProviderCopilot)
	// The steps have a follower of their own, so that they cannot exhaust the limits of hooks and servers.
	follower := program.NewFollower(r.Cache.code)
	var launches []workflow.Unreviewed
	for _, entry := range r.requestWorkflows() {
		key := workflowKey{adapter: adapter, path: entry.Path, variant: variant, omitsEngines: reviewsAgenticWorkflows}
		result := follower.Memoize(&r.Cache.workflows, key, func() *workflowResult {
			return r.Cache.readWorkflow(key, follower, newJob)
		})
		found, _ := result.jobs.([]J)
		jobs = append(jobs, found...)
		launches = append(launches, result.unreviewed...)
		if result.launchDigest != "" {
			r.AddFact(codeFactPrefix+adapter.Keyword+"\x00"+entry.Path, result.launchDigest)
		}
		unreadable = append(unreadable, r.addWorkflowInputs(result.paths, len(found)+len(result.invalidFiles) > 0)...)
		unreadable = append(unreadable, result.invalidFiles...)
	}
	r.addUnreviewedLaunches(launches)
	// Several workflows can use one file.
	isListed := map[[2]string]bool{}
	return jobs, slices.DeleteFunc(unreadable, func(each workflow.Unreadable) bool {
		key := [2]string{each.Source.Path, each.Cause}
		wasListed := isListed[key]
		isListed[key] = true
		return wasListed
	})
}

// readWorkflow reads the tree only through observations, so that its result can be reused.
func (c *Cache) readWorkflow[J any](
	key workflowKey, follower *program.Follower, newJob func(*workflow.Job, func(string) *model.File) J,
) *workflowResult {
	result := new(workflowResult)
	usesCode := false
	reader := &workflow.Reader{Adapter: key.adapter, ParseYAML: c.reader.ParseYAML}
	reader.ReadFile = func(filePath string) *model.File {
		file := c.files.Observe(&c.graph, filePath, c.readFile, isEqual)
		if file.content == nil {
			return nil
		}
		result.paths = append(result.paths, file.path)
		if file.content.TooLarge {
			return nil
		}
		return &model.File{Path: file.path, Text: file.content.Text}
	}
	reader.Identify = func(filePath string) string {
		usesCode = true
		return c.identities.Observe(&c.graph, filePath, c.readIdentity, isEqual)
	}
	reader.GetFollower = func() *program.Follower {
		usesCode = true
		return follower
	}
	steps, invalidFiles := reader.Read(reader.ReadFile(key.path))
	if key.omitsEngines {
		steps = slices.DeleteFunc(steps, (*workflow.Job).IsAgenticEngine)
	}
	jobs := xslices.Map(steps, func(step *workflow.Job) J { return newJob(step, reader.ReadFile) })
	result.jobs, result.invalidFiles, result.unreviewed = jobs, invalidFiles, reader.Unreviewed
	if usesCode && len(steps) > 0 {
		result.launchDigest = workflow.DigestLaunches(steps)
	}
	return result
}

// addWorkflowInputs returns the files at paths that are too large. It adds those to the digest, and the others too if
// runsAgent is set.
func (r *Reader) addWorkflowInputs(paths []string, runsAgent bool) (tooLarge []workflow.Unreadable) {
	for _, filePath := range paths {
		entry := r.Resolve(filePath).Entry
		if r.Peek(entry).TooLarge {
			r.Read(entry)
			file := &model.File{Path: entry.Path, Text: r.Identify(entry)}
			tooLarge = append(tooLarge, workflow.Unreadable{Source: file, Cause: "it is over 1 MiB"})
		} else if runsAgent {
			r.Read(entry)
		}
	}
	return tooLarge
}

// requestWorkflows returns the workflow files, and requests their contents in one batch.
func (r *Reader) requestWorkflows() []tree.Entry {
	if r.Directory != "" && r.Directory != workflow.Directory {
		return nil
	}
	directory := r.Resolve(workflow.Directory)
	if !directory.Exists || directory.Kind != tree.KindDirectory {
		return nil
	}
	var entries []tree.Entry
	for _, entry := range r.List(directory.Path) {
		extension := path.Ext(entry.Path)
		if entry.Kind == tree.KindFile && (extension == ".yml" || extension == ".yaml") && !r.SkipIgnored(entry.Path) {
			r.Request(entry)
			entries = append(entries, entry)
		}
	}
	return entries
}

// otherPipelinePaths contains the files and directories that define dev containers and other CI systems' pipelines.
const otherPipelinePaths = `.devcontainer .devcontainer.json .gitpod.yml .gitlab-ci.yml .gitlab/ci .circleci .buildkite
	.cirrus.yml .drone.yml .forgejo/workflows .gitea/workflows .semaphore .tekton .travis.yml .woodpecker .woodpecker.yml
	.azure-pipelines azure-pipelines.yml azure-pipelines.yaml bitbucket-pipelines.yml buildspec.yml cloudbuild.yaml
	cloudbuild.yml Jenkinsfile`

// findOtherPipelines lists as unreviewed the dev containers and other CI systems' pipelines that start the agent.
func (r *Reader) findOtherPipelines(adapter *workflow.Adapter) {
	const maxFilesPerPath = 100
	if r.IsOnDisk() || r.OnlyAgentPaths {
		return
	}
	reason := "It starts or configures " + adapter.Product + " in a dev container or another CI system, which " +
		"agentgate does not review. Read the change yourself."
	for name := range strings.FieldsSeq(otherPipelinePaths) {
		target := r.Resolve(name)
		if !target.Exists {
			continue
		}
		entries := slices.DeleteFunc(r.ListFiles(target.Entry), func(entry tree.Entry) bool {
			return path.Ext(entry.Path) == ".md"
		})
		for _, entry := range entries[:min(len(entries), maxFilesPerPath)] {
			if r.testFile(entry, adapter.Keyword, adapter.IsConfiguredBy) {
				r.AddUnreviewedFiles([]tree.Entry{entry}, reason)
			}
		}
	}
}

// addUnreviewedLaunches lists each file once for each reason, however many steps and workflows run it.
func (r *Reader) addUnreviewedLaunches(launches []workflow.Unreviewed) {
	identities := map[Unreviewed][]string{}
	for _, launch := range launches {
		file := Unreviewed{Path: launch.Path, Reason: launch.Reason}
		identities[file] = append(identities[file], launch.Identity)
	}
	for _, launch := range launches {
		file := Unreviewed{Path: launch.Path, Reason: launch.Reason}
		parts := slices.Compact(slices.Sorted(slices.Values(identities[file])))
		delete(identities, file)
		if len(parts) > 0 && !r.IsOnDisk() && !r.isIgnored(file.Path) {
			file.Identity = model.Digest(parts...)
			r.AddFact("unreviewed\x00"+file.Path+"\x00"+file.Reason, file.Identity)
			r.AddUnreviewed(file)
		}
	}
}
