package vm

import (
	"errors"

	"github.com/bose-workflow/bose/internal/secret"
	"github.com/bose-workflow/bose/lang/internal/builtin"
	"github.com/bose-workflow/bose/lang/internal/bytecode"
	"github.com/bose-workflow/bose/lang/internal/value"
)

// Secrets gives the reader of the instruction or built-in in progress.
func (m *Machine) Secrets() *secret.Reader {
	t := m.running
	if t.secrets == nil {
		t.secrets = &secret.Reader{Source: secret.Source{Env: m.config.Host.Env, Dir: m.config.Host.SecretDir}, Limit: m.MaxText()}
	}
	return t.secrets
}

// endReading forgets the secrets that an instruction or a built-in has read,
// and masks them in its error.
func (t *Task) endReading(err error) error {
	if t.secrets == nil {
		return err
	}
	mask := t.secrets.Mask
	t.secrets = nil
	exception, thrown := errors.AsType[*builtin.Exception](err)
	if !thrown {
		return mask.Error(err)
	}
	masked := builtin.Exception{Class: exception.Class, Description: mask.Message(exception.Description), Value: exception.Value}
	for _, member := range exception.Members {
		if member.Value.Kind() == value.KindText {
			member.Value = value.Text(mask.Text(member.Value.Text()))
		}
		masked.Members = append(masked.Members, member)
	}
	return &masked
}

// noOperand stands for a register where an instruction has none.
const noOperand = -1

// textOperands gives the registers that an instruction takes as text, a number,
// a truth or a key. The others it only moves about.
func textOperands(in bytecode.Instr) (first, second int) {
	switch in.Op {
	case bytecode.Add, bytecode.Sub, bytecode.Mul, bytecode.Mod, bytecode.Arith, bytecode.Compare, bytecode.Same, bytecode.Concat:
		return int(in.B), int(in.C)
	case bytecode.AddInt, bytecode.SubInt, bytecode.ModInt:
		return int(in.B), noOperand
	case bytecode.JumpCompare:
		return int(in.A), int(in.B)
	case bytecode.JumpIf, bytecode.JumpCompareInt:
		return int(in.A), noOperand
	case bytecode.GetMember, bytecode.ShareMember, bytecode.DeclaredMember, bytecode.SetMember, bytecode.BoxMember, bytecode.DeleteMember:
		if in.X&bytecode.KeyConst == 0 {
			return int(in.C), noOperand
		}
	case bytecode.Neighbour:
		return int(in.C), noOperand
	case bytecode.Unary:
		switch in.X {
		case bytecode.Negate, bytecode.ToNumber, bytecode.Not, bytecode.ToInt, bytecode.ToFloat, bytecode.LengthOf:
			return int(in.B), noOperand
		}
	case bytecode.Match:
		return int(in.A), int(in.A) + 1
	case bytecode.Eval:
		return int(in.A) + 1, noOperand
	}
	return noOperand, noOperand
}

// secretOperand gives a register among the textOperands that holds a secret, or noOperand.
func secretOperand(in bytecode.Instr, regs []value.Value) int {
	switch first, second := textOperands(in); {
	case first == noOperand || regs[first].IsSecret():
		return first
	case second != noOperand && regs[second].IsSecret():
		return second
	}
	return noOperand
}

// stepOnSecret is step for an instruction with a secret in a register. Joining
// keeps the reference. For all else, the register holds the value while the
// instruction runs.
func (t *Task) stepOnSecret(f *frame, in bytecode.Instr, register int) error {
	m, regs := t.machine, t.stack[f.base:]
	if in.Op == bytecode.Concat {
		return m.joinSecret(&regs[in.A], regs[in.B], regs[in.C])
	}
	at, reference := f.base+register, regs[register]
	text, err := reference.Reveal(m.Secrets())
	if err != nil {
		return t.endReading(err)
	}
	regs[register] = text
	err = t.step(f, in)
	if value.Same(t.stack[at], text) { // and so the result has not taken its place
		t.stack[at] = reference
	}
	if in.Op == bytecode.Match && register == int(in.A) {
		referInCaptures(t.stack[at+1].Table(), text, reference)
	}
	return t.endReading(err)
}

// referInCaptures puts the reference in place of each capture that is a whole
// secret. A function keeps its captures unasked, so merely checking the form
// of a key would else put the key in the snapshot.
func referInCaptures(captures *value.Table, text, reference value.Value) {
	for _, key := range captures.Keys() {
		if capture, _ := captures.Get(key); value.Same(capture, text) {
			captures.Set(key, reference)
		}
	}
}

func (h *heap) joinSecret(to *value.Value, head, tail value.Value) error {
	if err := checkJoin(head, tail); err != nil {
		return err
	}
	template := tail.Template()
	if err := h.checkText(len(head.Template()) + len(template)); err != nil {
		return err
	}
	joined, allocated := value.JoinSecret(head, template)
	*to = joined
	h.used += allocated
	return nil
}
