package snapshot

import (
	"math"
	"strings"

	"github.com/bose-workflow/bose/internal/parts"
	"github.com/bose-workflow/bose/lang/internal/value"
	"github.com/bose-workflow/bose/lang/internal/wire"
)

// Read lets read take a record. The tables in it stay unread. It panics with a [parts.Fault] if the record makes no sense.
func (h *Heap) Read(record []byte, read func(*Reader)) {
	// One is read within another only for a native or a unit.
	if h.openReads > 2*maxNesting {
		parts.Damaged("values are nested too deeply")
	}
	h.openReads++
	defer func() { h.openReads-- }()
	h.read(record, read)
	for h.openReads == 1 && len(h.unfilled) > 0 {
		o := h.unfilled[len(h.unfilled)-1]
		h.unfilled = h.unfilled[:len(h.unfilled)-1]
		if cell := o.v.Cell(); cell != nil {
			h.read(h.recordOf(o), func(r *Reader) { cell.V = r.Value() })
		} else {
			o.v.RawTable().Stored().Open()
		}
	}
}

func (h *Heap) read(record []byte, read func(*Reader)) {
	r := &Reader{Reader: wire.NewRecordReader(record), linker: h.linker, heap: h}
	read(r)
	if err := r.Reader.Finish(); err != nil {
		parts.Damaged("%w", err)
	}
	h.alloc(value.EntrySize + 4*len(record))
}

func (h *Heap) recordOf(o *object) []byte {
	o.record = h.tree.Get(recordKey(o.number))
	if o.record == nil {
		parts.Damaged("it lacks value %d", o.number)
	}
	return o.record
}

func refers(tag byte) bool {
	return tag == tagTable || tag == tagCell || tag == tagNative || tag == tagPlaceholder || tag == tagLongText
}

// reference gives the value whose number follows a tag.
func (r *Reader) reference(tag byte) value.Value {
	h, number, length := r.heap, r.Int(), 0
	if tag == tagLongText {
		length = r.Below(math.MaxInt)
	}
	if r.Err() != nil {
		return value.Undef
	}
	if o := h.byNumber[number]; o != nil {
		return o.v
	}
	o := &object{number: number}
	switch tag {
	case tagTable, tagPlaceholder:
		o.v = value.UnreadTable(h, number).Value()
		h.add(o, o.v.RawTable())
	case tagCell:
		o.v = new(value.Cell).Value()
		h.add(o, o.v.Cell())
	case tagLongText:
		o.v = (&value.UnreadText{Source: h, Number: number, Length: length}).Value()
		h.add(o, o.v.UnreadText())
	default:
		h.Read(h.recordOf(o), func(r *Reader) { o.v = r.native() })
		h.add(o, o.v.Native())
	}
	// The VM looks into a cell, and at whether a table is a placeholder, without asking.
	if tag == tagCell || tag == tagPlaceholder {
		h.unfilled = append(h.unfilled, o)
	}
	h.alloc(value.TableSize)
	return o.v
}

func (h *Heap) unit(number int64) *value.Unit {
	o := h.byNumber[number]
	if o == nil {
		o = &object{number: number}
		h.Read(h.recordOf(o), func(r *Reader) { o.unit = r.evaluated() })
		h.add(o, o.unit)
	}
	if o.unit == nil {
		parts.Damaged("value %d is no code", number)
	}
	return o.unit
}

// pages reads what stands in place of the entries of a large table.
func (r *Reader) pages(t *value.Table, number int64, keyed bool) {
	const mostEntries = 1 << 28
	p := &value.Pages{Source: r.heap, Number: number, Keyed: keyed, Count: r.Below(mostEntries), Low: r.Int(), High: r.Int()}
	gaps := p.High - p.Low - int64(p.Count)
	if r.heap == nil || p.Count == 0 || p.Low < 0 || p.High < p.Low || gaps < 0 || !keyed && gaps > 0 || gaps > int64(p.Count)+smallTable {
		r.Fail("the entries of a table do not fit their positions")
		return
	}
	r.heap.byNumber[number].paged = true
	t.Stored().Page(p)
}

// Fill, Entry, Position and Text make a Heap a [value.Source].
func (h *Heap) Fill(number int64, t *value.Table) {
	h.Read(h.recordOf(h.byNumber[number]), func(r *Reader) { r.fill(t, number) })
	// The last table of a circle to be read finds the others in memory.
	for ancestor := t.Parent(); ancestor != nil && !ancestor.Stored().IsUnread(); ancestor = ancestor.Parent() {
		if ancestor == t {
			t.SetParent(nil)
			parts.Damaged("an object is its own ancestor")
		}
	}
}

func (h *Heap) Entry(p *value.Pages, position int64) (key, v value.Value, found bool) {
	record := h.tree.Get(entryKey(p.Number, position))
	if record == nil {
		if !p.Keyed || position == p.Low || position == p.High-1 {
			parts.Damaged("it lacks an entry of value %d", p.Number)
		}
		return value.Undef, value.Undef, false
	}
	h.Read(record, func(r *Reader) {
		key = value.Int(position)
		if p.Keyed {
			key = value.Key(r.scalar())
		}
		v = r.Value()
	})
	return key, v, true
}

func (h *Heap) Position(p *value.Pages, key string) (position int64, found bool) {
	record := h.tree.Get(positionKey(p.Number, key))
	if record == nil {
		return 0, false
	}
	position = parts.ParseNumber(string(record))
	if position < p.Low || position >= p.High {
		parts.Damaged("a key of value %d has no entry", p.Number)
	}
	return position, true
}

func (h *Heap) Text(number int64, bytes int) string {
	var pieces []string
	for size := 0; size < bytes; size += len(pieces[len(pieces)-1]) {
		piece := h.tree.Get(entryKey(number, int64(len(pieces))))
		if piece == nil {
			parts.Damaged("it lacks the end of value %d", number)
		}
		pieces = append(pieces, string(piece))
	}
	text := strings.Join(pieces, "")
	// A copy of the value that the script makes need not be stored again.
	if len(text) == h.byNumber[number].v.UnreadText().Length {
		h.numbers[addressOf(text)] = number
	}
	h.alloc(len(text))
	return text
}
