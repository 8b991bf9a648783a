// Package perl evaluates the small part of Perl that timer snippets are
// written in: variables, conditions, arithmetic, strings and calls.
//
// A snippet cannot loop, define a function or reach anything outside the
// functions that it is given, and its time and memory are bounded. Whatever
// else it contains is refused by name before any of it runs. The package knows
// nothing of dates.
package perl

import (
	"math"
	"strconv"
	"strings"
	"time"
)

// Value is a Perl scalar. The zero Value is undef.
type Value struct {
	kind   kind
	text   string
	number float64
	target *Value

	// At is the instant that the text was written from, if it was. It tells
	// apart the two passes of a repeated hour, which the text cannot.
	At time.Time

	// Fault says why the value, or one that it was built from, is missing. A snippet goes on with an empty string there,
	// as Perl does, but its caller can refuse the incomplete result.
	Fault error
}

type kind uint8

const (
	undefined kind = iota
	text
	number
	reference
)

// Func is a function that a snippet may call. list is Perl's wantarray. An
// error ends the snippet.
type Func func(args []Value, list bool) ([]Value, error)

// String makes a string.
func String(s string) Value { return Value{kind: text, text: s} }

// Int makes a number.
func Int(n int) Value { return float(float64(n)) }

func float(f float64) Value { return Value{kind: number, number: f} }

func boolean(b bool) Value {
	if b {
		return Int(1)
	}
	return String("")
}

// Defined is Perl's defined.
func (v Value) Defined() bool { return v.kind != undefined }

// True is false for undef, "", "0" and 0.
func (v Value) True() bool {
	s := v.String()
	return s != "" && s != "0"
}

// Target gives the variable that a reference such as \$err points to, or nil.
func (v Value) Target() *Value { return v.target }

func (v Value) String() string {
	switch {
	case v.kind == reference:
		return "SCALAR"
	case v.kind != number:
		return v.text
	case v.number == math.Trunc(v.number) && math.Abs(v.number) < 1<<63:
		return strconv.FormatInt(int64(v.number), 10)
	}
	return strconv.FormatFloat(v.number, 'g', 15, 64)
}

// float reads the decimal number that a string starts with, as Perl does.
func (v Value) float() float64 {
	if v.kind == number {
		return v.number
	}
	s := strings.TrimSpace(v.text)
	end := 0
	if s != "" && (s[0] == '+' || s[0] == '-') {
		end++
	}
	end = skip(s, end, isDigit)
	if end < len(s) && s[end] == '.' {
		end = skip(s, end+1, isDigit)
	}
	if end+1 < len(s) && (s[end] == 'e' || s[end] == 'E') {
		digits := end + 1
		if s[digits] == '+' || s[digits] == '-' {
			digits++
		}
		if after := skip(s, digits, isDigit); after > digits {
			end = after
		}
	}
	f, _ := strconv.ParseFloat(s[:end], 64) // no digits give 0
	return f
}

// int drops the fraction, and stays where a float64 holds every integer.
func (v Value) int() int { return int(max(-1<<53, min(1<<53, v.float()))) }

// from marks v with the first fault among the values that it was built from.
func (v Value) from(parts ...Value) Value {
	for _, part := range parts {
		if v.Fault == nil {
			v.Fault = part.Fault
		}
	}
	return v
}
