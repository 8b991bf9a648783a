package builtin

import (
	"errors"
	"fmt"

	"github.com/bose-workflow/bose/internal/charset"
	"github.com/bose-workflow/bose/lang/internal/value"
)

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
