package syntax

import "strings"

// An input is a stretch of a file that is being read: the whole of it, the
// body or an argument of a macro, an attribute of a tag.
type input struct {
	file *File
	text string // file.Text, cut off at the end of the stretch
	off  int    // what is read next

	call  *macroCall // the expansion in whose body the text stands, if any
	outer *input     // what is read once this ends
	depth int        // the length of the chain of outers
	start int        // where an included file began, to detect a cycle
	// included is set for the input of a #file-as-* pragma.
	included bool
}

func wholeFile(file *File) *input {
	in := &input{file: file, text: file.Text}
	if in.has("#!") {
		in.restOfLine()
	}
	return in
}

// slice returns a new input for a part of in.
func (in *input) slice(from, to int) *input {
	return &input{file: in.file, text: in.text[:to], off: from, call: in.call}
}

func (in *input) pos() Pos {
	if in.call != nil {
		return in.call.pos
	}
	return Pos{File: in.file, Offset: in.off}
}

func (in *input) rest() string { return in.text[in.off:] }

func (in *input) atEnd() bool { return in.off == len(in.text) }

// peek returns the byte n places ahead, or 0 past the end.
func (in *input) peek(n int) byte {
	if in.off+n >= len(in.text) {
		return 0
	}
	return in.text[in.off+n]
}

func (in *input) has(prefix string) bool { return strings.HasPrefix(in.rest(), prefix) }

// skip moves past prefix if it comes next.
func (in *input) skip(prefix string) bool {
	if !in.has(prefix) {
		return false
	}
	in.off += len(prefix)
	return true
}

// take reads the next n bytes.
func (in *input) take(n int) string {
	in.off += n
	return in.text[in.off-n : in.off]
}

// span reads the bytes that belong to a class.
func (in *input) span(belongs func(byte) bool) string {
	n := 0
	for n < len(in.rest()) && belongs(in.peek(n)) {
		n++
	}
	return in.take(n)
}

// word reads letters, digits and underscores.
func (in *input) word() string { return in.span(isWordByte) }

// restOfLine reads up to the next newline.
func (in *input) restOfLine() string {
	return in.span(func(c byte) bool { return c != '\n' })
}

// until returns the stretch before the next mark, and moves past the mark. It
// returns nil if there is none.
func (in *input) until(mark string) *input {
	n := strings.Index(in.rest(), mark)
	if n < 0 {
		return nil
	}
	before := in.slice(in.off, in.off+n)
	in.off += n + len(mark)
	return before
}

// blanks reads white space within a line.
func (in *input) blanks() string {
	start := in.off
	for {
		switch in.peek(0) {
		case ' ', '\t', '\f', '\v':
			in.off++
		default:
			if !in.skip("\u3000") {
				return in.text[start:in.off]
			}
		}
	}
}

// whiteSpace reads white space, newlines included.
func (in *input) whiteSpace() string {
	start := in.off
	for in.blanks(); in.skip("\n"); {
		in.blanks()
	}
	return in.text[start:in.off]
}

// comment moves past a comment if a complete one comes next.
func (in *input) comment() bool {
	if in.skip("//") {
		in.restOfLine()
		return true
	}
	if in.has("/*") {
		if n := strings.Index(in.rest()[2:], "*/"); n >= 0 {
			in.off += n + len("/**/")
			return true
		}
	}
	return false
}

// linesUntil returns the lines before the one that word closes, and moves past
// the word. It returns nil if there is no such line.
func (in *input) linesUntil(word string) *input {
	start := in.off
	for {
		end := in.off
		in.blanks()
		if in.word() == word {
			// A line of prose may begin with the word too.
			in.blanks()
			if in.atEnd() || strings.IndexByte("\n;,)]}~", in.peek(0)) >= 0 || in.has("//") || in.has("=~") {
				return in.slice(start, end)
			}
		}
		in.restOfLine()
		if !in.skip("\n") {
			return nil
		}
	}
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isLetter(c byte) bool { return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || c == '_' }

func isWordByte(c byte) bool { return isLetter(c) || isDigit(c) }
