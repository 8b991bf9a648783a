package value

import "math"

// Pages stands for the entries of a large table that a [Source] holds. It reads them one by one, and
// notes which have changed. It does what leaves the other entries in their places. For anything
// else, such as sorting, the table reads them all.
type Pages struct {
	Source Source
	Number int64
	// Keyed is false for a run, whose keys are the positions.
	Keyed bool
	// The Count entries have positions from Low to High-1. Only a keyed table has gaps, and none at either end.
	Low, High int64
	Count     int

	// Moved gives the keys that the source does not have in their places their positions, or -1 if they are gone.
	// Whoever saves them empties it.
	Moved map[string]int64

	table   *Table
	entries map[int64]*Entry
	changed []int64 // the positions whose entries the source does not have as they are
}

// An Entry is what a paged table has at one position.
type Entry struct {
	Key, V  Value
	Gone    bool
	changed bool
}

// TakeChanges visits the entries at the changed positions, and then counts them as saved.
func (p *Pages) TakeChanges(visit func(position int64, e *Entry)) {
	for _, position := range p.changed {
		p.entries[position].changed = false
		visit(position, p.entries[position])
	}
	p.changed = nil
}

// peek is at without keeping what it reads.
func (p *Pages) peek(position int64) Entry {
	if e := p.entries[position]; e != nil {
		return *e
	}
	key, v, found := p.Source.Entry(p, position)
	return Entry{Key: key, V: v, Gone: !found}
}

// at gives the entry at a position from Low to High-1.
func (p *Pages) at(position int64) *Entry {
	if p.entries[position] == nil {
		p.entries[position] = new(p.peek(position))
	}
	return p.entries[position]
}

// find gives the position of a converted key, or -1.
func (p *Pages) find(key Value) int64 {
	if !p.Keyed {
		if key.IsInt() && p.Low <= key.RawInt() && key.RawInt() < p.High {
			return key.RawInt()
		}
		return -1
	}
	// No integer key has the text of a key that is text.
	position, known := p.Moved[key.Text()]
	if !known {
		position, known = p.Source.Position(p, key.Text())
	}
	if !known {
		return -1
	}
	return position
}

func (p *Pages) get(key Value) (v Value, found bool) {
	if position := p.find(key); position >= 0 {
		return p.at(position).V, true
	}
	return Undef, false
}

func (p *Pages) put(position int64, e Entry) {
	if old := p.entries[position]; old == nil || !old.changed {
		p.changed = append(p.changed, position)
	}
	e.changed = true
	p.entries[position] = &e
}

// step gives the first position from there on, in the direction of step, that has an entry, or -1.
func (p *Pages) step(position, step int64) int64 {
	for ; p.Low <= position && position < p.High; position += step {
		if !p.Keyed || !p.at(position).Gone {
			return position
		}
	}
	return -1
}

// set is [Table.Set] for a converted key.
func (p *Pages) set(key, v Value) (added bool) {
	t := p.table
	if position := p.find(key); position >= 0 {
		p.put(position, Entry{Key: key, V: v})
		return false
	}
	switch {
	case p.Keyed:
		p.Moved[key.Text()] = p.High
		if !key.IsInt() || key.RawInt() != t.next {
			t.flags &^= List
		}
	case !key.IsInt() || key.RawInt() != p.High || p.High == math.MaxInt64:
		t.Stored().ReadAll()
		return t.Set(key, v)
	}
	p.put(p.High, Entry{Key: key, V: v})
	p.High++
	p.Count++
	t.used(key)
	return true
}

// remove removes the entry at a position, and gives its value.
func (p *Pages) remove(position int64) Value {
	t, e := p.table, *p.at(position)
	// A table with few entries, or with more gaps than entries, is packed by reading it.
	if p.Count <= smallHash || p.High-p.Low > 2*int64(p.Count) || !p.Keyed && position != p.Low && position != p.High-1 {
		t.Stored().ReadAll()
		t.Delete(e.Key)
		return e.V
	}
	p.put(position, Entry{Gone: true})
	p.Count--
	if p.Keyed {
		p.Moved[e.Key.Text()] = -1
	}
	switch position {
	case p.Low:
		p.Low = p.step(position+1, 1)
	case p.High - 1:
		p.High = p.step(position-1, -1) + 1
	}
	return e.V
}

func (p *Pages) neighbour(key Value, step int64) Value {
	position := p.Low - 1
	if key.Defined() {
		position = p.find(Key(key))
		if position < 0 {
			return Undef
		}
	} else if step < 0 {
		position = p.High
	}
	position = p.step(position+step, step)
	if position < 0 {
		return Undef
	}
	return p.at(position).Key
}

// all is [Table.All].
func (p *Pages) all(yield func(key, v Value) bool) {
	t := p.table
	for position := p.step(p.Low, 1); position >= 0; position = p.step(position+1, 1) {
		e := *p.at(position)
		if t.presence == whole { // the visitor has had all of t read, and may have written to it since
			e.V, _ = t.Get(e.Key)
		}
		if !yield(e.Key, e.V) {
			return
		}
	}
}
