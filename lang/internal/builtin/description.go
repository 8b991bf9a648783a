package builtin

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bose-workflow/bose/internal/spell"
)

// A Description says how a function is called, and what it does. The runtime
// checks each call by it, and tools read it.
type Description struct {
	Name string
	// Usage is the text from which the name, parameters and options were read.
	Usage string
	// Params are the positional parameters. The required ones come first.
	Params []Param
	// Options are the named arguments, without their colons. Any may be left out.
	Options []string
	// Help is one line of plain text.
	Help string
}

// A Param is a positional parameter.
type Param struct {
	Name string
	// Optional marks one that may be left out.
	Optional bool
	// Repeats marks a last one that takes any number of arguments, or none.
	Repeats bool
}

// describe reads a usage such as "sql(db, query, params...)" or
// "system(command, encoding?, check:)". A malformed one is a fault of the
// program and not of a script, so it panics.
func describe(usage, help string) *Description {
	name, list, opened := strings.Cut(usage, "(")
	list, closed := strings.CutSuffix(list, ")")
	sound := opened && closed && name != ""
	d := &Description{Name: name, Usage: usage, Help: help}
	var last Param
	for word := range strings.FieldsSeq(strings.ReplaceAll(list, ",", " ")) {
		bare := strings.TrimRight(word, "?.:")
		mark := word[len(bare):]
		if mark == ":" {
			d.Options = append(d.Options, bare)
			continue
		}
		param := Param{Name: bare, Optional: mark != "", Repeats: mark == "..."}
		inOrder := d.Options == nil && !last.Repeats && (param.Optional || !last.Optional)
		sound = sound && inOrder && (mark == "" || mark == "?" || param.Repeats)
		d.Params, last = append(d.Params, param), param
	}
	if !sound {
		panic(fmt.Sprintf("the usage %q is not of the form name(required, optional?, repeated..., option:)", usage))
	}
	return d
}

// String spells the call as the docs do: "system(command, encoding, check:)".
func (d *Description) String() string {
	var words []string
	for _, param := range d.Params {
		if param.Repeats {
			param.Name += "..."
		}
		words = append(words, param.Name)
	}
	for _, option := range d.Options {
		words = append(words, option+":")
	}
	return d.Name + "(" + strings.Join(words, ", ") + ")"
}

// CheckCount refuses a call with too few or too many positional arguments.
func (d *Description) CheckCount(count int) error {
	most := len(d.Params)
	switch {
	case count < most && !d.Params[count].Optional:
		return fmt.Errorf("the argument %q is missing: write %s", d.Params[count].Name, d)
	case count > most && (most == 0 || !d.Params[most-1].Repeats):
		return fmt.Errorf("too many arguments (%d): write %s", count, d)
	}
	return nil
}

// CheckOption refuses a named argument that the function does not have.
func (d *Description) CheckOption(name string) error {
	switch {
	case slices.Contains(d.Options, name):
		return nil
	case slices.ContainsFunc(d.Params, func(param Param) bool { return param.Name == name }):
		return fmt.Errorf("%q is not an option, so give its value without the name: write %s", name, d)
	}
	return fmt.Errorf("there is no option %.40q%s: write %s", name, spell.Hint(name, d.Options), d)
}

// Check refuses a call that does not fit the function's description. A function
// that has none takes any arguments.
func (f *Func) Check(c *Call) error {
	if f.Description == nil {
		return nil
	}
	if c.Named != nil {
		for key := range c.Named.All() {
			if err := f.Description.CheckOption(key.Text()); err != nil {
				return err
			}
		}
	}
	return f.Description.CheckCount(len(c.Args))
}
