package value

import (
	"hash/maphash"
	"math/bits"
)

// hashPart holds the keys of a table that is not a run. keys runs parallel to
// the table's vals; a deleted entry leaves undef in both until the table is
// repacked. The keys at head and at the end are never deleted ones.
type hashPart struct {
	keys []Value
	// slots is an open-addressed index with linear probing, nil while the
	// table is small enough to scan. A slot is 0, or a key's 32-bit hash above
	// its position plus one. With the hash at hand, a probe seldom touches a
	// key, and growing hashes nothing again.
	slots []uint64
	head  int
	live  int
}

// smallHash is the most keys that are scanned without an index.
const smallHash = 8

var seed = maphash.MakeSeed()

func hashKey(key Value) uint32 {
	if key.IsInt() {
		return uint32(maphash.Comparable(seed, key.bits))
	}
	return uint32(maphash.String(seed, key.rawText()))
}

// sameKey compares a stored key, which may be a deleted one, with a converted key.
func sameKey(stored, key Value) bool {
	if stored.bits != key.bits {
		return false
	}
	return stored.ptr == key.ptr || !stored.IsInt() && !key.IsInt() && stored.rawText() == key.rawText()
}

func slotFor(hash uint32, position int) uint64 { return uint64(hash)<<32 | uint64(position+1) }

func positionIn(slot uint64) int { return int(uint32(slot)) - 1 }

// probe gives the slot that holds key, or else the empty one where it belongs.
func (h *hashPart) probe(key Value, hash uint32) int {
	mask := len(h.slots) - 1
	for i := int(hash) & mask; ; i = (i + 1) & mask {
		slot := h.slots[i]
		if slot == 0 || uint32(slot>>32) == hash && sameKey(h.keys[positionIn(slot)], key) {
			return i
		}
	}
}

func (h *hashPart) find(key Value) int {
	if h.slots != nil {
		return positionIn(h.slots[h.probe(key, hashKey(key))])
	}
	for i, stored := range h.keys {
		if sameKey(stored, key) {
			return i
		}
	}
	return -1
}

// findOrAppend gives key's position, or appends it and gives -1.
func (h *hashPart) findOrAppend(key Value) int {
	if h.slots == nil {
		if i := h.find(key); i >= 0 {
			return i
		}
	} else {
		hash := hashKey(key)
		i := h.probe(key, hash)
		if h.slots[i] != 0 {
			return positionIn(h.slots[i])
		}
		h.slots[i] = slotFor(hash, len(h.keys))
	}
	h.keys = append(grown(h.keys), key)
	h.added()
	return -1
}

// prepend puts a new key in the free position before head, and gives that.
func (h *hashPart) prepend(key Value) int {
	h.head--
	h.keys[h.head] = key
	if h.slots != nil {
		h.place(slotFor(hashKey(key), h.head))
	}
	h.added()
	return h.head
}

// added counts a new key, and keeps the index at most half full.
func (h *hashPart) added() {
	h.live++
	switch {
	case h.slots == nil:
		h.index()
	case 2*h.live > len(h.slots):
		old := h.slots
		h.slots = make([]uint64, 2*len(old))
		for _, slot := range old {
			if slot != 0 {
				h.place(slot)
			}
		}
	}
}

func (h *hashPart) place(slot uint64) {
	mask := len(h.slots) - 1
	i := int(slot>>32) & mask
	for h.slots[i] != 0 {
		i = (i + 1) & mask
	}
	h.slots[i] = slot
}

// index builds slots from keys, unless they are few.
func (h *hashPart) index() {
	if len(h.keys) <= smallHash {
		return
	}
	h.slots = make([]uint64, 2<<bits.Len(uint(h.live)))
	for i, key := range h.keys {
		if !key.IsZero() {
			h.place(slotFor(hashKey(key), i))
		}
	}
}

func (h *hashPart) remove(position int) {
	if h.slots != nil {
		key := h.keys[position]
		h.vacate(h.probe(key, hashKey(key)))
	}
	h.keys[position] = Undef
	h.live--
	for len(h.keys) > 0 && h.keys[len(h.keys)-1].IsZero() {
		h.keys = h.keys[:len(h.keys)-1]
	}
	h.head = min(h.head, len(h.keys))
	for h.head < len(h.keys) && h.keys[h.head].IsZero() {
		h.head++
	}
}

// vacate empties a slot, and moves back the later ones that probed past it.
func (h *hashPart) vacate(hole int) {
	mask := len(h.slots) - 1
	for i := (hole + 1) & mask; h.slots[i] != 0; i = (i + 1) & mask {
		if home := int(h.slots[i] >> 32); (i-home)&mask >= (i-hole)&mask {
			h.slots[hole], hole = h.slots[i], i
		}
	}
	h.slots[hole] = 0
}

func (h *hashPart) swap(i, j int) {
	a, b := h.keys[i], h.keys[j]
	if h.slots != nil {
		hashA, hashB := hashKey(a), hashKey(b)
		slotA, slotB := h.probe(a, hashA), h.probe(b, hashB)
		h.slots[slotA], h.slots[slotB] = slotFor(hashA, j), slotFor(hashB, i)
	}
	h.keys[i], h.keys[j] = b, a
}

func (t *Table) becomeHash() {
	if t.hash == nil {
		t.repack(0)
	}
}

// repack makes t a hash with no deleted entries, and room free positions
// before the first.
func (t *Table) repack(room int) {
	size := room + t.Len()
	h := &hashPart{keys: make([]Value, room, size), head: room, live: t.Len()}
	vals := make([]Value, room, size)
	for key, v := range t.All() {
		h.keys, vals = append(h.keys, key), append(vals, v)
	}
	h.index()
	t.vals, t.hash, t.first = vals, h, 0
}
