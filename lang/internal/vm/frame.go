package vm

import (
	"fmt"

	"github.com/bose-workflow/bose/lang/internal/bytecode"
	"github.com/bose-workflow/bose/lang/internal/value"
)

// A frame is one call in progress.
type frame struct {
	fn   *value.Func
	this *value.Table
	// scope holds cells by name, and has the scope around it as its parent.
	scope *value.Table
	pc    int
	base  int // of its registers in the stack
	then  continuation
}

// A continuation says what the caller does with a frame's result. It is stored
// in snapshots.
type continuation uint8

const (
	// store puts it in the A of the call, which lies just below the frame.
	store continuation = iota
	// stepBuiltin hands it to the built-in that called back. The A of the call
	// holds the built-in's name, and the next register its state.
	stepBuiltin
	// finishOperator makes it the result of the instruction that met an object.
	finishOperator
	// repeat drops it, and runs again the instruction that needed an object made.
	repeat
	continuations
)

func (t *Task) top() *frame { return &t.frames[len(t.frames)-1] }

// last is the instruction that f has begun last.
func (f *frame) last() bytecode.Instr { return f.fn.Code.Code[f.pc-1] }

func (f *frame) end() int { return f.base + f.fn.Code.Registers }

func (t *Task) resultRegister() *value.Value {
	f := t.top()
	return &t.stack[f.base+int(f.last().A)]
}

// calleeBase gives the base of a frame that f's last instruction makes.
func (f *frame) calleeBase(then continuation) int {
	switch then {
	case store:
		return f.base + int(f.last().A) + 1
	case stepBuiltin:
		return f.base + int(f.last().A) + 2
	}
	return f.end()
}

// liveRegisters gives the registers of frame i that may still be read.
func (t *Task) liveRegisters(i int) []value.Value {
	f, isTop := &t.frames[i], i == len(t.frames)-1
	switch {
	case isTop && t.status == waiting, !isTop && t.frames[i+1].then == store:
		return t.stack[f.base : f.base+int(f.last().A)]
	case isTop:
		return t.stack[f.base:f.end()]
	}
	return t.stack[f.base:t.frames[i+1].base]
}

// position gives the instruction at which frame i stands.
func (t *Task) position(i int) int {
	if i == len(t.frames)-1 && t.status == ready {
		return t.frames[i].pc
	}
	return t.frames[i].pc - 1
}

// push adds a frame, and makes room for its registers. The capacity of frames
// never passes the limit on depth, so that a call need check only for room.
func (t *Task) push(f frame) error {
	m := t.machine
	if depth := len(t.frames); depth == cap(t.frames) {
		if depth >= m.config.Limits.Depth {
			return fmt.Errorf("more than %d calls are in progress, which is the limit; look for a recursion that never ends, or raise [limits] depth",
				m.config.Limits.Depth)
		}
		t.frames = append(make([]frame, 0, min(max(2*depth, 4), m.config.Limits.Depth)), t.frames...)
		m.used += (cap(t.frames) - depth) * frameSize
	}
	if f.end() > len(t.stack) {
		stack := make([]value.Value, f.end()+max(f.end()/2, 8))
		m.used += (len(stack) - copy(stack, t.stack)) * valueSize
		t.stack = stack
	}
	t.frames = append(t.frames, f)
	return nil
}

// enter pushes a frame for a call, with its parameters set. args may be the
// caller's own registers.
func (t *Task) enter(f frame, args []value.Value, named *value.Table) error {
	if len(t.frames) > 0 {
		f.base = t.top().calleeBase(f.then)
	}
	f.scope = f.fn.Scope
	if err := t.push(f); err != nil {
		return err
	}
	code, regs := f.fn.Code, t.stack[f.base:]
	next := code.Params
	var rest *value.Table
	if code.Flags&bytecode.TakesRest != 0 {
		rest = value.NewList(append([]value.Value(nil), args[min(next, len(args)):]...)...)
	}
	clear(regs[copy(regs[:next], args):next])
	if rest != nil {
		regs[next] = t.machine.counted(rest)
		next++
	}
	if code.Flags&bytecode.TakesNamed != 0 {
		if named == nil {
			named = value.NewTable()
		}
		regs[next] = t.machine.counted(named)
	}
	return nil
}

// leave ends the top frame, and hands its result on.
func (t *Task) leave(result value.Value) error {
	left := *t.top()
	t.frames = t.frames[:len(t.frames)-1]
	if len(t.frames) == 0 {
		return t.finish(result)
	}
	switch left.then {
	case store:
		t.stack[left.base-1] = result
	case stepBuiltin:
		return t.continueBuiltin(t.stack[left.base-2].Text(), t.stack[left.base-1], result)
	case finishOperator:
		t.deliver(result)
	case repeat:
		t.top().pc--
	}
	return nil
}

// finish follows the return of the first frame.
func (t *Task) finish(result value.Value) error {
	name := t.sequel
	if name == "" {
		t.result = result
		return Done
	}
	t.sequel = ""
	function := t.machine.Global(name)
	if function.Scalar().Func() == nil {
		return fmt.Errorf("the script has no function %s", name)
	}
	return t.begin(function, nil)
}
