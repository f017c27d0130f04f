package fakehub

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"agentgate/internal/tree"
)

// Files is a change to a tree: each path's new content, or one of the forms below.
type Files map[string]string

// Delete removes a path.
const Delete = "\x00delete"

// NewExecutable is a file with its executable bit set.
func NewExecutable(text string) string { return "\x00100755" + text }

// Link is a symbolic link.
func Link(target string) string { return "\x00120000" + target }

// NewSubmodule is a submodule at a commit.
func NewSubmodule(sha string) string { return "\x00160000" + sha }

// objectStore is one git repository that contains the objects of every repository, as a fork network does.
type objectStore struct {
	dir         string
	answers     sync.Map // the output of commands that depend only on objects, which never change
	blobs       sync.Map
	commitCount atomic.Int64
}

func newObjectStore(dir string) *objectStore {
	store := &objectStore{dir: dir}
	must(store.run("", "init", "--quiet", "--bare", "--template=", "."))
	return store
}

func (o *objectStore) run(input string, args ...string) (string, error) {
	settings := []string{"-c", "core.fsync=none", "-c", "core.quotePath=false", "-c", "core.compression=0"}
	cmd := exec.CommandContext(context.Background(), "git") // ids are checked before they get here
	cmd.Args = slices.Concat(cmd.Args, settings, args)
	cmd.Dir = o.dir
	cmd.Stdin = strings.NewReader(input)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull}
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("git %s: %s%s: %w", args[0], out, stderr.String(), err)
	}
	return string(out), nil
}

// runCached runs a command whose output depends only on objects, and remembers the output.
func (o *objectStore) runCached(args ...string) (string, error) {
	once := sync.OnceValues(func() (string, error) { return o.run("", args...) })
	answer, _ := o.answers.LoadOrStore(strings.Join(args, "\x00"), once)
	out, err := answer.(func() (string, error))() //nolint:forcetypeassert // nothing else is stored
	return strings.TrimSuffix(out, "\n"), err
}

// addAlternate makes one other repository's objects readable without copying them.
func (o *objectStore) addAlternate(objectsDir string) error {
	return os.WriteFile(filepath.Join(o.dir, "objects", "info", "alternates"), []byte(objectsDir+"\n"), 0o600)
}

// A newCommit describes a commit to make.
type newCommit struct {
	author    string
	committer string // the author if empty
	message   string
	at        time.Time
	parents   []string
	tree      string // the first parent's if empty
	files     Files  // applied on top of the tree
}

// commit makes a commit with git-fast-import(1), and returns its id.
func (o *objectStore) commit(c newCommit) string {
	// The serial number keeps two commits with the same content and time apart.
	message := fmt.Sprintf("%s\n\nSerial: %d", cmp.Or(c.message, "A change"), o.commitCount.Add(1))

	var script strings.Builder
	script.WriteString("commit refs/scratch\nmark :1\n")
	fmt.Fprintf(&script, "author %s <%[1]s@example.com> %d +0000\n", c.author, c.at.Unix())
	fmt.Fprintf(&script, "committer %s <%[1]s@example.com> %d +0000\n", cmp.Or(c.committer, c.author), c.at.Unix())
	fmt.Fprintf(&script, "data %d\n%s\n", len(message), message)
	for i, parent := range c.parents {
		if i == 0 {
			fmt.Fprintf(&script, "from %s\n", parent)
		} else {
			fmt.Fprintf(&script, "merge %s\n", parent)
		}
	}
	if c.tree != "" {
		fmt.Fprintf(&script, "M 040000 %s \"\"\n", c.tree)
	}
	for _, path := range slices.Sorted(maps.Keys(c.files)) {
		o.writeFileChange(&script, path, c.files[path])
	}
	script.WriteString("\nget-mark :1\nreset refs/scratch\n\n")
	return strings.TrimSpace(must(o.run(script.String(), "fast-import", "--quiet")))
}

var pathEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

func (o *objectStore) writeFileChange(script *strings.Builder, path, text string) {
	path = `"` + pathEscaper.Replace(path) + `"`
	mode := "100644"
	if strings.HasPrefix(text, "\x00") {
		mode, text = text[1:7], text[7:]
	}
	switch mode {
	case "delete":
		fmt.Fprintf(script, "D %s\n", path)
	case "160000":
		fmt.Fprintf(script, "M %s %s %s\n", mode, text, path)
	default:
		o.blobs.LoadOrStore(tree.ComputeBlobID(text), text)
		fmt.Fprintf(script, "M %s inline %s\ndata %d\n%s\n", mode, path, len(text), text)
	}
}

// mergeTrees returns the tree that merging two commits gives.
func (o *objectStore) mergeTrees(ours, theirs string) string {
	return must(o.runCached("merge-tree", "--write-tree", ours, theirs))
}

