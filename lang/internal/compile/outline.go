package compile

import (
	"slices"

	"github.com/bose-workflow/bose/lang/internal/bytecode"
	"github.com/bose-workflow/bose/lang/internal/syntax"
)

// An Outline ties a script's bytecode to its tree. It says where each call and
// statement is, and what every register holds there, so that a call in progress
// can be moved. It is never stored: compiling the stored text gives it again.
type Outline struct {
	Program *syntax.Program
	Unit    *bytecode.Unit
	Funcs   []*FuncOutline // parallel to Unit.Funcs
}

// A FuncOutline is the outline of one function, object body or top level.
type FuncOutline struct {
	Code *bytecode.Func
	// Node is a FuncLit or an ObjectDecl, or nil for the top level.
	Node syntax.Node
	Body []syntax.Stmt
	// Variables starts with the parameters, and has outer blocks before inner ones.
	Variables []*Variable
	Upvalues  []*Variable // parallel to Code.Upvalues
	// Scoped says that each call has a scope, for the names that eval declares.
	Scoped bool
	// Calls holds each Call, New and Eval, and Statements the start of each statement.
	Calls, Statements map[syntax.Node]Point

	contents []content
}

// A Point is an instruction, and the number of registers that are in use there.
type Point struct{ PC, Height int }

// A Variable is a local variable or a parameter.
type Variable struct {
	Name     string
	Func     *FuncOutline
	Register int
	InCell   bool
	// Loop is the innermost loop that makes a fresh variable for each round, or nil.
	Loop syntax.Node

	local        int // its index in Func.Code.Locals
	declarations []declaration
}

type declaration struct {
	pc   int // the first instruction after it
	node syntax.Node
}

// Span gives the instructions during which v has its register.
func (v *Variable) Span() (start, end int) {
	local := v.Func.Code.Locals[v.local]
	return local.Start, local.End
}

// Declaration gives the last declaration of v before pc, or nil. It is a statement,
// or the function itself for a parameter and for the captures.
func (v *Variable) Declaration(pc int) syntax.Node {
	for _, d := range slices.Backward(v.declarations) {
		if d.pc <= pc {
			return d.node
		}
	}
	return nil
}

// A Content is what a register that is no variable holds.
type Content struct {
	Role Role
	Node syntax.Node
	// Count is how many parts, entries or arguments of Node it holds so far.
	Count int
}

// A Role says what a register has to do with a node.
type Role uint8

// The roles.
const (
	Unknown       Role = iota
	Value              // the value of an expression
	Begun              // the first parts of a Concat, or the first entries of an ArrayLit
	ListedArgs         // the list of positional arguments, in a call that spreads
	NamedArgs          // the table of named arguments
	TemplateText       // what a Template has given so far
	Walk               // the first register of a Foreach
	MatchCount         // the three registers of a Match that replaces
	MatchPieces        //
	MatchReplaced      //
)

type content struct {
	Content
	register, from int
}

// Content gives what a register holds when the instruction at pc begins.
func (f *FuncOutline) Content(register, pc int) Content {
	for _, c := range slices.Backward(f.contents) {
		if c.register == register && c.from <= pc {
			return c.Content
		}
	}
	return Content{}
}

// Outlined compiles a script for its outline. It skips the checks of [Script],
// which an old version need not pass.
func Outlined(name, src string, options Options) (outline *Outline, fault *syntax.Error) {
	options.outlined = true
	fault = syntax.FaultOf(func() {
		c := generate(parse(name, src, options), options, true)
		outline = &Outline{c.program, c.unit, c.outlines}
	})
	return outline, fault
}

// Statements compiles parts of an outline's tree, as [Text] compiles a text. They must hold no
// jump that leaves them. Since they compiled as part of the script, a fault is a panic.
func (o *Outline) Statements(body []syntax.Stmt, options Options) *bytecode.Unit {
	return generate(&syntax.Program{Body: body, Files: o.Program.Files}, options, false).unit
}

// The methods below record the outline. They do nothing on a nil one, which is
// what a function has in an ordinary compilation.

func (c *compiler) newOutline(code *bytecode.Func, at syntax.Node, body []syntax.Stmt) *FuncOutline {
	if !c.outlined {
		return nil
	}
	f := &FuncOutline{Code: code, Body: body, Scoped: c.scoped[code.Index], Calls: map[syntax.Node]Point{}, Statements: map[syntax.Node]Point{}}
	if code.Index > 0 {
		f.Node = at
	}
	c.outlines = append(c.outlines, f)
	return f
}

// holds notes what a register holds from the next instruction on.
func (f *FuncOutline) holds(register int, role Role, node syntax.Node, count int) {
	if f != nil {
		f.contents = append(f.contents, content{Content{role, node, count}, register, len(f.Code.Code)})
	}
}

func (f *FuncOutline) call(x syntax.Expr, base int) {
	if f != nil {
		f.Calls[x] = Point{len(f.Code.Code), base}
	}
}

func (f *FuncOutline) statement(s syntax.Stmt, height int) {
	if f != nil {
		f.Statements[s] = Point{len(f.Code.Code), height}
	}
}

// place notes that v has got its register.
func (f *FuncOutline) place(v *variable, inCell bool, loop syntax.Node) {
	if f != nil {
		v.outline = &Variable{Name: v.name, Func: f, Register: v.register, InCell: inCell, Loop: loop, local: v.local}
		f.Variables = append(f.Variables, v.outline)
	}
}

func (f *FuncOutline) declare(v *variable, node syntax.Node) {
	if f != nil && v.outline != nil {
		v.outline.declarations = append(v.outline.declarations, declaration{len(f.Code.Code), node})
	}
}

func (f *FuncOutline) capture(v *variable) {
	if f != nil {
		f.Upvalues = append(f.Upvalues, v.outline)
	}
}
