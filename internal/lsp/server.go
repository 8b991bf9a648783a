// Package lsp answers an editor in the Language Server Protocol.
//
// Its diagnostics are the checker's, and its formatting is that of bose fmt. All else
// comes from package symbols, which also reads code that does not parse. It never opens
// the store, runs a script or writes a file.
//
// One goroutine answers the editor's messages in order. Another works out diagnostics,
// and skips the edits that it has no time for. They share only workspaces, which never change.
package lsp

import (
	"context"
	"errors"
	"io"
	"log"
	"maps"
	"sync/atomic"

	"github.com/sourcegraph/jsonrpc2"
	"github.com/tliron/glsp"
	protocol "github.com/tliron/glsp/protocol_3_16"

	"github.com/bose-workflow/bose/internal/bell"
	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/lang"
)

// Options say how the server reads scripts.
type Options struct {
	Settings *config.Config
	// Encoding is that of files on the disk with no #encoding line; "" is UTF-8.
	Encoding string
	// TestLibrary holds the built-ins of tests.
	TestLibrary *lang.Library
	// Version is the program's.
	Version string
	// Log is told of messages that cannot be read.
	Log io.Writer
}

type server struct {
	version   string
	handler   protocol.Handler
	workspace atomic.Pointer[workspace]
	changed   chan struct{} // holds one signal, however many changes there were
	shutDown  atomic.Bool
}

// Serve answers the messages from in until the editor has finished, or the context ends.
func Serve(ctx context.Context, in io.Reader, out io.Writer, options Options) error {
	s := &server{version: options.Version, changed: make(chan struct{}, 1)}
	s.workspace.Store(newWorkspace(options))
	s.handler = protocol.Handler{
		Initialize:                     s.initialize,
		Shutdown:                       func(*glsp.Context) error { s.shutDown.Store(true); return nil },
		TextDocumentDidOpen:            s.didOpen,
		TextDocumentDidChange:          s.didChange,
		TextDocumentDidClose:           s.didClose,
		TextDocumentDidSave:            func(*glsp.Context, *protocol.DidSaveTextDocumentParams) error { return s.diskChanged() },
		WorkspaceDidChangeWatchedFiles: func(*glsp.Context, *protocol.DidChangeWatchedFilesParams) error { return s.diskChanged() },
		TextDocumentCompletion:         s.completion,
		TextDocumentSignatureHelp:      s.signatureHelp,
		TextDocumentHover:              s.hover,
		TextDocumentDefinition:         s.definition,
		TextDocumentDocumentSymbol:     s.documentSymbols,
		WorkspaceSymbol:                s.workspaceSymbols,
		TextDocumentFormatting:         s.formatting,
	}
	stream := jsonrpc2.NewBufferedStream(pipes{in, out}, jsonrpc2.VSCodeObjectCodec{})
	conn := jsonrpc2.NewConn(ctx, stream, jsonrpc2.HandlerWithError(s.handle), jsonrpc2.SetLogger(log.New(options.Log, "bose: ", 0)))
	var checks checks
	for {
		select {
		case <-s.changed:
			for _, update := range checks.update(s.workspace.Load()) {
				_ = conn.Notify(ctx, protocol.ServerTextDocumentPublishDiagnostics, update) // if the editor has gone, so does its input
			}
		case <-conn.DisconnectNotify():
			if s.shutDown.Load() || ctx.Err() != nil {
				return nil
			}
			return errors.New("the input ended before a shutdown request: bose lsp is for an editor to start")
		}
	}
}

// pipes are the program's input and output, which stay open.
type pipes struct {
	io.Reader
	io.Writer
}

func (pipes) Close() error { return nil }

const codeNotInitialized = -32002

func (s *server) handle(_ context.Context, conn *jsonrpc2.Conn, request *jsonrpc2.Request) (any, error) {
	refuse := func(code int64, message string) (any, error) {
		return nil, &jsonrpc2.Error{Code: code, Message: request.Method + ": " + message}
	}
	switch {
	case request.Method == protocol.MethodExit:
		return nil, conn.Close()
	case s.shutDown.Load():
		return refuse(jsonrpc2.CodeInvalidRequest, "the server has been shut down")
	case !s.handler.IsInitialized() && request.Method != protocol.MethodInitialize:
		return refuse(codeNotInitialized, "send initialize first")
	}
	call := &glsp.Context{Method: request.Method}
	if request.Params != nil {
		call.Params = *request.Params
	}
	result, isKnown, fits, err := s.handler.Handle(call)
	switch {
	case !isKnown && request.Notif:
		return nil, nil
	case !isKnown:
		return refuse(jsonrpc2.CodeMethodNotFound, "the server does not offer this")
	case !fits:
		return refuse(jsonrpc2.CodeInvalidParams, err.Error())
	case err != nil:
		return refuse(jsonrpc2.CodeInternalError, err.Error())
	}
	return result, nil
}

func (s *server) initialize(*glsp.Context, *protocol.InitializeParams) (any, error) {
	offers := s.handler.CreateServerCapabilities()
	offers.TextDocumentSync = protocol.TextDocumentSyncOptions{OpenClose: new(true), Change: new(protocol.TextDocumentSyncKindFull), Save: true}
	offers.CompletionProvider.TriggerCharacters = []string{".", "$"}
	offers.SignatureHelpProvider.TriggerCharacters = []string{"(", ","}
	return protocol.InitializeResult{Capabilities: offers, ServerInfo: &protocol.InitializeResultServerInfo{Name: "bose", Version: &s.version}}, nil
}

// change replaces the workspace by an edited copy.
func (s *server) change(edit func(*workspace)) {
	w := *s.workspace.Load()
	w.open, w.loaders = maps.Clone(w.open), maps.Clone(w.loaders)
	edit(&w)
	s.workspace.Store(&w)
	bell.Poke(s.changed)
}

func (s *server) didOpen(_ *glsp.Context, p *protocol.DidOpenTextDocumentParams) error {
	d := editedDocument(p.TextDocument.URI, p.TextDocument.Version, p.TextDocument.Text)
	s.change(func(w *workspace) {
		w.open[d.path] = d
		w.loaders[d.path] = w.findLoader(d)
	})
	return nil
}

func (s *server) didChange(_ *glsp.Context, p *protocol.DidChangeTextDocumentParams) error {
	for _, change := range p.ContentChanges {
		whole, isWhole := change.(protocol.TextDocumentContentChangeEventWhole)
		if !isWhole {
			return errors.New("the server has asked for the whole text with each change")
		}
		d := editedDocument(p.TextDocument.URI, p.TextDocument.Version, whole.Text)
		s.change(func(w *workspace) { w.open[d.path] = d })
	}
	return nil
}

func (s *server) didClose(_ *glsp.Context, p *protocol.DidCloseTextDocumentParams) error {
	path := pathOf(p.TextDocument.URI)
	s.change(func(w *workspace) {
		delete(w.open, path)
		delete(w.loaders, path)
	})
	return nil
}

func (s *server) diskChanged() error {
	s.change(func(w *workspace) {
		w.saves++
		for path, d := range w.open {
			w.loaders[path] = w.findLoader(d)
		}
	})
	return nil
}
