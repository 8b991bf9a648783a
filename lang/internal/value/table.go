package value

import (
	"iter"
	"math"
	"math/bits"
	"slices"
	"strconv"
	"unsafe"
)

// Table is SPL's one container: entries in insertion order, under keys that
// are integers or texts. It serves as array, hash, object and scope. Every
// method that takes a key converts it with [Key].
//
// A table starts as a run, whose keys count up from first and are not stored.
// Any other key, or a gap, turns it into a hash.
//
// A table from a snapshot in parts may not be in memory yet. So each method first has
// its [Stored] read as much of the table as it needs.
type Table struct {
	vals []Value
	hash *hashPart // nil in a run
	// first is the key of vals[0] in a run.
	first int64
	// next is the key that Push uses: one above every integer key used so far.
	next  int64
	extra *extra
	flags Flags
	// peak is how many bits the most entries took that t has had in its present storage.
	peak     uint8
	presence presence
	// Mark is for the VM, which notes in it that it has counted this table.
	Mark uint32
}

// Flags are a table's properties.
type Flags uint8

// The flags. Their values are part of the snapshot format.
const (
	// JSONObject marks a table that is a JSON object, whatever its keys.
	JSONObject Flags = 1 << iota
	// Placeholder marks the table that stands in for an uninitialised variable
	// passed to a function. It counts as undef until an entry is set.
	Placeholder
	// Object marks classes and their instances.
	Object
	// Unstoppable marks an exception class that `catch Exception:` lets pass.
	Unstoppable
	// Borrowed marks a scope that lends a function's locals to evaluated text.
	Borrowed
	// List marks a table that was built as a list, whose keys mean nothing: its
	// first entry came from a literal, push, unshift or a JSON array, and each
	// later one took the next integer key. Removing or moving entries keeps it.
	List
)

// NewTable makes an empty table.
func NewTable() *Table { return &Table{} }

// NewList makes a table with the keys 0 to len(items)-1. It keeps items.
func NewList(items ...Value) *Table { return &Table{vals: items, next: int64(len(items)), flags: List} }

// Value wraps t. A nil table gives undef.
func (t *Table) Value() Value {
	if t == nil {
		return Undef
	}
	return tagged(KindTable, unsafe.Pointer(t))
}

// Flags gives all of t's flags.
func (t *Table) Flags() Flags {
	t.Stored().Open()
	return t.flags
}

// Has reports whether t has the flag.
func (t *Table) Has(flag Flags) bool { return t != nil && t.Flags()&flag != 0 }

// Flag adds flags to t, and returns t.
func (t *Table) Flag(flags Flags) *Table {
	t.flags = t.Flags() | flags
	return t
}

// Key gives the form in which v is stored as a key: an integer if its text is
// that of an integer, else the text. So t[1] and t["1"] are one entry.
func Key(v Value) Value {
	if v.IsInt() {
		return v
	}
	text := v.Text()
	if text == "" || text[0] > '9' || len(text) > len("-9223372036854775808") {
		return Text(text)
	}
	digits := text
	if text[0] == '-' {
		digits = text[1:]
	}
	if digits != "" && skipDigits(digits, 0) == len(digits) && (digits[0] != '0' || text == "0") {
		if n, err := strconv.ParseInt(text, 10, 64); err == nil {
			return Int(n)
		}
	}
	return Text(text)
}

// Len counts the entries.
func (t *Table) Len() int {
	switch {
	case t == nil:
		return 0
	case t.pages() != nil:
		return t.extra.pages.Count
	case t.hash != nil:
		return t.hash.live
	}
	return len(t.vals)
}

// find gives the position in vals of a converted key, or -1. t must be whole.
func (t *Table) find(key Value) int {
	switch {
	case t == nil:
		return -1
	case t.hash != nil:
		return t.hash.find(key)
	case key.IsInt() && uint64(key.RawInt()-t.first) < uint64(len(t.vals)):
		return int(key.RawInt() - t.first)
	}
	return -1
}

// keyAt gives the key at a position, which is undef if the entry was deleted.
func (t *Table) keyAt(i int) Value {
	if t.hash != nil {
		return t.hash.keys[i]
	}
	return Int(t.first + int64(i))
}

// Get gives t's own entry under key.
func (t *Table) Get(key Value) (v Value, found bool) {
	if p := t.pages(); p != nil {
		return p.get(Key(key))
	}
	if i := t.find(Key(key)); i >= 0 {
		return t.vals[i], true
	}
	return Undef, false
}

// Field gives t's own entry under name, or undef.
func (t *Table) Field(name string) Value {
	v, _ := t.Get(Text(name))
	return v
}

// SetField is [Table.Set] for a key that is text.
func (t *Table) SetField(name string, v Value) { t.Set(Text(name), v) }

