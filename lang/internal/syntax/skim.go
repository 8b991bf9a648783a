package syntax

import (
	"strings"
	"unicode/utf8"
)

// A Lexeme is a stretch of source text that [Skim] has told apart.
type Lexeme struct {
	Kind   LexemeKind
	Text   string
	Offset int
}

// End is the offset after the lexeme.
func (l Lexeme) End() int { return l.Offset + len(l.Text) }

// A LexemeKind says what a [Lexeme] is.
type LexemeKind uint8

// The kinds. Each LexText and LexCode has its LexEnd, which is empty where nothing closes it.
const (
	LexName    LexemeKind = iota
	LexKeyword            // a reserved word that is no member or key
	LexSign               // punctuation, or a number
	LexComment
	LexPragma // such as "#define"
	LexText   // opens a string, a pattern or the like, in which only what is substituted has lexemes
	LexCode   // opens code inside text, a template, or the body of a macro
	LexEnd
)

// Skim cuts a text into lexemes for an editor. Unlike the parser it takes any
// text, expands no macro and reads no file. What is left open ends with its line.
func Skim(text string) []Lexeme {
	s := &skimmer{input: input{text: text}, found: make([]Lexeme, 0, len(text)/4)}
	if s.has("#!") {
		s.emit(LexComment, 0, s.restOfLine())
	}
	s.code("")
	return s.found
}

type skimmer struct {
	input
	found  []Lexeme
	open   int // how many LexText and LexCode have not ended
	misses int // how often it has looked ahead in vain
}

// These keep the stack and the time small, whatever the text.
const (
	maxSkimDepth  = 100
	maxSkimMisses = 100
)

func (s *skimmer) emit(kind LexemeKind, offset int, text string) {
	s.found = append(s.found, Lexeme{kind, text, offset})
}

// mark makes a lexeme of text if that comes next, and else an empty one.
func (s *skimmer) mark(kind LexemeKind, text string) {
	if !s.has(text) {
		text = ""
	}
	s.emit(kind, s.off, text)
	s.off += len(text)
}

// enclosed reads an opener, what read reads, and a closer.
func (s *skimmer) enclosed(kind LexemeKind, opener, closer string, read func()) {
	s.mark(kind, opener)
	if s.open < maxSkimDepth {
		s.open++
		read()
		s.open--
	}
	s.mark(LexEnd, closer)
}

// upTo makes the text end at an offset while read runs, and then goes on from there.
func (s *skimmer) upTo(end int, read func()) {
	whole := s.text
	s.text = whole[:end]
	read()
	s.text, s.off = whole, end
}

// lookAhead runs a search on a copy of the input.
func (s *skimmer) lookAhead(search func(ahead *input) bool) bool {
	ahead := s.input
	if s.misses < maxSkimMisses && search(&ahead) {
		return true
	}
	s.misses++
	return false
}

// next gives the offset of the next mark, or else that of the end of the line.
func (s *skimmer) next(mark string) int {
	var before *input
	if s.lookAhead(func(ahead *input) bool { before = ahead.until(mark); return before != nil }) {
		return len(before.text)
	}
	return s.endOfLine()
}

func (s *skimmer) endOfLine() int {
	ahead := s.input
	ahead.restOfLine()
	return ahead.off
}

func (s *skimmer) nextWord() string {
	ahead := s.input
	return ahead.word()
}

