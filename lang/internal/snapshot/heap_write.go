package snapshot

import (
	"bytes"
	"maps"

	"github.com/bose-workflow/bose/internal/parts"
	"github.com/bose-workflow/bose/lang/internal/value"
)

// Record gives what write writes. The values that it names are stored by the next [Heap.Save].
func (h *Heap) Record(write func(*Writer)) []byte {
	w := &h.writer
	w.numbers, w.units = emptied(w.numbers), emptied(w.units)
	write(w)
	return w.TakeRecord()
}

func emptied[K comparable](m map[K]int) map[K]int {
	if m == nil || len(m) > smallTable { // clearing takes as long as the map was ever large
		return map[K]int{}
	}
	clear(m)
	return m
}

// refer writes the number of v's record, and reports false if v is to be written in place.
func (w *Writer) refer(v value.Value) bool {
	var identity any
	var tag byte
	length := 0
	switch kind := v.Kind(); {
	case v.RawTable() != nil && kind == value.KindUndef:
		identity, tag = v.RawTable(), tagPlaceholder
	case kind == value.KindTable:
		identity, tag = v.RawTable(), tagTable
	case kind == value.KindCell:
		identity, tag = v.Cell(), tagCell
	case kind == value.KindNative:
		identity, tag = v.Native(), tagNative
	case v.UnreadText() != nil && v.UnreadText().Source == w.heap:
		identity, tag, length = v.UnreadText(), tagLongText, v.UnreadText().Length
	case kind == value.KindText && len(v.Text()) >= longText:
		identity, tag, length = addressOf(v.Text()), tagLongText, len(v.Text())
	default:
		return false
	}
	w.Byte(tag)
	w.Int(w.heap.number(identity, object{v: v}))
	if tag == tagLongText {
		w.Count(length)
	}
	return true
}

// number gives the number of what has that identity. If there is none yet, o gets a new one.
func (h *Heap) number(identity any, o object) int64 {
	if number, known := h.numbers[identity]; known {
		return number
	}
	if h.last == 0 {
		if record := h.tree.Get(lastKey); record != nil {
			h.last = parts.ParseNumber(string(record))
		}
	}
	h.last++
	o.number, o.isNew = h.last, true
	return h.add(new(o), identity).number
}

// Save puts in the tree the values that are new or have changed. After an error, the values
// in memory are as they were, and the tree must not be stored.
func (h *Heap) Save() error {
	anyNew := false
	for i := 0; i < len(h.known) && h.writer.err == nil; i++ {
		o := h.known[i]
		switch table := o.v.RawTable(); {
		case table.Stored().IsUnread():
		case table != nil:
			h.saveTable(o, table)
		case o.v.Cell() != nil:
			h.save(o, func(w *Writer) { w.Value(o.v.Cell().V) })
		case o.v.Native() != nil:
			h.save(o, func(w *Writer) { w.native(o.v.Native()) })
		case !o.isNew: // the rest never change
		case o.unit != nil:
			h.save(o, func(w *Writer) { o.unit.Code.Write(&w.Writer) })
		default:
			for n, text := int64(0), o.v.Text(); text != ""; n, text = n+1, text[min(len(text), textPiece):] {
				h.tree.Put(entryKey(o.number, n), []byte(text[:min(len(text), textPiece)]))
			}
		}
		anyNew, o.isNew = anyNew || o.isNew, false
	}
	if anyNew {
		h.tree.Put(lastKey, []byte(parts.Number(h.last)))
	}
	return h.writer.err
}

func (h *Heap) save(o *object, write func(*Writer)) {
	if record := h.Record(write); !bytes.Equal(record, o.record) {
		o.record = record
		h.tree.Put(recordKey(o.number), record)
	}
}

func (h *Heap) saveTable(o *object, t *value.Table) {
	p := t.Stored().Pages()
	if p != nil {
		h.saveChanges(p)
	} else {
		p = h.saveEntries(o, t)
	}
	if p == nil {
		h.save(o, func(w *Writer) { w.table(t) })
		return
	}
	h.save(o, func(w *Writer) {
		shape := w.tableStart(t, pagedShape)
		w.Int(p.Low)
		w.Int(p.High)
		w.tableEnd(t, shape)
	})
}

func (h *Heap) entry(keyed bool, key, v value.Value) []byte {
	return h.Record(func(w *Writer) {
		if keyed {
			w.Value(key)
		}
		w.Value(v)
	})
}

func (h *Heap) saveChanges(p *value.Pages) {
	p.TakeChanges(func(position int64, e *value.Entry) {
		if e.Gone {
			h.tree.Delete(entryKey(p.Number, position))
		} else {
			h.tree.Put(entryKey(p.Number, position), h.entry(p.Keyed, e.Key, e.V))
		}
	})
	for key, position := range p.Moved {
		if position < 0 {
			h.tree.Delete(positionKey(p.Number, key))
		} else {
			h.tree.Put(positionKey(p.Number, key), []byte(parts.Number(position)))
		}
	}
	clear(p.Moved)
}

// saveEntries stores the entries of a table that is all in memory, and says at which positions. It
// gives nil for one that is small enough for its record.
func (h *Heap) saveEntries(o *object, t *value.Table) (p *value.Pages) {
	var stale map[string][]byte
	if o.paged {
		stale = maps.Collect(h.tree.Under(recordKey(o.number)))
		delete(stale, recordKey(o.number))
	}
	put := func(key string, record []byte) {
		if !bytes.Equal(stale[key], record) {
			h.tree.Put(key, record)
		}
		delete(stale, key)
	}
	o.paged = t.Len() > smallTable
	if o.paged {
		first, isRun := t.Run()
		p = &value.Pages{Keyed: !isRun}
		if isRun {
			p.Low, p.High = first, first
		}
		for key, v := range t.All() {
			put(entryKey(o.number, p.High), h.entry(p.Keyed, key, v))
			if p.Keyed {
				put(positionKey(o.number, key.Text()), []byte(parts.Number(p.High)))
			}
			p.High++
		}
	}
	for key := range stale {
		h.tree.Delete(key)
	}
	return p
}
