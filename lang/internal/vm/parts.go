package vm

import (
	"github.com/bose-workflow/bose/internal/parts"
	"github.com/bose-workflow/bose/lang/internal/snapshot"
)

// RestoreParts is [Restore] for a snapshot in parts, of which it reads only the globals. top is what
// [Parts.Save] passed to the tree. From then on, whatever looks at a value may panic with a [parts.Fault].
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
	m.Parts().Read(top, func(r *Reader) { r.readMachine(read) })
	return m, nil
}

// Parts is the side of a machine that keeps it in a tree of records.
type Parts struct{ m *Machine }

// Parts gives that side of m.
func (m *Machine) Parts() Parts { return Parts{m} }

// Tree gives the tree that holds the machine's values, or nil if there is none.
func (p Parts) Tree() *parts.Tree {
	if p.m.parts == nil {
		return nil
	}
	return p.m.parts.Tree()
}

// Read lets read take what [Parts.Record] gave in an earlier turn.
func (p Parts) Read(record []byte, read func(*Reader)) {
	p.m.parts.Read(record, func(r *snapshot.Reader) { read(&Reader{r, p.m}) })
}

// Leave reads all the values that those in memory refer to, and lets go of the tree.
func (p Parts) Leave() error {
	if p.m.parts == nil {
		return nil
	}
	if err := p.m.parts.ReadAll(p.m.reserveRestored); err != nil {
		return err
	}
	p.m.parts = nil
	return nil
}

// Enter gives an empty tree to a machine that has none. It fails if the machine's data is over the
// memory limit, which no single turn of a machine in parts can tell.
func (p Parts) Enter() error {
	m := p.m
	if m.used > m.nextSurvey || m.used > m.config.Limits.Memory {
		m.measure()
		if err := m.checkLimit(); err != nil {
			return err
		}
	}
	m.parts = snapshot.NewHeap(parts.New(), nil, nil)
	return nil
}

// Record gives what write writes, for the host to put in the tree before [Parts.Save].
func (p Parts) Record(write func(*Writer)) []byte {
	return p.m.parts.Record(func(w *snapshot.Writer) { write(&Writer{w}) })
}

// Save saves the globals, the records that write adds, and the values in memory that are new or have changed.
func (p Parts) Save(write func(*Writer)) (parts.Saved, error) {
	m := p.m
	if m.running != nil {
		return parts.Saved{}, errRunning
	}
	top := p.Record(func(w *Writer) {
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
