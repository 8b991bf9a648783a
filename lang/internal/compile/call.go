package compile

import (
	"github.com/bose-workflow/bose/lang/internal/bytecode"
	"github.com/bose-workflow/bose/lang/internal/syntax"
)

// call compiles a call, new or eval. The callee's registers start right after
// that of the result, so that must be the top one.
func (f *function) call(x syntax.Expr, to int) {
	base := to
	if to != f.top-1 {
		base = f.temp()
	}
	op, flags := bytecode.Call, flagIf(!f.isScript && f.out.Index == 0 && f.callDepth == 0, bytecode.Outermost)
	var operand, count int
	var packing uint8
	f.callDepth++
	switch x := x.(type) {
	case *syntax.Eval:
		op = bytecode.Eval
		f.expose()
		f.copyOf(x.Text)
	case *syntax.New:
		op = bytecode.New
		f.expr(x.Class, base)
		count, packing = f.arguments(x, x.Args, true)
	case *syntax.Call:
		var isBuiltin bool
		op, operand, isBuiltin = f.callee(x.Fn, base)
		if isBuiltin && !f.outlined { // a stored version that has this fault can still be upgraded from
			f.checkOptions(x.Args)
		}
		flags |= flagIf(x.PassThis, bytecode.PassThis)
		count, packing = f.arguments(x, x.Args, !isBuiltin)
	}
	f.callDepth--
	f.at(x).wipeBelow(base)
	f.outline.call(x, base)
	f.emit(op, flags|packing, base, count, operand)
	f.move(to, base)
}

// checkOptions refuses an option that is written twice, since one of its values would be ignored.
func (f *function) checkOptions(args []syntax.Arg) {
	given := map[string]bool{}
	for _, arg := range args {
		if arg.Kind == syntax.NamedArg && given[arg.Name] {
			f.refuse(arg.Value, "the option %s: is given twice; give it once", arg.Name)
		}
		given[arg.Name] = true
	}
}

// callee compiles what is called, and gives the opcode and C of the call.
func (f *function) callee(fn syntax.Expr, base int) (op bytecode.Op, operand int, isBuiltin bool) {
	switch fn := fn.(type) {
	case *syntax.Ident:
		if f.lookup(fn.Name) != nil {
			break
		}
		known := f.Library.Funcs[fn.Name]
		if known != nil && known.SeesScope {
			f.expose()
		}
		// Evaluated text cannot know whether its caller has a function of the built-in's name.
		isBuiltin = known != nil && f.isScript && !f.known[fn.Name]
		return bytecode.CallName, f.use(fn, true).name, isBuiltin
	case *syntax.Member:
		f.expr(fn.X, base)
		return bytecode.CallMember, f.text(fn.Name), false
	}
	f.expr(fn, base)
	return bytecode.Call, 0, false
}

// arguments puts the arguments in the next registers, and says how.
func (f *function) arguments(call syntax.Expr, args []syntax.Arg, shared bool) (count int, flags uint8) {
	positional := 0
	for _, arg := range args {
		switch arg.Kind {
		case syntax.PlainArg:
			positional++
		case syntax.SpreadArg:
			flags |= bytecode.ListedArgs
		default:
			flags |= bytecode.NamedArgs
		}
	}
	first := f.top
	if flags == 0 {
		for _, arg := range args {
			f.argument(arg.Value, shared, f.temp())
		}
		return len(args), 0
	}

	// The kinds may be mixed, and are evaluated as they are written.
	if flags&bytecode.ListedArgs != 0 {
		f.emit(bytecode.NewTable, 0, f.temp(), 0, 0)
	} else {
		for range positional {
			f.optional(nil, f.temp())
		}
	}
	named, next := f.top, first
	if flags&bytecode.NamedArgs != 0 {
		f.emit(bytecode.NewTable, 0, f.temp(), 0, 0)
	}
	end := f.top
	for i, arg := range args {
		if flags&bytecode.ListedArgs != 0 {
			f.outline.holds(first, ListedArgs, call, i)
		}
		if flags&bytecode.NamedArgs != 0 {
			f.outline.holds(named, NamedArgs, call, i)
		}
		switch {
		case arg.Kind == syntax.NamedArg:
			f.addEntry(named, &syntax.StringLit{Value: arg.Name}, arg.Value)
		case arg.Kind == syntax.SpreadNamedArg:
			f.emit(bytecode.Spread, 1, named, f.operand(arg.Value), 0)
		case arg.Kind == syntax.SpreadArg:
			f.emit(bytecode.Spread, 0, first, f.operand(arg.Value), 0)
		case flags&bytecode.ListedArgs != 0:
			f.argument(arg.Value, shared, f.temp())
			f.emit(bytecode.Push, 0, first, end, 0)
		default:
			f.argument(arg.Value, shared, next)
			next++
		}
		f.free(end)
	}
	return end - first, flags
}

// argument is like expr. If shared, the callee can fill an uninitialised variable.
func (f *function) argument(x syntax.Expr, shared bool, to int) {
	defer f.free(f.top)
	defer f.outline.holds(to, Value, x, 0)
	id, isName := x.(*syntax.Ident)
	holder, _ := parts(x)
	switch {
	case shared && isName:
		if r := f.at(x).use(id, false); r.register != none {
			f.emit(bytecode.Share, 0, to, r.register, 0)
		} else {
			f.onVariable(bytecode.ShareVar, r, 0, to)
		}
	case shared && holder != nil:
		f.member(bytecode.ShareMember, x, to)
	default:
		f.expr(x, to)
	}
}
