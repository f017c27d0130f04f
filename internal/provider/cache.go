package provider

import (
	"reflect"
	"sync"

	"agentgate/internal/lazy"
	"agentgate/internal/memo"
	"agentgate/internal/model"
	"agentgate/internal/program"
	"agentgate/internal/source"
	"agentgate/internal/tree"
)

// A Cache evicts what it has not used lately once it has served this many loads, or has read this many bytes.
const (
	evictionLoadCount = 32
	evictionByteCount = 2 << 20
)

// Cache keeps files, their parsed forms, workflows and followed code from one load to the next. Its size follows that
// of the trees that were loaded recently. It is safe for concurrent use, and serves one load at a time.
type Cache struct {
	mutex    sync.Mutex // held during a load
	contents tree.ContentCache
	parsed   lazy.Map[parseKey, any] // each value has its key's resultType
	results  lazy.Map[any, any]
	yaml     lazy.Map[model.File, parsedYAML]

	graph memo.Graph
	code  *program.Cache
	// reader is the current pass, from which graph's observations are read.
	reader     *Reader
	files      memo.Map[string, observedFile]
	identities memo.Map[string, string]
	workflows  memo.Map[workflowKey, program.Metered[*workflowResult]]
	// loadCount counts the loads since the last eviction.
	loadCount int
}

// A parseKey holds everything that the result of parsing a file depends on.
type parseKey struct {
	content    *tree.Content
	path       string
	variant    string
	resultType reflect.Type
}

// NewCache returns an empty cache.
func NewCache() *Cache {
	cache := new(Cache)
	cache.code = program.NewCache(&cache.graph)
	return cache
}

// beginPass makes reader the source of all observations.
func (c *Cache) beginPass(reader *Reader) {
	c.graph.BeginPass()
	c.reader = reader
	c.code.SetTree(codeTree{reader})
}

// countLoad is called before each load that reads a tree, and evicts entries at intervals.
func (c *Cache) countLoad() {
	if c.loadCount++; c.loadCount < evictionLoadCount && c.contents.ReadBytes < evictionByteCount {
		return
	}
	c.loadCount, c.contents.ReadBytes = 0, 0
	c.contents.Evict()
	c.parsed.Evict()
	c.results.Evict()
	c.yaml.Evict()
	c.graph.Evict(append(c.code.Evict(), &c.files, &c.identities, &c.workflows)...)
}

// Parse returns the result of parse, which it calls once for each content, path and variant. variant must name whatever
// else the result depends on. It is safe for concurrent use.
func (r *Reader) Parse[T any](file *OpenFile, variant string, parse func() T) T {
	key := parseKey{content: file.Content, path: file.Path, variant: variant, resultType: reflect.TypeFor[T]()}
	result, _ := r.Cache.parsed.Get(key, func() any { return parse() }).(T)
	return result
}

type parsedYAML struct {
	root *source.Value
	err  error
}

// ParseYAML is source.ParseYAML with a cache, for files that several providers or workflows read.
func (r *Reader) ParseYAML(file *model.File) (*source.Value, error) {
	parsed := r.Cache.yaml.Get(*file, func() parsedYAML {
		root, err := source.ParseYAML(file)
		return parsedYAML{root: root, err: err}
	})
	return parsed.root, parsed.err
}

// testFile reports whether entry is a file whose text satisfies test. variant identifies test, for the cache.
func (r *Reader) testFile(entry tree.Entry, variant string, test func(text string) bool) bool {
	file := r.PeekFile(entry)
	return file != nil && r.Parse(&OpenFile{Content: r.Peek(entry)}, variant, func() bool { return test(file.Text) })
}

// Memoize returns the result of compute, which must depend only on key. Each type of key must have one type of result.
// It is safe for concurrent use, also after the load.
func (c *Cache) Memoize[K comparable, V any](key K, compute func() V) V {
	result, _ := c.results.Get(key, func() any { return compute() }).(V)
	return result
}
