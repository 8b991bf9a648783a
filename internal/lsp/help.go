package lsp

import (
	"fmt"
	"strings"

	"github.com/tliron/glsp"
	protocol "github.com/tliron/glsp/protocol_3_16"

	"github.com/bose-workflow/bose/internal/lsp/symbols"
	"github.com/bose-workflow/bose/lang"
)

// A place is the position that a request asks about.
type place struct {
	symbols.Cursor
	script   *script
	document *document
	offset   int
}

func (s *server) opened(id protocol.TextDocumentIdentifier) (*workspace, *document, error) {
	w := s.workspace.Load()
	d := w.open[pathOf(id.URI)]
	if d == nil {
		return nil, nil, fmt.Errorf("%s has not been opened", id.URI)
	}
	return w, d, nil
}

func (s *server) place(p protocol.TextDocumentPositionParams) (place, error) {
	w, d, err := s.opened(p.TextDocument)
	if err != nil {
		return place{}, err
	}
	at := place{script: w.scriptOf(d), document: d, offset: d.offset(p.Position)}
	names := &symbols.Script{Builtins: at.script.builtins}
	for _, part := range at.script.parts {
		names.Files = append(names.Files, part.symbols())
	}
	at.Cursor = names.At(d.symbols(), at.offset)
	return at, nil
}

var completionKinds = map[symbols.Kind]protocol.CompletionItemKind{
	symbols.Variable: protocol.CompletionItemKindVariable, symbols.Parameter: protocol.CompletionItemKindVariable,
	symbols.Function: protocol.CompletionItemKindFunction, symbols.Method: protocol.CompletionItemKindMethod,
	symbols.Object: protocol.CompletionItemKindClass, symbols.Macro: protocol.CompletionItemKindConstant,
}

// completion offers all that fits the place, nearest first. The editor picks by what has been typed.
func (s *server) completion(_ *glsp.Context, p *protocol.CompletionParams) (any, error) {
	at, err := s.place(p.TextDocumentPositionParams)
	if err != nil {
		return nil, err
	}
	items, choices := []protocol.CompletionItem{}, at.Choices()
	offer := func(label string, kind protocol.CompletionItemKind, of *symbols.Symbol) {
		item := protocol.CompletionItem{Label: label, Kind: &kind, SortText: new(fmt.Sprintf("%06d", len(items)))}
		if of != nil {
			item.Detail = new(of.Declaration())
			if help := of.Help + of.Comment(); help != "" {
				item.Documentation = help
			}
		}
		items = append(items, item)
	}
	callee, _ := at.Call()
	for _, option := range choices.Options {
		offer(option, protocol.CompletionItemKindProperty, callee)
	}
	for _, member := range choices.Members {
		offer(member, protocol.CompletionItemKindField, nil)
	}
	for _, symbol := range choices.Symbols {
		offer(symbol.Name, completionKinds[symbol.Kind], symbol)
		if encoder, isEncoder := strings.CutPrefix(symbol.Name, symbols.EncoderPrefix); isEncoder && choices.InCode {
			offer(encoder+"::", protocol.CompletionItemKindOperator, symbol)
		}
	}
	if choices.InCode {
		for _, word := range lang.Keywords() {
			offer(word, protocol.CompletionItemKindKeyword, nil)
		}
	}
	return items, nil
}

func (s *server) signatureHelp(_ *glsp.Context, p *protocol.SignatureHelpParams) (*protocol.SignatureHelp, error) {
	at, err := s.place(p.TextDocumentPositionParams)
	if err != nil {
		return nil, err
	}
	callee, active := at.Call()
	if callee == nil {
		return nil, nil
	}
	signature := protocol.SignatureInformation{Label: callee.Signature(), Documentation: callee.Help + callee.Comment()}
	start := len(callee.Name + "(") // names are ASCII, so bytes count as the editor's units
	for _, param := range callee.Params {
		signature.Parameters = append(signature.Parameters, protocol.ParameterInformation{Label: [2]int{start, start + len(param)}})
		start += len(param + ", ")
	}
	return &protocol.SignatureHelp{
		Signatures: []protocol.SignatureInformation{signature}, ActiveSignature: new(protocol.UInteger(0)), ActiveParameter: new(protocol.UInteger(active)),
	}, nil
}

func (s *server) hover(_ *glsp.Context, p *protocol.HoverParams) (*protocol.Hover, error) {
	at, err := s.place(p.TextDocumentPositionParams)
	if err != nil {
		return nil, err
	}
	var parts []string
	for _, symbol := range at.Meanings() {
		// A comment is shown as code, so that nothing in it is taken for Markdown.
		code, fence := strings.TrimSpace(symbol.Comment()+"\n"+symbol.Declaration()), "```"
		for strings.Contains(code, fence) {
			fence += fence
		}
		parts = append(parts, strings.TrimSpace(fence+"spl\n"+code+"\n"+fence+"\n"+symbol.Help))
	}
	if parts == nil {
		return nil, nil
	}
	contents := protocol.MarkupContent{Kind: protocol.MarkupKindMarkdown, Value: strings.Join(parts, "\n\n")}
	return &protocol.Hover{Contents: contents, Range: new(at.document.rangeOf(at.Word))}, nil
}
