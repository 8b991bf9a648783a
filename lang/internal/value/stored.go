package value

import "unsafe"

// A Source holds the tables and long texts of a snapshot in parts, each under a number, until
// something looks into them. Its methods panic if they cannot read.
type Source interface {
	// Fill gives an empty table its contents. For a large one it calls [Stored.Page] in place of setting the entries.
	Fill(number int64, t *Table)
	// Entry gives what a paged table has at a position, if anything.
	Entry(p *Pages, position int64) (key, v Value, found bool)
	// Position finds a key in a paged table that is no run.
	Position(p *Pages, key string) (position int64, found bool)
	// Text gives at least so many bytes from the start of a text.
	Text(number int64, bytes int) string
}

// A presence says how much of a table is in memory. Every method of [Table] reads what it needs, so scripts cannot tell.
type presence uint8

const (
	whole  presence = iota
	unread          // nothing is known, except that it is no placeholder
	paged           // all but the entries, of which its Pages has some
)

// UnreadTable makes a table that is filled when it is first looked into. If it may be a placeholder, call [Stored.Open] at once.
func UnreadTable(source Source, number int64) *Table {
	return &Table{presence: unread, extra: &extra{pages: &Pages{Source: source, Number: number}}}
}

// A Stored is a table as a snapshot in parts sees it: it knows how much of the table is in memory, and reads the rest.
type Stored Table

// Stored gives that side of t, which may be nil.
func (t *Table) Stored() *Stored { return (*Stored)(t) }

// IsUnread reports whether nothing has looked into a table from [UnreadTable].
func (s *Stored) IsUnread() bool { return s != nil && s.presence == unread }

// Open fills the table if it is unread.
func (s *Stored) Open() {
	if s != nil && s.presence == unread {
		s.fill()
	}
}

func (s *Stored) fill() {
	p := s.extra.pages
	s.presence, s.extra = whole, nil
	p.Source.Fill(p.Number, (*Table)(s))
}

// pages opens t, and gives its Pages, or nil if it has all its entries.
func (t *Table) pages() *Pages {
	if t == nil || t.presence == whole {
		return nil
	}
	return (*Stored)(t).openPages()
}

func (s *Stored) openPages() *Pages {
	s.Open()
	return s.Pages()
}

// Pages gives the pages of a paged table, or nil. It reads nothing.
func (s *Stored) Pages() *Pages {
	if s.presence != paged {
		return nil
	}
	return s.extra.pages
}

// Page makes p stand for the entries of the table, which has none.
func (s *Stored) Page(p *Pages) {
	p.table, p.entries, p.Moved = (*Table)(s), map[int64]*Entry{}, map[string]int64{}
	s.presence, p.table.more().pages = paged, p
}

// ReadAll brings all of the table's own entries into memory, and makes it an ordinary table.
func (s *Stored) ReadAll() {
	p := (*Table)(s).pages()
	if p == nil {
		return
	}
	var all Table
	if !p.Keyed {
		all.first = p.Low
	}
	for position := p.Low; position < p.High; position++ {
		if e := p.peek(position); !e.Gone {
			all.Set(e.Key, e.V)
		}
	}
	s.vals, s.hash, s.first = all.vals, all.hash, all.first
	s.presence, s.extra.pages = whole, nil
}

// InMemory visits what the table refers to, as far as it has been read, and gives the size of that much of it.
func (s *Stored) InMemory(visit func(Value)) (size int) {
	t := (*Table)(s)
	switch t.presence {
	case unread:
		return TableSize
	case paged:
		for _, e := range t.extra.pages.entries {
			visit(e.Key)
			visit(e.V)
		}
	default:
		for key, v := range t.All() {
			if !key.IsInt() {
				visit(key)
			}
			if !v.IsInt() {
				visit(v)
			}
		}
	}
	visit(t.Scalar())
	visit(t.Parent().Value())
	return t.Size()
}

// An UnreadText is a long text that is read when it is first needed.
type UnreadText struct {
	Source Source
	Number int64
	Length int
	text   string
}

// Value wraps u. Its kind is KindText.
func (u *UnreadText) Value() Value { return tagged(kindUnread, unsafe.Pointer(u)) }

// UnreadText gives what v wraps, whether or not that has been read since, or nil.
func (v Value) UnreadText() *UnreadText {
	if v.is(kindUnread) {
		return (*UnreadText)(v.ptr)
	}
	return nil
}

// start gives at least so many bytes from the start of the text.
func (u *UnreadText) start(bytes int) string {
	if len(u.text) < min(bytes, u.Length) {
		u.text = u.Source.Text(u.Number, min(bytes, u.Length))
	}
	return u.text
}

// TextStart is [Value.Text], but may leave out what follows so many bytes.
func (v Value) TextStart(bytes int) string {
	if u := v.UnreadText(); u != nil {
		return u.start(bytes)
	}
	return v.Text()
}
