package value

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
)

const blanks = " \t\r\n\f\v"

// A spelling is a number as a text writes it.
type spelling struct {
	negative          bool
	integer, fraction string // the digits before and after the point
	exponent          int
	hasPoint          bool
	hasExponent       bool
}

// maxExponent is where a written exponent is cut off. It is far past what can be computed with.
const maxExponent = 999_999_999

// scanNumber reads the number that text starts with, and reports whether the
// text is wholly that number, blanks around it aside. No number reads as 0.
func scanNumber(text string) (s spelling, whole bool) {
	text = strings.TrimLeft(text, blanks)
	start := skipSign(text, 0)
	end := skipDigits(text, start)
	s.negative, s.integer = start > 0 && text[0] == '-', text[start:end]
	if end < len(text) && text[end] == '.' {
		start, end = end+1, skipDigits(text, end+1)
		s.hasPoint, s.fraction = true, text[start:end]
	}
	if s.integer == "" && s.fraction == "" {
		return spelling{}, false
	}
	if end < len(text) && (text[end] == 'e' || text[end] == 'E') {
		start = skipSign(text, end+1)
		if after := skipDigits(text, start); after > start {
			exponent, _ := strconv.Atoi(text[end+1 : after]) // out of range gives the nearest
			s.hasExponent, s.exponent, end = true, min(max(exponent, -maxExponent), maxExponent), after
		}
	}
	return s, strings.TrimLeft(text[end:], blanks) == ""
}

func skipSign(text string, i int) int {
	if i < len(text) && (text[i] == '-' || text[i] == '+') {
		return i + 1
	}
	return i
}

func skipDigits(text string, i int) int {
	for i < len(text) && '0' <= text[i] && text[i] <= '9' {
		i++
	}
	return i
}

func (s spelling) isZero() bool {
	return strings.TrimLeft(s.integer, "0") == "" && strings.TrimLeft(s.fraction, "0") == ""
}

// coefficient gives all the digits as one integer, if they fit.
func (s spelling) coefficient() (n int64, fits bool) {
	sign := int64(1)
	if s.negative {
		sign = -1
	}
	for _, digits := range [...]string{s.integer, s.fraction} {
		for i := range len(digits) {
			n, fits = scaleUp(n, 1)
			if fits {
				n, fits = AddInts(n, sign*int64(digits[i]-'0'))
			}
			if !fits {
				return 0, false
			}
		}
	}
	return n, true
}

func (s spelling) numeral() numeral {
	all := s.integer + s.fraction
	digits := strings.TrimLeft(all, "0")
	if digits == "" {
		return numeral{}
	}
	point := len(s.integer) - (len(all) - len(digits)) + s.exponent
	return numeral{s.negative, strings.TrimRight(digits, "0"), point, s.exponent > len(s.fraction)}
}

// A numeral is the number 0.digits times ten to the power of point. Its
// methods take linear time, so they serve numbers of any length.
type numeral struct {
	negative bool
	digits   string // with no zero at either end, and empty for zero
	point    int
	// scientific says that the zeros which end the number were written as an exponent.
	scientific bool
}

// floatDigits is how many significant digits a float prints with.
const floatDigits = 15

// String writes an exponent where a float of the same digits would, except
// that a whole number whose zeros were written out keeps them.
func (n numeral) String() string {
	tiny := n.point < -3 && len(n.digits) <= floatDigits || n.point < -Precision
	huge := n.scientific && n.point > max(floatDigits, len(n.digits))
	if !tiny && !huge {
		return n.plain()
	}
	mantissa := numeral{negative: n.negative, digits: n.digits, point: 1}
	return fmt.Sprintf("%se%+03d", mantissa.plain(), n.point-1)
}

// plain writes n without an exponent.
func (n numeral) plain() string {
	sign := ""
	if n.negative {
		sign = "-"
	}
	switch {
	case n.digits == "":
		return "0"
	case n.point <= 0:
		return sign + "0." + strings.Repeat("0", -n.point) + n.digits
	case n.point < len(n.digits):
		return sign + n.digits[:n.point] + "." + n.digits[n.point:]
	}
	return sign + n.digits + strings.Repeat("0", n.point-len(n.digits))
}

func (n numeral) sign() int {
	switch {
	case n.digits == "":
		return 0
	case n.negative:
		return -1
	}
	return 1
}

func (n numeral) compare(other numeral) int {
	if n.sign() != other.sign() {
		return cmp.Compare(n.sign(), other.sign())
	}
	return n.sign() * cmp.Or(cmp.Compare(n.point, other.point), strings.Compare(n.digits, other.digits))
}

// round keeps so many digits after the point.
func (n numeral) round(places int, mode Rounding) numeral {
	keep := n.point + places
	if n.digits == "" || keep >= len(n.digits) {
		return n
	}
	kept := n.digits[:max(keep, 0)]
	if !mode.grows(n.negative, keep >= 0 && n.digits[keep] >= '5') {
		n.digits = strings.TrimRight(kept, "0")
		if n.digits == "" {
			return numeral{}
		}
		return n
	}
	kept = strings.TrimRight(kept, "9")
	if kept == "" {
		n.digits, n.point = "1", max(n.point, -places)+1
		return n
	}
	last := len(kept) - 1
	n.digits = kept[:last] + string(rune(kept[last]+1))
	return n
}
