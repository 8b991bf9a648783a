package lsp

import (
	"errors"
	"path/filepath"
	"strings"

	"github.com/tliron/glsp"
	protocol "github.com/tliron/glsp/protocol_3_16"

	"github.com/bose-workflow/bose/internal/lsp/symbols"
	"github.com/bose-workflow/bose/lang"
)

// formatting lays the document out. If it has a syntax error, only the functions and objects that have none are.
func (s *server) formatting(_ *glsp.Context, p *protocol.DocumentFormattingParams) ([]protocol.TextEdit, error) {
	w, d, err := s.opened(p.TextDocument)
	if err != nil {
		return nil, err
	}
	options := w.scriptOf(d).options
	formatted, err := lang.Format(filepath.Base(d.path), []byte(d.text), options)
	if err == nil {
		return d.replace(symbols.Span{End: len(d.text)}, string(formatted)), nil
	}
	if _, isInText := errors.AsType[*lang.Diagnostic](err); !isInText {
		return nil, err
	}
	edits, macros := []protocol.TextEdit{}, false
	for _, symbol := range d.symbols().Symbols() {
		// A part that is read alone lacks the macros above it, which may give its spaces a meaning.
		macros = macros || symbol.Kind == symbols.Macro
		if macros || symbol.Kind == symbols.Variable || d.position(symbol.Whole.Start).Character > 0 {
			continue
		}
		part, err := lang.Format(d.path, []byte(d.text[symbol.Whole.Start:symbol.Whole.End]), options)
		if err == nil {
			edits = append(edits, d.replace(symbol.Whole, strings.TrimSuffix(string(part), "\n"))...)
		}
	}
	return edits, nil
}

// replace gives the edit that puts text in a span. It leaves out the lines at both ends that stay, so that the cursor does too.
func (d *document) replace(span symbols.Span, text string) []protocol.TextEdit {
	old, lines := strings.SplitAfter(d.text[span.Start:span.End], "\n"), strings.SplitAfter(text, "\n")
	for len(old) > 0 && len(lines) > 0 && old[0] == lines[0] {
		span.Start, old, lines = span.Start+len(old[0]), old[1:], lines[1:]
	}
	for len(old) > 0 && len(lines) > 0 && old[len(old)-1] == lines[len(lines)-1] {
		span.End, old, lines = span.End-len(old[len(old)-1]), old[:len(old)-1], lines[:len(lines)-1]
	}
	if len(old)+len(lines) == 0 {
		return []protocol.TextEdit{}
	}
	text = strings.Join(lines, "")
	if d.crlf {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	return []protocol.TextEdit{{Range: d.rangeOf(span), NewText: text}}
}
