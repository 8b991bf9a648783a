package csvtable

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/bose-workflow/bose/internal/lazy"
)

// formulaSigns start a formula. Japanese spreadsheets take the full-width ones too.
const formulaSigns = "=+-@＝＋－＠"

var negativeNumber = lazy.Regexp(`^-\d[\d.,]*(?:[eE][-+]?\d+)?$`)

// Guard puts an apostrophe before text that a spreadsheet would run as a formula.
// [Parse] takes it off again, so text that looks guarded gets one more.
func Guard(text string) string {
	if startsFormula(text) && !negativeNumber().MatchString(text) {
		return "'" + text
	}
	return text
}

func unguard(cell string) string {
	if strings.HasPrefix(cell, "'") && startsFormula(cell) {
		return cell[1:]
	}
	return cell
}

// startsFormula looks past apostrophes, and past what a spreadsheet may trim.
func startsFormula(text string) bool {
	text = strings.TrimLeftFunc(text, func(r rune) bool { return r == '\'' || unicode.IsSpace(r) || unicode.In(r, unicode.Cc, unicode.Cf) })
	first, _ := utf8.DecodeRuneInString(text)
	return strings.ContainsRune(formulaSigns, first)
}
