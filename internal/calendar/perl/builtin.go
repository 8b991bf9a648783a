package perl

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/bose-workflow/bose/internal/lazy"
)

var unaryBuiltins = map[string]func(Value) Value{
	"abs":     func(v Value) Value { return float(math.Abs(v.float())).from(v) },
	"defined": func(v Value) Value { return boolean(v.Defined()) },
	"int":     func(v Value) Value { return float(math.Trunc(v.float())).from(v) },
	"length":  func(v Value) Value { return Int(len(v.String())) },
	"scalar":  func(v Value) Value { return v },
}

var listBuiltins = map[string]Func{"sprintf": sprintf, "substr": substr}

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

// conversion matches what may follow a %: its flags, width and precision, and then its letter.
var conversion = lazy.Regexp(`^([-+ 0]*\d{0,2}(?:\.\d{0,2})?)([disf%])`)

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
		m := conversion().FindStringSubmatch(rest)
		if m == nil {
			return nil, fmt.Errorf("the format %%%.8s is not supported: use %%d, %%s or %%f, with a width below 100", rest)
		}
		spec, verb := m[1], m[2][0]
		format = rest[len(m[0]):]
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
