package tree_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"agentgate/internal/tree"
)

// files maps paths to texts. An empty text deletes the file.
type files map[string]string

type testRepository struct {
	*tree.Git
	t *testing.T
}

func newTestRepository(t *testing.T) testRepository {
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	r := testRepository{Git: &tree.Git{Root: t.TempDir()}, t: t}
	t.Cleanup(r.Close)
	r.git("init", "-qb", "main")
	return r
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (r testRepository) git(args ...string) string {
	identity := []string{"-c", "user.name=test", "-c", "user.email=test@example.com"}
	return must(r.Run(r.t.Context(), append(identity, args...)...))
}

func (r testRepository) write(changes files) {
	for entryPath, text := range changes {
		entryPath = filepath.Join(r.Root, entryPath)
		if err := os.RemoveAll(entryPath); err != nil {
			r.t.Fatal(err)
		}
		if err := os.MkdirAll(filepath.Dir(entryPath), 0o755); err != nil {
			r.t.Fatal(err)
		}
		if text == "" {
			continue
		}
		if err := os.WriteFile(entryPath, []byte(text), 0o644); err != nil {
			r.t.Fatal(err)
		}
	}
}

// commit makes a commit on top of a parent, or of nothing, and returns its id.
func (r testRepository) commit(parent string, changes files) string {
	if parent != "" {
		r.git("checkout", "-q", "--detach", parent)
	}
	r.write(changes)
	r.git("add", "-A")
	r.git("commit", "-q", "--allow-empty", "-m", "change")
	return r.git("rev-parse", "HEAD")
}

func (r testRepository) merge(into, other string) string {
	r.git("checkout", "-q", "--detach", into)
	r.git("merge", "-q", "--no-ff", "-m", "merge", other)
	return r.git("rev-parse", "HEAD")
}

func (r testRepository) tree(id string) tree.Tree { return must(r.Tree(r.t.Context(), id)) }

func readContents(ctx context.Context, from tree.Tree, dir string) files {
	all := files{}
	for _, entry := range must(from.List(dir)) {
		if entry.Kind == tree.KindDirectory {
			maps.Copy(all, readContents(ctx, from, entry.Path))
		} else {
			all[entry.Path] = must(from.Blobs().Read(ctx, []tree.Entry{entry}))[0].Text
		}
	}
	return all
}

// checkMerge compares our merge of two commits with git's.
func (r testRepository) checkMerge(name, head, tip string) {
	ctx := r.t.Context()
	base := must(tree.MergeBase(ctx, r, must(r.MergeBases(ctx, tip, head))))
	actual := readContents(ctx, must(tree.Merge(ctx, base, r.tree(head), r.tree(tip))), ".")
	if expected := readContents(ctx, r.tree(r.merge(tip, head)), "."); !maps.Equal(actual, expected) {
		r.t.Errorf("%s:\n got %q\nwant %q", name, actual, expected)
	}
}

const (
	lines     = "one\ntwo\nthree\nfour\nfive\nsix\nseven\n"
	newFirst  = "ONE\ntwo\nthree\nfour\nfive\nsix\nseven\n"
	newLast   = "one\ntwo\nthree\nfour\nfive\nsix\nSEVEN\n"
	unrelated = "something else\n"
)

func TestMergeAgreesWithGit(t *testing.T) {
	r := newTestRepository(t)
	base := r.commit("", files{"d/a.md": lines, "d/keep.md": "keep\n", "e/b": "b\n"})
	for name, sides := range map[string][2]files{
		"different files":        {{"new/x": unrelated}, {"e/b": ""}},
		"one file":               {{"d/a.md": newFirst}, {"d/a.md": newLast}},
		"the same edit":          {{"d/a.md": newFirst}, {"d/a.md": newFirst}},
		"renamed":                {{"d/a.md": "", "f/z.md": lines}, {"d/a.md": newLast}},
		"renamed and edited":     {{"d/a.md": "", "d/z.md": newFirst, "d/y.md": unrelated}, {"d/a.md": newLast}},
		"a file for a directory": {{"e": unrelated}, {"d/a.md": newLast}},
		"both delete one file":   {{"e/b": ""}, {"e/b": "", "x": unrelated}},
	} {
		first := r.commit(base, sides[0])
		second := r.commit(base, sides[1])
		r.checkMerge(name, first, second)
		r.checkMerge(name+", reversed", second, first)
	}
}

// Each side has merged the other's first commit, and one has then undone a change. Against either base
// alone, one of the undone changes would look like no change.
func TestMergeWithTwoBases(t *testing.T) {
	r := newTestRepository(t)
	root := r.commit("", files{"a": lines, "b": lines})
	left := r.commit(root, files{"a": newFirst})
	right := r.commit(root, files{"b": newFirst})
	tip := r.merge(left, right)
	head := r.commit(r.merge(right, left), files{"a": lines, "b": lines})
	if bases := must(r.MergeBases(t.Context(), tip, head)); len(bases) != 2 {
		t.Fatalf("got %d merge bases", len(bases))
	}
	r.checkMerge("two bases", head, tip)
}

func TestWorktree(t *testing.T) {
	r := newTestRepository(t)
	head := r.commit(
		"",
		files{".gitignore": "*.log\n", "same/a": "a", "d/edited": "1", "d/deleted": "1", "gone/x": "1"},
	)
	r.write(files{"d/edited": "2", "d/deleted": "", "gone/x": "", "new dir/a b": "3", "staged": "4", "x.log": "5"})
	r.git("add", "staged")

	worktree := must(r.Worktree(t.Context()))
	expected := files{".gitignore": "*.log\n", "same/a": "a", "d/edited": "2", "new dir/a b": "3", "staged": "4"}
	if actual := readContents(t.Context(), worktree, "."); !maps.Equal(actual, expected) {
		t.Errorf("got %q, expected %q", actual, expected)
	}
	var changed []string
	for _, change := range must(tree.ListChanges(r.tree(head), worktree)) {
		changed = append(changed, change.Path())
	}
	slices.Sort(changed)
	if actual := strings.Join(changed, ","); actual != "d/deleted,d/edited,gone/x,new dir/a b,staged" {
		t.Errorf("got the changes %s", actual)
	}
}

func TestFind(t *testing.T) {
	r := newTestRepository(t)
	head := r.commit("", files{".gitignore": "out\n.tool\n", "a/.Tool/x": "1", "a/b/.tool.json": "1", "a/b/c": "1"})
	r.write(files{".tool/deep/x": "1", "out/.tool/x": "1", "node_modules/.tool/x": "1"})
	search := &tree.Search{Names: []string{".tool", ".tool.json"}}
	check := func(from tree.Tree, expected string) {
		t.Helper()
		if actual := strings.Join(must(from.Find(t.Context(), search)), " "); actual != expected {
			t.Errorf("got %s, expected %s", actual, expected)
		}
	}
	check(r.tree(head), "a/.Tool a/b/.tool.json")

	directory := must(tree.OpenDirectory(r.Root))
	check(directory, ".tool a/.Tool a/b/.tool.json node_modules/.tool")
	if !directory.IsTracked("a/b/c") || directory.IsTracked(".tool/deep/x") {
		t.Error("only the committed file should be tracked")
	}
	r.write(files{".git": ""})
	check(directory, ".tool a/.Tool a/b/.tool.json out/.tool")
}

func TestGitErrors(t *testing.T) {
	r := newTestRepository(t)
	head := r.commit("", files{"big": strings.Repeat("x", tree.MaxFileSize+1)})
	for _, revision := range []string{"nothing", "--help", "main\nmain", "main:big"} {
		if id, err := r.Resolve(t.Context(), revision); err == nil {
			t.Errorf("%q resolved to %s", revision, id)
		}
	}
	if _, err := r.Read(t.Context(), []tree.Entry{{ID: strings.Repeat("1", 40)}}); err == nil {
		t.Error("read an object that is missing")
	}
	if _, err := tree.ReadFile(t.Context(), r.tree(head), "big"); err == nil {
		t.Error("read a file that is too large")
	}
	if actual := must(r.Resolve(t.Context(), "main")); actual != head {
		t.Errorf("after those errors, main resolved to %s", actual)
	}
}

func TestSharedSubtreesCannotMultiplyTheWork(t *testing.T) {
	listing := tree.NewListing([]tree.Entry{{Path: "x", ID: "1"}})
	for range 60 {
		inner := listing
		directories := []tree.Entry{{Path: "a", Kind: tree.KindDirectory}, {Path: "b", Kind: tree.KindDirectory}}
		listing = tree.CombineListings(directories, func(tree.Entry) *tree.Listing { return inner })
	}
	_, err := listing.Find(t.Context(), &tree.Search{Names: []string{"x"}})
	if !errors.Is(err, tree.ErrTooManyEntries) {
		t.Errorf("got %v", err)
	}
}

func TestMergingIntoTheBaseGivesTheHead(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var grow func(dir string, depth int) []tree.Entry
	grow = func(dir string, depth int) (entries []tree.Entry) {
		for _, name := range []string{"a", "b", "c"} {
			entryPath := tree.Join(dir, name)
			if choice := random.IntN(4); choice < 2 {
				entries = append(entries, tree.Entry{Path: entryPath, ID: fmt.Sprint(choice)})
			} else if choice == 2 && depth > 0 {
				entries = append(
					append(entries, tree.Entry{Path: entryPath, Kind: tree.KindDirectory}),
					grow(entryPath, depth-1)...)
			}
		}
		return entries
	}
	for range 500 {
		base := tree.Commit{Listing: tree.NewListing(grow(".", 3))}
		head := tree.Commit{Listing: tree.NewListing(grow(".", 3))}
		if changes := must(tree.ListChanges(head, must(tree.Merge(t.Context(), base, head, base)))); len(changes) > 0 {
			t.Fatalf("the merge differs from the head: %v", changes)
		}
	}
}

func TestListingAPathThatIsNoDirectoryGivesNothing(t *testing.T) {
	root := t.TempDir()
	if err := os.WriteFile(filepath.Join(root, "file"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	directory := must(tree.OpenDirectory(root))
	for _, name := range []string{"missing", "file", "file/below"} {
		if entries, err := directory.List(name); err != nil || len(entries) > 0 {
			t.Errorf("%s: got %v and error %v, expected nothing", name, entries, err)
		}
	}
}
