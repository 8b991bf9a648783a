package scheduler

import (
	"errors"
	"slices"

	"github.com/bose-workflow/bose/internal/engine/state"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/parts"
	"github.com/bose-workflow/bose/lang"
)

// saver restores and saves a process, and decides whether its snapshot is whole or in parts.
type saver struct {
	process   *Process
	stored    model.Stored
	partsFrom int
	// parts is how the latest save differs from the store. It is nil before one, and after one that is whole.
	parts *model.Parts
	// tree is that of the latest restore. A turn that goes back after a failure reuses what it has read.
	tree *parts.Tree
}

func (sv *saver) restore(snapshot []byte, programs func(int64) (*lang.Program, error), config lang.Config) (err error) {
	p := sv.process
	if !parts.IsMark(snapshot) && !parts.IsBundle(snapshot) {
		p.Machine, err = lang.Restore(snapshot, programs, config, p.State.Snapshot().Read)
		return err
	}
	var written map[int64][]byte
	if sv.parts != nil {
		written = sv.parts.Written
	}
	tree, top, err := parts.Open(snapshot, written, sv.readParts)
	if err != nil {
		return err
	}
	if sv.tree != nil {
		tree.Reuse(sv.tree)
	}
	sv.tree = tree
	machine, err := lang.RestoreParts(tree, top, programs, config, p.State.Snapshot().ReadHead)
	if err != nil {
		return err
	}
	p.Machine = machine
	p.State.Snapshot().UseParts(machine.Parts())
	if parts.IsBundle(snapshot) { // so that nothing which looks at a copy has to expect a fault
		return p.ReadAll()
	}
	return nil
}

func (sv *saver) readParts(numbers []int64) (map[int64][]byte, error) {
	if sv.stored == nil {
		return nil, errors.New("its snapshot is in parts, which were not read with it")
	}
	found, err := sv.stored.Parts(numbers)
	return found, sv.process.Peers.noteError(err)
}

// ReadAll brings all of a process that is in parts into memory. Its next save then writes all of it.
func (p *Process) ReadAll() (err error) {
	defer parts.Catch(&err)
	if p.Machine == nil {
		return nil
	}
	p.State.All()
	return p.Machine.Parts().Leave()
}

// Turns counts the turns that the process has had before this one.
func (p *Process) Turns() int64 { return p.Subprocesses.triggers.in.Process.Turn }

// save writes only what has changed if it can. Otherwise it writes all that the process can
// still reach, which is how parts lose their garbage, and how a process that has shrunk becomes whole again.
func (sv *saver) save() ([]byte, error) {
	p := sv.process
	machine, checkpoints := p.Machine.Parts(), p.Commits.passed
	p.Commits.passed = 0
	if machine.Tree() != nil {
		saved, err := p.State.Snapshot().SaveParts(machine)
		if err == nil && !saved.Worn {
			return sv.keep(saved, sv.parts != nil && sv.parts.Fresh), nil
		}
		// An error may have been one of garbage. If not, it comes again below.
		if err := p.ReadAll(); err != nil {
			return nil, err
		}
	}
	sv.parts = nil
	whole, err := p.Machine.Snapshot(p.State.Snapshot().Write)
	if err != nil || sv.staysWhole(len(whole), checkpoints) {
		return whole, err
	}
	saved, err := sv.saveFresh()
	switch {
	case err == nil:
		return sv.keep(saved, true), nil
	case len(whole) <= p.Limits.OneValue(): // parts take more room, and must not put a process over its limit
		return whole, machine.Leave()
	}
	return nil, err
}

// staysWhole says whether a snapshot is too small for parts. It may be larger while a process is among many checkpoints,
// since the next turn reads each of their subprocesses, which is far quicker from a whole one.
func (sv *saver) staysWhole(size, checkpoints int) bool {
	const worthAsMuch = 128 // checkpoints, as partsFrom
	if sv.partsFrom == 0 || size < sv.partsFrom {
		return true
	}
	atCheckpoint := func(s *state.Subprocess) bool { return s.Alive() && s.Wait.Kind == model.WaitCheckpoint }
	return size < checkpoints/worthAsMuch*sv.partsFrom && size <= sv.process.Limits.OneValue() && slices.ContainsFunc(sv.process.State.All(), atCheckpoint)
}

func (sv *saver) saveFresh() (parts.Saved, error) {
	p := sv.process
	if err := p.Machine.Parts().Enter(); err != nil {
		return parts.Saved{}, err
	}
	p.State.Snapshot().EnterParts()
	return p.State.Snapshot().SaveParts(p.Machine.Parts())
}

func (sv *saver) keep(saved parts.Saved, fresh bool) (mark []byte) {
	sv.parts = &model.Parts{Fresh: fresh, Written: saved.Written, Size: saved.Size}
	return saved.Mark
}
