package upgrade

import (
	"regexp"
	"slices"

	"github.com/bose-workflow/bose/lang/internal/builtin"
	"github.com/bose-workflow/bose/lang/internal/bytecode"
	"github.com/bose-workflow/bose/lang/internal/compile"
	"github.com/bose-workflow/bose/lang/internal/syntax"
)

// mayRead reports whether f, going on from a place, can read a variable before it sets it.
func (f *function) mayRead(at place, v *compile.Variable) bool {
	slot := bytecode.Slot{Register: v.Register}
	slot.Start, slot.End = v.Span()
	if v.InCell {
		slot.Lends = func(pc int) bool {
			in := f.Code.Code[pc]
			if in.Op == bytecode.Closure {
				closure := f.version.functions[in.B]
				return slices.Contains(closure.Upvalues, v) && closure.mayUse(v.Name)
			}
			return in.IsCall() && f.version.textMayUse(f.calls()[pc], v.Name)
		}
	}
	return f.Code.MayRead(max(at.PC, slot.Start), at.begun, slot) // a parameter gets its cell only after the start
}

// mayUse reports whether f, a function in it, or a text that one of them runs may use a name.
func (f *function) mayUse(name string) bool {
	found := name == bytecode.CapturesName || f.ownUses().of(name).mentions > 0
	syntax.Walk(f.Node, func(n syntax.Node) bool {
		found = found || f.version.textMayUse(n, name)
		return !found
	})
	return found
}

var word = regexp.MustCompile(`\w+`)

// textMayUse reports whether n runs text in its own scope, as eval and a fork do, that may use a name.
func (v *Version) textMayUse(n syntax.Node, name string) bool {
	var code []syntax.Arg
	switch n := n.(type) {
	case *syntax.Eval:
		code = []syntax.Arg{{Value: n.Text}}
	case *syntax.Call:
		callee := v.builtin(n)
		if callee == nil || !callee.SeesScope {
			return false
		}
		code = n.Args
		if callee.Description != nil {
			if i := slices.IndexFunc(callee.Description.Params, isCode); 0 <= i && i < len(code) {
				code = code[i : i+1]
			}
		}
	}
	return slices.ContainsFunc(code, func(arg syntax.Arg) bool {
		switch text := arg.Value.(type) {
		case *syntax.FuncLit:
			return false
		case *syntax.StringLit:
			return slices.ContainsFunc(word.FindAllString(text.Value, -1), func(w string) bool { return w == name || w == "eval" })
		}
		return true
	})
}

func isCode(p builtin.Param) bool { return p.Name == "code" }