// Set overwrites the entry under key, or adds it at the end and reports so.
func (t *Table) Set(key, v Value) (added bool) {
	key = Key(key)
	if p := t.pages(); p != nil {
		return p.set(key, v)
	}
	if t.flags&List != 0 && t.Len() == 0 {
		t.flags &^= List
	}
	if t.hash == nil {
		if i := t.find(key); i >= 0 {
			t.vals[i] = v
			return false
		}
		if !key.IsInt() || key.RawInt() != t.first+int64(len(t.vals)) || key.RawInt() == math.MaxInt64 {
			t.becomeHash()
		}
	}
	if t.hash != nil {
		if i := t.hash.findOrAppend(key); i >= 0 {
			t.vals[i] = v
			return false
		}
		if !key.IsInt() || key.RawInt() != t.next {
			t.flags &^= List
		}
	}
	t.vals = append(grown(t.vals), v)
	t.used(key)
	return true
}

// grown makes room for one more item. It doubles where append would add a
// quarter, which halves the time to fill a large table.
func grown(items []Value) []Value {
	if len(items) < cap(items) {
		return items
	}
	return slices.Grow(items, max(4, min(len(items), 1<<20)))
}

func (t *Table) used(key Value) {
	t.flags &^= Placeholder
	if key.IsInt() && key.RawInt() >= t.next && key.RawInt() < math.MaxInt64 {
		t.next = key.RawInt() + 1
	}
}

// NextKey is the key that [Table.Push] would use.
func (t *Table) NextKey() int64 {
	t.Stored().Open()
	return t.next
}

// ReserveKeys makes Push use no key below next.
func (t *Table) ReserveKeys(next int64) { t.next = max(t.NextKey(), next) }

// Push adds v at the end, under the next integer key above those used so far.
// It reports false, and does nothing, if there is no such integer.
func (t *Table) Push(v Value) bool {
	if t.NextKey() == math.MaxInt64 {
		return false
	}
	if t.Len() > 0 {
		return t.Set(Int(t.next), v)
	}
	if t.hash == nil {
		t.first = t.next
	}
	t.Set(Int(t.next), v)
	t.flags |= List
	return true
}

// Unshift is like [Table.Push], but adds v at the front.
func (t *Table) Unshift(v Value) bool {
	t.Stored().ReadAll()
	if t.Len() == 0 || t.next == math.MaxInt64 {
		return t.Push(v)
	}
	t.becomeHash()
	if t.hash.head == 0 {
		t.repack(t.Len()/2 + 1)
	}
	key := Int(t.next)
	t.vals[t.hash.prepend(key)] = v
	t.used(key)
	return true
}

// Pop removes and gives the last entry's value, or undef.
func (t *Table) Pop() Value {
	if t.Len() == 0 {
		return Undef
	}
	if p := t.pages(); p != nil {
		return p.remove(p.High - 1)
	}
	return t.removeAt(len(t.vals) - 1)
}

// Shift removes and gives the first entry's value, or undef.
func (t *Table) Shift() Value {
	if t.Len() == 0 {
		return Undef
	}
	if p := t.pages(); p != nil {
		return p.remove(p.Low)
	}
	return t.removeAt(t.head())
}

// Delete removes the entry under key, if there is one.
func (t *Table) Delete(key Value) {
	if p := t.pages(); p != nil {
		if position := p.find(Key(key)); position >= 0 {
			p.remove(position)
		}
		return
	}
	if i := t.find(Key(key)); i >= 0 {
		t.removeAt(i)
	}
}

func (t *Table) head() int {
	if t.hash != nil {
		return t.hash.head
	}
	return 0
}

func (t *Table) removeAt(i int) Value {
	t.peak = max(t.peak, uint8(bits.Len(uint(t.Len()))))
	v := t.vals[i]
	t.vals[i] = Undef
	switch {
	case t.hash == nil && i == len(t.vals)-1:
		t.vals = t.vals[:i]
	case t.hash == nil && i == 0:
		t.vals = t.vals[1:]
		t.first++
	default:
		t.becomeHash()
		t.hash.remove(i)
		t.vals = t.vals[:len(t.hash.keys)]
		if len(t.vals) > 2*t.hash.live+smallHash {
			t.repack(0)
		}
	}
	if t.peak > 4 && t.Len()>>(t.peak-3) == 0 {
		t.shrink()
	}
	return v
}

// shrink gives back the storage of a table that has lost most of its entries,
// since it counts against the memory limit only for those that it has.
func (t *Table) shrink() {
	t.peak = 0
	if t.hash != nil {
		t.repack(0)
	} else {
		t.vals = append([]Value(nil), t.vals...)
	}
}

// Neighbour gives the key after key (step 1) or before it (step -1), or undef
// if there is none. An undefined key gives the first or the last.
func (t *Table) Neighbour(key Value, step int) Value {
	if t.Len() == 0 {
		return Undef
	}
	if p := t.pages(); p != nil {
		return p.neighbour(key, int64(step))
	}
	i := t.head() - 1
	if key.Defined() {
		i = t.find(Key(key))
		if i < 0 {
			return Undef
		}
	} else if step < 0 {
		i = len(t.vals)
	}
	for i += step; i >= t.head() && i < len(t.vals); i += step {
		if key := t.keyAt(i); !key.IsZero() {
			return key
		}
	}
	return Undef
}

