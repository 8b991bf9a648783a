package syntax

import (
	"slices"
	"strconv"
	"strings"
)

// A kind is a class of tokens. That of one-character punctuation is the
// character itself.
type kind uint8

const (
	tEOF kind = 128 + iota
	tName
	tKeyword
	tNumber
	tQuote     // the opening quote of a string
	tDollar    // $1, $<name>, $-, $+, $[, $] or $#
	tOperator  // an infix operator; -, +, *, %, < and > also begin operands
	tAssign    // =, := or a compound assignment
	tIncDec    // ++ or --
	tMatch     // =~ or !~
	tSwap      // <=>
	tArrow     // =>
	tEncode    // ::
	tFileAs    // #file-as-const or #file-as-template
	tEndOfCode // ?>
	tEndTag    // </> or </spl:name>
)

type token struct {
	kind   kind
	op     Op
	family Family
	text   string
	pos    Pos
}

// is reports whether t is the keyword or operator spelled text.
func (t token) is(text string) bool {
	return t.text == text && t.kind != tName
}

// String describes t in a message.
func (t token) String() string {
	switch t.kind {
	case tEOF:
		return "the end of the text"
	case tQuote:
		return "a string"
	case tKeyword:
		return "the reserved word " + quote(t.text)
	}
	return quote(t.text)
}

// quote shows a piece of source in a message.
func quote(s string) string { return strconv.Quote(clip(s, keptAfter)) }

// Keywords are the reserved words, sorted, besides the operators and, or and not.
var Keywords = slices.Sorted(strings.FieldsSeq(`DEFINE_SUBPROCESS asm break case catch continue debug declared default defined delete do
	elementsof else eval exit for foreach function goto if import lengthof load method new next object panic pop prev push
	return shift static switch this throw try undef unshift var warning while`))

func isKeyword(word string) bool {
	_, found := slices.BinarySearch(Keywords, word)
	return found
}

// operators holds every token made of punctuation, by its spelling.
var operators = func() map[string]token {
	table := map[string]token{
		"=":   {kind: tAssign, op: Set},
		":=":  {kind: tAssign, op: Copy},
		"~":   {kind: tOperator, op: Cat, family: String},
		"~=":  {kind: tAssign, op: Cat, family: String},
		"&&":  {kind: tOperator, op: And},
		"||":  {kind: tOperator, op: Or},
		"^==": {kind: tOperator, op: Same},
		"^!=": {kind: tOperator, op: NotSame},
		"++":  {kind: tIncDec, op: Add},
		"--":  {kind: tIncDec, op: Sub},
		"=~":  {kind: tMatch},
		"!~":  {kind: tMatch},
		"<=>": {kind: tSwap},
		"=>":  {kind: tArrow},
		"::":  {kind: tEncode},
		"?>":  {kind: tEndOfCode},
	}
	for _, c := range "()[]{},;:?.!@#" {
		table[string(c)] = token{kind: kind(c)}
	}
	arithmetic := map[string]Op{"+": Add, "-": Sub, "*": Mul, "/": Div, "%": Mod, "**": Pow}
	comparisons := map[string]Op{"==": Eq, "!=": Ne, "<": Lt, "<=": Le, ">": Gt, ">=": Ge}
	marks := map[Family][2]string{Dynamic: {}, Integer: {"#"}, Float: {"."}, String: {"~"}, Object: {"(", ")"}}
	for family, mark := range marks {
		for sign, op := range comparisons {
			table[mark[0]+sign+mark[1]] = token{kind: tOperator, op: op, family: family}
		}
		if family == String {
			continue
		}
		for sign, op := range arithmetic {
			table[mark[0]+sign+mark[1]] = token{kind: tOperator, op: op, family: family}
			table[mark[0]+sign+mark[1]+"="] = token{kind: tAssign, op: op, family: family}
		}
	}
	return table
}()

// longestOperator is the length of "(**)=".
const longestOperator = 5