// code reads up to the closer, or to the end if that is empty.
func (s *skimmer) code(closer string) {
	brackets := 0
	for s.whiteSpace(); !s.atEnd(); s.whiteSpace() {
		if closer != "" && s.has(closer) && (brackets <= 0 || closer == "?>") {
			return
		}
		switch start, c := s.off, s.peek(0); {
		case isLetter(c):
			s.name()
		case isDigit(c):
			s.emit(LexSign, start, s.word())
		case s.comment():
			s.emit(LexComment, start, s.text[start:s.off])
		case s.has("/*"):
			s.emit(LexComment, start, s.restOfLine())
			s.misses++
			if s.misses >= maxSkimMisses {
				s.off = len(s.text)
			}
		case c == '"' || c == '\'':
			s.enclosed(LexText, string(c), string(c), func() { s.escaped(c) })
		case c == '#' && isLetter(s.peek(1)):
			s.pragma()
		case s.has("=~"), s.has("!~"):
			s.emit(LexSign, start, s.take(2))
			s.pattern()
		case s.has("<>"), s.has("<:>"):
			s.enclosed(LexCode, s.rest()[:strings.IndexByte(s.rest(), '>')+1], "</>", s.template)
		case s.hereDocument():
		case s.has("::"), s.has(":="), s.has("$["), s.has("$]"), s.has("$#"):
			s.emit(LexSign, start, s.take(2))
		default:
			_, size := utf8.DecodeRuneInString(s.rest())
			s.emit(LexSign, start, s.take(size))
			if c == '(' && closer == ")" || c == '{' && closer == "}" {
				brackets++
			} else if s.text[start:s.off] == closer {
				brackets--
			}
		}
	}
}

func (s *skimmer) name() {
	start, kind, before := s.off, LexName, ""
	word := s.word()
	if len(s.found) > 0 {
		before = s.found[len(s.found)-1].Text
	}
	isMember := before == "." && !strings.HasSuffix(strings.TrimRight(s.text[:start], " \t"), "\n")
	isKey := (before == "(" || before == "[" || before == ",") && s.has(":")
	if (isKeyword(word) || word == "and" || word == "or" || word == "not") && !isMember && !isKey {
		kind = LexKeyword
	}
	s.emit(kind, start, word)
}

// escaped reads the inside of a string or a pattern.
func (s *skimmer) escaped(closer byte) {
	isString, spansLines := closer == '"' || closer == '\'', false
	for !s.atEnd() && s.peek(0) != closer {
		switch c, after := s.peek(0), s.peek(1); {
		case c == '\n' && !spansLines:
			spansLines = s.lookAhead(func(ahead *input) bool { return closesLater(ahead, closer, isString) })
			if !spansLines {
				return
			}
		case c == '\\' && after != 0:
			s.off += 2
		case c == '$' && after != closer && (isString || after != '(' && after != '['):
			s.substitution()
		default:
			s.off++
		}
	}
}

