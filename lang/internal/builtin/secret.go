package builtin

import (
	"slices"

	"github.com/bose-workflow/bose/lang/internal/value"
)

// Always is the [Func.KeepsSecret] of a function that takes every secret as a reference.
func Always(string) bool { return true }

// Reveal gives ordinary text for a text that refers to secrets, and any other
// value as it is. What it reads is masked in the call's error.
func (c *Call) Reveal(v value.Value) (value.Value, error) {
	if !v.IsSecret() {
		return v, nil
	}
	return v.Reveal(c.Secrets())
}

// RevealArguments puts values in place of the secrets among the arguments that
// f does not keep. It does not look inside containers.
func (f *Func) RevealArguments(c *Call) (err error) {
	keeps := func(option string) bool { return f.KeepsSecret != nil && f.KeepsSecret(option) }
	if slices.ContainsFunc(c.Args, value.Value.IsSecret) && !keeps("") {
		c.Args = slices.Clone(c.Args) // they are the caller's registers, which a snapshot may hold
		for i, arg := range c.Args {
			c.Args[i], err = c.Reveal(arg)
			if err != nil {
				return err
			}
		}
	}
	if c.Named == nil {
		return nil
	}
	given := c.Named
	for option, v := range given.All() {
		if !v.IsSecret() || keeps(option.Text()) {
			continue
		}
		v, err = c.Reveal(v)
		if err != nil {
			return err
		}
		if c.Named == given {
			c.Named = given.Clone()
		}
		c.Named.Set(option, v)
	}
	return nil
}

// RevealEntries gives a container with values in place of the secrets among its
// entries, down to a depth. It copies what it must change.
func RevealEntries(c *Call, v value.Value, depth int) (value.Value, error) {
	table := v.Table()
	if table == nil || depth == 0 {
		return c.Reveal(v)
	}
	changed := table
	for key, entry := range table.All() {
		revealed, err := RevealEntries(c, entry, depth-1)
		if err != nil {
			return value.Undef, err
		}
		if !entry.IsSecret() && revealed.Table() == entry.Table() {
			continue
		}
		if changed == table {
			changed = table.Clone()
		}
		changed.Set(key, revealed)
	}
	return changed.Value(), nil
}
