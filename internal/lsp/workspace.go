package lsp

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bose-workflow/bose/internal/engine"
	"github.com/bose-workflow/bose/internal/lsp/symbols"
	"github.com/bose-workflow/bose/internal/ops/scripts"
	"github.com/bose-workflow/bose/lang"
)

// A workspace is the open documents at one moment, in front of the files on the disk.
type workspace struct {
	checker      scripts.Checker
	flows, tests dialect

	open map[string]*document // by their paths
	// loaders gives the script that an open document was a part of when files were last saved, or "".
	loaders map[string]string
	saves   int // counts the changes to the disk that the editor has told of
}

// A dialect is the language with one library of built-ins.
type dialect struct {
	compiler *engine.Engine
	builtins []*symbols.Symbol
}

func newWorkspace(o Options) *workspace {
	with := func(library *lang.Library) dialect {
		return dialect{engine.New(o.Settings, nil, engine.Options{Library: library}), symbols.Builtins(library)}
	}
	return &workspace{
		checker: scripts.Checker{Settings: o.Settings, Encoding: o.Encoding},
		flows:   with(engine.NewLibrary(nil, nil)), tests: with(o.TestLibrary),
		open: map[string]*document{}, loaders: map[string]string{},
	}
}

// read gives the editor's text of a file, or else the disk's.
func (w *workspace) read(path string) (*document, error) {
	if d := w.open[path]; d != nil {
		return d, nil
	}
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() { // a pipe would never end, and /dev/stdin is the editor
		return nil, fmt.Errorf("%s is not a plain file", path)
	}
	saved, err := w.flows.compiler.ReadFile(path)
	if err != nil {
		return nil, err
	}
	text, err := lang.Decode(path, saved, lang.Options{Encoding: w.checker.Encoding})
	if err != nil {
		text = string(saved) // the compiler says what is wrong, if it is code and not data
	}
	return newDocument(path, text), nil
}

// A script is a document with those that it loads.
type script struct {
	dialect
	root    *document
	options lang.Options
	// parts are the documents of its code, the root first.
	parts []*document
	// files holds what the options have read, by the names that the script gives them.
	files map[string]*document
	// tried holds each path that has been looked for, with its open document or nil.
	tried map[string]*document
}

// script follows the loads of root, as far as they can be read.
func (w *workspace) script(root *document) *script {
	s := &script{dialect: w.flows, root: root, parts: []*document{root}, files: map[string]*document{}, tried: map[string]*document{}}
	s.tried[root.path] = w.open[root.path]
	if root.isTest() {
		s.dialect = w.tests
	}
	var last *document
	source := w.checker.Source(root.path, nil)
	source.Encoding = ""
	source.ReadFile = func(path string) (_ []byte, err error) {
		path = filepath.Clean(path)
		s.tried[path] = w.open[path]
		last, err = w.read(path)
		return nil, err
	}
	s.options = s.compiler.CompileOptions(source)
	search := s.options.ReadFile
	s.options.Decoded = true
	s.options.ReadFile = func(name string) ([]byte, error) {
		if s.files[name] == nil {
			if _, err := search(name); err != nil {
				return nil, err
			}
			s.files[name] = last
		}
		return []byte(s.files[name].text), nil
	}
	for i := 0; i < len(s.parts); i++ {
		for _, load := range s.parts[i].symbols().Loads {
			if d := s.loaded(load); d != nil && load.IsCode && s.part(d.path) == nil {
				s.parts = append(s.parts, d)
			}
		}
	}
	return s
}

// loaded gives the document that a load names, or nil.
func (s *script) loaded(load symbols.Load) *document {
	for _, name := range load.Files {
		if _, err := s.options.ReadFile(name); err == nil {
			return s.files[name]
		}
	}
	return nil
}

func (s *script) part(path string) *document {
	i := slices.IndexFunc(s.parts, func(d *document) bool { return d.path == path })
	if i < 0 {
		return nil
	}
	return s.parts[i]
}

// scriptOf gives the script in which an open document is compiled. That of a library
// is one that loads it, since it may use that script's names and built-ins.
func (w *workspace) scriptOf(d *document) *script {
	if loader, err := w.read(w.loaders[d.path]); err == nil && !d.hasMain() {
		if s := w.script(loader); s.part(d.path) != nil {
			return s
		}
	}
	return w.script(d)
}

// findLoader gives the path of a workflow or a test that loads d, or "". It looks among the
// open documents, beside d, and in the folder above.
func (w *workspace) findLoader(d *document) string {
	if d.isTest() || d.hasMain() {
		return ""
	}
	paths, folder := slices.Sorted(maps.Keys(w.open)), filepath.Dir(d.path)
	for _, dir := range []string{folder, filepath.Dir(folder)} {
		entries, _ := os.ReadDir(dir) // the text may have come from no file
		for _, entry := range entries {
			if strings.EqualFold(filepath.Ext(entry.Name()), ".spl") {
				paths = append(paths, filepath.Join(dir, entry.Name()))
			}
		}
	}
	var test string
	for _, path := range paths {
		other, err := w.read(path)
		switch {
		case err != nil, path == d.path, other.isTest() && test != "", w.script(other).part(d.path) == nil:
		case other.isTest():
			test = path
		case other.hasMain():
			return path
		}
	}
	return test
}
