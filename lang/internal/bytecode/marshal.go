package bytecode

import (
	"fmt"
	"math"

	"github.com/bose-workflow/bose/lang/internal/wire"
)

// A stored unit is a wire message of kind 'B'. Its body is the fields of Unit in
// order, and so on down: a slice is a count and then its items. An instruction
// is Op and X, and then those of A, B and C that it uses. Func.Index is implied.
//
// Snapshots hold evaluated text in the same form, so a new format here needs a
// new one there.
const (
	kind   = 'B'
	format = 2 // 1 has no DecimalConst
)

// Marshal gives the stored form of u.
func (u *Unit) Marshal() []byte {
	w := wire.NewWriter(kind, format)
	u.Write(&w)
	return w.Finish()
}

// Unmarshal reads and checks the stored form of a script.
func Unmarshal(data []byte) (*Unit, error) {
	r := wire.NewReader(data, kind, format)
	u := Read(&r)
	if r.Err() == nil && !u.IsScript() {
		r.Fail("it names no file")
	}
	if err := r.Finish(); err != nil {
		return nil, fmt.Errorf("cannot load the compiled script: %w", err)
	}
	return u, nil
}

// Write adds u to a message.
func (u *Unit) Write(w *wire.Writer) {
	wire.WriteList(w, u.Files, w.Text)
	wire.WriteList(w, u.Consts, func(c Const) {
		w.Byte(byte(c.Kind))
		if c.Kind >= TextConst {
			w.Text(c.Text)
		} else {
			w.Int(c.Bits)
		}
	})
	wire.WriteList(w, u.Names, w.Text)
	wire.WriteList(w, u.Funcs, func(f *Func) { f.write(w) })
	wire.WriteList(w, u.Globals, func(g Global) {
		w.Text(g.Name)
		writeCounts(w, int(g.Kind), g.Func, g.Start, g.End)
	})
}

func (f *Func) write(w *wire.Writer) {
	wire.WriteList(w, f.Code, func(in Instr) { in.write(w) })
	writeCounts(w, f.Params, f.Registers, int(f.Flags))
	w.Text(f.Name)
	wire.WriteList(w, f.Upvalues, func(up Upvalue) {
		w.Text(up.Name)
		w.Bool(up.InRegister)
		w.Count(up.Index)
	})
	wire.WriteList(w, f.Locals, func(local Local) {
		w.Text(local.Name)
		writeCounts(w, local.Register, local.Start, local.End)
	})
	wire.WriteList(w, f.Catches, func(c Catch) {
		writeCounts(w, c.Start, c.End, c.Target, c.Register)
		c.Class.write(w)
		wire.WriteList(w, c.Path, w.Text)
	})
	wire.WriteList(w, f.Lines, func(line Line) { writeCounts(w, line.PC, line.File, line.Line) })
}

func (in Instr) write(w *wire.Writer) {
	w.Byte(byte(in.Op))
	w.Byte(in.X)
	if in.UsesA() {
		w.Count(int(in.A))
	}
	b, c := in.operands()
	if b != unused {
		w.Int(int64(in.B))
	}
	if c != unused {
		w.Int(int64(in.C))
	}
}

func writeCounts(w *wire.Writer, counts ...int) {
	for _, n := range counts {
		w.Count(n)
	}
}

// Read reads and checks what [Unit.Write] wrote. The unit is of no use if r
// has an error afterwards.
func Read(r *wire.Reader) *Unit {
	u := &Unit{
		Files:  wire.List(r, r.Text),
		Consts: wire.List(r, func() Const { return readConst(r) }),
		Names:  wire.List(r, r.Text),
		Funcs:  wire.List(r, func() *Func { return readFunc(r) }),
		Globals: wire.List(r, func() Global {
			return Global{r.Text(), GlobalKind(r.Below(int(GlobalObject) + 1)), index(r), index(r), index(r)}
		}),
	}
	if r.Err() != nil {
		return u
	}
	for i, f := range u.Funcs {
		f.Index = i
	}
	if err := u.check(); err != nil {
		r.Fail("%w", err)
	}
	return u
}

func index(r *wire.Reader) int { return r.Below(math.MaxInt32) }

func readConst(r *wire.Reader) Const {
	c := Const{Kind: ConstKind(r.Below(int(DecimalConst) + 1))}
	if c.Kind >= TextConst {
		c.Text = r.Text()
	} else {
		c.Bits = r.Int()
	}
	return c
}

func readFunc(r *wire.Reader) *Func {
	return &Func{
		Code:      wire.List(r, func() Instr { return readInstr(r) }),
		Params:    index(r),
		Registers: r.Below(MaxRegisters + 1),
		Flags:     FuncFlags(r.Below(int(IsMethod) << 1)),
		Name:      r.Text(),
		Upvalues:  wire.List(r, func() Upvalue { return Upvalue{r.Text(), r.Bool(), index(r)} }),
		Locals:    wire.List(r, func() Local { return Local{r.Text(), index(r), index(r), index(r)} }),
		Catches: wire.List(r, func() Catch {
			return Catch{index(r), index(r), index(r), index(r), readInstr(r), wire.List(r, r.Text)}
		}),
		Lines: wire.List(r, func() Line { return Line{index(r), index(r), index(r)} }),
	}
}

func readInstr(r *wire.Reader) Instr {
	in := Instr{Op: Op(r.Byte()), X: r.Byte()}
	if in.Op >= opCount {
		r.Fail("it has the unknown instruction %d; run a newer release", in.Op)
		return Instr{}
	}
	if in.UsesA() {
		in.A = uint16(r.Below(MaxRegisters))
	}
	b, c := in.operands()
	if b != unused {
		in.B = int32(r.Int())
	}
	if c != unused {
		in.C = int32(r.Int())
	}
	return in
}
