package scriptsql

import (
	"slices"
	"strings"

	"github.com/bose-workflow/bose/internal/sqlconn"
)

// A syntax is how a database reads quotes and comments.
type syntax struct {
	brackets    bool // [name] is a name
	backslashes bool // a backslash escapes the next character of a text
	// mysqlComments says that # starts a comment, that -- needs a blank after it, and that /*! holds code.
	mysqlComments bool
	postgres      bool // comments nest, and a text may start with E or stand between dollar signs
}

type tokenKind uint8

const (
	word   tokenKind = iota // a keyword, a bare name or a number
	quoted                  // a name or a text, without its quotes
	mark                    // any other character
)

type token struct {
	text string
	span int32 // how many tokens on the next one of the same depth is: more than 1 for a "("
	kind tokenKind
}

func (t token) endsStatement() bool { return t.kind == mark && t.text == ";" }

// code is SQL without its blanks and comments.
type code []token

// is says whether the token at i is one of these keywords or marks. A word after a dot is a name.
func (c code) is(i int, texts ...string) bool {
	if i < 0 || i >= len(c) || c[i].kind == quoted || c[i].kind == word && i > 0 && c[i-1].kind == mark && c[i-1].text == "." {
		return false
	}
	return slices.ContainsFunc(texts, func(text string) bool { return strings.EqualFold(text, c[i].text) })
}

func (c code) isName(i int) bool { return i < len(c) && c[i].kind != mark }

// next passes the token at i, and all that it encloses.
func (c code) next(i int) int { return min(i+int(c[i].span), len(c)) }

// until gives the place of the first of these keywords from i on at the same depth, or else the statement's end.
func (c code) until(i int, texts ...string) int {
	for i < len(c) && !c.is(i, texts...) && !c.is(i, ";", ")") {
		i = c.next(i)
	}
	return min(i, len(c))
}

// skip passes any of these keywords.
func (c code) skip(i int, texts ...string) int {
	for c.is(i, texts...) {
		i++
	}
	return min(i, len(c))
}

// read cuts text into tokens. It takes any text: the database finds the mistakes.
func (s syntax) read(text string) (tokens code) {
	var open []int
	inCodeComment := false
	for text = strings.TrimPrefix(text, "\ufeff"); text != ""; {
		first, opaque := text[0], 0
		if s.postgres {
			opaque = sqlconn.PostgresOpaque(text)
		}
		switch {
		case first <= ' ':
			text = text[1:]
		case startsCodeComment(text) && len(tokens) == 0: // the server's version would decide what the verb is
			tokens, text = append(tokens, token{"/*!", 1, mark}), text[len("/*!"):]
		case opaque > 0:
			if first != '-' && first != '/' {
				tokens = append(tokens, token{strings.Trim(text[:opaque], `"`), 1, quoted})
			}
			text = text[opaque:]
		case s.startsLineComment(text):
			_, text, _ = strings.Cut(text, "\n")
		case startsCodeComment(text) && s.mysqlComments:
			_, text, _ = strings.Cut(text, "!")
			text, inCodeComment = strings.TrimLeft(text, "0123456789"), true
		case inCodeComment && strings.HasPrefix(text, "*/"):
			text, inCodeComment = text[2:], false
		case strings.HasPrefix(text, "/*"):
			_, text, _ = strings.Cut(text[2:], "*/")
		case first == '\'' || first == '"' || first == '`' && !s.postgres || first == '[' && s.brackets:
			end := s.closingQuote(text)
			tokens, text = append(tokens, token{text[1:end], 1, quoted}), text[min(end+1, len(text)):]
		case sqlconn.IsWordByte(first):
			end := 1
			for end < len(text) && sqlconn.IsWordByte(text[end]) {
				end++
			}
			tokens, text = append(tokens, token{text[:end], 1, word}), text[end:]
		default:
			if first == '(' {
				open = append(open, len(tokens))
			}
			tokens, text = append(tokens, token{text[:1], 1, mark}), text[1:]
			last := len(open) - 1
			if first == ')' && last >= 0 {
				tokens[open[last]].span, open = int32(len(tokens)-open[last]), open[:last]
			}
		}
	}
	return tokens
}

func startsCodeComment(text string) bool {
	return strings.HasPrefix(text, "/*!") || strings.HasPrefix(text, "/*M!")
}

func (s syntax) startsLineComment(text string) bool {
	if !s.mysqlComments {
		return strings.HasPrefix(text, "--")
	}
	return text[0] == '#' || strings.HasPrefix(text, "--") && (len(text) == 2 || text[2] <= ' ')
}

// closingQuote gives the place of the quote that closes the one at the start of text, or else its end.
func (s syntax) closingQuote(text string) int {
	quote := text[0]
	if quote == '[' {
		quote = ']'
	}
	for i := 1; i < len(text); i++ {
		switch {
		case text[i] == '\\' && s.backslashes && quote != '`':
			i++
		case text[i] != quote:
		case quote != ']' && i+1 < len(text) && text[i+1] == quote:
			i++
		default:
			return i
		}
	}
	return len(text)
}
