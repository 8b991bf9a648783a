package syntax

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bose-workflow/bose/internal/charset"
)

// pragma reads a word that begins with "#". It reports whether that was all
// there was to do; if not, the word is the current token.
func (s *scanner) pragma() (done bool) {
	in, pos := s.in, s.tok.pos
	switch name := in.span(func(c byte) bool { return isWordByte(c) || c == '-' || c == '#' }); name {
	case "#define":
		s.define()
	case "#undef":
		delete(s.macros, s.macroName(name))
	case "#encoding":
		if label := pragmaArgument(in); label == "" || label != in.file.pragma {
			s.fail("#encoding takes one name for the whole file, and must come before the first statement")
		}
	case "#embedded-file":
		if _, body := embeddedFile(in); body == nil {
			s.fail(`expected "#embedded-file name WORD", then lines of text, then a line with WORD`)
		}
	case "#file-as-code":
		s.push(s.includedFile(false), pos)
	case "#file-as-const", "#file-as-template":
		s.tok.kind, s.tok.text = tFileAs, name
		return false
	default:
		s.fail(`unknown pragma %s; a comment begins with "//"`, quote(name))
	}
	return true
}

// pragmaArgument reads a name, which needs quotes only if it holds white space
// or punctuation that could follow it.
func pragmaArgument(in *input) string {
	in.blanks()
	if in.has(`"`) || in.has("'") {
		mark := in.take(1)
		name := in.span(func(c byte) bool { return c != mark[0] && c != '\n' })
		in.skip(mark)
		return name
	}
	return in.span(func(c byte) bool { return strings.IndexByte(" \t\n;,)]}", c) < 0 })
}

// embeddedFile reads what follows "#embedded-file". The body is nil if that is
// not well formed.
func embeddedFile(in *input) (name string, body *input) {
	name = pragmaArgument(in)
	in.blanks()
	word := in.word()
	in.blanks()
	if name == "" || word == "" || !in.skip("\n") {
		return name, nil
	}
	return name, in.linesUntil(word)
}

// findEmbedded returns a file that is embedded in file, or nil. It may stand
// below its use, so it has to be searched for.
func (e *expander) findEmbedded(file *File, name string) *input {
	index, ok := e.embedded[file]
	if !ok {
		index = map[string]*input{}
		for in := wholeFile(file); !in.atEnd(); in.restOfLine() {
			in.whiteSpace()
			if in.skip("#embedded-file") {
				name, body := embeddedFile(in)
				index[name] = body
			}
		}
		e.embedded[file] = index
	}
	if body := index[name]; body != nil {
		return body.slice(body.off, len(body.text))
	}
	return nil
}

// includedFile reads the name after a #file-as-* pragma, and opens that file.
func (s *scanner) includedFile(verbatim bool) *input {
	name := pragmaArgument(s.in)
	var in *input
	if name == "" {
		s.fail("expected the name of a file after this pragma")
	} else if embedded, ok := strings.CutPrefix(name, "*"); ok {
		in = s.findEmbedded(s.in.file, embedded)
		if in == nil {
			s.fail("there is no complete #embedded-file called %s in this file", quote(embedded))
		}
	} else {
		file := s.readFile(fileKey{name, verbatim}, s.tok.pos)
		if file == nil {
			s.fail("cannot find the file %s; put it beside the script", quote(name))
		}
		in = &input{file: file, text: file.Text}
	}
	in.included, in.start = true, in.off
	for outer := s.in; outer != nil && !verbatim; outer = outer.outer {
		if outer.included && outer.file == in.file && outer.start == in.start {
			s.fail("the file %s includes itself", quote(name))
		}
	}
	s.charge(in, s.tok.pos)
	return in
}

// fileAsValue parses #file-as-const or #file-as-template.
func (p *parser) fileAsValue() (x Expr) {
	pos := p.tok.pos
	if p.tok.text == "#file-as-const" {
		x = &StringLit{Pos: pos, Value: p.includedFile(true).rest()}
	} else {
		p.within(p.includedFile(false), func() {
			x = p.templateBody(&textMode{}, token{pos: pos}, "")
		})
	}
	p.next()
	return x
}

