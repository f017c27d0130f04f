package tree

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"agentgate/internal/xslices"
)

// Disk is a tree of files on this machine, as opposed to a commit that could be checked out anywhere.
type Disk interface {
	Tree
	// IsTracked reports whether the last Find saw the file in git's index.
	IsTracked(path string) bool
}

// Overlay is a Directory in which an editor's buffers replace or add files. It reads each listing and file once, and
// keeps it until Refresh finds it changed. It is safe for concurrent use, but serves one Loader at a time.
type Overlay struct {
	listings diskCache[string, *directoryIndex]
	entries  diskCache[string, Entry] // the zero Entry for a missing path
	blobs    diskCache[Entry, Blob]
	searches diskCache[*Search, diskSearch]

	mutex      sync.Mutex // guards the fields below
	buffers    map[string]string
	contents   map[string]*Content // by path, so that an unchanged file has the same Content in each load
	lastSearch diskSearch
}

// diskSearch is the result of Directory.Find, with the Directory that can then answer IsTracked.
type diskSearch struct {
	paths     []string
	directory *Directory
}

// NewOverlay returns disk without any buffer. ctx bounds the searches of the overlay.
func NewOverlay(ctx context.Context, disk *Directory) *Overlay {
	o := &Overlay{buffers: map[string]string{}, contents: map[string]*Content{}}
	o.listings.read = func(dir string) (*directoryIndex, error) {
		entries, err := disk.List(dir)
		return newDirectoryIndex(dir, entries, err), nil
	}
	o.blobs.read = disk.read
	o.entries.read = func(path string) (Entry, error) {
		entry, found := disk.Lookup(path)
		if !found {
			return Entry{}, nil
		}
		return entry, nil
	}
	o.searches.read = func(search *Search) (diskSearch, error) {
		directory := &Directory{root: disk.root}
		paths, err := directory.Find(ctx, search)
		return diskSearch{paths: paths, directory: directory}, err
	}
	return o
}

// SetBuffer makes text the content of the file at path. It reports whether that can change the result of a load.
func (o *Overlay) SetBuffer(path, text string) bool {
	previous, err := o.readBlob(Entry{Path: path})
	o.mutex.Lock()
	defer o.mutex.Unlock()
	o.buffers[path] = text
	if err == nil && previous == newBufferBlob(text) {
		return false
	}
	isNew := err != nil
	return o.dropContent(path) || isNew
}

// RemoveBuffer undoes SetBuffer.
func (o *Overlay) RemoveBuffer(path string) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	delete(o.buffers, path)
	o.dropContent(path)
}

// ListUnsavedBuffers returns the buffers that differ from their files on disk, by path.
func (o *Overlay) ListUnsavedBuffers() map[string]string {
	o.mutex.Lock()
	buffers := maps.Clone(o.buffers)
	o.mutex.Unlock()
	maps.DeleteFunc(buffers, func(path, text string) bool {
		saved, err := o.blobs.get(Entry{Path: path})
		return err == nil && saved.Text == text
	})
	return buffers
}

// Refresh reads again all that was read from disk, and reports whether any of it changed.
func (o *Overlay) Refresh() bool {
	staleCount := len(o.listings.dropStale()) + len(o.entries.dropStale()) + len(o.searches.dropStale())
	staleFiles := o.blobs.dropStale()
	o.mutex.Lock()
	defer o.mutex.Unlock()
	for _, file := range staleFiles {
		o.dropContent(file.Path)
	}
	// A file that was over the size limit has no blob, and a link may have replaced a file.
	maps.DeleteFunc(o.contents, func(path string, _ *Content) bool {
		_, isBuffer := o.buffers[path]
		return staleCount > 0 && !isBuffer && !o.blobs.has(Entry{Path: path})
	})
	return staleCount+len(staleFiles) > 0
}

// dropContent reports whether a load has requested the file. The caller holds o.mutex.
func (o *Overlay) dropContent(path string) bool {
	_, wasRequested := o.contents[path]
	delete(o.contents, path)
	return wasRequested
}

func (o *Overlay) getContent(path string) *Content {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	if o.contents[path] == nil {
		o.contents[path] = &Content{}
	}
	return o.contents[path]
}

// listBufferEntries returns the entries in dir that are buffers, or directories with a buffer below them.
func (o *Overlay) listBufferEntries(dir string) []Entry {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	var entries []Entry
	for path, text := range o.buffers {
		entry := Entry{Path: path, Size: int64(len(text))}
		for entry.Path != dir && IsWithin(entry.Path, dir) {
			parent, _ := Split(entry.Path)
			if parent == dir {
				entries = append(entries, entry)
			}
			entry = Entry{Path: parent, Kind: KindDirectory}
		}
	}
	return entries
}

