package state

import (
	"bytes"
	"slices"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/parts"
	"github.com/bose-workflow/bose/lang"
)

// In parts, each subprocess has a record of its own, under its number in fork order. It is written as in a
// whole snapshot, but names its parent by number, counts nothing back, and in place of its targets has how
// many there are and how many of them live. The head has all else, and after that:
//
//	lastNumber live waiting (count file line version)... 0
//
// Indexes let a turn find a subprocess without reading the others. Each entry gives the number of one.
// They follow from the records alone: see indexEntries.
type index string

const (
	records       index = "P" // number
	idIndex       index = "I" // id
	childIndex    index = "C" // parent, number
	unjoinedIndex index = "U" // parent, number
	waiterIndex   index = "W" // row, wait
	receiverIndex index = "M" // length of the name, name, wait
	waitingIndex  index = "S" // number, for a wait other than a join
	joiningIndex  index = "J" // number, for a join
	restlessIndex index = "R" // number, for a wait that may need no new trigger to end
	targetIndex   index = "T" // wait, position; it gives the target
	joinerIndex   index = "E" // target, wait
)

// of gives the key, or the start of the keys, with these numbers.
func (in index) of(numbers ...int64) string {
	key := string(in)
	for _, n := range numbers {
		key += parts.Number(n)
	}
	return key
}

func receiversOf(name string) index { return index(receiverIndex.of(int64(len(name))) + name) }

type indexEntry struct {
	key    string
	number int64
}

// indexEntries gives the entries of s, without those of targets that are unread.
func (s *Subprocess) indexEntries() (entries []indexEntry) {
	add := func(wanted bool, in index, numbers ...int64) {
		if wanted {
			entries = append(entries, indexEntry{in.of(numbers...), s.number})
		}
	}
	add(!s.Forgotten, idIndex+index(s.ID))
	add(s.parent != 0, childIndex, s.parent, s.number)
	add(s.parent != 0 && !s.Adopted && !s.Joined && !s.Forgotten, unjoinedIndex, s.parent, s.number)
	if !s.Alive() || s.Runnable() {
		return entries
	}
	w := &s.Wait
	add(true, waiterIndex, int64(w.Row), int64(w.ID))
	for _, name := range w.Names {
		add(true, receiversOf(name), int64(w.ID))
	}
	add(s.waits(), waitingIndex, s.number)
	add(s.joins(), joiningIndex, s.number)
	add(s.restless(), restlessIndex, s.number)
	return s.appendTargetEntries(entries)
}

func (s *Subprocess) appendTargetEntries(entries []indexEntry) []indexEntry {
	wait := int64(s.Wait.ID)
	for i, target := range s.Wait.Targets {
		entries = append(entries, indexEntry{targetIndex.of(wait, int64(i)), target.number}, indexEntry{joinerIndex.of(target.number, wait), s.number})
	}
	return entries
}

// restless says that the wait of s may end by what has happened already. Messages are left to the mailbox.
func (s *Subprocess) restless() bool {
	switch w := &s.Wait; w.Kind {
	case model.WaitJoin:
		return w.Pending == 0
	case model.WaitSelect:
		return w.AnyTargetEnded()
	case model.WaitSleep:
		return slices.ContainsFunc(s.Kept, func(k KeptContinue) bool { return !k.Revived })
	}
	return false
}

// EnterParts prepares for [Snapshot.SaveParts] to an empty tree. All subprocesses must be in memory.
func (sn Snapshot) EnterParts() {
	for _, s := range sn.st.all {
		s.record, s.entries = nil, nil
	}
}

// SaveParts saves the machine, and puts in its tree the subprocesses that are new or have changed.
func (sn Snapshot) SaveParts(p *lang.Parts) (parts.Saved, error) {
	st := sn.st
	tree, all := p.Tree(), st.InMemory()
	// Entries are removed before any is added, since an id or a wait may have passed to another subprocess.
	entries := make([][]indexEntry, len(all))
	for i, s := range all {
		entries[i] = s.indexEntries()
		for _, e := range without(s.entries, entries[i]) {
			tree.Delete(e.key)
		}
	}
	for i, s := range all {
		if !s.Forgotten {
			s.save(p, entries[i])
		}
	}
	// A forgotten subprocess stays while it has a child, or a wait names it. Children come first.
	for i, s := range slices.Backward(all) {
		switch {
		case !s.Forgotten:
		case hasEntry(tree, childIndex.of(s.number)) || hasEntry(tree, joinerIndex.of(s.number)):
			s.save(p, entries[i])
		case s.record != nil:
			for _, e := range entries[i] {
				tree.Delete(e.key)
			}
			tree.Delete(records.of(s.number))
			s.record, s.entries = nil, nil
		}
	}
	return p.Save(func(to *lang.Writer) {
		w := writer{Writer: to, st: st, inParts: true}
		w.start()
		w.refusals()
		w.Int(st.lastNumber)
		w.Int(int64(st.live))
		w.Int(int64(st.countWaiting()))
		st.countLines().write(to)
	})
}

func (s *Subprocess) save(p *lang.Parts, entries []indexEntry) {
	for _, e := range without(entries, s.entries) {
		p.Tree().Put(e.key, []byte(parts.Number(e.number)))
	}
	record := p.Record(func(to *lang.Writer) {
		w := writer{Writer: to, st: &noCounts, inParts: true}
		w.subprocess(s)
		if s.Alive() {
			w.life(s.Life)
		}
	})
	if !bytes.Equal(record, s.record) {
		p.Tree().Put(records.of(s.number), record)
	}
	s.record, s.entries = record, entries
}

// noCounts stands in for the state in a record, which must not change when the state's counters do.
var noCounts State

func hasEntry(tree *parts.Tree, prefix string) bool {
	key, _ := tree.Next(prefix, "")
	return key != ""
}

// without gives the entries that are not among others.
func without(entries, others []indexEntry) []indexEntry {
	switch {
	case len(others) == 0:
		return entries
	case slices.Equal(entries, others):
		return nil
	}
	isOther := make(map[indexEntry]bool, len(others))
	for _, e := range others {
		isOther[e] = true
	}
	return slices.DeleteFunc(slices.Clone(entries), func(e indexEntry) bool { return isOther[e] })
}
