package parts

import (
	"bytes"
	"maps"
)

const (
	// partSize is the most that a part holds, unless one record is larger. With its key, it fits a page of SQLite.
	partSize = 3900
	// mostChanges is the size at which the changes move from the head into the tree.
	mostChanges = 3000
)

// counts are what the head knows of the tree as a whole.
type counts struct {
	last  int64 // the highest number that a part has had
	bytes int   // of all parts but the head
	// firstSize is the tree's size at its first save, and wear is the bytes of all changes since.
	firstSize, wear int
}

// A Saved is a tree as of one save.
type Saved struct {
	// Mark goes in the process's row.
	Mark []byte
	// Written holds the parts that differ from the source's. Nil stands for one that is removed.
	Written map[int64][]byte
	// Size counts the bytes of all parts, whether or not they have changed.
	Size int
	// Worn says that the tree has doubled, or been rewritten many times over, since its first save. Records
	// that nothing refers to any more are never removed, so the caller should now make a new tree. That
	// costs no more than a share of the work which has led to it.
	Worn bool
}

// Save gives what is to be stored. top is the caller's own record, which [Open] gives back. The tree may be used further.
func (t *Tree) Save(top []byte) Saved {
	t.written = maps.Clone(t.written) // an earlier Saved has the old map
	if t.written == nil {
		t.written = map[int64][]byte{}
	}
	changes, size := make([]entry, 0, len(t.changes)), 0
	for _, key := range t.changedKeys() {
		changes = append(changes, entry{key, t.changes[key]})
		size += changes[len(changes)-1].size()
	}
	if size > mostChanges {
		t.flush(changes)
		changes, size, t.changes, t.sorted = nil, 0, map[string][]byte{}, nil
	}
	size += t.bytes + len(top)
	if t.firstSize == 0 {
		t.firstSize, t.wear = size, 0
	}
	head := t.formatHead(top, changes)
	t.written[headPart] = head
	const slack = 4 * partSize
	return Saved{markOf(head), t.written, t.bytes + len(head), size > 2*t.firstSize+slack || t.wear > 16*(t.firstSize+slack)}
}

// flush moves changes, which are in order, into the tree.
func (t *Tree) flush(changes []entry) {
	top := t.top()
	links := t.merge(t.root.number, top, changes)
	for level := top.level + 1; len(links) > 1; level++ {
		links = t.write(0, level, links)
	}
	t.root = link{}
	if len(links) == 1 {
		t.root = parseLink(links[0].record)
	}
}

// merge applies changes beneath the node n, which is in the part of that number. It gives links to the nodes that replace n.
func (t *Tree) merge(number int64, n *node, changes []entry) []entry {
	merged := make([]entry, 0, len(n.entries)+1)
	for i, e := range n.entries {
		if n.level == 0 {
			for ; len(changes) > 0 && changes[0].key < e.key; changes = changes[1:] {
				merged = appendLive(merged, changes[0])
			}
			if len(changes) > 0 && changes[0].key == e.key {
				e, changes = changes[0], changes[1:]
			}
			merged = appendLive(merged, e)
			continue
		}
		own := 0
		for own < len(changes) && (i == len(n.entries)-1 || changes[own].key < n.entries[i+1].key) {
			own++
		}
		if own == 0 {
			merged = append(merged, e)
		} else {
			merged = append(merged, t.merge(parseLink(e.record).number, t.child(n, i), changes[:own])...)
			changes = changes[own:]
		}
	}
	for _, e := range changes {
		merged = appendLive(merged, e)
	}
	t.bytes -= n.size
	if number != 0 && len(merged) == 0 {
		t.written[number] = nil
	}
	return t.write(number, n.level, merged)
}

func appendLive(entries []entry, e entry) []entry {
	if e.record == nil {
		return entries
	}
	return append(entries, e)
}

// write spreads entries evenly over as few parts as will hold them, and gives links to those.
// The first takes number, unless that is 0.
func (t *Tree) write(number int64, level int, entries []entry) (links []entry) {
	total := 0
	for _, e := range entries {
		total += e.size()
	}
	even := total / (total/partSize + 1)
	// A node of links takes at least two, or the tree could grow upwards for ever.
	least := min(level+1, 2)
	for len(entries) > 0 {
		count, size := 0, 0
		for count < len(entries) && (count < least || size <= even && size+entries[count].size() <= partSize) {
			size += entries[count].size()
			count++
		}
		if number == 0 {
			t.last++
			number = t.last
		}
		data := appendEntries(append(make([]byte, 0, size+16), byte(level)), entries[:count])
		l := linkTo(number, data)
		t.nodes[l] = &node{level, entries[:count:count], len(data)}
		t.written[number] = data
		t.bytes += len(data)
		links = append(links, entry{entries[0].key, l.format()})
		entries, number = entries[count:], 0
	}
	return links
}

// Open gives the tree that a mark stands for, and the record that was passed to [Tree.Save]. Parts in
// written go before those of source. In place of a mark it takes a bundle, and then needs neither.
func Open(snapshot []byte, written map[int64][]byte, source Source) (t *Tree, top []byte, err error) {
	defer Catch(&err)
	t = New()
	t.source, t.written = source, written
	if IsBundle(snapshot) {
		all := parseBundle(snapshot)
		t.source, t.written = func([]int64) (map[int64][]byte, error) { return all, nil }, nil
	}
	head := t.fetch([]int64{headPart})[headPart]
	switch {
	case head == nil:
		Damaged("its first part is missing")
	case !IsBundle(snapshot) && !bytes.Equal(snapshot, markOf(head)):
		Damaged("its first part is not the one that was saved")
	}
	return t, t.parseHead(head), nil
}
