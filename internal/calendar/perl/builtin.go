package perl

import (
	"errors"
	"fmt"
	"math"
	"strings"
)

const builtinNames = "abs defined int length scalar sprintf substr"

func unaryBuiltin(name string) func(Value) Value {
	switch name {
	case "abs":
		return func(v Value) Value { return float(math.Abs(v.float())).from(v) }
	case "defined":
		return func(v Value) Value { return boolean(v.Defined()) }
	case "int":
		return func(v Value) Value { return float(math.Trunc(v.float())).from(v) }
	case "length":
		return func(v Value) Value { return Int(len(v.String())) }
	case "scalar":
		return func(v Value) Value { return v }
	}
	return nil
}

func listBuiltin(name string) Func {
	switch name {
	case "sprintf":
		return sprintf
	case "substr":
		return substr
	}
	return nil
}

func substr(args []Value, _ bool) ([]Value, error) {
	if len(args) < 2 || len(args) > 3 {
		return nil, errors.New("it takes a string, an offset and optionally a length")
	}
	s, start := args[0].String(), args[1].int()
	if start < 0 {
		start += len(s)
	}
	end := len(s)
	if len(args) == 3 {
		if length := args[2].int(); length < 0 {
			end += length
		} else {
			end = min(end, start+length)
		}
	}
	start = max(start, 0)
	if start > len(s) {
		return []Value{{Fault: errors.New("substr starts past the end of its string")}}, nil
	}
	return []Value{String(s[start:max(start, end)]).from(args...)}, nil
}

func sprintf(args []Value, _ bool) ([]Value, error) {
	if len(args) == 0 {
		return nil, errors.New("it needs a format")
	}
	var out strings.Builder
	used := args[:1:1]
	for format := args[0].String(); format != "" && out.Len() <= maxString; {
		literal, rest, found := strings.Cut(format, "%")
		out.WriteString(literal)
		if !found {
			break
		}
		spec, verb := conversion(rest)
		if verb == 0 {
			return nil, fmt.Errorf("the format %%%.8s is not supported: use %%d, %%s or %%f, with a width below 100", rest)
		}
		format = rest[len(spec)+1:]
		if verb == '%' {
			out.WriteByte('%')
			continue
		}
		v := element(args, len(used))
		used = append(used, v)
		switch verb {
		case 's':
			fmt.Fprintf(&out, "%"+spec+"s", v.String())
		case 'f':
			fmt.Fprintf(&out, "%"+spec+"f", v.float())
		default:
			fmt.Fprintf(&out, "%"+spec+"d", v.int())
		}
	}
	return []Value{String(out.String()).from(used...)}, nil
}

// conversion reads what follows a %: its flags, width and precision, and its
// letter, which is 0 if the conversion is not supported.
func conversion(s string) (spec string, verb byte) {
	flags := skip(s, 0, func(c byte) bool { return strings.IndexByte("-+ 0", c) >= 0 })
	width := skip(s, flags, isDigit)
	end := width
	if strings.HasPrefix(s[width:], ".") {
		end = skip(s, width+1, isDigit)
	}
	if width-flags > 2 || end-width > 3 || end == len(s) || strings.IndexByte("disf%", s[end]) < 0 {
		return "", 0
	}
	return s[:end], s[end]
}
