package stdlib

import (
	"errors"
	"fmt"

	"github.com/bose-workflow/bose/internal/charset"
	"github.com/bose-workflow/bose/lang/internal/builtin"
	"github.com/bose-workflow/bose/lang/internal/value"
)

// A recoder converts between a script's text and the bytes outside.
type recoder struct{ charset.Charset }

// recoderFor reads an argument that names an encoding. Undef is UTF-8.
func recoderFor(name value.Value) (recoder, error) {
	text, err := scalarText("the encoding", name)
	if err != nil {
		return recoder{}, err
	}
	found, err := charset.Lookup(text)
	return recoder{found}, err
}

func (s recoder) decode(c *builtin.Call, bytes string) (value.Value, error) {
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
