package lang

import (
	"slices"

	"github.com/bose-workflow/bose/lang/internal/syntax"
)

// A Lexeme is a stretch of source text: its Kind, its Text, and its Offset in bytes.
type Lexeme = syntax.Lexeme

// The kinds of [Lexeme]. Each LexText and LexCode has its LexEnd, which is empty where nothing closes it.
const (
	LexName    = syntax.LexName
	LexKeyword = syntax.LexKeyword // a reserved word, or the quote before a name that a template's tag declares
	LexSign    = syntax.LexSign    // punctuation, or a number
	LexComment = syntax.LexComment
	LexPragma  = syntax.LexPragma
	LexText    = syntax.LexText // opens a string, a pattern or the like, in which only what is substituted has lexemes
	LexCode    = syntax.LexCode // opens code inside text, a template, or the body of a macro
	LexEnd     = syntax.LexEnd
)

// Skim cuts what [Decode] gave into lexemes, for an editor. It takes any text, however unfinished.
func Skim(text string) []Lexeme { return syntax.Skim(text) }

// Decode gives a source file as the compiler reads it: UTF-8 with no byte order
// mark, and with lines that end in "\n". Its error is a [*Diagnostic].
func Decode(name string, src []byte, options Options) (string, error) {
	text, fault := syntax.Decode(name, string(src), options.compiler().Syntax)
	if fault != nil {
		return "", diagnostic(fault)
	}
	return text, nil
}

// Keywords lists the reserved words.
func Keywords() []string { return slices.Concat(syntax.Keywords, []string{"and", "not", "or"}) }

// ModuleFiles gives the names that load asks [Options.ReadFile] for, in order. A standard module has none.
func ModuleFiles(module string) []string { return syntax.ModuleFiles(module) }
