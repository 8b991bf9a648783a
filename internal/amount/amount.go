// Package amount reads a number as people type it. It never guesses: what could
// be read in two ways is an error.
package amount

import (
	"cmp"
	"errors"
	"regexp"
	"strings"
	"sync"

	"golang.org/x/text/width"

	"github.com/bose-workflow/bose/internal/lazy"
)

// The reasons for which [Read] refuses a text. Each reads on from the text's name.
var (
	ErrNoNumber = errors.New("is not a number; write one such as 1200, -0.5 or $1,299.00")
	ErrComma    = errors.New("is ambiguous, as its commas do not mark thousands; write the fraction after a point, as in 1,299.5")
)

var (
	typed = sync.OnceValue(func() *regexp.Regexp {
		const sign, currency = `([-+]?)[\s\pZ]*`, `([\p{Sc}円]?)[\s\pZ]*`
		return regexp.MustCompile(`^` + sign + currency + sign + `([\d,]*)(?:\.([\d,]*))?([eE][-+]?\d+)?[\s\pZ]*` + currency + `$`)
	})
	// grouped takes groups of three digits, or India's groups of two before the last three.
	grouped = lazy.Regexp(`^(?:[1-9]\d{0,2}(?:,\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})$`)
)

// Read gives the number in text, spelt as JSON would, with all of its digits. It
// takes thousands commas, one currency sign, full-width characters and U+2212.
func Read(text string) (string, error) {
	text = strings.ReplaceAll(width.Fold.String(strings.TrimSpace(text)), "\u2212", "-")
	parts := typed().FindStringSubmatch(text)
	if parts == nil {
		return "", ErrNoNumber
	}
	sign, integer, fraction, exponent := parts[1]+parts[3], parts[4], parts[5], parts[6]
	twoCurrencies := parts[2] != "" && parts[7] != ""
	if len(sign) > 1 || twoCurrencies || strings.Trim(integer+fraction, ",") == "" {
		return "", ErrNoNumber
	}
	if strings.Contains(fraction, ",") || strings.Contains(integer, ",") && !grouped().MatchString(integer) {
		return "", ErrComma
	}
	number := cmp.Or(strings.TrimLeft(strings.ReplaceAll(integer, ",", ""), "0"), "0")
	if fraction != "" {
		number += "." + fraction
	}
	return strings.TrimPrefix(sign, "+") + number + exponent, nil
}
