package program

import (
	"reflect"
	"slices"
	"sync/atomic"

	"mvdan.cc/sh/v3/syntax"

	"agentgate/internal/lazy"
	"agentgate/internal/memo"
	"agentgate/internal/shell"
	"agentgate/internal/source"
	"agentgate/internal/tree"
)

// Cache contains the work on code, for any number of trees. It serves the followers of one tree at a time, but the
// methods of Code can use it concurrently.
type Cache struct {
	// These depend only on their keys.
	shells     lazy.Map[string, *syntax.File]
	references lazy.Map[sourceText, []reference]
	documents  lazy.Map[string, *source.Value]
	recipes    lazy.Map[recipeKey, *recipeFile]
	analyses   lazy.Map[analysisKey, any] // each value has its key's resultType

	// These depend on the tree. They are reused for another tree if it has the same entries and files where they looked.
	graph         *memo.Graph
	tree          Tree
	stats         memo.Map[string, tree.Entry]
	entries       memo.Map[string, []tree.Entry]
	listings      memo.Map[string, []tree.Entry]
	files         memo.Map[tree.Entry, File]
	patterns      memo.Map[string, []gitPattern]
	checkouts     memo.Map[string, checkoutChanges]
	workspaces    memo.Map[string, Metered[[]workspace]]
	searchPaths   memo.Map[[2]string, []string]
	codeFiles     memo.Map[string, []tree.Entry]
	loadableFiles memo.Map[loadableKey, loadableFiles]
	programs      memo.Map[string, Metered[Code]]
	walks         memo.Map[walkKey, *walkEffects]
}

type sourceText struct {
	kind    shell.Language
	text    string
	isGuard bool
}

type recipeKey struct {
	path, identity string
	isJust         bool
}

// NewCache returns an empty cache that records its dependencies in graph.
func NewCache(graph *memo.Graph) *Cache { return &Cache{graph: graph} }

// SetTree selects the tree that followers read. Call it at the start of each pass of the cache's graph.
func (c *Cache) SetTree(from Tree) { c.tree = from }

// Evict removes the results that depend on no tree and were not used since the previous call. It returns the maps of
// the other results, for memo.Graph.Evict.
func (c *Cache) Evict() []memo.Evictable {
	c.shells.Evict()
	c.references.Evict()
	c.documents.Evict()
	c.recipes.Evict()
	c.analyses.Evict()
	return []memo.Evictable{
		&c.stats, &c.entries, &c.listings, &c.files, &c.patterns, &c.checkouts, &c.workspaces, &c.searchPaths,
		&c.codeFiles, &c.loadableFiles, &c.programs, &c.walks,
	}
}

// storedDirectoryID replaces git's id of a directory, which also depends on files that were never read.
const storedDirectoryID = "stored"

func omitDirectoryID(entry tree.Entry) tree.Entry {
	if entry.Kind == tree.KindDirectory && entry.ID != "" {
		entry.ID = storedDirectoryID
	}
	return entry
}

func isSameEntry(a, b tree.Entry) bool { return omitDirectoryID(a) == omitDirectoryID(b) }

func areSameEntries(a, b []tree.Entry) bool { return slices.EqualFunc(a, b, isSameEntry) }

func isSameFile(a, b File) bool {
	return a.Identity == b.Identity && (a.Source == nil) == (b.Source == nil) && a.TooDeep == b.TooDeep
}

// statPath is Tree.Stat. The id of a directory says only whether git has stored it.
func (c *Cache) statPath(repoPath string) (tree.Entry, bool) {
	entry := c.stats.Observe(c.graph, repoPath, c.readStat, isSameEntry)
	return entry, entry.Path != ""
}

func (c *Cache) readStat(repoPath string) tree.Entry {
	if entry, found := c.tree.Stat(repoPath); found {
		return omitDirectoryID(entry)
	}
	return tree.Entry{}
}

// lookupFiles returns the file at a path, and any that a case-insensitive checkout would put there.
// The caller must not change the result.
func (c *Cache) lookupFiles(repoPath string) []tree.Entry {
	return c.entries.Observe(c.graph, repoPath, c.readSpellings, areSameEntries)
}

func (c *Cache) readSpellings(repoPath string) []tree.Entry {
	var entries []tree.Entry
	if entry, found := c.tree.Stat(repoPath); found {
		entries = append(entries, entry)
	}
	entries = append(entries, c.tree.ListOtherSpellings(repoPath)...)
	return slices.DeleteFunc(entries, func(entry tree.Entry) bool { return entry.Kind == tree.KindDirectory })
}

// listDirectory is Tree.List. The ids of directories may be out of date.
func (c *Cache) listDirectory(dir string) []tree.Entry {
	return c.listings.Observe(c.graph, dir, c.readListing, areSameEntries)
}

func (c *Cache) readListing(dir string) []tree.Entry { return c.tree.List(dir) }

func (c *Cache) readFile(entry tree.Entry) File {
	file := c.tree.Read(entry)
	file.summary = new(atomic.Pointer[languageSummary])
	return file
}

func (f *Follower) readEntry(entry tree.Entry) File {
	file := f.files.Observe(f.graph, entry, f.readFile, isSameFile)
	if file.TooDeep {
		f.depthErrorCount++
	}
	return file
}

// Metered is a result with the number of steps that following code took for it.
type Metered[V any] struct {
	value V
	steps int
	// stepLimit is that of each of its traces, and lastTraceOffset is the number of steps before the last of them.
	stepLimit, lastTraceOffset int
}

// Memoize is memo.Map.Get for a computation that uses f. A reused result counts toward f's limits as if it were
// computed again, so that the cache changes no result. compute must not call Memoize.
func (f *Follower) Memoize[K comparable, V any](results *memo.Map[K, Metered[V]], key K, compute func() V) V {
	previousSteps, previousDepthErrors := f.totalSteps, f.depthErrorCount
	hasSameLimits := func(result Metered[V]) bool {
		return result.stepLimit == getStepLimit(previousSteps) &&
			result.stepLimit == getStepLimit(previousSteps+result.lastTraceOffset)
	}
	result := results.GetIf(f.graph, key, hasSameLimits, func() (Metered[V], bool) {
		f.stepsBeforeTrace = previousSteps
		result := Metered[V]{value: compute(), stepLimit: getStepLimit(previousSteps)}
		result.steps, result.lastTraceOffset = f.totalSteps-previousSteps, f.stepsBeforeTrace-previousSteps
		return result, hasSameLimits(result) && f.depthErrorCount == previousDepthErrors
	})
	f.totalSteps = previousSteps + result.steps
	return result.value
}

// An analysisKey contains everything that the result of an analysis depends on.
type analysisKey struct {
	resultType          reflect.Type
	name                string
	language            shell.Language
	path, identity, raw string
}

// AnalyzeFile returns the result of analyze, which it calls once for each name and version of file, one of c's files.
func (c Code) AnalyzeFile[T any](name string, file File, analyze func() T) T {
	key := analysisKey{name: name, language: file.language, path: file.Path, raw: file.partText}
	if file.Source != nil {
		key.identity = file.Identity
	}
	return c.analyze(key, analyze)
}

// AnalyzeText is like AnalyzeFile, for a result that depends only on text.
func (c Code) AnalyzeText[T any](name, text string, analyze func() T) T {
	return c.analyze(analysisKey{name: name, raw: text}, analyze)
}

func (c Code) analyze[T any](key analysisKey, analyze func() T) T {
	if c.cache == nil {
		return analyze()
	}
	key.resultType = reflect.TypeFor[T]()
	result, _ := c.cache.analyses.Get(key, func() any { return analyze() }).(T)
	return result
}
