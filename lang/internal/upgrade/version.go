package upgrade

import (
	"cmp"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"github.com/bose-workflow/bose/lang/internal/bytecode"
	"github.com/bose-workflow/bose/lang/internal/compile"
	"github.com/bose-workflow/bose/lang/internal/syntax"
	"github.com/bose-workflow/bose/lang/internal/vm"
)

// A Source is one file of a script, as UTF-8.
type Source struct{ Name, Text string }

// A Version is one version of a script: its stored bytecode, and the tree of its text.
type Version struct {
	stored  *bytecode.Unit
	outline *compile.Outline
	options compile.Options
	// functions is parallel to stored.Funcs.
	functions []*function
	byNode    map[syntax.Node]*function
	// texts gives the literal that the bytecode has for one that the stored text has
	// lost bytes of, which happens to a binary file read by #file-as-const.
	texts         map[string]string
	globalsByKind map[bytecode.GlobalKind]map[string]bytecode.Global
	// These are worked out on first use.
	topFunctions     func() map[string]*function
	globalStatements func() map[syntax.Stmt]bool
	callLines        func() map[int][]*function // those that have a call on each line

	// mu guards the comparisons of older versions with this one, and all that they cache.
	mu          sync.Mutex
	comparisons map[*Version]*comparison
}

// A function is a function, object body or top level of a version.
type function struct {
	*compile.FuncOutline
	version *Version
	outer   *function
	// sound says that the outline fits the stored bytecode. It would not if the
	// compiler had changed its use of registers since the version was stored.
	sound bool
	// These are worked out on first use, since few functions are ever in progress.
	body    func() *body
	ownUses func() uses
	calls   func() map[int]syntax.Node // by their instructions
}

// NewVersion compiles the sources of a stored script again, for their tree.
func NewVersion(stored *bytecode.Unit, sources []Source, options compile.Options) (*Version, error) {
	if len(sources) == 0 {
		return nil, fmt.Errorf("the text of %s is not at hand, and without it no place in it can be found", stored.Files[0])
	}
	options.Syntax.Decoded = true
	options.Syntax.ReadFile = func(name string) ([]byte, error) {
		if i := slices.IndexFunc(sources[1:], func(s Source) bool { return s.Name == name }); i >= 0 {
			return []byte(sources[1+i].Text), nil
		}
		return nil, fs.ErrNotExist
	}
	outline, fault := compile.Outlined(sources[0].Name, sources[0].Text, options)
	if fault != nil {
		return nil, fmt.Errorf("the stored text no longer compiles: %w", fault)
	}
	if len(outline.Funcs) != len(stored.Funcs) {
		return nil, fmt.Errorf("the stored text of %s does not belong to its bytecode", stored.Files[0])
	}
	v := &Version{stored: stored, outline: outline, options: options, byNode: map[syntax.Node]*function{}, texts: map[string]string{}}
	v.topFunctions, v.globalStatements = sync.OnceValue(v.findTopFunctions), sync.OnceValue(v.findGlobalStatements)
	v.globalsByKind, v.callLines = groupGlobals(stored), sync.OnceValue(v.findCallLines)
	for i, outlined := range outline.Funcs {
		f := &function{FuncOutline: outlined, version: v, sound: v.fits(outlined.Code, stored.Funcs[i])}
		f.body = sync.OnceValue(func() *body { return listSteps(f.Body) })
		f.ownUses = sync.OnceValue(func() uses { return findUses(f.FuncOutline) })
		f.calls = sync.OnceValue(f.findCalls)
		v.functions, v.byNode[f.Node] = append(v.functions, f), f
	}
	for _, f := range v.functions {
		for _, in := range f.Code.Code {
			if in.Op == bytecode.Closure {
				v.functions[in.B].outer = f
			}
		}
		if f.outer == nil && f.Node != nil { // it is hoisted, so no instruction makes it
			f.outer = v.top()
		}
	}
	return v, nil
}

// fits reports whether a function that was compiled again has the stored one's layout.
func (v *Version) fits(again, stored *bytecode.Func) bool {
	alike := func(a, b bytecode.Instr) bool {
		if a.Op == bytecode.LoadConst && b.Op == a.Op {
			if text, real := v.outline.Unit.Consts[a.B], v.stored.Consts[b.B]; real.Kind == bytecode.TextConst && text != real {
				v.texts[text.Text] = real.Text
			}
		}
		return a.A == b.A && a.IsCall() == b.IsCall()
	}
	return again.Registers == stored.Registers && slices.Equal(again.Locals, stored.Locals) &&
		slices.Equal(again.Upvalues, stored.Upvalues) && slices.EqualFunc(again.Code, stored.Code, alike)
}

