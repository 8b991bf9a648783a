package syntax

import (
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/bose-workflow/bose/lang/internal/charset"
)

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// decode turns the bytes of a source file into its text. A byte order mark
// outranks an #encoding line, which outranks the options.
func (p *parser) decode(name, src string) *File {
	label := p.opts.Encoding
	pragma, at := encodingPragma(name, src)
	if pragma != "" {
		label = pragma
	}
	text, bad := p.toUTF8(src, label, at)
	if bad >= 0 {
		before := lineEnds.Replace(text[:bad])
		pos := Pos{File: newFile(name, before+lineEnds.Replace(text[bad:])), Offset: len(before)}
		if label == "" {
			label = "UTF-8"
		}
		p.failAt(pos, "this line is not valid %s; name the file's encoding with --encoding, or in a first line such as \"#encoding shift_jis\"", label)
	}
	if strings.Contains(text, "\r") {
		text = lineEnds.Replace(text)
	}
	file := newFile(name, text)
	file.pragma = pragma
	return file
}

// toUTF8 converts src from the encoding called label, which was named at pos.
// It also returns the offset in text of the first invalid character, or -1.
func (p *parser) toUTF8(src, label string, pos func() Pos) (text string, bad int) {
	if label == "" && utf8.ValidString(src) {
		return strings.TrimPrefix(src, "\ufeff"), -1
	}
	enc := unicode.UTF8
	if label != "" {
		named, err := charset.Lookup(label)
		if err != nil {
			p.failAt(pos(), "%v", err)
		} else if named != nil {
			enc = named
		}
	}
	text, _, err := transform.String(unicode.BOMOverride(enc.NewDecoder()), src)
	if err != nil {
		return text, len(text)
	}
	if text == strings.TrimPrefix(src, "\ufeff") && utf8.ValidString(text) {
		return text, -1 // any U+FFFD was there before
	}
	return text, strings.IndexRune(text, utf8.RuneError)
}

// encodingPragma finds an #encoding line at the top of a file that is not yet
// decoded: among its comments, pragmas and loads. It returns the name there, if
// any, and a function that gives the place for a message.
func encodingPragma(name, src string) (label string, pos func() Pos) {
	if strings.Contains(src, "#encoding") {
		in := &input{text: lineEnds.Replace(strings.TrimPrefix(src, "\ufeff"))}
		for {
			in.whiteSpace()
			if in.skip("#encoding") {
				in.blanks()
				at := in.off
				return pragmaArgument(in), func() Pos { return Pos{File: newFile(name, in.text), Offset: at} }
			}
			if in.has("#") || in.has("load ") {
				in.restOfLine()
			} else if !in.comment() {
				break
			}
		}
	}
	return "", func() Pos { return Pos{File: newFile(name, "")} }
}
