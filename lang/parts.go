package lang

import (
	"github.com/bose-workflow/bose/internal/parts"
	"github.com/bose-workflow/bose/lang/internal/vm"
)

// Parts is the side of a machine by which BOSE's engine keeps it in a tree of records, so that a turn
// reads and writes only what it touches. Other hosts use [Machine.Snapshot].
//
// While a machine has a tree, whatever looks at one of its values may panic with a [parts.Fault].
// The host keeps records of its own in the tree, under keys that do not start with "o".
type Parts vm.Machine

// Parts gives that side of m.
func (m *Machine) Parts() *Parts { return (*Parts)(m) }

func (p *Parts) vm() vm.Parts { return (*vm.Machine)(p).Parts() }

// RestoreParts is [Restore] for what [parts.Open] gave. It reads only the globals.
func RestoreParts(tree *parts.Tree, top []byte, programs func(key int64) (*Program, error), config Config, read func(*Reader)) (*Machine, error) {
	m, err := vm.RestoreParts(tree, top, codeOf(programs), config.forMachine(), func(r *vm.Reader) { read((*Reader)(r)) })
	return (*Machine)(m), err
}

// Tree gives the machine's tree, or nil.
func (p *Parts) Tree() *parts.Tree { return p.vm().Tree() }

// Enter gives an empty tree to a machine that has none.
func (p *Parts) Enter() error { return p.vm().Enter() }

// Leave reads all that the values in memory refer to, and lets go of the tree. The host reads its own records first.
func (p *Parts) Leave() error { return p.vm().Leave() }

// Record gives what write writes, for the host to put in the tree before [Parts.Save].
func (p *Parts) Record(write func(*Writer)) []byte {
	return p.vm().Record(func(w *vm.Writer) { write((*Writer)(w)) })
}

// Read lets read take such a record. A task in it must be read only once.
func (p *Parts) Read(record []byte, read func(*Reader)) {
	p.vm().Read(record, func(r *vm.Reader) { read((*Reader)(r)) })
}

// Save is [Machine.Snapshot] for a machine that has a tree. After an error it has to leave that tree.
func (p *Parts) Save(write func(*Writer)) (parts.Saved, error) {
	return p.vm().Save(func(w *vm.Writer) { write((*Writer)(w)) })
}

// InParts says that v is a container into which nothing has looked since the machine was restored from parts.
func (v Value) InParts() bool { return v.v.RawTable().Stored().IsUnread() }
