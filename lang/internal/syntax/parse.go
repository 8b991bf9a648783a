package syntax

import "cmp"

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
	// Recover makes the parser go on after a fault in a statement; see [Program.Errors].
	Recover bool
}

// Parse parses the script src, whose messages call it name. Any error is an
// [*Error].
func Parse(name, src string, opts Options) (*Program, error) { return parse(name, src, opts, nil) }

// parse also records the layout, if that is not nil.
func parse(name, src string, opts Options, layout *layout) (*Program, error) {
	opts.MaxSize = cmp.Or(opts.MaxSize, DefaultMaxSize)
	opts.MaxNesting = cmp.Or(opts.MaxNesting, DefaultMaxNesting)
	p := &parser{}
	p.expander = expander{
		opts: opts, budget: opts.MaxSize - len(src), layout: layout,
		macros: map[string]*macro{}, read: map[fileKey]*File{}, embedded: map[*File]map[string]*input{},
	}
	var body []Stmt
	if fault := FaultOf(func() { body = p.mainFile(name, src) }); fault != nil {
		return nil, fault
	}
	return &Program{Body: body, Files: p.files, Errors: p.errors}, nil
}

func (p *parser) mainFile(name, src string) []Stmt {
	if p.budget < 0 {
		failAt(Pos{File: newFile(name, "")}, "the script has %d bytes, over the limit of %d; keep its data in files and read them at run time",
			len(src), p.opts.MaxSize)
	}
	file := p.decode(name, src)
	p.files = append(p.files, file)
	p.in = wholeFile(file)
	p.floor = p.in
	if p.layout != nil {
		p.layout.root = p.in
	}
	return p.topLevel()
}

// A parser descends recursively with one token of lookahead.
//
// Nothing past the current token has been read. So where the grammar calls for
// it, the parser can read on in another way: a string, a pattern, a template.
type parser struct {
	scanner
	nesting

	loaded  map[string]bool
	modules []Stmt // of files loaded by the current top-level statement

	errors []*Error // those that it has recovered from
	gaveUp bool     // it has skipped the rest of a file, and notes no more errors
}

// nesting is what stands around the current token.
type nesting struct {
	depth  int // constructs open around the current token
	height int // the deepest level that the innermost of them has reached

	inLoop   bool
	template *textMode // the template that "?>" goes back to, if any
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

// deepen counts a new node that takes all of the current construct so far as its child. That is how a+b+c becomes a
// deep tree, although the parser does not recurse for it.
func (p *parser) deepen() {
	p.height++
	if p.height > p.opts.MaxNesting {
		p.fail("this is nested more than %d deep, the limit; split it into several statements or functions", p.opts.MaxNesting)
	}
}

// sealed runs parse for the body of a function, an object or a template, which no break, continue or "?>" may leave.
func (p *parser) sealed(parse func()) {
	inLoop, template := p.inLoop, p.template
	p.inLoop, p.template = false, nil
	parse()
	p.inLoop, p.template = inLoop, template
}

// topLevel parses a whole file. What a statement loads comes before it.
func (p *parser) topLevel() []Stmt {
	var body, one []Stmt
	p.recovering(p.next)
	for p.tok.kind != tEOF {
		one = p.listedStatement(one[:0])
		body = append(append(body, p.modules...), one...)
		p.modules = nil
	}
	return body
}