// All visits the keys and values in order. t must not gain or lose entries
// meanwhile.
func (t *Table) All() iter.Seq2[Value, Value] {
	return func(yield func(key, v Value) bool) {
		if t == nil {
			return
		}
		if p := t.pages(); p != nil {
			p.all(yield)
			return
		}
		for i := t.head(); i < len(t.vals); i++ {
			if key := t.keyAt(i); !key.IsZero() && !yield(key, t.vals[i]) {
				return
			}
		}
	}
}

// Keys gives a new slice of the keys, in order.
func (t *Table) Keys() []Value {
	keys := make([]Value, 0, t.Len())
	for key := range t.All() {
		keys = append(keys, key)
	}
	return keys
}

// Values gives a new slice of the values, in order.
func (t *Table) Values() []Value {
	values := make([]Value, 0, t.Len())
	for _, v := range t.All() {
		values = append(values, v)
	}
	return values
}

// Run reports whether t is held as a run, whose keys count up from first.
func (t *Table) Run() (first int64, ok bool) {
	if t == nil {
		return 0, true
	}
	if p := t.pages(); p != nil {
		return p.Low, !p.Keyed
	}
	return t.first, t.hash == nil
}

// SetFlags replaces t's flags, after it has been rebuilt entry by entry.
func (t *Table) SetFlags(flags Flags) {
	t.Stored().Open()
	t.flags = flags
}

// IsArray reports whether the keys are 0 to Len()-1, in that order.
func (t *Table) IsArray() bool {
	if first, ok := t.Run(); ok {
		return first == 0 || t.Len() == 0
	}
	var want int64
	for key := range t.All() {
		if !key.IsInt() || key.RawInt() != want {
			return false
		}
		want++
	}
	return true
}

// Reindex makes t a list: it renumbers the entries from 0, and keeps their order.
func (t *Table) Reindex() {
	t.Stored().ReadAll()
	t.vals = t.Values()
	t.hash, t.first, t.next = nil, 0, int64(len(t.vals))
	t.flags |= List
}

// Reorder puts the entries under keys first, in that order, and the others
// after them. Keys that t lacks are skipped. Each entry keeps its key.
func (t *Table) Reorder(keys []Value) {
	t.Stored().ReadAll()
	var sorted Table
	for _, key := range keys {
		if v, found := t.Get(key); found {
			sorted.Set(key, v)
		}
	}
	if sorted.Len() < t.Len() {
		for key, v := range t.All() {
			sorted.Set(key, v)
		}
	}
	t.vals, t.hash, t.first = sorted.vals, sorted.hash, sorted.first
}

// Swap exchanges the positions of two entries; each keeps its key and value.
// It reports whether both exist.
func (t *Table) Swap(a, b Value) bool {
	t.Stored().ReadAll()
	i, j := t.find(Key(a)), t.find(Key(b))
	if i < 0 || j < 0 {
		return false
	}
	t.becomeHash()
	t.hash.swap(i, j)
	t.vals[i], t.vals[j] = t.vals[j], t.vals[i]
	return true
}

// Clone makes a shallow copy.
func (t *Table) Clone() *Table {
	t.Stored().ReadAll()
	clone := &Table{vals: slices.Clone(t.vals), first: t.first, next: t.next, flags: t.flags}
	if t.hash != nil {
		hash := *t.hash
		hash.keys, hash.slots = slices.Clone(hash.keys), slices.Clone(hash.slots)
		clone.hash = &hash
	}
	if t.extra != nil {
		extra := *t.extra
		if extra.statics != nil {
			extra.statics = extra.statics.Clone()
		}
		clone.extra = &extra
	}
	return clone
}

// What a value, a table and one of its entries count against the memory limit, in
// bytes, with their share of spare capacity. Texts count their length on top.
const (
	Size      = 16
	TableSize = 160
	EntrySize = 64
)

// Size is what t counts against the memory limit, without what it refers to.
func (t *Table) Size() int {
	if p := t.pages(); p != nil {
		return TableSize + 2*len(p.entries)*EntrySize
	}
	if t.hash == nil {
		return TableSize + t.Len()*EntrySize/2
	}
	return TableSize + t.Len()*EntrySize
}

// Unread marks a reply whose member "status" the script has yet to read. It is
// a flag of a table, and so part of the snapshot format.
const Unread Flags = 1 << 7

// NoteRead tells t that the script has read its member under key.
func (t *Table) NoteRead(key Value) {
	if t.Has(Unread) && key.Text() == "status" {
		t.flags &^= Unread
	}
}

// NoteAllRead tells t that the script has walked, copied or written out all of it.
func (t *Table) NoteAllRead() {
	if t.Has(Unread) {
		t.flags &^= Unread
	}
}
