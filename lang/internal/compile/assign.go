package compile

import (
	"slices"

	"github.com/bose-workflow/bose/lang/internal/bytecode"
	"github.com/bose-workflow/bose/lang/internal/syntax"
)

// A key is the X and C of an instruction on a member.
type key struct {
	flags uint8
	index int
}

// A path is what is assigned: a variable, or a value in a register, and the
// keys that lead down from it. Its keys have been evaluated.
type path struct {
	at   syntax.Node
	root ref
	keys []key
}

// parts splits a.name or a[subscript]. holder is nil if x is neither.
func parts(x syntax.Expr) (holder, subscript syntax.Expr) {
	switch x := x.(type) {
	case *syntax.Member:
		return x.X, &syntax.StringLit{Pos: x.Pos, Value: x.Name}
	case *syntax.Index:
		return x.X, x.Key
	}
	return nil, nil
}

// subscript evaluates a key that must outlast later code.
func (f *function) subscript(x syntax.Expr, later ...syntax.Expr) key {
	if lit, ok := x.(*syntax.StringLit); ok {
		return key{bytecode.KeyConst, f.text(lit.Value)}
	}
	return key{0, f.operandBefore(x, later...)}
}

// member reads a.name or a[subscript] with op.
func (f *function) member(op bytecode.Op, x syntax.Expr, to int) {
	holder, subscript := parts(x)
	table := f.operandBefore(holder, subscript)
	k := f.subscript(subscript)
	_, isIndex := x.(*syntax.Index)
	f.at(x).emit(op, k.flags|flagIf(isIndex, bytecode.Quiet), to, table, k.index)
}

// quietly is like expr, but a name or member that is not there gives undef.
func (f *function) quietly(x syntax.Expr, to int) {
	defer f.outline.holds(to, Value, x, 0)
	switch x := x.(type) {
	case *syntax.Ident:
		f.at(x).read(f.resolve(x.Name), bytecode.Quiet, to)
	case *syntax.This:
		f.emit(bytecode.LoadThis, bytecode.Quiet, to, 0, 0)
	case *syntax.Member, *syntax.Index:
		f.quietMember(bytecode.GetMember, x, to)
	default:
		f.expr(x, to)
	}
}

func (f *function) quietMember(op bytecode.Op, x syntax.Expr, to int) {
	defer f.free(f.top)
	holder, subscript := parts(x)
	f.quietly(holder, to)
	k := f.subscript(subscript)
	f.at(x).emit(op, k.flags|bytecode.Quiet, to, to, k.index)
}

func (f *function) declared(x syntax.Expr, to int) {
	switch x := x.(type) {
	case *syntax.Ident:
		f.known[x.Name] = true // the script allows for its absence
		if r := f.resolve(x.Name); r.register == none {
			f.onVariable(bytecode.DeclaredVar, r, 0, to)
		} else {
			f.emit(bytecode.LoadInt, 0, to, 1, 0)
		}
	case *syntax.This:
		f.quietly(x, to)
		f.emit(bytecode.Unary, bytecode.Defined, to, to, 0)
	default:
		f.quietMember(bytecode.DeclaredMember, x, to)
	}
}

func (f *function) delete(target syntax.Expr) {
	if id, ok := target.(*syntax.Ident); ok {
		f.onVariable(bytecode.DeleteVar, f.resolveCell(id.Name), 0, 0)
		return
	}
	holder, subscript := parts(target)
	table := f.temp()
	if _, ok := holder.(*syntax.Ident); ok {
		f.expr(holder, table)
	} else {
		f.quietly(holder, table)
	}
	k := f.subscript(subscript)
	f.at(target).emit(bytecode.DeleteMember, k.flags, 0, table, k.index)
}

