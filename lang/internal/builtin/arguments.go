package builtin

import (
	"errors"
	"fmt"

	"github.com/bose-workflow/bose/internal/charset"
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

// A Recoder converts between a script's text and the bytes outside.
type Recoder struct{ charset.Charset }

// RecoderFor reads an argument that names an encoding. Undef is UTF-8.
func RecoderFor(name value.Value) (Recoder, error) {
	text, err := ScalarText("the encoding", name)
	if err != nil {
		return Recoder{}, err
	}
	found, err := charset.Lookup(text)
	return Recoder{found}, err
}

// Text gives the script's text for bytes from outside.
func (s Recoder) Text(c *Call, bytes string) (value.Value, error) {
	if !s.IsUTF8() {
		if err := c.Alloc(2 * len(bytes)); err != nil {
			return value.Undef, err
		}
	}
	text, err := s.Decode(bytes)
	if mismatch, ok := errors.AsType[*charset.Mismatch](err); ok && mismatch.IsUTF8 {
		err = fmt.Errorf(`%w; give "utf8" as the encoding`, err)
	}
	if err != nil {
		return value.Undef, err
	}
	return value.Text(text), nil
}
