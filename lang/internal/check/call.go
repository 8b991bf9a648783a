package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bose-workflow/bose/lang/internal/builtin"
	"github.com/bose-workflow/bose/lang/internal/syntax"
)

// A Call is a call of a built-in as the script has written it. Its methods take
// the name of a parameter or an option, as the function's usage spells it.
type Call struct {
	// Function is the built-in's name.
	Function string

	checker *checker
	node    *syntax.Call
	given   map[string]syntax.Expr
	spreads bool // it has an @list or a %hash, which may hold any argument
}

// MayHave reports whether the call may give that argument.
func (c *Call) MayHave(name string) bool { return c.given[name] != nil || c.spreads }

// Text gives an argument, if the script has written it as a literal.
func (c *Call) Text(name string) (text string, isLiteral bool) { return constant(c.given[name]) }

// Texts gives the items of an argument, if that is a literal or an array of nothing but literals.
func (c *Call) Texts(name string) (texts []string, areLiterals bool) {
	array, isArray := c.given[name].(*syntax.ArrayLit)
	if !isArray {
		array = &syntax.ArrayLit{Elems: []syntax.Elem{{Value: c.given[name]}}}
	}
	for _, item := range array.Elems {
		text, ok := constant(item.Value)
		if !ok {
			return nil, false
		}
		texts = append(texts, text)
	}
	return texts, true
}

// Refuse reports an error at an argument.
func (c *Call) Refuse(name, message string) { c.checker.refuse(c.place(name), c.Function+": "+message) }

// Warn reports a warning at an argument.
func (c *Call) Warn(name, message string) { c.checker.warn(c.place(name), c.Function+": "+message) }

func (c *Call) place(name string) syntax.Node {
	if x := c.given[name]; x != nil {
		return x
	}
	return c.node
}

// call checks a call, if it is one of a built-in.
func (c *checker) call(node *syntax.Call) {
	id, _ := node.Fn.(*syntax.Ident)
	if !c.Builtins[id] {
		return
	}
	function := c.options.Library.Funcs[id.Name]
	if function == nil || function.Description == nil {
		return
	}
	call := &Call{Function: id.Name, checker: c, node: node, given: map[string]syntax.Expr{}}
	c.bind(call, function.Description)
	if code := call.given["code"]; function.SeesScope && code != nil {
		c.code(code, id.Name+": in its code", !call.MayHave("ctx"))
	}
	if c.host != nil {
		c.host(call)
	}
}

// bind gives each argument its name, and refuses those that do not fit the description.
func (c *checker) bind(call *Call, d *builtin.Description) {
	count, listed := 0, false
	for _, arg := range call.node.Args {
		switch arg.Kind {
		case syntax.PlainArg:
			if count < len(d.Params) && !listed {
				call.given[d.Params[count].Name] = arg.Value
			}
			count++
		case syntax.NamedArg:
			if err := d.CheckOption(arg.Name); err != nil {
				c.refuse(arg.Pos, call.Function+": "+err.Error())
			} else {
				call.given[arg.Name] = arg.Value
			}
		default:
			call.spreads, listed = true, listed || arg.Kind == syntax.SpreadArg
		}
	}
	if listed { // it may be empty, or give all that are missing
		count = max(count, len(d.Params))
	}
	if err := d.CheckCount(count); err != nil {
		c.refuse(call.node, call.Function+": "+err.Error()+c.longerName(d, count))
	}
}

// longerName suggests a function that takes so many arguments and whose name goes
// on from d's, as flow_sleep_until does from flow_sleep.
func (c *checker) longerName(d *builtin.Description, count int) string {
	library := c.options.Library
	names := library.Names()
	i := slices.IndexFunc(names, func(name string) bool {
		other := library.Funcs[name]
		return strings.HasPrefix(name, d.Name+"_") && other != nil && other.Description != nil && other.Description.CheckCount(count) == nil
	})
	if i < 0 {
		return ""
	}
	return fmt.Sprintf(" (did you mean %q?)", names[i])
}