// closesLater reports whether the next closer looks like the end of this text, rather than the start of another.
func closesLater(in *input, closer byte, isString bool) bool {
	for !in.atEnd() && in.peek(0) != closer {
		switch {
		case in.has(`\`) && in.peek(1) != 0:
			in.off += 2
		case in.skip("${"):
			in.span(func(c byte) bool { return c != '}' && c != '\n' })
		default:
			in.off++
		}
	}
	if !in.skip(string(closer)) {
		return false
	}
	if !isString {
		return !in.has("/") && !in.has("*")
	}
	in.blanks()
	return in.atEnd() || strings.IndexByte("\n;,)]}~=!?:", in.peek(0)) >= 0 || in.has("//")
}

// substitution reads a "$" form.
func (s *skimmer) substitution() {
	switch s.peek(1) {
	case '$':
		s.off += 2
	case '[':
		start := s.off
		s.emit(LexComment, start, s.take(s.next("]")-start))
	case '(':
		s.enclosed(LexCode, "$(", ")", func() { s.code(")") })
	case '{':
		s.enclosed(LexCode, "${", "}", func() {
			ahead := s.input
			ahead.span(func(c byte) bool { return c != '}' && c != '\n' })
			if ahead.has("}") {
				s.code("}")
			} else {
				s.upTo(ahead.off, func() { s.code("") })
			}
		})
	default:
		s.off++
		for isLetter(s.peek(0)) {
			s.mark(LexName, s.nextWord())
			if s.has(".") {
				s.mark(LexSign, ".")
			}
		}
	}
}

func (s *skimmer) pattern() {
	s.whiteSpace()
	opener, parts := "/", 1
	if (s.has("s") || s.has("e")) && strings.IndexByte("/,:!#%|@=+*^~&", s.peek(1)) >= 0 {
		opener = s.rest()[:2]
	}
	if !s.has(opener) {
		return
	}
	if opener[0] == 's' {
		parts = 2
	}
	closer := opener[len(opener)-1:]
	s.enclosed(LexText, opener, closer, func() {
		for s.escaped(closer[0]); parts > 1 && s.skip(closer); parts-- {
			s.escaped(closer[0])
		}
	})
	s.word() // the flags
}

// hereDocument reads a here-document, if a whole one comes next.
func (s *skimmer) hereDocument() bool {
	if !s.has("<<") && !s.has(">>") {
		return false
	}
	header, substitutes := s.input, s.has("<")
	header.off += 2
	word := header.word()
	header.skip(":")
	header.blanks()
	return word != "" && header.has("\n") && s.lines(s.text[s.off:header.off], word, substitutes)
}

// lines reads an opener that ends its line, and the text up to the line with word, if there is one.
func (s *skimmer) lines(opener, word string, substitutes bool) bool {
	var body *input
	found := s.lookAhead(func(ahead *input) bool {
		ahead.off += len(opener) + 1
		body = ahead.linesUntil(word)
		return body != nil
	})
	if found {
		s.enclosed(LexText, opener, word, func() {
			s.upTo(len(body.text), func() {
				for substitutes && s.until("$") != nil {
					s.off--
					s.substitution()
				}
			})
			s.blanks()
		})
	}
	return found
}

// template reads text and the code between it, as one list of statements.
func (s *skimmer) template() {
	if !s.lookAhead(func(ahead *input) bool { return ahead.until("</>") != nil }) {
		return
	}
	for opener := ""; ; opener = "?>" {
		s.enclosed(LexText, opener, "<?spl", s.templateText)
		if s.found[len(s.found)-1].Text == "" {
			return
		}
		s.code("?>")
	}
}

func (s *skimmer) templateText() {
	for !s.atEnd() && !s.has("</>") && !s.has("<?spl") {
		switch start := s.off; {
		case s.has("$"):
			s.substitution()
		case s.has("<spl:comment>"):
			s.emit(LexComment, start, s.take(s.next("</spl:comment>")-start))
		case s.has("<spl:code>"):
			s.enclosed(LexCode, "<spl:code>", "</spl:code>", func() { s.upTo(s.next("</spl:code>"), func() { s.code("") }) })
		case s.has("<spl:"):
			tagName(&s.input)
			s.attributes()
		default:
			s.off++
		}
	}
}

// attributes reads those of a tag. One that names a variable gives the lexemes of its declaration.
func (s *skimmer) attributes() {
	for s.whiteSpace(); isLetter(s.peek(0)); s.whiteSpace() {
		name := s.word()
		s.span(func(c byte) bool { return c == ' ' || c == '=' })
		if !s.has(`"`) && !s.has("'") {
			return
		}
		mark := s.rest()[:1]
		if name == "var" || name == "name" {
			s.mark(LexKeyword, mark) // the quote stands for "var"
			s.skip("[]")
			s.mark(LexName, s.nextWord())
			s.skip(mark)
		} else {
			s.enclosed(LexCode, mark, mark, func() { s.upTo(s.next(mark), func() { s.code("") }) })
		}
	}
}

func (s *skimmer) pragma() {
	start := s.off
	name := s.span(func(c byte) bool { return isWordByte(c) || c == '-' || c == '#' })
	s.emit(LexPragma, start, name)
	s.blanks()
	ahead := s.input
	switch name {
	case "#define":
		for strings.HasSuffix(ahead.restOfLine(), `\`) && ahead.has("\n") {
			ahead.off++
		}
		s.enclosed(LexCode, "", "", func() { s.upTo(ahead.off, func() { s.code("") }) })
	case "#embedded-file":
		pragmaArgument(&ahead)
		ahead.blanks()
		word := ahead.word()
		ahead.blanks()
		if word != "" && ahead.has("\n") {
			s.lines(s.text[s.off:ahead.off], word, false)
		}
	case "#encoding", "#file-as-code", "#file-as-const", "#file-as-template":
		argument, mark := pragmaArgument(&ahead), ""
		if s.has(`"`) || s.has("'") {
			mark = s.rest()[:1]
		}
		s.enclosed(LexText, mark, mark, func() { s.off += len(argument) })
	}
}
