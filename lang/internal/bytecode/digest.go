package bytecode

import (
	"crypto/sha256"
	"fmt"
	"io"
)

// Digest identifies what f's instructions do. It is the same
// in another version of the script if only lines moved or other code changed.
func (u *Unit) Digest(f *Func) [sha256.Size]byte {
	hash := sha256.New()
	u.describe(hash, f)
	return [sha256.Size]byte(hash.Sum(nil))
}

func (u *Unit) describe(w io.Writer, f *Func) {
	note := func(facts ...any) { _, _ = fmt.Fprintf(w, "%#v", facts) } // a hash takes any write
	operand := func(kind operand, n int32) {
		switch kind {
		case constant:
			note(u.Consts[n])
		case name:
			note(u.Names[n])
		case function:
			u.describe(w, u.Funcs[n])
		default:
			note(n)
		}
	}
	note(f.Params, f.Flags, f.Upvalues)
	for _, in := range f.Code {
		note(in.Op, in.X, in.A)
		b, c := in.operands()
		operand(b, in.B)
		operand(c, in.C)
	}
	for _, c := range f.Catches {
		note(c.Start, c.End, c.Target, u.Names[c.Class.C], c.Path)
	}
}
