package lsp

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"agentgate/internal/dev/treetest"
)

// testClient is an editor that is connected to a server in the same process.
type testClient struct {
	testing.TB
	root       string
	connection jsonrpc2.Conn
	server     protocol.Server
	received   chan *protocol.PublishDiagnosticsParams
	errors     chan string

	version   int32
	texts     map[string]string // of the open files
	published map[uri.URI]*protocol.PublishDiagnosticsParams
}

// writeFiles writes an archive in txtar form to root.
func writeFiles(t testing.TB, root, archive string) {
	t.Helper()
	for path, text := range treetest.Parse(archive) {
		path = filepath.Join(root, path)
		check(t, os.MkdirAll(filepath.Dir(path), 0o700))
		check(t, os.WriteFile(path, []byte(text), 0o600))
	}
}

func newDirectory(t testing.TB, archive string) string {
	t.Helper()
	root := resolveLinks(t.TempDir())
	writeFiles(t, root, archive)
	return root
}

func newRepository(t testing.TB, archive string) string {
	t.Helper()
	root := newDirectory(t, archive)
	runGit(t, root, "init", "--initial-branch=main")
	runGit(t, root, "add", ".")
	runGit(t, root, "commit", "--message=base")
	return root
}

func runGit(t testing.TB, root string, args ...string) {
	t.Helper()
	args = append([]string{"-C", root, "-c", "user.name=t", "-c", "user.email=t@example.com"}, args...)
	if output, err := exec.CommandContext(t.Context(), "git", args...).CombinedOutput(); err != nil {
		t.Fatalf("git %v: %v\n%s", args, err, output)
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func startClient(t testing.TB, root string, command Command) *testClient {
	t.Helper()
	clientEnd, serverEnd := net.Pipe()
	served := make(chan error, 1)
	go func() { served <- command.Serve(context.WithoutCancel(t.Context()), "test", serverEnd) }()
	c := &testClient{
		TB:         t,
		root:       root,
		connection: jsonrpc2.NewConn(jsonrpc2.NewStream(clientEnd), jsonrpc2.WithCodec(codec{})),
		received:   make(chan *protocol.PublishDiagnosticsParams, 1<<16),
		errors:     make(chan string, 16),
		texts:      map[string]string{},
		published:  map[uri.URI]*protocol.PublishDiagnosticsParams{},
	}
	c.server = protocol.ServerDispatcher(c.connection)
	c.connection.Go(context.WithoutCancel(t.Context()), c.receive)
	t.Cleanup(func() {
		_ = clientEnd.Close()
		<-served //nolint:errcheck // the closed pipe is its error
	})
	var params protocol.InitializeParams
	params.WorkspaceFolders = protocol.NewNullable([]protocol.WorkspaceFolder{{URI: uri.File(root)}})
	_, err := c.server.Initialize(t.Context(), &params)
	check(t, err)
	return c
}

func (c *testClient) receive(ctx context.Context, request *jsonrpc2.Request) (any, error) {
	switch request.Method() {
	case protocol.MethodTextDocumentPublishDiagnostics:
		return dispatch(ctx, request, func(_ context.Context, params *protocol.PublishDiagnosticsParams) any {
			c.received <- params
			return nil
		})
	case protocol.MethodWindowShowMessage:
		c.errors <- string(request.Params())
	}
	return jsonrpc2.MethodNotFoundHandler(ctx, request)
}

func (c *testClient) identify(path string) protocol.TextDocumentIdentifier {
	return protocol.TextDocumentIdentifier{URI: uri.File(filepath.Join(c.root, path))}
}

// sendText opens the file at path or changes it, and does not wait.
func (c *testClient) sendText(path, text string) {
	c.version++
	id := c.identify(path)
	if _, isOpen := c.texts[path]; isOpen {
		check(c, c.server.DidChange(c.Context(), &protocol.DidChangeTextDocumentParams{
			TextDocument: protocol.VersionedTextDocumentIdentifier{TextDocumentIdentifier: id, Version: c.version},
			ContentChanges: []protocol.TextDocumentContentChangeEvent{
				&protocol.TextDocumentContentChangeWholeDocument{Text: text},
			},
		}))
	} else {
		check(c, c.server.DidOpen(c.Context(), &protocol.DidOpenTextDocumentParams{
			TextDocument: protocol.TextDocumentItem{URI: id.URI, Version: c.version, Text: text},
		}))
	}
	c.texts[path] = text
}

// setText is sendText that waits for the diagnostics of the new version.
func (c *testClient) setText(path, text string) {
	c.Helper()
	c.sendText(path, text)
	id := c.identify(path).URI
	c.waitUntil(func() bool {
		return c.published[id] != nil && c.published[id].Version == protocol.NewOptional(c.version)
	})
}

// setCursor sets a text in which | stands for the cursor, and returns the cursor's position.
func (c *testClient) setCursor(path, text string) protocol.TextDocumentPositionParams {
	before, after, _ := strings.Cut(text, "|")
	c.sendText(path, before+after)
	return protocol.TextDocumentPositionParams{
		TextDocument: c.identify(path),
		Position:     toPosition(before, len(before)),
	}
}

func (c *testClient) closeFile(path string) {
	delete(c.texts, path)
	check(c, c.server.DidClose(c.Context(), &protocol.DidCloseTextDocumentParams{TextDocument: c.identify(path)}))
}

func (c *testClient) waitUntil(isDone func() bool) {
	c.Helper()
	timeout := time.After(time.Minute)
	for !isDone() {
		select {
		case params := <-c.received:
			c.published[params.URI] = params
		case message := <-c.errors:
			c.Fatalf("the server showed %s", message)
		case <-timeout:
			for id, params := range c.published {
				c.Logf("%s: %v", id, params.Diagnostics)
			}
			c.Fatal("timeout while waiting for diagnostics")
		}
	}
}

// listDiagnostics returns each diagnostic as its code and the text in its range, or its line if the file is not open.
func (c *testClient) listDiagnostics(path string) []string {
	params := c.published[c.identify(path).URI]
	if params == nil {
		return nil
	}
	var summaries []string
	for _, each := range params.Diagnostics {
		summary := fmt.Sprintf("%v %d", each.Code, each.Range.Start.Line+1)
		if text, isOpen := c.texts[path]; isOpen {
			summary = fmt.Sprint(each.Code, " ", text[toOffset(text, each.Range.Start):toOffset(text, each.Range.End)])
		}
		summaries = append(summaries, summary)
	}
	return summaries
}

// expectDiagnostics waits until listDiagnostics returns expected.
func (c *testClient) expectDiagnostics(path string, expected ...string) {
	c.Helper()
	c.waitUntil(func() bool { return slices.Equal(c.listDiagnostics(path), expected) })
}

// applyEdits returns the text of an open file after edits, which must be in order.
func (c *testClient) applyEdits(path string, edits ...protocol.TextEdit) string {
	text := c.texts[path]
	for _, edit := range slices.Backward(edits) {
		text = text[:toOffset(text, edit.Range.Start)] + edit.NewText + text[toOffset(text, edit.Range.End):]
	}
	return text
}