// Find implements Tree.
func (o *Overlay) Find(_ context.Context, search *Search) ([]string, error) {
	result, err := o.searches.get(search)
	paths := slices.Clone(result.paths)
	o.mutex.Lock()
	buffers := slices.Collect(maps.Keys(o.buffers))
	o.lastSearch = result
	o.mutex.Unlock()
	for _, buffer := range buffers {
		// The search has seen a saved file, or has skipped its directory.
		if saved, _ := o.entries.get(buffer); saved.Path != "" {
			continue
		}
		for _, path := range ListAncestors(buffer) {
			if _, name := Split(path); search.Matches(name) {
				paths = append(paths, path)
			}
		}
	}
	return xslices.SortUnique(paths), err
}

// IsTracked implements Disk.
func (o *Overlay) IsTracked(path string) bool {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	return o.lastSearch.directory != nil && o.lastSearch.directory.IsTracked(path)
}

// List implements Tree.
func (o *Overlay) List(dir string) ([]Entry, error) {
	index := o.getIndex(dir)
	return slices.Clone(index.entries), index.err
}

// getIndex returns the same index in each load, unless a buffer adds an entry to dir.
func (o *Overlay) getIndex(dir string) *directoryIndex {
	index, _ := o.listings.get(dir) // the index holds the error
	for _, entry := range o.listBufferEntries(dir) {
		position, found := slices.BinarySearchFunc(index.entries, entry.Path, func(each Entry, path string) int {
			return strings.Compare(each.Path, path)
		})
		if !found {
			index = newDirectoryIndex(dir, slices.Insert(slices.Clone(index.entries), position, entry), index.err)
		}
	}
	return index
}

// Lookup implements Tree.
func (o *Overlay) Lookup(path string) (Entry, bool) {
	saved, _ := o.entries.get(path) // it cannot fail
	dir, _ := Split(path)
	for _, entry := range o.listBufferEntries(dir) {
		if entry.Path == path && (entry.Kind == KindFile || saved.Path == "") {
			entry.Executable = saved.Executable
			return entry, true
		}
	}
	return saved, saved.Path != ""
}

// Blobs implements Tree.
func (o *Overlay) Blobs() BlobReader { return o }

// Read implements BlobReader.
func (o *Overlay) Read(_ context.Context, entries []Entry) ([]Blob, error) {
	blobs := make([]Blob, len(entries))
	byteCount := 0
	for i, entry := range entries {
		o.getContent(entry.Path) // so that SetBuffer also knows of a file that was read without a Loader
		blob, err := o.readBlob(entry)
		if err != nil {
			return nil, err
		}
		if byteCount += len(blob.Text); byteCount > MaxBytes {
			return nil, ErrTooLarge
		}
		blobs[i] = blob
	}
	return blobs, nil
}

func (o *Overlay) readBlob(entry Entry) (Blob, error) {
	o.mutex.Lock()
	text, isBuffer := o.buffers[entry.Path]
	o.mutex.Unlock()
	if isBuffer {
		return newBufferBlob(text), nil
	}
	return o.blobs.get(Entry{Path: entry.Path, Kind: entry.Kind})
}

func newBufferBlob(text string) Blob {
	if len(text) > MaxFileSize {
		return Blob{TooLarge: true}
	}
	return Blob{Text: text}
}

// diskCache memoises the results of read, apart from errors. It is safe for concurrent use.
type diskCache[K comparable, V any] struct {
	read   func(K) (V, error)
	values sync.Map
}

func (c *diskCache[K, V]) get(key K) (V, error) {
	stored, _ := c.values.Load(key)
	if value, found := stored.(V); found {
		return value, nil
	}
	value, err := c.read(key)
	if err == nil {
		c.values.Store(key, value)
	}
	return value, err
}

func (c *diskCache[K, V]) has(key K) bool {
	_, found := c.values.Load(key)
	return found
}

// dropStale removes the values that read no longer returns, and returns their keys.
func (c *diskCache[K, V]) dropStale() []K {
	var staleKeys []K
	for stored, value := range c.values.Range {
		key, _ := stored.(K)
		if current, err := c.read(key); err != nil || !reflect.DeepEqual(current, value) {
			c.values.Delete(key)
			staleKeys = append(staleKeys, key)
		}
	}
	return staleKeys
}
