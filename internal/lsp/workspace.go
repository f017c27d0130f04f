package lsp

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sourcegraph/conc/panics"
	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"agentgate/internal/model"
	"agentgate/internal/tree"
)

// refreshDelay is how long after the last edit the disk is read again, and the change is reviewed.
const refreshDelay = 200 * time.Millisecond

// buffer is one version of an open file. It is immutable.
type buffer struct {
	uri     uri.URI
	version int32
	text    string
}

// workspace is one repository or directory. One goroutine checks it after each edit. Another does the slower work, which
// runs git, once the edits pause.
type workspace struct {
	server  *server
	root    string
	overlay *tree.Overlay

	checkRequests, refreshRequests chan struct{}
	isChecking                     atomic.Bool

	queueMutex sync.Mutex
	// queuedEdits holds the newest version of each edited file, or nil if it was closed.
	queuedEdits map[string]*buffer

	mutex   sync.Mutex // guards the fields below
	buffers map[string]*buffer
	checker checker
	// isStale is set if result does not reflect the overlay.
	isStale   bool
	result    checkResult
	lastError string
	marks     map[string][]mark
	published map[string]publication // nil before the first check
}

func startWorkspace(ctx context.Context, s *server, root string) (*workspace, error) {
	disk, err := tree.OpenDirectory(root)
	if err != nil {
		return nil, err
	}
	w := &workspace{
		server:          s,
		root:            root,
		overlay:         tree.NewOverlay(ctx, disk),
		checkRequests:   make(chan struct{}, 1),
		refreshRequests: make(chan struct{}, 1),
		queuedEdits:     map[string]*buffer{},
		buffers:         map[string]*buffer{},
		checker:         newChecker(s.options.PolicyFlags, isHomeDirectory(root)),
		isStale:         true,
	}
	s.workers.Go(func() { w.runChecks(ctx) })
	s.workers.Go(func() { w.runRefreshes(ctx) })
	return w, nil
}

// signal adds a request to a channel that has room for one, unless one is waiting.
func signal(requests chan<- struct{}) {
	select {
	case requests <- struct{}{}:
	default:
	}
}

// queueEdit does not wait for a running check, so a burst of edits costs one more.
func (w *workspace) queueEdit(path string, edited *buffer) {
	w.queueMutex.Lock()
	defer w.queueMutex.Unlock()
	w.queuedEdits[path] = edited
	signal(w.checkRequests)
}

func (w *workspace) runChecks(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-w.checkRequests:
			w.isChecking.Store(true)
			w.update(ctx, func() {})
			w.isChecking.Store(false)
			signal(w.refreshRequests)
		}
	}
}

func (w *workspace) runRefreshes(ctx context.Context) {
	reviewer := newReviewer(w.server.options.PolicyFlags, w.root)
	var timer <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-w.refreshRequests:
			timer = time.After(refreshDelay)
		case <-timer:
			if w.isChecking.Load() {
				continue // the edits have not paused, and runChecks will send another request
			}
			if w.overlay.Refresh() {
				w.update(ctx, func() { w.isStale = true })
			}
			var marks map[string][]mark
			err := catchPanic(func() (err error) {
				marks, err = reviewer.listMarks(ctx, w.overlay.ListUnsavedBuffers())
				return err
			})
			if err != nil {
				// This is usual, as in a repository without a commit.
				w.server.notify(ctx, protocol.MethodWindowLogMessage, &protocol.LogMessageParams{
					Type:    protocol.MessageTypeInfo,
					Message: "Lines that need approval are not marked: " + err.Error(),
				})
			}
			w.update(ctx, func() { w.marks = marks })
		}
	}
}

// update calls modify with w.mutex held, checks the queued edits, and publishes the diagnostics that changed.
func (w *workspace) update(ctx context.Context, modify func()) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	modify()
	w.synchronize(ctx)
}

// synchronize is update for a caller that holds w.mutex.
func (w *workspace) synchronize(ctx context.Context) {
	w.applyEdits()
	if w.isStale {
		w.isStale = false
		err := catchPanic(func() (err error) {
			w.result, err = w.checker.check(ctx, w.overlay)
			return err
		})
		w.reportError(ctx, err)
	}
	w.publishDiagnostics(ctx)
}

func (w *workspace) applyEdits() {
	w.queueMutex.Lock()
	edits := w.queuedEdits
	w.queuedEdits = map[string]*buffer{}
	w.queueMutex.Unlock()
	for path, edited := range edits {
		if edited == nil {
			delete(w.buffers, path)
			w.overlay.RemoveBuffer(path)
			w.isStale = true
			continue
		}
		w.buffers[path] = edited
		w.isStale = w.overlay.SetBuffer(path, edited.text) || w.isStale
	}
}

// reportError drops the result of a check that failed, and shows each error once.
func (w *workspace) reportError(ctx context.Context, err error) {
	if err == nil {
		w.lastError = ""
		return
	}
	w.result = checkResult{}
	if err.Error() != w.lastError && !errors.Is(err, context.Canceled) {
		w.lastError = err.Error()
		w.server.showError(ctx, err)
	}
}

func catchPanic(run func() error) (err error) {
	if recovered := panics.Try(func() { err = run() }); recovered != nil {
		return recovered.AsError()
	}
	return err
}

// query returns what answer computes from the current result and the text of an open document. It returns nil if the
// document is not in a workspace, or the check failed.
func (s *server) query(ctx context.Context, id uri.URI, answer func(checkResult, *model.File) any) any {
	open, found := s.documents[id]
	if !found {
		return nil
	}
	w := open.workspace
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.synchronize(ctx)
	if w.result.snapshot == nil || w.buffers[open.path] == nil {
		return nil
	}
	return answer(w.result, &model.File{Path: open.path, Text: w.buffers[open.path].text})
}
