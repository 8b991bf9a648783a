package perl

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

type tokenKind uint8

const (
	tokenEnd       tokenKind = iota
	tokenSymbol              // an operator or a bracket
	tokenWord                // if, DateCalc, eq
	tokenNumber              // 3, 1.5
	tokenQuoted              // '...', without the quotes
	tokenTemplate            // "...", without the quotes
	tokenScalar              // $x, without the sigil
	tokenArray               // @a
	tokenLastIndex           // $#a
)

type token struct {
	kind       tokenKind
	text       string
	start, end int // in the source
}

// Longer symbols come first. Some are here only to be refused by name.
const symbols = `<=> ||= &&= //= == != <= >= && || // ++ -- += -= *= /= %= .= =~ !~ => -> ** .. << >>`

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isLetter(c byte) bool { return c == '_' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' }

func isWord(c byte) bool { return isLetter(c) || isDigit(c) }

// skip gives the first place from i on whose byte is not of the class.
func skip(s string, i int, class func(byte) bool) int {
	for i < len(s) && class(s[i]) {
		i++
	}
	return i
}

// variableName reads the x or {x} that s starts with. Its size is 0 if there is none.
func variableName(s string) (name string, size int) {
	if s != "" && isLetter(s[0]) {
		size = skip(s, 0, isWord)
		return s[:size], size
	}
	if len(s) > 2 && s[0] == '{' && isLetter(s[1]) {
		if end := skip(s, 1, isWord); strings.HasPrefix(s[end:], "}") {
			return s[1:end], end + 1
		}
	}
	return "", 0
}

// advance moves to the next token, and gives the one that it leaves.
func (p *parser) advance() token {
	left := p.token
	rest := strings.TrimLeftFunc(p.source[left.end:], unicode.IsSpace)
	for strings.HasPrefix(rest, "#") {
		_, rest, _ = strings.Cut(rest, "\n")
		rest = strings.TrimLeftFunc(rest, unicode.IsSpace)
	}
	start := len(p.source) - len(rest)
	kind, text, size := p.scan(rest, start)
	p.token = token{kind, text, start, start + size}
	return left
}

func (p *parser) scan(s string, at int) (kind tokenKind, text string, size int) {
	switch {
	case s == "":
		return tokenEnd, "", 0
	case isDigit(s[0]):
		size = skip(s, 0, func(c byte) bool { return isDigit(c) || c == '_' })
		if size+1 < len(s) && s[size] == '.' && isDigit(s[size+1]) {
			size = skip(s, size+1, isDigit)
		}
		return tokenNumber, s[:size], size
	case isLetter(s[0]):
		size = skip(s, 0, isWord)
		for strings.HasPrefix(s[size:], "::") {
			size = skip(s, size+2, isWord)
		}
		return tokenWord, s[:size], size
	case s[0] == '\'':
		text = p.quoted(s, at)
		return tokenQuoted, text, len(text) + 2
	case s[0] == '"':
		text = p.quoted(s, at)
		return tokenTemplate, text, len(text) + 2
	case s[0] == '$' || s[0] == '@':
		return p.scanVariable(s, at)
	}
	for symbol := range strings.SplitSeq(symbols, " ") {
		if strings.HasPrefix(s, symbol) {
			return tokenSymbol, symbol, len(symbol)
		}
	}
	_, size = utf8.DecodeRuneInString(s)
	return tokenSymbol, s[:size], size
}

func (p *parser) scanVariable(s string, at int) (kind tokenKind, name string, size int) {
	kind, sigil := tokenScalar, 1
	if s[0] == '@' {
		kind = tokenArray
	} else if strings.HasPrefix(s, "$#") {
		kind, sigil = tokenLastIndex, 2
	}
	name, size = variableName(s[sigil:])
	if size == 0 {
		p.unsupported(at, "the special variable or dereference "+strings.ToValidUTF8(s[:min(len(s), sigil+1)], ""))
	}
	return kind, name, sigil + size
}

// quoted gives what stands between the quote that s starts with and its match.
func (p *parser) quoted(s string, at int) string {
	for i := 1; i < len(s); i++ {
		switch s[i] {
		case '\\':
			i++
		case s[0]:
			return s[1:i]
		}
	}
	p.fail(at, "this string has no closing %c", s[0])
	return ""
}

// construct names the unsupported Perl that a token begins, or gives "".
func construct(t token) string {
	if t.kind != tokenWord && t.kind != tokenSymbol {
		return ""
	}
	switch t.text {
	case "while", "until", "for", "foreach", "do", "goto", "redo", "next", "last", "map", "grep":
		return "the loop word " + t.text
	case "sub", "eval", "require", "package", "local", "return", "BEGIN", "END":
		return "the keyword " + t.text
	case "system", "exec", "fork", "qx":
		return "running a program with " + t.text
	case "`":
		return "running a program with backticks (`...`)"
	case "open", "opendir", "unlink", "glob", "readline", "<":
		return "using a file with " + t.text
	case "=~", "!~", "/", "//", "m", "s", "tr", "qr":
		return "a regular expression (" + t.text + ")"
	case "q", "qq", "qw", "<<":
		return "quoting with " + t.text
	case "%", "{", "=>":
		return "a hash (" + t.text + ")"
	case "[":
		return "an array reference or slice ([)"
	case "->", "**", "..", ">>", "x", "xor", "|", "&", "^", "~":
		return "the operator " + t.text
	}
	return ""
}
