package lang

import "github.com/bose-workflow/bose/lang/internal/vm"

// ErrDamaged is in the error of [Restore] for data that is not a sound snapshot.
var ErrDamaged = vm.ErrDamaged

// Snapshot saves the machine's globals, and the records that write adds, with
// all that they refer to. Values stay shared between the two. A task that write
// leaves out is not saved. No task may be running.
func (m *Machine) Snapshot(write func(*Writer)) ([]byte, error) {
	return m.vm().Snapshot(func(w *vm.Writer) { write((*Writer)(w)) })
}

// Restore makes a machine from a snapshot. programs gives the program for a key
// that was given to [NewMachine] or [Machine.Upgrade].
//
// read must read the records in the order in which they were written. It may
// keep the values and tasks, but not use them until Restore has succeeded.
func Restore(data []byte, programs func(key int64) (*Program, error), config Config, read func(*Reader)) (*Machine, error) {
	m, err := vm.Restore(data, codeOf(programs), config.forMachine(), func(r *vm.Reader) { read((*Reader)(r)) })
	return (*Machine)(m), err
}

func codeOf(programs func(key int64) (*Program, error)) func(key int64) (*vm.Program, error) {
	return func(key int64) (*vm.Program, error) {
		p, err := programs(key)
		if err != nil {
			return nil, err
		}
		return p.code, nil
	}
}

// A Writer adds the host's records to a snapshot. [Machine.Snapshot] reports
// any error.
type Writer vm.Writer

// Int writes an integer. Small ones take one byte.
func (w *Writer) Int(n int64) { (*vm.Writer)(w).Int(n) }

// Bool writes a flag.
func (w *Writer) Bool(b bool) { (*vm.Writer)(w).Bool(b) }

// Count writes how many records follow, each of which must write something.
func (w *Writer) Count(n int) { (*vm.Writer)(w).Count(n) }

// Text writes a text. One that was written before takes a byte or two.
func (w *Writer) Text(s string) { (*vm.Writer)(w).Text(s) }

// Value writes a value.
func (w *Writer) Value(v Value) { (*vm.Writer)(w).Value(v.v) }

// Task writes a task, which may be nil. Write each task once.
func (w *Writer) Task(t *Task) { (*vm.Writer)(w).Task(t.vm()) }

// A Reader reads the host's records from a snapshot. After an error it gives
// zero values, and [Restore] reports the error.
type Reader vm.Reader

// Int reads an integer.
func (r *Reader) Int() int64 { return (*vm.Reader)(r).Int() }

// Bool reads a flag.
func (r *Reader) Bool() bool { return (*vm.Reader)(r).Bool() }

// Count reads a count, which is never more than the bytes that are left.
func (r *Reader) Count() int { return (*vm.Reader)(r).Count() }

// Text reads a text.
func (r *Reader) Text() string { return (*vm.Reader)(r).Text() }

// Value reads a value.
func (r *Reader) Value() Value { return Value{(*vm.Reader)(r).Value()} }

// Task reads a task, or nil.
func (r *Reader) Task() *Task { return (*Task)((*vm.Reader)(r).Task()) }

// Fail makes [Restore] fail, for a record that makes no sense to the host.
func (r *Reader) Fail(reason string) { (*vm.Reader)(r).Fail(reason) }
