package value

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
