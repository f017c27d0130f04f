package provider

import (
	"cmp"
	"fmt"
	"path"
	"strconv"

	"agentgate/internal/model"
	"agentgate/internal/program"
	"agentgate/internal/tree"
)

// Scripts name further scripts, and each step costs a round trip to GitHub. To save those, files that are likely to be
// needed are fetched in advance, within these bounds.
const (
	maxPrefetchSize = 64 << 10
	// maxInitialPrefetchPaths bounds the first round, which every review pays for.
	maxInitialPrefetchPaths = 60
	// maxPrefetchPaths bounds the later rounds, which only chains of imports reach.
	maxPrefetchPaths = 2000
)

// codeFactPrefix starts the keys of the facts that AddCode adds.
const codeFactPrefix = "code\x00"

// Follower returns the follower of the tree's code, which all providers share.
func (r *Reader) Follower() *program.Follower { return r.follower }

// AddCode adds a program's code to the digest. key identifies the program in the tree.
func (r *Reader) AddCode(key string, code program.Code) {
	r.AddFact(codeFactPrefix+key, fmt.Sprint(code.Version, code.Application, code.Faults, code.Gaps))
}

// AddApplication records a program that starts the repository's own product. subject starts a sentence.
func (r *Reader) AddApplication(subject string, code program.Code) {
	if r.snapshot.Applications == nil {
		r.snapshot.Applications = map[string]string{}
	}
	r.snapshot.Applications[subject] = model.Digest(r.snapshot.Applications[subject], code.Application, code.Version)
}

// PrefetchScripts requests the scripts in a directory where hooks usually keep them, along with the configuration.
func (r *Reader) PrefetchScripts(dir string) {
	if r.LacksInput() {
		r.Prefetch(dir, maxInitialPrefetchPaths, isWorthPrefetching)
	}
}

// prefetchNearbyCode requests the code near a file that a script loads. The longer the chain, the wider it looks.
func (r *Reader) prefetchNearbyCode(file tree.Entry) {
	if r.CodeRounds() == 0 || !program.IsLikelyCode(file) {
		return
	}
	dirs := tree.ListAncestors(path.Dir(file.Path))
	// The last is the root, which holds too much.
	for _, dir := range dirs[:min(len(dirs)-1, 2*r.CodeRounds()-1)] {
		r.Prefetch(dir, maxPrefetchPaths, isWorthPrefetching)
	}
}

func isWorthPrefetching(file tree.Entry) bool {
	return file.Size <= maxPrefetchSize && (program.IsLikelyCode(file) || file.Name() == "package.json")
}

// codeTree implements program.Tree.
type codeTree struct {
	reader *Reader
}

func (t codeTree) Stat(path string) (tree.Entry, bool) {
	target := t.reader.Resolve(path)
	if target.Unreadable != nil && target.Unreadable.Identity != "" {
		return tree.Entry{Path: path, ID: target.Unreadable.Identity, Kind: tree.KindSubmodule, Executable: true}, true
	}
	if target.IsFile() {
		target.Executable = t.reader.IsExecutable(target.Entry)
	}
	return target.Entry, target.Exists
}

func (t codeTree) Read(entry tree.Entry) program.File {
	file := program.File{Path: entry.Path, Identity: entry.ID, IsSubmodule: entry.Kind == tree.KindSubmodule}
	if entry.Kind == tree.KindDirectory && !t.reader.IsOnDisk() {
		file.Identity = t.reader.Identify(t.reader.Resolve(entry.Path).Entry) // entry can be from another tree
	}
	if entry.Kind != tree.KindFile {
		return file
	}
	content, isTooDeep := t.reader.ReadCode(entry)
	if !content.IsReady {
		t.reader.prefetchNearbyCode(entry)
	} else if !content.TooLarge {
		file.Source = &model.File{Path: entry.Path, Text: content.Text}
	}
	file.TooDeep = isTooDeep
	file.Identity = cmp.Or(content.Identity(), strconv.FormatInt(entry.Size, 10))
	return file
}

func (t codeTree) List(dir string) []tree.Entry { return t.reader.List(dir) }

func (t codeTree) ListOtherSpellings(path string) []tree.Entry {
	return t.reader.ListOtherSpellings(path)
}
