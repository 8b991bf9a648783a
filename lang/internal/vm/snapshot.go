package vm

import (
	"errors"
	"fmt"

	"github.com/bose-workflow/bose/lang/internal/builtin"
	"github.com/bose-workflow/bose/lang/internal/bytecode"
	"github.com/bose-workflow/bose/lang/internal/snapshot"
	"github.com/bose-workflow/bose/lang/internal/value"
)

// A machine's records in a snapshot (see package snapshot), before the host's:
//
//	key of the program
//	globals: count, each: name value
//	states:  count, each: name table
//
// A hoisted function that has not been assigned is left out. A task, wherever
// the host writes one, is 0 for none, or else its status plus one and:
//
//	result, and unless it has ended:
//	entering sequel, origin: line, and unless that is 0: file function
//	pending: 0, or 1 and an exception, or 2 and a message
//	frames: count, each: function this scope pc continuation
//	the live registers of each frame; see liveRegisters

const (
	nothingPending = iota
	exceptionPending
	errorPending
)

// ErrDamaged is in the error of [Restore] for data that is not a sound snapshot.
var ErrDamaged = errors.New("the snapshot is damaged")

// A Writer adds records to a snapshot.
type Writer struct{ *snapshot.Writer }

var errRunning = errors.New("a machine cannot be saved while one of its tasks runs")

// Snapshot saves the machine, and the records that write adds.
func (m *Machine) Snapshot(write func(*Writer)) ([]byte, error) {
	if m.running != nil {
		return nil, errRunning
	}
	return snapshot.Write(m.config.Limits.Snapshot, 2*len(m.tasks), func(to *snapshot.Writer) {
		w := &Writer{to}
		m.writeGlobals(w)
		write(w)
	})
}

// writeGlobals writes the machine's own records.
func (m *Machine) writeGlobals(w *Writer) {
	w.Int(m.Key())
	count := 0
	for name, v := range m.globals.All() {
		if !m.isHoisted(name.Text(), v.Cell().V) {
			count++
		}
	}
	w.Count(count)
	for name, v := range m.globals.All() {
		if !m.isHoisted(name.Text(), v.Cell().V) {
			w.Text(name.Text())
			w.Value(v.Cell().V)
		}
	}
	w.Count(m.states.Len())
	for name, state := range m.states.All() {
		w.Text(name.Text())
		w.Value(state)
	}
}

// isHoisted reports whether v is what the name would be made into again.
func (n *namespace) isHoisted(name string, v value.Value) bool {
	fn := v.Func()
	if fn == nil || fn.Unit != n.unit {
		return false
	}
	g, hoisted := n.program.hoisted[name]
	return hoisted && g.Kind == bytecode.GlobalFunc && g.Func == fn.Code.Index
}

// Task writes a task, which may be nil.
func (w *Writer) Task(t *Task) {
	if t == nil {
		w.Count(0)
		return
	}
	w.Count(int(t.status) + 1)
	w.Value(t.result)
	if t.status == ended {
		return
	}
	w.Bool(t.entering)
	w.Text(t.sequel)
	w.Int(int64(t.origin.Line))
	if t.origin.Line != 0 {
		w.Text(t.origin.File)
		w.Text(t.origin.Function)
	}
	if e, ok := errors.AsType[*builtin.Exception](t.pending); ok {
		w.Count(exceptionPending)
		w.Value(e.Value)
	} else if t.pending != nil {
		w.Count(errorPending)
		w.Text(t.pending.Error())
	} else {
		w.Count(nothingPending)
	}
	w.Count(len(t.frames))
	for _, f := range t.frames {
		w.Value(f.fn.Value())
		w.Value(f.this.Value())
		w.Value(f.scope.Value())
		w.Count(f.pc)
		w.Count(int(f.then))
	}
	for i := range t.frames {
		for _, v := range t.liveRegisters(i) {
			w.Value(v)
		}
	}
}

// A Reader reads records from a snapshot.
type Reader struct {
	*snapshot.Reader
	machine *Machine
}

// A linker gives a snapshot the code and the native values that it names.
type linker struct {
	machine  *Machine
	programs func(key int64) (*Program, error)
	older    []*value.Unit // the versions besides the machine's own
	// unavailable is the error of programs, for which the snapshot is not to blame.
	unavailable error
}

