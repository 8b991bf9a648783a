package snapshot

import (
	"crypto/sha256"
	"math"
	"unsafe"

	"github.com/bose-workflow/bose/internal/parts"
	"github.com/bose-workflow/bose/lang/internal/value"
	"github.com/bose-workflow/bose/lang/internal/wire"
)

// In parts, each table, cell, native, long text and unit of evaluated text has a number, and a record
// that is written as in a whole snapshot. Values refer to it by that number, which keeps sharing and cycles.
// A function has no identity that a script can see, so it is written wherever it is held.
//
//	o                   the highest number so far
//	o NUMBER            the record. A table with more than smallTable entries has pagedShape, and
//	                    in place of its entries the lowest position and the one past the highest.
//	o NUMBER e POSITION the entry of such a table: the key, unless that is the position, and the value;
//	                    or for a text, the piece of that number
//	o NUMBER k KEY      the position of a key; a long key is replaced by its SHA-256
//
// Keys that start with any other byte are the host's.
const (
	lastKey    = "o"
	smallTable = 64
	longText   = 256
	textPiece  = 16 << 10
)

func recordKey(number int64) string { return lastKey + parts.Number(number) }

func entryKey(number, position int64) string { return recordKey(number) + "e" + parts.Number(position) }

func positionKey(number int64, key string) string {
	if len(key) >= sha256.Size {
		sum := sha256.Sum256([]byte(key))
		key = string(sum[:])
	}
	return recordKey(number) + "k" + key
}

// A Heap is the values of a snapshot in parts. It reads each when it is first needed. A save writes
// all that are in memory again, and stores those that come out changed, so no write can be missed.
type Heap struct {
	tree   *parts.Tree
	linker Linker // nil if all values are in memory
	// alloc is told of the memory that reading takes.
	alloc func(bytes int)
	last  int64

	known     []*object // those in memory
	byNumber  map[int64]*object
	numbers   map[any]int64 // by the pointer that is a value's identity, or the address of a text
	writer    Writer
	unfilled  []*object // the cells and placeholders that the records being read have named
	openReads int
}

// An object is what has a record. It is a value or a unit.
type object struct {
	number int64
	v      value.Value
	unit   *value.Unit
	// record is as the tree has it. It is nil for one that is new or unread.
	record []byte
	isNew  bool
	// paged says that the tree has entries of it.
	paged bool
}

type textAddress struct {
	data   *byte
	length int
}

func addressOf(text string) textAddress { return textAddress{unsafe.StringData(text), len(text)} }

// NewHeap gives the heap that a tree holds, which may be none yet.
func NewHeap(tree *parts.Tree, linker Linker, alloc func(bytes int)) *Heap {
	h := &Heap{tree: tree, linker: linker, alloc: alloc, byNumber: map[int64]*object{}, numbers: map[any]int64{}}
	h.writer = Writer{Writer: wire.NewRecordWriter(), limit: math.MaxInt, heap: h}
	return h
}

// Tree gives the tree that holds h.
func (h *Heap) Tree() *parts.Tree { return h.tree }

// add notes an object that has come into memory.
func (h *Heap) add(o *object, identity any) *object {
	h.known, h.byNumber[o.number], h.numbers[identity] = append(h.known, o), o, o.number
	return o
}

// InMemory visits the values that have a record, and have been named or saved.
func (h *Heap) InMemory(visit func(value.Value)) {
	for _, o := range h.known {
		visit(o.v)
	}
}

// ReadAll reads all that the values in memory refer to. They need the heap no longer afterwards. It calls
// check on the way, whose error stops it.
func (h *Heap) ReadAll(check func() error) error {
	for i := 0; i < len(h.known); i++ {
		if v := h.known[i].v; v.RawTable() != nil {
			v.RawTable().Stored().ReadAll()
		} else if v.UnreadText() != nil {
			_ = v.Text() // it keeps the text
		}
		if err := check(); err != nil {
			return err
		}
	}
	return nil
}
