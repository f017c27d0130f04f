package tree

import (
	"bufio"
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strconv"
	"strings"
)

var (
	errMissingObject = errors.New("git object not found")
	errMalformedTree = errors.New("a tree object is malformed")
)

// An objectReader is a running `git cat-file --batch`. Its protocol is in git-cat-file(1), "Batch output".
type objectReader struct {
	cmd      *exec.Cmd
	requests io.WriteCloser
	replies  *bufio.Reader
}

// An object has no id if git does not have it.
type object struct {
	id string
	Blob
}

// readObjects returns the named objects, in order. The caller holds g.mu.
func (g *Git) readObjects(ctx context.Context, names []string, maxSize int) ([]object, error) {
	if len(names) == 0 {
		return nil, nil
	}
	if err := g.startObjects(ctx); err != nil {
		return nil, err
	}
	process := g.objects.cmd.Process
	stop := context.AfterFunc(ctx, func() { _ = process.Kill() })
	defer stop()
	objects, err := g.objects.read(names, maxSize)
	if err != nil {
		g.closeObjects()
		return nil, cmp.Or(ctx.Err(), err)
	}
	return objects, nil
}

func (g *Git) closeObjects() {
	if g.objects != nil {
		_ = g.objects.cmd.Process.Kill()
		_ = g.objects.cmd.Wait()
		g.objects = nil
	}
}

func (g *Git) startObjects(ctx context.Context) error {
	if g.objects != nil {
		return nil
	}
	// The process outlives this call. It ends when its input closes, at the latest when we exit.
	cmd := g.newCommand(context.WithoutCancel(ctx), "cat-file", "--batch")
	requests, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	replies, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	g.objects = &objectReader{cmd: cmd, requests: requests, replies: bufio.NewReaderSize(replies, 64<<10)}
	return nil
}

func (r *objectReader) read(names []string, maxSize int) ([]object, error) {
	// Git answers while we still write, so writing cannot wait for reading. A failed write fails the read too.
	go func() { _, _ = io.WriteString(r.requests, strings.Join(names, "\n")+"\n") }()

	objects := make([]object, len(names))
	total := 0
	for i := range objects {
		next, err := r.readObject(maxSize)
		if err != nil {
			return nil, fmt.Errorf("git cat-file: %w", err)
		}
		objects[i] = next
		total += len(next.Text)
		// The objects may be those of two trees.
		if total > 2*MaxBytes {
			return nil, ErrTooLarge
		}
	}
	return objects, nil
}

// readObject reads "ID TYPE SIZE" and the content, or "NAME missing".
func (r *objectReader) readObject(maxSize int) (object, error) {
	header, err := r.replies.ReadString('\n')
	if err != nil {
		return object{}, err
	}
	if strings.HasSuffix(header, " missing\n") || strings.HasSuffix(header, " ambiguous\n") {
		return object{}, nil
	}
	id, _, _ := strings.Cut(header, " ")
	size, err := strconv.Atoi(header[strings.LastIndexByte(header, ' ')+1 : len(header)-1])
	if err != nil {
		return object{}, err
	}
	if size > maxSize {
		_, err = r.replies.Discard(size + 1)
		return object{id: id, Blob: Blob{TooLarge: true}}, err
	}
	data := make([]byte, size+1)
	_, err = io.ReadFull(r.replies, data)
	return object{id: id, Blob: Blob{Text: asString(data[:size])}}, err
}

// parseTree reads a tree object: for each entry "MODE NAME", a zero byte, and the id in binary.
func parseTree(tree object) ([]Entry, error) {
	if tree.id == "" {
		return nil, errMissingObject
	}
	if tree.TooLarge {
		return nil, ErrTooManyEntries
	}
	idLength := len(tree.id) / 2
	var entries []Entry
	for rest := tree.Text; rest != ""; {
		head, tail, _ := strings.Cut(rest, "\x00")
		mode, name, found := strings.Cut(head, " ")
		if !found || len(tail) < idLength {
			return nil, errMalformedTree
		}
		entries = append(entries, NewGitEntry(mode, hex.EncodeToString([]byte(tail[:idLength])), name))
		rest = tail[idLength:]
	}
	return entries, nil
}