// Restore makes a machine from a snapshot, and lets read take the host's records.
func Restore(data []byte, programs func(key int64) (*Program, error), config Config, read func(*Reader)) (*Machine, error) {
	m := newMachine(config)
	l := &linker{machine: m, programs: programs}
	r := &Reader{new(snapshot.NewReader(data, l)), m}
	r.readMachine(read)
	switch err := r.Finish(); {
	case l.unavailable != nil:
		return nil, l.unavailable
	case err != nil:
		return nil, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	// An empty table is the most memory that so few bytes can stand for.
	m.used += len(data) * value.TableSize / 5
	if err := m.reserveRestored(); err != nil {
		return nil, err
	}
	return m, nil
}

// readMachine reads the machine's own records, and lets read take the host's.
func (r *Reader) readMachine(read func(*Reader)) {
	r.Script()
	if r.Err() != nil {
		return
	}
	for i := r.Count(); i > 0 && r.Err() == nil; i-- {
		r.machine.setGlobal(r.Text(), r.Value())
	}
	for i := r.Count(); i > 0 && r.Err() == nil; i-- {
		r.machine.states.SetField(r.Text(), r.Value())
	}
	read(r)
}

// reserveRestored reserves memory for what has been read. It lets that pass the limit, which may have been lowered since.
func (m *Machine) reserveRestored() error {
	if m.used <= m.nextCount {
		return nil
	}
	if m.used > m.nextSurvey {
		m.measure()
	}
	return m.reserveAhead()
}

// Script takes the first key that it is given for that of the machine's program.
func (l *linker) Script(key int64) (*value.Unit, error) {
	m := l.machine
	if m.unit != nil && m.unit.Key == key {
		return m.unit, nil
	}
	for _, unit := range l.older {
		if unit.Key == key {
			return unit, nil
		}
	}
	p, err := l.programs(key)
	if err != nil {
		l.unavailable = err
		return nil, err
	}
	unit := p.instance(key)
	if m.unit == nil {
		m.program, m.unit = p, unit
	} else {
		l.older, m.older = append(l.older, unit), append(m.older, p)
	}
	return unit, nil
}

func (l *linker) Evaluated(code *bytecode.Unit) *value.Unit { return textInstance(code) }

func (l *linker) Native(typeName string, saved []value.Value) (value.Native, error) {
	codec := l.machine.program.library.Codecs[typeName]
	if codec == nil {
		return nil, errors.New("this program has no such type; run a newer release")
	}
	if codec.Saves != 0 && len(saved) != codec.Saves {
		return nil, builtin.ErrDamaged
	}
	return codec.Restore(l.machine.Host(), saved)
}

// Fail makes [Restore] fail.
func (r *Reader) Fail(reason string) { r.Reader.Fail("%s", reason) }

// Task reads a task, or nil.
func (r *Reader) Task() *Task {
	stored := r.Below(int(ended) + 2)
	if stored == 0 {
		return nil
	}
	t := r.machine.newTask()
	t.status, t.result = status(stored-1), r.Value()
	if t.status == ended {
		t.end()
		return t
	}
	t.entering, t.sequel = r.Bool(), r.Text()
	t.origin.Line = int(r.Int())
	if t.origin.Line != 0 {
		t.origin.File, t.origin.Function = r.Text(), r.Text()
	}
	switch r.Below(errorPending + 1) {
	case exceptionPending:
		t.pending = throwing(r.Value())
	case errorPending:
		t.pending = errors.New(r.Text())
	}
	if !r.frames(t) {
		r.Fail("a task's calls do not fit its code")
		t.end()
		return t
	}
	for i := range t.frames {
		registers := t.liveRegisters(i)
		for n := range registers {
			registers[n] = r.Value()
		}
	}
	return t
}

// frames reads a task's frames, and reports whether they are sound.
func (r *Reader) frames(t *Task) bool {
	count, size := r.Count(), 0
	t.frames = make([]frame, 0, count)
	for range count {
		f := frame{fn: r.Value().Func(), this: r.Table(), scope: r.Table()}
		if f.fn == nil {
			return false
		}
		f.pc, f.then = r.Below(len(f.fn.Code.Code)), continuation(r.Below(int(continuations)))
		if len(t.frames) > 0 {
			if !t.top().awaits(f.then) {
				return false
			}
			f.base = t.top().calleeBase(f.then)
		}
		if f.base > r.Left()+len(t.frames) { // each register below it takes a byte
			return false
		}
		t.frames, size = append(t.frames, f), max(size, f.end())
	}
	t.stack = make([]value.Value, size+8)
	if count == 0 {
		return t.status == ready && t.pending != nil
	}
	return r.Err() == nil && (t.status != waiting || t.top().awaits(store))
}

// awaits reports whether f's last instruction is one that can take a callee's result in that way.
func (f *frame) awaits(then continuation) bool {
	if f.pc == 0 {
		return false
	}
	switch then {
	case store, stepBuiltin:
		return f.last().IsCall()
	case finishOperator:
		return f.last().UsesA()
	}
	return true
}
