package lsp

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"agentgate/internal/cli"
	"agentgate/internal/display"
)

// server handles the client's messages one at a time, in the order in which they arrive.
type server struct {
	options    *Command
	version    string
	connection jsonrpc2.Conn
	// exit receives the result of Serve.
	exit       chan error
	isShutDown bool

	canWatchFiles bool
	// folders holds the real paths of the client's workspace folders.
	folders    []string
	workspaces map[string]*workspace // by root
	documents  map[uri.URI]document
	workers    sync.WaitGroup
}

// document locates an open file.
type document struct {
	workspace *workspace
	path      string
}

// Serve runs a language server on stream until the client exits or closes it.
func (c *Command) Serve(ctx context.Context, version string, stream io.ReadWriteCloser) error {
	s := &server{
		options:    c,
		version:    version,
		connection: jsonrpc2.NewConn(jsonrpc2.NewStream(stream), jsonrpc2.WithCodec(codec{})),
		exit:       make(chan error, 1),
		workspaces: map[string]*workspace{},
		documents:  map[uri.URI]document{},
	}
	ctx, cancel := context.WithCancel(ctx)
	defer s.workers.Wait()
	defer cancel()
	// A request's own context ends with its handler, and workspaces outlive that.
	s.connection.Go(ctx, func(_ context.Context, request *jsonrpc2.Request) (any, error) {
		result, err := s.handle(ctx, request)
		if err != nil && !request.IsCall() {
			// The connection would close on an error that has no response.
			s.showError(ctx, err)
			err = nil
		}
		return result, err
	})
	select {
	case err := <-s.exit:
		return err
	case <-s.connection.Done():
		if err := s.connection.Err(); !errors.Is(err, io.EOF) {
			return err
		}
		return nil
	}
}

// codec encodes the protocol's union types. protocol.NewServer has its own, but handles edits out of order.
type codec struct{}

func (codec) Marshal(value any) ([]byte, error) { return protocol.Marshal(value) }

func (codec) Unmarshal(data []byte, value any) error { return protocol.Unmarshal(data, value) }

// dispatch decodes the parameters of request and passes them to handler.
func dispatch[P any](
	ctx context.Context,
	request *jsonrpc2.Request,
	handler func(context.Context, *P) any,
) (any, error) {
	var params P
	if err := protocol.Unmarshal(request.Params(), &params); err != nil {
		return nil, jsonrpc2.Errorf(jsonrpc2.InvalidParams, "invalid parameters of %s: %v", request.Method(), err)
	}
	return handler(ctx, &params), nil
}

func (s *server) handle(ctx context.Context, request *jsonrpc2.Request) (result any, err error) {
	switch request.Method() {
	case protocol.MethodInitialize:
		return dispatch(ctx, request, s.initialize)
	case protocol.MethodInitialized:
		s.watchFiles(ctx)
	case protocol.MethodTextDocumentDidOpen:
		return dispatch(ctx, request, s.openDocument)
	case protocol.MethodTextDocumentDidChange:
		return dispatch(ctx, request, s.changeDocument)
	case protocol.MethodTextDocumentDidClose:
		return dispatch(ctx, request, s.closeDocument)
	case protocol.MethodTextDocumentDidSave, protocol.MethodWorkspaceDidChangeWatchedFiles:
		for _, each := range s.workspaces {
			signal(each.refreshRequests)
		}
	case protocol.MethodTextDocumentHover:
		return dispatch(ctx, request, s.hover)
	case protocol.MethodTextDocumentCompletion:
		return dispatch(ctx, request, s.complete)
	case protocol.MethodTextDocumentCodeAction:
		return dispatch(ctx, request, s.listCodeActions)
	case protocol.MethodShutdown:
		s.isShutDown = true
	case protocol.MethodExit:
		var status error
		if !s.isShutDown {
			status = cli.ErrNotPassed // the protocol requires exit status 1
		}
		select {
		case s.exit <- status:
		default:
		}
	default:
		return jsonrpc2.MethodNotFoundHandler(ctx, request)
	}
	return result, nil
}