// rebase copies the commits that head adds to onto, less any merges, and returns the copies, oldest first.
func (o *objectStore) rebase(committer string, at time.Time, onto, head string) []string {
	var copies []string
	for _, original := range must(o.log("--reverse", "--topo-order", "--no-merges", onto+".."+head)) {
		// Before git 2.40, merge-tree cannot be told the merge base. A sibling of the commit has the right one.
		sibling := o.commit(newCommit{author: committer, at: at, parents: original.parents, tree: o.getTreeID(onto)})
		onto = o.commit(newCommit{
			author:    original.author,
			committer: committer,
			message:   original.subject,
			at:        at,
			parents:   []string{onto},
			tree:      o.mergeTrees(sibling, original.sha),
		})
		copies = append(copies, onto)
	}
	return copies
}

func (o *objectStore) getTreeID(sha string) string {
	return must(o.runCached("rev-parse", sha+"^{tree}"))
}

func (o *objectStore) findMergeBase(a, b string) (string, error) {
	return o.runCached("merge-base", a, b)
}

func (o *objectStore) isAncestor(ancestor, sha string) bool {
	base, _ := o.findMergeBase(ancestor, sha) // unrelated commits have none
	return base == ancestor
}

// readBlobs returns the blobs that exist among the ids.
func (o *objectStore) readBlobs(ids ...string) map[string]string {
	found := map[string]string{}
	var missing strings.Builder
	for _, id := range ids {
		if text, ok := o.blobs.Load(id); ok {
			found[id], _ = text.(string)
		} else if isID(id) {
			missing.WriteString(id + "\n")
		}
	}
	if missing.Len() == 0 {
		return found
	}
	out := bufio.NewReader(strings.NewReader(must(o.run(missing.String(), "cat-file", "--batch"))))
	for {
		header, err := out.ReadString('\n')
		if err != nil {
			return found
		}
		fields := strings.Fields(header) // id, type and size, or id and "missing"
		if len(fields) != 3 {
			continue
		}
		data := make([]byte, must(strconv.Atoi(fields[2]))+1)
		must(io.ReadFull(out, data))
		if fields[1] == "blob" {
			text := string(data[:len(data)-1])
			found[fields[0]] = text
			o.blobs.Store(fields[0], text)
		}
	}
}

// A commit is one entry of git's log.
type commit struct {
	sha, tree             string
	parents               []string
	author, committer     string
	authored, committedAt string
	subject               string
}

func (o *objectStore) log(args ...string) ([]commit, error) {
	const format = "--format=%H%x00%T%x00%P%x00%an%x00%cn%x00%aI%x00%cI%x00%s"
	out, err := o.runCached(append([]string{"log", format}, args...)...)
	var commits []commit
	for line := range strings.Lines(out) {
		fields := strings.Split(strings.TrimSpace(line), "\x00")
		commits = append(commits, commit{
			sha:         fields[0],
			tree:        fields[1],
			parents:     strings.Fields(fields[2]),
			author:      fields[3],
			committer:   fields[4],
			authored:    fields[5],
			committedAt: fields[6],
			subject:     fields[7],
		})
	}
	return commits, err
}

// listCommitsBetween returns what head adds to base, oldest first.
func (o *objectStore) listCommitsBetween(base, head string) []commit {
	return must(o.log("--reverse", "--topo-order", base+".."+head))
}

func (c commit) toParentsJSON() []object {
	parents := []object{}
	for _, sha := range c.parents {
		parents = append(parents, object{"sha": sha})
	}
	return parents
}

// toGitJSON is the commit as git knows it.
func (c commit) toGitJSON() object {
	return object{
		"sha":       c.sha,
		"tree":      object{"sha": c.tree},
		"parents":   c.toParentsJSON(),
		"message":   c.subject,
		"author":    object{"name": c.author, "date": c.authored},
		"committer": object{"name": c.committer, "date": c.committedAt},
	}
}

// toJSON adds the accounts that GitHub takes the author and the committer for.
func (c commit) toJSON() object {
	return object{
		"sha":       c.sha,
		"parents":   c.toParentsJSON(),
		"author":    renderUser(c.author),
		"committer": renderUser(c.committer),
		"commit":    c.toGitJSON(),
	}
}

// A patch is one file that differs between two commits.
type patch struct {
	path  string
	hunks string // empty for a binary file, or a change of mode
}

func (o *objectStore) listPatches(base, head string) []patch {
	out := must(o.runCached("diff", "--no-renames", "--no-prefix", base, head))
	var patches []patch
	for _, part := range strings.Split("\n"+out, "\ndiff --git ")[1:] {
		title, _, _ := strings.Cut(part, "\n")
		p := patch{path: title[len(title)/2+1:]} // the title is the path twice
		if i := strings.Index(part, "\n@@ "); i >= 0 {
			p.hunks = part[i+1:]
		}
		patches = append(patches, p)
	}
	return patches
}

func isID(text string) bool { return len(text) == 40 && strings.Trim(text, "0123456789abcdef") == "" }
