package lsp

import (
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"unicode/utf16"

	protocol "github.com/tliron/glsp/protocol_3_16"

	"github.com/bose-workflow/bose/internal/lsp/symbols"
)

// A document is one version of a file's text, as the compiler reads it. It never changes.
//
// A place in it is counted in three ways: the editor counts UTF-16 units from the start
// of a line, the compiler's messages count characters, and package symbols counts bytes.
type document struct {
	path, uri string
	text      string
	lines     []int // the offset at which each starts
	symbols   func() *symbols.File

	// These are known only of a document that is open in the editor.
	version *protocol.UInteger
	crlf    bool
}

func newDocument(path, text string) *document {
	d := &document{path: path, uri: (&url.URL{Scheme: "file", Path: path}).String(), text: text, lines: []int{0}}
	d.symbols = sync.OnceValue(func() *symbols.File { return symbols.Read(path, text) })
	for i := range len(text) {
		if text[i] == '\n' {
			d.lines = append(d.lines, i+1)
		}
	}
	return d
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

func editedDocument(uri string, version protocol.Integer, text string) *document {
	d := newDocument(pathOf(uri), lineEnds.Replace(strings.TrimPrefix(text, "\ufeff")))
	d.uri, d.version, d.crlf = uri, new(protocol.UInteger(version)), strings.Contains(text, "\r\n")
	return d
}

// pathOf gives the file that a URI names. A text that has none, such as an unsaved one, gets a name in the working folder.
func pathOf(uri string) string {
	parsed, err := url.Parse(uri)
	if err == nil && parsed.Scheme == "file" {
		return filepath.Clean(parsed.Path)
	}
	path, _ := filepath.Abs(url.PathEscape(uri)) // without a working folder, it is still checked
	return path
}

// advance gives the offset after some units of a line, of which each character has so many. It stops at the line's end.
func (d *document) advance(line, units int, size func(rune) int) int {
	if line >= len(d.lines) {
		return len(d.text)
	}
	for i, r := range d.text[d.lines[line]:] {
		units -= size(r)
		if units < 0 || r == '\n' {
			return d.lines[line] + i
		}
	}
	return len(d.text)
}

func (d *document) offset(p protocol.Position) int {
	return d.advance(int(p.Line), int(p.Character), utf16.RuneLen)
}

// offsetOfColumn gives the offset of a place in the compiler's message.
func (d *document) offsetOfColumn(line, column int) int {
	return d.advance(line-1, column-1, func(rune) int { return 1 })
}

func (d *document) position(offset int) protocol.Position {
	after, _ := slices.BinarySearch(d.lines, offset+1)
	units := 0
	for _, r := range d.text[d.lines[after-1]:offset] {
		units += utf16.RuneLen(r)
	}
	return protocol.Position{Line: protocol.UInteger(after - 1), Character: protocol.UInteger(units)}
}

func (d *document) rangeOf(span symbols.Span) protocol.Range {
	return protocol.Range{Start: d.position(span.Start), End: d.position(span.End)}
}

func (d *document) location(span symbols.Span) protocol.Location {
	return protocol.Location{URI: d.uri, Range: d.rangeOf(span)}
}

func (d *document) isTest() bool { return strings.HasSuffix(strings.ToLower(d.path), "_test.spl") }

func (d *document) hasMain() bool {
	return slices.ContainsFunc(d.symbols().Symbols(), func(s *symbols.Symbol) bool { return s.Name == "main" })
}
