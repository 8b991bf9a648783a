package syntax

import (
	"cmp"
	"fmt"
)

// The limits that hold where [Options] names none.
const (
	DefaultMaxSize    = 4 << 20
	DefaultMaxNesting = 1000
)

// Options say how to read a source text. The zero value suits an eval text.
type Options struct {
	// Encoding names the encoding of files that have no #encoding line, such
	// as "shift_jis". Empty means UTF-8.
	Encoding string
	// Decoded says that the files have been made UTF-8 already, whatever their #encoding lines say.
	Decoded bool
	// ReadFile reads a file that load or #file-as-* names. It is given the
	// name as the script wrote it (load tries "x.spl", then "mod_x.spl"), and
	// searches where it likes. If there is no such file, its error must match
	// [io/fs.ErrNotExist]. Nil forbids reading files.
	ReadFile func(name string) ([]byte, error)
	// MaxSize limits the bytes of source text, counting files and macros each
	// time they are used.
	MaxSize int
	// MaxNesting limits how deep constructs nest, and so the depth of the tree.
	MaxNesting int
}

// Parse parses the script src, whose messages call it name. Any error is an
// [*Error].
func Parse(name, src string, opts Options) (prog *Program, err error) {
	opts.MaxSize = cmp.Or(opts.MaxSize, DefaultMaxSize)
	opts.MaxNesting = cmp.Or(opts.MaxNesting, DefaultMaxNesting)
	p := &parser{opts: opts, budget: opts.MaxSize - len(src)}
	defer func() {
		switch failure := recover().(type) {
		case nil:
		case *Error:
			prog, err = nil, failure
		default:
			panic(failure)
		}
	}()
	if p.budget < 0 {
		p.failAt(Pos{File: newFile(name, "")}, "the script has %d bytes, over the limit of %d; keep its data in files and read them at run time",
			len(src), opts.MaxSize)
	}
	file := p.decode(name, src)
	p.files = append(p.files, file)
	p.in = wholeFile(file)
	p.floor = p.in
	body := p.topLevel()
	return &Program{Body: body, Files: p.files}, nil
}

// A parser descends recursively with one token of lookahead, and panics with an
// *Error at the first fault.
//
// Nothing past the current token has been read. So where the grammar calls for
// it, the parser can read on in another way: a string, a pattern, a template.
type parser struct {
	opts Options

	in    *input // what is being read
	floor *input // the input whose end is the end of the text, for now
	tok   token

	budget int // bytes that files and macros may still add
	depth  int // constructs open around the current token
	height int // the deepest level that the innermost of them has reached

	inLoop   bool
	template *textMode // the template that "?>" goes back to, if any

	macros   map[string]*macro
	files    []*File
	read     map[fileKey]*File
	embedded map[*File]map[string]*input
	loaded   map[string]bool
	modules  []Stmt // of files loaded by the current top-level statement
}

func (p *parser) failAt(pos Pos, format string, args ...any) {
	panic(Errorf(pos, format, args...))
}

// fail reports a fault at the current token.
func (p *parser) fail(format string, args ...any) {
	p.failAt(p.tok.pos, format, args...)
}

func (p *parser) failExpected(what string) {
	p.fail("expected %s, found %s", what, p.tok)
}

// accept moves past the current token if it is of kind k.
func (p *parser) accept(k kind) bool {
	if p.tok.kind != k {
		return false
	}
	p.next()
	return true
}

// expect moves past a token of kind k, which the message would call what.
func (p *parser) expect(k kind, what string) {
	if !p.accept(k) {
		p.failExpected(what)
	}
}

// atClose checks that the current token is the bracket that closes open.
func (p *parser) atClose(closer kind, open token) {
	if p.tok.kind == closer {
		return
	}
	if p.tok.kind == tEOF {
		p.failAt(open.pos, "this %q is never closed by %q", open.text, string(rune(closer)))
	}
	p.failExpected(fmt.Sprintf("%q to close the %q of line %d", string(rune(closer)), open.text, open.pos.Line()))
}

// closing moves past the bracket that closes open.
func (p *parser) closing(closer kind, open token) {
	p.atClose(closer, open)
	p.next()
}

// enter opens a nested construct. Its result is for the matching leave.
func (p *parser) enter() (outerHeight int) {
	outerHeight, p.height = p.height, p.depth
	p.depth++
	p.deepen()
	return outerHeight
}

func (p *parser) leave(outerHeight int) {
	p.depth--
	p.height = max(p.height, outerHeight)
}

// deepen notes that all of the current construct so far becomes the child of a
// new node. That is how a+b+c grows a deep tree with no recursion here.
func (p *parser) deepen() {
	p.height++
	if p.height > p.opts.MaxNesting {
		p.fail("this is nested more than %d deep, the limit; split it into several statements or functions", p.opts.MaxNesting)
	}
}

// sealed runs parse for code that no break, continue or "?>" may leave.
func (p *parser) sealed(parse func()) {
	inLoop, template := p.inLoop, p.template
	p.inLoop, p.template = false, nil
	parse()
	p.inLoop, p.template = inLoop, template
}

// within runs parse on another input, then goes back to where it was.
func (p *parser) within(in *input, parse func()) {
	outer, floor, tok := p.in, p.floor, p.tok
	p.push(in, tok.pos)
	p.floor = in
	parse()
	p.in, p.floor, p.tok = outer, floor, tok
}

// topLevel parses a whole file. What a statement loads comes before it.
func (p *parser) topLevel() []Stmt {
	var body, one []Stmt
	for p.next(); p.tok.kind != tEOF; {
		one = p.statement(one[:0])
		body = append(append(body, p.modules...), one...)
		p.modules = nil
	}
	return body
}
