// Package parts keeps a large snapshot as an ordered map from keys to records, which is stored in
// parts of a few KiB. A turn reads only the parts that it looks into, and writes only those that it changes.
//
// The map is a B+ tree with one node in each part. Part 0, the head, holds the latest changes, which
// move into the tree once there are enough of them. The process's row holds a mark, which is the checksum
// of the head, and each part has the checksums of those beneath it. So a part that is lost, damaged or
// left from another turn is noticed. What the records mean is left to the callers.
package parts

import (
	"fmt"
	"iter"
	"slices"
	"strings"
)

// A Source gives stored parts by their numbers. It leaves out one that does not exist.
type Source func(numbers []int64) (map[int64][]byte, error)

// A Fault says that a part could not be read, or makes no sense. The methods of a [Tree] panic with
// it, because any look at a value may read a part, also where there is no error to return.
type Fault struct{ Err error }

func (f *Fault) Error() string { return f.Err.Error() }
func (f *Fault) Unwrap() error { return f.Err }

// Damaged panics with the Fault of a part or a record that makes no sense.
func Damaged(format string, args ...any) {
	panic(&Fault{fmt.Errorf("the snapshot is damaged: "+format, args...)})
}

// Catch is deferred, and turns a Fault into an error.
func Catch(err *error) {
	switch r := recover().(type) {
	case nil:
	case *Fault:
		*err = r
	default:
		panic(r)
	}
}

// An entry is a record under its key. Among changes, one with no record removes the key.
type entry struct {
	key    string
	record []byte
}

func (e entry) size() int { return len(e.key) + len(e.record) + 2 }

// A node is what one part holds. Above level 0, each record is a link to the node whose keys start at that key.
type node struct {
	level   int
	entries []entry
	size    int // of its part
}

// find gives the place of the first entry whose key is not less than key.
func (n *node) find(key string) (int, bool) {
	return slices.BinarySearchFunc(n.entries, key, func(e entry, key string) int { return strings.Compare(e.key, key) })
}

// childFor gives the place of the link beneath which key belongs.
func (n *node) childFor(key string) int {
	i, found := n.find(key)
	if found {
		return i
	}
	return max(i-1, 0)
}

// A Tree is the map of one process, for the length of a turn.
type Tree struct {
	source Source
	nodes  map[link]*node // those that were read or written
	// written holds the parts that differ from the source's. Nil stands for one that is removed.
	written map[int64][]byte
	counts
	root link // the zero link if all records are among the changes

	changes map[string][]byte
	// sorted and unsorted hold the keys of changes between them.
	sorted, unsorted []string
}

// New makes an empty tree.
func New() *Tree { return &Tree{nodes: map[link]*node{}, changes: map[string][]byte{}} }

// Reuse spares t the reading of the parts that an earlier tree of the same process has read.
func (t *Tree) Reuse(earlier *Tree) { t.nodes = earlier.nodes }

// Get gives the record under a key, or nil. The caller must not change it.
func (t *Tree) Get(key string) []byte {
	if record, changed := t.changes[key]; changed {
		return record
	}
	n := t.top()
	for n.level > 0 {
		n = t.child(n, n.childFor(key))
	}
	if i, found := n.find(key); found {
		return n.entries[i].record
	}
	return nil
}

// Put keeps a record, which must not be empty, under a key. It reads nothing.
func (t *Tree) Put(key string, record []byte) {
	if _, changed := t.changes[key]; !changed {
		t.unsorted = append(t.unsorted, key)
	}
	t.changes[key] = record
	t.wear += entry{key, record}.size()
}

// Delete removes a key, if it is there.
func (t *Tree) Delete(key string) { t.Put(key, nil) }

// Next gives the first record whose key starts with prefix and is greater than after. The key is "" if there is none.
func (t *Tree) Next(prefix, after string) (key string, record []byte) {
	from := max(prefix, after+"\x00")
	for {
		e := t.seek(t.top(), from)
		keys := t.changedKeys()
		if i, _ := slices.BinarySearch(keys, from); i < len(keys) && (e.key == "" || keys[i] <= e.key) {
			e = entry{keys[i], t.changes[keys[i]]}
		}
		switch {
		case e.key == "" || !strings.HasPrefix(e.key, prefix):
			return "", nil
		case e.record != nil:
			return e.key, e.record
		}
		from = e.key + "\x00"
	}
}

// Under visits the records whose keys start with prefix, in order. The tree may change meanwhile.
func (t *Tree) Under(prefix string) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		key, record := t.Next(prefix, "")
		for key != "" && yield(key, record) {
			key, record = t.Next(prefix, key)
		}
	}
}

// seek gives the first entry beneath n whose key is not less than from, or the zero entry.
func (t *Tree) seek(n *node, from string) entry {
	if n.level == 0 {
		if i, _ := n.find(from); i < len(n.entries) {
			return n.entries[i]
		}
		return entry{}
	}
	for i := n.childFor(from); i < len(n.entries); i++ {
		if e := t.seek(t.child(n, i), from); e.key != "" {
			return e
		}
	}
	return entry{}
}

// changedKeys gives the keys of the changes in order.
func (t *Tree) changedKeys() []string {
	const worthSorting = 16
	if len(t.unsorted) > worthSorting {
		t.sorted = append(t.sorted, t.unsorted...)
		slices.Sort(t.sorted)
	} else {
		for _, key := range t.unsorted {
			i, _ := slices.BinarySearch(t.sorted, key)
			t.sorted = slices.Insert(t.sorted, i, key)
		}
	}
	t.unsorted = t.unsorted[:0]
	return t.sorted
}

var emptyLeaf node

func (t *Tree) top() *node {
	if t.root.number == 0 {
		return &emptyLeaf
	}
	if t.nodes[t.root] == nil {
		t.read([]link{t.root})
	}
	return t.nodes[t.root]
}

// mostAhead bounds how many parts are read before they are needed.
const mostAhead = 64

// child gives the node beneath entry i of n. It reads as many neighbours ahead
// as were read just before it, so that a long walk takes few questions to the store.
func (t *Tree) child(n *node, i int) *node {
	wanted := parseLink(n.entries[i].record)
	if t.nodes[wanted] == nil {
		links := []link{wanted}
		for step := 1; step <= min(i, len(n.entries)-1-i, mostAhead) && t.nodes[parseLink(n.entries[i-step].record)] != nil; step++ {
			if ahead := parseLink(n.entries[i+step].record); t.nodes[ahead] == nil {
				links = append(links, ahead)
			}
		}
		t.read(links)
	}
	child := t.nodes[wanted]
	if child.level != n.level-1 {
		Damaged("part %d is in the wrong place", wanted.number)
	}
	return child
}

func (t *Tree) read(links []link) {
	numbers := make([]int64, len(links))
	for i, l := range links {
		numbers[i] = l.number
	}
	found := t.fetch(numbers)
	for _, l := range links {
		t.nodes[l] = parseNode(l.check(found[l.number]))
	}
}

// fetch gives parts as they are after the saves so far.
func (t *Tree) fetch(numbers []int64) map[int64][]byte {
	found := make(map[int64][]byte, len(numbers))
	var stored []int64
	for _, number := range numbers {
		if data, changed := t.written[number]; changed {
			found[number] = data
		} else {
			stored = append(stored, number)
		}
	}
	if len(stored) == 0 {
		return found
	}
	read, err := t.source(stored)
	if err != nil {
		panic(&Fault{err})
	}
	for _, number := range stored {
		found[number] = read[number]
	}
	return found
}
