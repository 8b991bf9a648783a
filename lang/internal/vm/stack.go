package vm

import (
	"fmt"

	"github.com/bose-workflow/bose/lang/internal/bytecode"
	"github.com/bose-workflow/bose/lang/internal/value"
)

// A callStack is the calls in progress of one task, and their registers.
type callStack struct {
	heap   *heap
	names  *namespace
	status status
	frames []frame
	stack  []value.Value // the frames' registers
	// origin is where the task was forked.
	origin Place
}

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

// A continuation says what the caller does with a frame's result. Snapshots store it.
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

func (s *callStack) top() *frame { return &s.frames[len(s.frames)-1] }

// last is the instruction that f has begun last.
func (f *frame) last() bytecode.Instr { return f.fn.Code.Code[f.pc-1] }

func (f *frame) end() int { return f.base + f.fn.Code.Registers }

func (s *callStack) resultRegister() *value.Value {
	f := s.top()
	return &s.stack[f.base+int(f.last().A)]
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
func (s *callStack) liveRegisters(i int) []value.Value {
	f, isTop := &s.frames[i], i == len(s.frames)-1
	switch {
	case isTop && s.status == waiting, !isTop && s.frames[i+1].then == store:
		return s.stack[f.base : f.base+int(f.last().A)]
	case isTop:
		return s.stack[f.base:f.end()]
	}
	return s.stack[f.base:s.frames[i+1].base]
}

// position gives the instruction at which frame i stands.
func (s *callStack) position(i int) int {
	if i == len(s.frames)-1 && s.status == ready {
		return s.frames[i].pc
	}
	return s.frames[i].pc - 1
}

// push adds a frame, and makes room for its registers. The capacity of frames
// never passes the limit on depth, so that a call need check only for room.
func (s *callStack) push(f frame) error {
	if depth := len(s.frames); depth == cap(s.frames) {
		if depth >= s.heap.config.Limits.Depth {
			return fmt.Errorf("more than %d calls are in progress, which is the limit; look for a recursion that never ends, or raise [limits] depth",
				s.heap.config.Limits.Depth)
		}
		s.frames = append(make([]frame, 0, min(max(2*depth, 2), s.heap.config.Limits.Depth)), s.frames...)
		s.heap.used += (cap(s.frames) - depth) * frameSize
	}
	if f.end() > len(s.stack) {
		stack := make([]value.Value, f.end()+max(f.end()/2, 8))
		s.heap.used += (len(stack) - copy(stack, s.stack)) * value.Size
		s.stack = stack
	}
	s.frames = append(s.frames, f)
	return nil
}

// enter pushes a frame for a call, with its parameters set. args may be the
// caller's own registers.
func (s *callStack) enter(f frame, args []value.Value, named *value.Table) error {
	if len(s.frames) > 0 {
		f.base = s.top().calleeBase(f.then)
	}
	f.scope = f.fn.Scope
	if err := s.push(f); err != nil {
		return err
	}
	code, regs := f.fn.Code, s.stack[f.base:]
	next := code.Params
	var rest *value.Table
	if code.Flags&bytecode.TakesRest != 0 {
		rest = value.NewList(append([]value.Value(nil), args[min(next, len(args)):]...)...)
	}
	clear(regs[copy(regs[:next], args):next])
	if rest != nil {
		regs[next] = s.heap.counted(rest)
		next++
	}
	if code.Flags&bytecode.TakesNamed != 0 {
		if named == nil {
			named = value.NewTable()
		}
		regs[next] = s.heap.counted(named)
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