func (s *server) initialize(_ context.Context, params *protocol.InitializeParams) any {
	folders, _ := params.WorkspaceFolders.Get()
	for _, folder := range folders {
		s.folders = append(s.folders, resolveLinks(folder.URI.FsPath()))
	}
	if client := params.Capabilities.Workspace; client != nil && client.DidChangeWatchedFiles != nil {
		isDynamic := client.DidChangeWatchedFiles.DynamicRegistration
		s.canWatchFiles = isDynamic != nil && *isDynamic
	}
	return &protocol.InitializeResult{
		ServerInfo: protocol.ServerInfo{Name: sourceName, Version: protocol.NewOptional(s.version)},
		Capabilities: protocol.ServerCapabilities{
			TextDocumentSync: &protocol.TextDocumentSyncOptions{
				OpenClose: new(true),
				Change:    new(protocol.TextDocumentSyncKindFull),
				Save:      protocol.Boolean(true),
			},
			HoverProvider:      protocol.Boolean(true),
			CompletionProvider: &protocol.CompletionOptions{TriggerCharacters: []string{`"`, " ", "["}},
			CodeActionProvider: &protocol.CodeActionOptions{
				CodeActionKinds: []protocol.CodeActionKind{protocol.CodeActionKindQuickFix, fixAllKind},
			},
		},
	}
}

// watchFiles asks the client to report changes on disk. A hook can run a script at any path.
func (s *server) watchFiles(ctx context.Context) {
	if !s.canWatchFiles {
		return
	}
	params := &protocol.RegistrationParams{Registrations: []protocol.Registration{{
		ID:              "files",
		Method:          protocol.MethodWorkspaceDidChangeWatchedFiles,
		RegisterOptions: protocol.LSPAny(`{"watchers": [{"globPattern": "**/*"}]}`),
	}}}
	s.workers.Go(func() {
		// Without the watcher, each edit and save still causes a refresh.
		_, _ = s.connection.Call(ctx, protocol.MethodClientRegisterCapability, params, nil)
	})
}

func (s *server) showError(ctx context.Context, err error) {
	s.notify(ctx, protocol.MethodWindowShowMessage, &protocol.ShowMessageParams{
		Type:    protocol.MessageTypeError,
		Message: sourceName + ": " + display.Sanitize(err.Error()),
	})
}

func (s *server) notify(ctx context.Context, method string, params any) {
	_ = s.connection.Notify(ctx, method, params) // a failed write also ends Serve
}

func (s *server) openDocument(ctx context.Context, params *protocol.DidOpenTextDocumentParams) any {
	item := params.TextDocument
	if !item.URI.IsFile() {
		return nil
	}
	realPath := resolveLinks(item.URI.FsPath())
	root := s.findRoot(realPath)
	if root == "" {
		return nil
	}
	if s.workspaces[root] == nil {
		opened, err := startWorkspace(ctx, s, root)
		if err != nil {
			s.showError(ctx, err)
			return nil
		}
		s.workspaces[root] = opened
	}
	relative, _ := filepath.Rel(root, realPath) // the root is above it
	s.documents[item.URI] = document{workspace: s.workspaces[root], path: filepath.ToSlash(relative)}
	s.queueEdit(item.URI, &buffer{uri: item.URI, version: item.Version, text: item.Text})
	return nil
}

func (s *server) changeDocument(_ context.Context, params *protocol.DidChangeTextDocumentParams) any {
	id := params.TextDocument
	for _, change := range params.ContentChanges {
		if whole, isWhole := change.(*protocol.TextDocumentContentChangeWholeDocument); isWhole {
			s.queueEdit(id.URI, &buffer{uri: id.URI, version: id.Version, text: whole.Text})
		}
	}
	return nil
}

func (s *server) closeDocument(_ context.Context, params *protocol.DidCloseTextDocumentParams) any {
	s.queueEdit(params.TextDocument.URI, nil)
	delete(s.documents, params.TextDocument.URI)
	return nil
}

func (s *server) queueEdit(id uri.URI, edited *buffer) {
	if open, found := s.documents[id]; found {
		open.workspace.queueEdit(open.path, edited)
	}
}

// findRoot returns the repository that contains file, or else its workspace folder, or else the project or plugin whose
// configuration it is. It returns "" if there is none.
func (s *server) findRoot(file string) string {
	if root := cli.FindProjectRoot(filepath.Dir(file)); cli.HasEntry(root, ".git") {
		return root
	}
	index := slices.IndexFunc(s.folders, func(folder string) bool {
		relative, err := filepath.Rel(folder, file)
		return err == nil && filepath.IsLocal(relative) && !isHomeDirectory(folder)
	})
	if index >= 0 {
		return s.folders[index]
	}
	return cli.FindConfigOwner(file, false)
}

func isHomeDirectory(directory string) bool {
	home, err := os.UserHomeDir()
	return err == nil && resolveLinks(home) == directory
}

// resolveLinks is filepath.EvalSymlinks for a path whose last elements may not exist yet.
func resolveLinks(path string) string {
	resolved, err := filepath.EvalSymlinks(path)
	if err == nil {
		return resolved
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(resolveLinks(parent), filepath.Base(path))
	}
	return path
}