// path evaluates the keys of target, so that they outlast later code.
func (f *function) path(target syntax.Expr, later ...syntax.Expr) path {
	root := target
	var subscripts []syntax.Expr
	for holder, subscript := parts(root); holder != nil; holder, subscript = parts(root) {
		if member, ok := root.(*syntax.Member); ok {
			f.known[member.Name] = true // a method may use it by its bare name
		}
		root, subscripts = holder, append(subscripts, subscript)
	}
	p := path{at: target}
	if id, ok := root.(*syntax.Ident); ok {
		p.root = f.use(id, false)
	} else {
		p.root.register = f.copyOf(root)
	}
	for i, subscript := range slices.Backward(subscripts) {
		p.keys = append(p.keys, f.subscript(subscript, slices.Concat(subscripts[:i], later)...))
	}
	return p
}

// local gives the register of a path that is a plain local, or none.
func (p path) local() int {
	if len(p.keys) > 0 {
		return none
	}
	return p.root.register
}

// load reads p into a new register, and creates nothing.
func (f *function) load(p path) int {
	register := f.temp()
	f.at(p.at).read(p.root, 0, register)
	for _, k := range p.keys {
		f.emit(bytecode.GetMember, k.flags|bytecode.Quiet, register, register, k.index)
	}
	f.outline.holds(register, Value, p.at, 0)
	return register
}

// box makes the container that root and keys lead to, and gives its register.
// A plain local is left for the instruction that writes in it to box.
func (f *function) box(root ref, keys []key) (register int, boxed uint8) {
	table, next := root.register, none
	if table == none || len(keys) > 0 {
		next = f.temp()
	}
	if table == none {
		f.onVariable(bytecode.BoxVar, root, 0, next)
		table, boxed = next, bytecode.Boxed
	}
	for _, k := range keys {
		f.emit(bytecode.BoxMember, k.flags|boxed, next, table, k.index)
		table, boxed = next, bytecode.Boxed
	}
	return table, boxed
}

func (f *function) store(p path, from int) {
	defer f.free(f.top)
	f.at(p.at)
	if len(p.keys) == 0 {
		f.write(p.root, 0, from)
		return
	}
	last := len(p.keys) - 1
	table, boxed := f.box(p.root, p.keys[:last])
	f.emit(bytecode.SetMember, p.keys[last].flags|boxed, from, table, p.keys[last].index)
}

// assign compiles an assignment, and gives the register of the new value.
func (f *function) assign(x *syntax.Assign) int {
	p := f.path(x.Target, x.Value)
	result := p.local()
	switch {
	case x.Op != syntax.Set:
		if result == none || mayAssign(x.Value) {
			result = f.load(p)
		}
		f.arithmetic(x, x.Op, x.Family, result, result, x.Value)
	case result != none && writesLast(x.Value):
		f.expr(x.Value, result)
	default:
		result = f.stored(p, x.Value)
	}
	f.store(p, result)
	return result
}

// stored evaluates what is to be put under p. Boxing must not change it.
func (f *function) stored(p path, x syntax.Expr) int {
	register := f.operand(x)
	if register == p.root.register {
		register = f.copyOf(x)
	}
	return register
}

// incDec compiles ++ or --. to may be none.
func (f *function) incDec(x *syntax.IncDec, to int) {
	p := f.path(x.Target)
	result := p.local()
	if result == none {
		result = f.load(p)
	}
	if to != none && x.Postfix {
		f.emit(bytecode.Unary, bytecode.ToNumber, to, result, 0)
	}
	f.arithmetic(x, x.Op, syntax.Dynamic, result, result, &syntax.IntLit{Pos: x.Pos, Value: 1})
	f.store(p, result)
	if to != none && !x.Postfix {
		f.move(to, result)
	}
}

func (f *function) swap(x *syntax.Swap) {
	// Either store may change a variable that is a key of the other.
	left := f.path(x.X, x)
	right := f.path(x.Y, x)
	leftValue, rightValue := f.load(left), f.load(right)
	f.store(left, rightValue)
	f.store(right, leftValue)
}

func (f *function) push(x *syntax.Push) {
	p := f.path(x.List, x.Value)
	item := f.stored(p, x.Value)
	table, boxed := f.at(x).box(p.root, p.keys)
	f.emit(bytecode.Push, flagIf(x.Front, 1)|boxed, table, item, 0)
}
