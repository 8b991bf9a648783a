package value

import (
	"unicode/utf8"
	"unsafe"
)

// A Cursor counts and finds the characters of texts. It remembers its place in
// the last long one, so that a loop over that text's characters is linear. A
// byte that is not UTF-8 is one character.
type Cursor struct {
	text string
	// Each of these lies between two characters.
	at, counted spot
}

type spot struct{ bytes, characters int }

// worthACursor is the length from which a text takes the cursor.
const worthACursor = 128

// on gives a cursor that is on text: c itself, or else the spare.
func (c *Cursor) on(text string, spare *Cursor) *Cursor {
	if len(text) < worthACursor {
		spare.text = text
		return spare
	}
	if unsafe.StringData(text) != unsafe.StringData(c.text) || len(text) != len(c.text) && !c.grewInto(text) {
		*c = Cursor{}
	}
	c.text = text
	return c
}

// grewInto reports whether text, which starts where c's does, adds whole characters to it.
func (c *Cursor) grewInto(text string) bool {
	return len(text) > len(c.text) && utf8.RuneStart(text[len(c.text)])
}

// Length counts the characters of text.
func (c *Cursor) Length(text string) int {
	c = c.on(text, new(Cursor))
	c.counted = spot{len(text), c.counted.characters + utf8.RuneCountInString(text[c.counted.bytes:])}
	return c.counted.characters
}

// Offset gives the place in bytes of a character, or the end of text if it has too few.
func (c *Cursor) Offset(text string, position int64) int {
	c = c.on(text, new(Cursor))
	at := c.at
	if position < int64(at.characters/2) {
		at = spot{}
	}
	for ; int64(at.characters) > position; at.characters-- {
		_, size := utf8.DecodeLastRuneInString(text[:at.bytes])
		at.bytes -= size
	}
	for ; int64(at.characters) < position && at.bytes < len(text); at.characters++ {
		_, size := utf8.DecodeRuneInString(text[at.bytes:])
		at.bytes += size
	}
	c.at = at
	return at.bytes
}