type fileKey struct {
	name     string
	verbatim bool // line ends, and bytes that are not text, stay as they are
}

// readFile reads a file once. It returns nil if there is no such file.
func (e *expander) readFile(key fileKey, pos Pos) *File {
	if file, ok := e.read[key]; ok {
		return file
	}
	if e.opts.ReadFile == nil {
		failAt(pos, "cannot read %s: this code may not read files while it compiles; do that in the script itself", quote(key.name))
	}
	data, err := e.opts.ReadFile(key.name)
	var file *File
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		failAt(pos, "cannot read %s: %v", quote(key.name), err)
	case len(data) > e.budget:
		failAt(pos, "with the file %s, the script passes the limit of %d bytes", quote(key.name), e.opts.MaxSize)
	case key.verbatim:
		file = newFile(key.name, e.verbatimText(string(data), pos))
	default:
		file = e.decode(key.name, string(data))
	}
	if file != nil {
		e.files = append(e.files, file)
	}
	e.read[key] = file
	return file
}

// verbatimText drops a byte order mark, and converts a file from the encoding
// that the options name.
func (e *expander) verbatimText(data string, pos Pos) string {
	encoding, err := charset.Declared(e.opts.Encoding)
	if err != nil {
		failAt(pos, "%v", err)
	}
	text, err := encoding.Decode(data)
	if err != nil {
		failAt(pos, "in this file, %v; save it in the encoding that --encoding names, or as UTF-8 with a byte order mark", err)
	}
	return text
}

// load parses a load statement, and the file that it names if that is new.
func (p *parser) load() {
	p.next()
	pos := p.tok.pos
	lit, ok := p.expr().(*StringLit)
	if !ok {
		failAt(pos, `load takes a constant name, as in load "sql", because files are read when the script is compiled`)
	}
	if p.loaded == nil {
		p.loaded = map[string]bool{strings.TrimSuffix(filepath.Base(p.files[0].Name), ".spl"): true}
	}
	name := strings.TrimSuffix(lit.Value, ".spl")
	if p.loaded[name] || slices.Contains(standardModules, lit.Value) || p.layout != nil {
		return
	}
	p.loaded[name] = true
	file := p.findModule(name, pos)
	if file == nil {
		return
	}
	in := wholeFile(file)
	p.charge(in, pos)
	macros, earlier := p.macros, p.modules
	p.macros, p.modules = map[string]*macro{}, nil
	p.within(in, func() {
		p.sealed(func() { p.modules = append(earlier, p.topLevel()...) })
	})
	p.macros = macros
}

// ModuleFiles gives the names of the files that load tries for a module, in order.
func ModuleFiles(module string) []string {
	if slices.Contains(standardModules, module) {
		return nil
	}
	return moduleFiles(strings.TrimSuffix(module, ".spl"))
}

func moduleFiles(name string) []string {
	dir, base := filepath.Split(name)
	return []string{name + ".spl", dir + "mod_" + base + ".spl"}
}

// findModule returns the file of a module, or nil if it needs none.
func (e *expander) findModule(name string, pos Pos) *File {
	notBuilt, isLeftOut := NotBuilt(name)
	isAdded := slices.Contains(addedModules, name)
	if e.opts.ReadFile != nil || !isLeftOut && !isAdded {
		for _, candidate := range moduleFiles(name) {
			if file := e.readFile(fileKey{name: candidate}, pos); file != nil {
				return file
			}
		}
	}
	if isLeftOut {
		failAt(pos, "%s", notBuilt)
	}
	if !isAdded {
		failAt(pos, "there is no module %s: it is not built in, and there is no file %s or %s beside the script or in scripts/lib",
			quote(name), quote(name+".spl"), quote("mod_"+filepath.Base(name)+".spl"))
	}
	return nil
}
