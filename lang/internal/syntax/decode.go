package syntax

import (
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/bose-workflow/bose/internal/charset"
)

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// Decode gives the [File.Text] of a source file.
func Decode(name, src string, opts Options) (text string, fault *Error) {
	fault = FaultOf(func() { text = (&expander{opts: opts}).decode(name, src).Text })
	return text, fault
}

// decode turns the bytes of a source file into its text. A byte order mark
// outranks an #encoding line, which outranks the options.
func (e *expander) decode(name, src string) *File {
	label := e.opts.Encoding
	pragma, at := encodingPragma(name, src)
	if pragma != "" && !e.opts.Decoded {
		label = pragma
	}
	encoding, err := charset.Declared(label)
	if err != nil {
		failAt(at(), "%v", err)
	}
	text, mismatch := decodeSource(encoding, src)
	if mismatch != nil {
		pos := Pos{File: newFile(name, lineEnds.Replace(text)), Offset: len(lineEnds.Replace(mismatch.Before))}
		if mismatch.IsUTF8 {
			failAt(pos, "this line is UTF-8, but the file is said to be %s; make \"#encoding utf8\" its first line, in place of any other, or save it as %[1]s", label)
		}
		failAt(pos, "this line is not valid %s; name the file's encoding with --encoding, or in a first line such as \"#encoding shift_jis\"", mismatch.Name)
	}
	if strings.Contains(text, "\r") {
		text = lineEnds.Replace(text)
	}
	file := newFile(name, text)
	file.Encoding, file.pragma = label, pragma
	return file
}

// decodeSource is [charset.Charset.Decode] for source text, which unlike data
// may hold no bytes that are not text.
func decodeSource(encoding charset.Charset, src string) (string, *charset.Mismatch) {
	text, err := encoding.Decode(src)
	mismatch, _ := errors.AsType[*charset.Mismatch](err)
	if mismatch == nil && !utf8.ValidString(text) {
		text = strings.ToValidUTF8(text, string(utf8.RuneError))
		before, _, _ := strings.Cut(text, string(utf8.RuneError))
		mismatch = &charset.Mismatch{Name: "UTF-8", Before: before}
	}
	return text, mismatch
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
