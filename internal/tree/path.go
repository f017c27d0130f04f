package tree

import (
	"path"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Split is path.Dir and path.Base for a path that is already clean.
func Split(entryPath string) (dir, name string) {
	if slash := strings.LastIndexByte(entryPath, '/'); slash >= 0 {
		return entryPath[:slash], entryPath[slash+1:]
	}
	return ".", entryPath
}

// Join is path.Join for a directory and a name that are already clean.
func Join(dir, name string) string {
	if dir == "." {
		return name
	}
	return dir + "/" + name
}

// ListAncestors returns dir and each directory that encloses it, ending with ".".
func ListAncestors(dir string) []string {
	dirs := []string{dir}
	for dir != "." && dir != "/" {
		dir = path.Dir(dir)
		dirs = append(dirs, dir)
	}
	return dirs
}

// IsWithin reports whether at is dir or lies below it.
func IsWithin(entryPath, dir string) bool {
	rest, found := strings.CutPrefix(entryPath, dir)
	return dir == "." || found && (rest == "" || rest[0] == '/')
}

// FoldCase returns the same text for names that a case-insensitive file system takes as one.
func FoldCase(name string) string {
	for i := range len(name) {
		if name[i] >= utf8.RuneSelf {
			return foldUnicodeCase(name)
		}
	}
	return strings.ToLower(name)
}

func foldUnicodeCase(name string) string {
	return strings.Map(func(r rune) rune { return unicode.ToLower(unicode.ToUpper(r)) }, name)
}

// GetDepth returns the number of directories from the root to dir, both included.
func GetDepth(dir string) int { return len(ListAncestors(dir)) }
