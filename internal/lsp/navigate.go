package lsp

import (
	"maps"
	"slices"
	"strings"

	"github.com/tliron/glsp"
	protocol "github.com/tliron/glsp/protocol_3_16"

	"github.com/bose-workflow/bose/internal/lsp/symbols"
)

func (s *server) definition(_ *glsp.Context, p *protocol.DefinitionParams) (any, error) {
	at, err := s.place(p.TextDocumentPositionParams)
	if err != nil {
		return nil, err
	}
	places := []protocol.Location{}
	for _, load := range at.document.symbols().Loads {
		if file := at.script.loaded(load); file != nil && load.At.Holds(at.offset) {
			places = append(places, file.location(symbols.Span{}))
		}
	}
	for _, symbol := range at.Meanings() {
		if symbol.File != nil {
			places = append(places, at.script.part(symbol.File.Path).location(symbol.At))
		}
	}
	return places, nil
}

var symbolKinds = map[symbols.Kind]protocol.SymbolKind{
	symbols.Variable: protocol.SymbolKindVariable, symbols.Parameter: protocol.SymbolKindVariable,
	symbols.Function: protocol.SymbolKindFunction, symbols.Method: protocol.SymbolKindMethod,
	symbols.Object: protocol.SymbolKindClass, symbols.Macro: protocol.SymbolKindConstant,
}

func (s *server) documentSymbols(_ *glsp.Context, p *protocol.DocumentSymbolParams) (any, error) {
	_, d, err := s.opened(p.TextDocument)
	if err != nil {
		return nil, err
	}
	return d.outline(d.symbols().Symbols()), nil
}

func (d *document) outline(list []*symbols.Symbol) []protocol.DocumentSymbol {
	outline := []protocol.DocumentSymbol{}
	for _, symbol := range list {
		outline = append(outline, protocol.DocumentSymbol{
			Name: symbol.Name, Kind: symbolKinds[symbol.Kind], Detail: new(strings.TrimPrefix(symbol.Signature(), symbol.Name)),
			Range: d.rangeOf(symbol.Whole), SelectionRange: d.rangeOf(symbol.At), Children: d.outline(symbol.Inner()),
		})
	}
	return outline
}

// workspaceSymbols searches the open documents, and the files of their scripts.
func (s *server) workspaceSymbols(_ *glsp.Context, p *protocol.WorkspaceSymbolParams) ([]protocol.SymbolInformation, error) {
	w, files := s.workspace.Load(), map[string]*document{}
	for _, d := range w.open {
		for _, part := range w.scriptOf(d).parts {
			files[part.path] = part
		}
	}
	found, query := []protocol.SymbolInformation{}, strings.ToLower(p.Query)
	var search func(d *document, list []*symbols.Symbol, container *string)
	search = func(d *document, list []*symbols.Symbol, container *string) {
		for _, symbol := range list {
			if strings.Contains(strings.ToLower(symbol.Name), query) {
				found = append(found, protocol.SymbolInformation{
					Name: symbol.Name, Kind: symbolKinds[symbol.Kind], Location: d.location(symbol.At), ContainerName: container,
				})
			}
			search(d, symbol.Inner(), &symbol.Name)
		}
	}
	for _, path := range slices.Sorted(maps.Keys(files)) {
		search(files[path], files[path].symbols().Symbols(), nil)
	}
	return found, nil
}
