package tree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"unsafe"

	"github.com/sourcegraph/conc/iter"

	"agentgate/internal/display"
	"agentgate/internal/xslices"
)

// Directory is a tree on disk.
type Directory struct {
	root string
	// gitFiles is what git listed for the last Find: for each file a status letter, a space and its path.
	gitFiles string
}

// OpenDirectory returns the tree under root.
func OpenDirectory(root string) (*Directory, error) {
	absolute, err := filepath.Abs(root)
	if err != nil {
		return nil, err
	}
	resolved, err := filepath.EvalSymlinks(absolute)
	if err != nil {
		return nil, err
	}
	return &Directory{root: resolved}, nil
}

// Root returns the directory's absolute path, with links resolved.
func (d *Directory) Root() string { return d.root }

// Blobs implements Tree.
func (d *Directory) Blobs() BlobReader { return d }

func (d *Directory) toDiskPath(path string) string {
	return d.root + string(filepath.Separator) + filepath.FromSlash(path)
}

// Find implements Tree. In a git repository it does not search ignored directories, although it does find a
// name that is itself ignored. Elsewhere it does not search node_modules.
func (d *Directory) Find(ctx context.Context, search *Search) ([]string, error) {
	if paths, ok := d.findWithGit(ctx, search); ok {
		return paths, nil
	}
	paths, err := d.findByWalking(nil, ".", search)
	slices.Sort(paths)
	return paths, err
}

func (d *Directory) findWithGit(ctx context.Context, search *Search) (paths []string, ok bool) {
	if !isInRepository(d.root) {
		return nil, false
	}
	args := []string{"ls-files", "-z", "-t", "--cached", "--others", "--exclude-standard"}
	for _, name := range search.Names {
		args = append(args, "--exclude=!"+name, "--exclude=!**/"+name+"/*", "--exclude=!**/"+name+"/*/*")
	}
	output, err := (&Git{Root: d.root}).Run(ctx, args...)
	// Git lists nothing if the root itself is ignored.
	if err != nil || output == "" {
		return nil, false
	}
	d.gitFiles = output
	previous := ""
	for line := range strings.SplitSeq(output, "\x00") {
		_, line, _ = strings.Cut(line, " ")
		// The lines are sorted, so the directories of the previous line have been looked at.
		for entryPath := strings.TrimSuffix(line, "/"); entryPath != "" && !IsWithin(previous, entryPath); {
			dir, name := Split(entryPath)
			if search.Matches(name) {
				paths = append(paths, entryPath)
			}
			entryPath = dir
		}
		previous = line
	}
	return xslices.SortUnique(paths), true
}

// IsTracked reports whether the last Find saw the file in git's index.
func (d *Directory) IsTracked(path string) bool {
	return strings.Contains("\x00"+d.gitFiles, "\x00H "+path+"\x00")
}

func isInRepository(dir string) bool {
	for {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return true
		}
		parent := filepath.Dir(dir)
		if parent == dir {
			return false
		}
		dir = parent
	}
}

func (d *Directory) findByWalking(paths []string, dir string, search *Search) ([]string, error) {
	children, err := os.ReadDir(d.toDiskPath(dir))
	if errors.Is(err, fs.ErrPermission) && dir != "." {
		return paths, nil
	}
	if err != nil {
		return nil, err
	}
	for _, each := range children {
		name := each.Name()
		if search.Matches(name) {
			paths = append(paths, Join(dir, name))
		}
		if each.IsDir() && name != ".git" && name != "node_modules" {
			paths, err = d.findByWalking(paths, Join(dir, name), search)
			if err != nil {
				return nil, err
			}
		}
	}
	return paths, nil
}

// List implements Tree. It leaves out sizes and executable bits, which would cost a call for each file.
func (d *Directory) List(dir string) ([]Entry, error) {
	children, err := os.ReadDir(d.toDiskPath(dir))
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil, nil // as in a commit
	}
	entries := make([]Entry, 0, len(children))
	for _, each := range children {
		if entry, ok := newDiskEntry(Join(dir, each.Name()), each.Type()); ok {
			entries = append(entries, entry)
		}
	}
	return entries, err
}

// Lookup implements Tree.
func (d *Directory) Lookup(path string) (Entry, bool) {
	info, err := os.Lstat(d.toDiskPath(path))
	if err != nil {
		return Entry{}, false
	}
	entry, ok := newDiskEntry(path, info.Mode())
	entry.Size = info.Size()
	return entry, ok
}

// newDiskEntry refuses pipes and devices, which could block a reader for ever.
func newDiskEntry(path string, mode fs.FileMode) (Entry, bool) {
	switch {
	case mode.IsDir():
		return Entry{Path: path, Kind: KindDirectory}, true
	case mode&fs.ModeSymlink != 0:
		return Entry{Path: path, Kind: KindLink}, true
	}
	// Windows has no executable bit.
	executable := mode&0o100 != 0 || filepath.Separator != '/'
	return Entry{Path: path, Executable: executable}, mode.IsRegular()
}

// Read implements BlobReader.
func (d *Directory) Read(ctx context.Context, entries []Entry) ([]Blob, error) {
	if len(entries) == 1 {
		blob, err := d.read(entries[0])
		return []Blob{blob}, err
	}
	var total atomic.Int64
	blobs := make([]Blob, len(entries))
	failures := make([]error, len(entries))
	iter.ForEachIdx(entries, func(i int, entry *Entry) {
		if total.Load() <= MaxBytes {
			blobs[i], failures[i] = d.read(*entry)
			total.Add(int64(len(blobs[i].Text)))
		}
	})
	if total.Load() > MaxBytes {
		return nil, ErrTooLarge
	}
	return blobs, cmp.Or(cmp.Or(failures...), ctx.Err())
}

func (d *Directory) read(entry Entry) (Blob, error) {
	if entry.Kind == KindLink {
		return d.readLink(entry.Path)
	}
	// Without O_NONBLOCK, Go makes four more system calls for each file.
	file, err := os.OpenFile(d.toDiskPath(entry.Path), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return Blob{}, err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return Blob{}, err
	}
	if info.Size() > MaxFileSize {
		return Blob{TooLarge: true}, nil
	}
	data := make([]byte, info.Size())
	if _, err := io.ReadFull(file, data); err != nil {
		return Blob{}, fmt.Errorf("%s changed while it was read", display.Quote(entry.Path))
	}
	return Blob{Text: asString(data)}, nil
}

// readLink turns an absolute target inside the directory into a relative one.
func (d *Directory) readLink(path string) (Blob, error) {
	target, err := os.Readlink(d.toDiskPath(path))
	if err != nil {
		return Blob{}, err
	}
	inside, err := filepath.Rel(d.root, target)
	if err == nil && filepath.IsLocal(inside) {
		target = strings.Repeat("../", strings.Count(path, "/")) + inside
	}
	return Blob{Text: filepath.ToSlash(target)}, nil
}

// asString takes over data without a copy, which would double the memory that a large tree needs.
func asString(data []byte) string {
	return unsafe.String(unsafe.SliceData(data), len(data)) //nolint:gosec // nothing else holds data
}
