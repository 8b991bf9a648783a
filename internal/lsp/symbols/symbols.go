// Package symbols tells what a script declares, and what a place in it refers to.
//
// It works on lexemes and not on the parser's tree, because the parser leaves out a
// statement that has a fault, and that is the one being typed. It reports no faults.
// A test holds it to the declarations that the compiler finds.
package symbols

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/bose-workflow/bose/lang"
)

// A Span is a stretch of a file, in bytes.
type Span struct{ Start, End int }

// Holds reports whether a cursor at offset is in the span or touches it.
func (s Span) Holds(offset int) bool { return s.Start <= offset && offset <= s.End }

func spanOf(l lang.Lexeme) Span { return Span{l.Offset, l.End()} }

// A Kind says what a [Symbol] is.
type Kind uint8

// The kinds.
const (
	Variable Kind = iota
	Parameter
	Function
	Method
	Object
	Macro
)

// A Symbol is a name that a script declares, or a built-in.
type Symbol struct {
	Name string
	Kind Kind
	// File is nil for a built-in.
	File *File
	// At is the name in the declaration, and Whole is all of that.
	At, Whole Span
	// Params are spelt as in a declaration or a usage: "a", "b?", "c...", "d:", "@e", "%f".
	// They are nil for what cannot be called.
	Params []string
	// Help describes a built-in.
	Help string

	keyword     string   // with which it is declared
	class       []string // the dotted name of an object's parent, or of the class of a variable's first value
	outer, body *scope
}

// Signature spells the name, and the parameters if it has any.
func (s *Symbol) Signature() string {
	if s.Params == nil {
		return s.Name
	}
	return s.Name + "(" + strings.Join(s.Params, ", ") + ")"
}

// Declaration spells how the declaration begins.
func (s *Symbol) Declaration() string {
	text := s.keyword + " " + s.Signature()
	switch s.Kind {
	case Object:
		text += " " + strings.Join(s.class, ".")
	case Macro:
		text = s.File.Text[s.Whole.Start:s.Whole.End]
	}
	return strings.TrimSpace(text)
}

// Comment gives the comments on the lines directly above the declaration, or else the one after it on its line.
func (s *Symbol) Comment() string {
	if s.File == nil || s.Kind == Parameter {
		return ""
	}
	f := s.File
	var lines []string
	below := f.lineStart(s.Whole.Start)
	for _, comment := range slices.Backward(f.comments[:firstFrom(f.comments, below)]) {
		start := f.lineStart(comment.Offset)
		if comment.End() > below || strings.Trim(f.Text[comment.End():below], " \t") != "\n" ||
			strings.TrimSpace(f.Text[start:comment.Offset]) != "" || strings.HasPrefix(comment.Text, "#!") {
			break
		}
		lines, below = append(lines, comment.Text), start
	}
	after := f.comments[firstFrom(f.comments, s.Whole.End):]
	if len(lines) == 0 && len(after) > 0 && strings.Trim(f.Text[s.Whole.End:after[0].Offset], " \t;,") == "" {
		return after[0].Text
	}
	slices.Reverse(lines)
	return strings.Join(lines, "\n")
}

// Inner lists the members of an object, or the functions and objects directly in a function.
func (s *Symbol) Inner() []*Symbol {
	if s.body == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(s.body.symbols), func(inner *Symbol) bool { return s.Kind != Object && inner.body == nil })
}

// Builtins gives the symbols of a library.
func Builtins(library *lang.Library) (builtins []*Symbol) {
	for _, name := range library.Names() {
		s, description := &Symbol{Name: name, Help: "A built-in variable."}, library.Describe(name)
		if description != nil {
			list := strings.TrimSuffix(strings.TrimPrefix(description.Usage, name+"("), ")")
			s.Kind, s.Help, s.Params = Function, description.Help, strings.Fields(strings.ReplaceAll(list, ",", " "))
		} else if unicode.IsUpper(rune(name[0])) {
			s.Kind, s.Help = Object, "A built-in class of exceptions."
		}
		builtins = append(builtins, s)
	}
	return builtins
}

// A File is what [Read] has found in a text. It never changes.
type File struct {
	Path, Text string
	Loads      []Load

	lexemes, comments []lang.Lexeme
	// These are in the order of their starts, so the last that holds a place is the innermost.
	scopes   []*scope
	calls    []*call
	literals []*literal
}

// A Load is a load statement, or a #file-as-* pragma.
type Load struct {
	// At is the name as it is written.
	At Span
	// Files are the names that the compiler tries.
	Files []string
	// IsCode says that the file's declarations join the script's.
	IsCode bool
}

// A scope is a stretch in which names are declared.
type scope struct {
	Span
	outer   *scope
	owner   *Symbol // the function or object whose body it is, or nil
	symbols []*Symbol
}

// A call is a name with a list of arguments.
type call struct {
	Span       // between the parentheses
	callee int // the index of the name among the lexemes
	args   []argument
}

type argument struct {
	start int // just after the "(" or ","
	name  string
}

// A literal is text, or code that stands in text.
type literal struct{ open, end lang.Lexeme }

func (l *literal) inside() Span { return Span{l.open.End(), l.end.Offset} }

// Symbols lists the declarations of the top level.
func (f *File) Symbols() []*Symbol { return f.scopes[0].symbols }

// EndOf gives the end of the word, sign or one-line literal that starts at offset, or else offset.
func (f *File) EndOf(offset int) int {
	i, found := slices.BinarySearchFunc(f.literals, offset, func(l *literal, at int) int { return cmp.Compare(l.open.Offset, at) })
	if found {
		line, _, _ := strings.Cut(f.Text[offset:f.literals[i].end.End()], "\n")
		return offset + len(line)
	}
	rest := f.lexemes[firstFrom(f.lexemes, offset):]
	if len(rest) > 0 && rest[0].Offset == offset {
		return rest[0].End()
	}
	return f.wordAt(offset).End
}

// wordAt gives the letters, digits and underscores around an offset.
func (f *File) wordAt(offset int) Span {
	isWord := func(r rune) bool {
		return r == '_' || r <= unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r))
	}
	return Span{len(strings.TrimRightFunc(f.Text[:offset], isWord)), len(f.Text) - len(strings.TrimLeftFunc(f.Text[offset:], isWord))}
}

func (f *File) lineStart(offset int) int { return strings.LastIndexByte(f.Text[:offset], '\n') + 1 }

// firstFrom gives the index of the first lexeme that does not start before offset.
func firstFrom(lexemes []lang.Lexeme, offset int) int {
	i, _ := slices.BinarySearchFunc(lexemes, offset, func(l lang.Lexeme, at int) int { return cmp.Compare(l.Offset, at) })
	return i
}

// lexeme gives the one at an index. Outside the text there is always an end.
func (f *File) lexeme(i int) lang.Lexeme {
	if i < 0 || i >= len(f.lexemes) {
		return lang.Lexeme{Kind: lang.LexEnd, Offset: len(f.Text)}
	}
	return f.lexemes[i]
}

// is reports whether the lexeme at an index is one of these keywords or signs.
func (f *File) is(i int, texts ...string) bool {
	l := f.lexeme(i)
	return (l.Kind == lang.LexKeyword || l.Kind == lang.LexSign) && slices.Contains(texts, l.Text)
}
