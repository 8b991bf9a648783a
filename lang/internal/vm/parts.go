package vm

import (
	"github.com/bose-workflow/bose/internal/parts"
	"github.com/bose-workflow/bose/lang/internal/snapshot"
)

// RestoreParts is [Restore] for a snapshot in parts, of which it reads only the globals. top is what
// [Machine.SaveParts] passed to the tree. From then on, whatever looks at a value may panic with a [parts.Fault].
func RestoreParts(tree *parts.Tree, top []byte, programs func(key int64) (*Program, error), config Config, read func(*Reader)) (_ *Machine, err error) {
	m := newMachine(config)
	l := &linker{machine: m, programs: programs}
	defer func() {
		if l.unavailable != nil {
			err = l.unavailable
		}
	}()
	defer parts.Catch(&err)
	m.parts = snapshot.NewHeap(tree, l, func(bytes int) { m.used += bytes })
	m.ReadRecord(top, func(r *Reader) { r.readMachine(read) })
	return m, nil
}

// Parts gives the tree that holds the machine's values, or nil if there is none.
func (m *Machine) Parts() *parts.Tree {
	if m.parts == nil {
		return nil
	}
	return m.parts.Tree()
}

// ReadRecord lets read take what [Machine.Record] gave in an earlier turn.
func (m *Machine) ReadRecord(record []byte, read func(*Reader)) {
	m.parts.Read(record, func(r *snapshot.Reader) { read(&Reader{r, m}) })
}

// LeaveParts reads all the values that those in memory refer to, and lets go of the tree.
func (m *Machine) LeaveParts() error {
	if m.parts == nil {
		return nil
	}
	if err := m.parts.ReadAll(m.reserveRestored); err != nil {
		return err
	}
	m.parts = nil
	return nil
}

// EnterParts gives an empty tree to a machine that has none. It fails if the machine's data is over the
// memory limit, which no single turn of a machine in parts can tell.
func (m *Machine) EnterParts() error {
	if m.used > m.nextSurvey || m.used > m.config.Limits.Memory {
		m.measure()
		if err := m.checkLimit(); err != nil {
			return err
		}
	}
	m.parts = snapshot.NewHeap(parts.New(), nil, nil)
	return nil
}

// Record gives what write writes, for the host to put in the tree before [Machine.SaveParts].
func (m *Machine) Record(write func(*Writer)) []byte {
	return m.parts.Record(func(w *snapshot.Writer) { write(&Writer{w}) })
}

// SaveParts saves the globals, the records that write adds, and the values in memory that are new or have changed.
func (m *Machine) SaveParts(write func(*Writer)) (parts.Saved, error) {
	if m.running != nil {
		return parts.Saved{}, errRunning
	}
	top := m.Record(func(w *Writer) {
		m.writeGlobals(w)
		write(w)
	})
	if err := m.parts.Save(); err != nil {
		return parts.Saved{}, err
	}
	saved := m.parts.Tree().Save(top)
	if limit := m.config.Limits.Snapshot; saved.Size > limit {
		return parts.Saved{}, snapshot.TooLarge(saved.Size, limit, false)
	}
	return saved, nil
}