func (v *Version) top() *function { return v.functions[0] }

// compile compiles statements that are made of parts of the tree.
func (v *Version) compile(body ...syntax.Stmt) *bytecode.Unit {
	unit := v.outline.Statements(body, v.options)
	for i, c := range unit.Consts {
		if real, lost := v.texts[c.Text]; lost && c.Kind == bytecode.TextConst {
			unit.Consts[i].Text = real
		}
	}
	return unit
}

// expression compiles an expression of the tree that has no effect.
func (v *Version) expression(x syntax.Expr) *bytecode.Unit {
	return v.compile(&syntax.Return{Pos: x.Position(), Value: x})
}

// topLevelName stands for the top level where the operator names a function.
const topLevelName = "top-level"

// name is what the operator calls f. A closure goes by the function around it.
func (f *function) name() string {
	if lit, ok := f.Node.(*syntax.FuncLit); ok && lit.Name == "" {
		return f.outer.name()
	}
	return cmp.Or(f.Code.Name, topLevelName)
}

// root gives the declaration of the top level that holds f, or the top level itself.
func (f *function) root() *function {
	for f.outer != nil && f.outer.outer != nil {
		f = f.outer
	}
	return f
}

func (f *function) findCalls() map[int]syntax.Node {
	calls := map[int]syntax.Node{}
	for node, point := range f.Calls {
		calls[point.PC] = node
	}
	return calls
}

// uses gives the uses of the local variables that f can see, or for the top level of all names.
func (f *function) uses() uses { return f.root().ownUses() }

// A place is where a call in progress stands, or is to stand.
type place struct {
	compile.Point
	// node is the call that has begun, the statement that comes next, or nil at the function's start.
	node  syntax.Node
	begun bool
}

// variablesAt gives the variables that have a register at a place, outermost first.
func (f *function) variablesAt(at place) []*compile.Variable {
	if at.node == nil {
		return f.Variables[:f.Code.AllParams()]
	}
	return slices.DeleteFunc(slices.Clone(f.Variables), func(v *compile.Variable) bool {
		start, end := v.Span()
		return at.PC < start || end <= at.PC || v.Register >= at.Height
	})
}

// placeOf gives the file and line of a node.
func placeOf(n syntax.Node) vm.Place {
	pos := n.Position()
	return vm.Place{File: pos.File.Name, Line: pos.Line()}
}

// where gives "file:line".
func where(n syntax.Node) string { return placeOf(n).String() }

// lineText gives the source line of a node, for a person to read.
func lineText(n syntax.Node) string {
	pos := n.Position()
	line, _, _ := strings.Cut(pos.File.Text[strings.LastIndexByte(pos.File.Text[:pos.Offset], '\n')+1:], "\n")
	return fmt.Sprintf("%.80s", strings.TrimSpace(line))
}

// findTopFunctions gives the top-level functions by name.
func (v *Version) findTopFunctions() map[string]*function {
	functions := map[string]*function{}
	for name, g := range v.declared(bytecode.GlobalFunc) {
		functions[name] = v.functions[g.Func]
	}
	return functions
}

func (v *Version) findCallLines() map[int][]*function {
	lines := map[int][]*function{}
	for _, f := range v.functions {
		for call := range f.Calls {
			line := placeOf(call).Line
			if last := len(lines[line]) - 1; last < 0 || lines[line][last] != f {
				lines[line] = append(lines[line], f)
			}
		}
	}
	return lines
}

func (v *Version) functionNames() (names []string) {
	for _, f := range v.functions {
		names = append(names, f.name())
	}
	return names
}

// hasVariable reports whether NAME or OWNER.NAME is a variable or a field of the script.
func (v *Version) hasVariable(name string) bool {
	owner, name, qualified := strings.Cut(name, ".")
	if !qualified {
		return v.top().uses().declares(owner)
	}
	return slices.ContainsFunc(v.functions, func(f *function) bool { return f.name() == owner && f.ownUses().declares(name) })
}
