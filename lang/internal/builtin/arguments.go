package builtin

import (
	"fmt"

	"github.com/bose-workflow/bose/lang/internal/value"
)

// IsContainer reports whether v is a table with no scalar of its own.
func IsContainer(v value.Value) bool { return v.Table() != nil && !v.Scalar().Defined() }

// ScalarText is v.Text() for a value that goes to the outside world, where a
// container or function must not pass for "".
func ScalarText(what string, v value.Value) (string, error) {
	if IsContainer(v) || v.Func() != nil {
		return "", fmt.Errorf("%s must be text or a number, not %s", what, v.Describe())
	}
	return v.Text(), nil
}

// CheckText refuses a plain container or a function, which would count as "".
// An object has a text of its own.
func CheckText(what string, v value.Value) error {
	if v.Table().Has(value.Object) {
		return nil
	}
	_, err := ScalarText(what, v)
	if err != nil && IsContainer(v) {
		return fmt.Errorf("%w; use one of its members, array_join or json_dump", err)
	}
	return err
}

// OnTexts makes the body of a function whose arguments are all texts or numbers.
func OnTexts(run RunFunc) RunFunc {
	return func(c *Call) (value.Value, error) {
		for i, arg := range c.Args {
			if arg.Kind() != value.KindTable && arg.Kind() != value.KindFunc {
				continue
			}
			if err := CheckText(fmt.Sprintf("argument %d", i+1), arg); err != nil {
				return value.Undef, err
			}
		}
		return run(c)
	}
}
