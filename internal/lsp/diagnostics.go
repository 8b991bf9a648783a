package lsp

import (
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"slices"

	protocol "github.com/tliron/glsp/protocol_3_16"

	"github.com/bose-workflow/bose/internal/lsp/symbols"
	"github.com/bose-workflow/bose/lang"
)

// checks remembers what has been checked and sent, so that an edit costs only the scripts that it touches.
type checks struct {
	byDocument map[string]*check                            // by the path of an open one
	sent       map[string]protocol.PublishDiagnosticsParams // by path
}

// A check is the diagnostics of one script.
type check struct {
	saves int
	tried map[string]*document
	found map[string]protocol.PublishDiagnosticsParams // by path
}

func (c *check) holdsIn(w *workspace) bool {
	for path, open := range c.tried {
		if w.open[path] != open {
			return false
		}
	}
	return c.saves == w.saves
}

// update checks what has changed, and gives the news for the editor.
func (c *checks) update(w *workspace) (news []protocol.PublishDiagnosticsParams) {
	current, all := map[string]*check{}, map[string]protocol.PublishDiagnosticsParams{}
	for _, path := range slices.Sorted(maps.Keys(w.open)) {
		one := c.byDocument[path]
		if one == nil || !one.holdsIn(w) {
			s := w.scriptOf(w.open[path])
			one = &check{saves: w.saves, tried: s.tried, found: s.diagnose()}
		}
		current[path] = one
		for path, found := range one.found {
			found.Diagnostics = merged(all[path].Diagnostics, found.Diagnostics)
			all[path] = found
		}
	}
	for path, old := range c.sent {
		if _, remains := all[path]; !remains {
			news = append(news, protocol.PublishDiagnosticsParams{URI: old.URI, Diagnostics: []protocol.Diagnostic{}})
		}
	}
	for _, path := range slices.Sorted(maps.Keys(all)) {
		if !reflect.DeepEqual(all[path], c.sent[path]) {
			news = append(news, all[path])
		}
	}
	c.byDocument, c.sent = current, all
	return news
}

// merged joins the diagnostics that two scripts have for a file which both load.
func merged(a, b []protocol.Diagnostic) []protocol.Diagnostic {
	all := append([]protocol.Diagnostic{}, a...)
	for _, d := range b {
		if !slices.ContainsFunc(a, func(other protocol.Diagnostic) bool { return other.Range == d.Range && other.Message == d.Message }) {
			all = append(all, d)
		}
	}
	return all
}

// diagnose gives the diagnostics of each of the script's files, by their paths.
func (s *script) diagnose() map[string]protocol.PublishDiagnosticsParams {
	byPath := map[string]protocol.PublishDiagnosticsParams{}
	add := func(d *document, found ...protocol.Diagnostic) {
		byPath[d.path] = protocol.PublishDiagnosticsParams{URI: d.uri, Version: d.version, Diagnostics: append(byPath[d.path].Diagnostics, found...)}
	}
	for _, part := range s.parts {
		add(part)
	}
	blamed := map[string]bool{s.root.path: true}
	for _, found := range lang.Diagnose(s.root.path, []byte(s.root.text), s.options) {
		d := s.files[found.File]
		if d == nil {
			d = s.root
		}
		start := d.offsetOfColumn(found.Line, found.Column)
		add(d, diagnostic(d, symbols.Span{Start: start, End: d.symbols().EndOf(start)}, found.Warning, found.Message))
		// The file may not be in sight, so the script that it breaks says so too.
		if !found.Warning && !blamed[d.path] {
			blamed[d.path] = true
			add(s.root, diagnostic(s.root, s.loadOf(d), false, fmt.Sprintf("%s:%d: %s", filepath.Base(d.path), found.Line, found.Message)))
		}
	}
	return byPath
}

// loadOf gives the load in the root that leads to a file.
func (s *script) loadOf(file *document) symbols.Span {
	for _, part := range s.parts { // a part comes after the one that first loads it
		for _, load := range part.symbols().Loads {
			switch d := s.loaded(load); {
			case d == nil || d.path != file.path:
			case part == s.root:
				return load.At
			default:
				return s.loadOf(part)
			}
		}
	}
	return symbols.Span{}
}

func diagnostic(d *document, at symbols.Span, isWarning bool, message string) protocol.Diagnostic {
	severity := protocol.DiagnosticSeverityError
	if isWarning {
		severity = protocol.DiagnosticSeverityWarning
	}
	return protocol.Diagnostic{Range: d.rangeOf(at), Severity: &severity, Source: new("bose"), Message: message}
}
