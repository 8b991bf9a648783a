package runner

import (
	"fmt"

	"github.com/bose-workflow/bose/internal/charset"
	"github.com/bose-workflow/bose/internal/secret"
)

// decoded reads a try's output as file_read reads a file. A try that has failed
// keeps its own error, and its bytes if they are not in the encoding.
func (a attempt) decoded(encoding string, mask secret.Mask) attempt {
	input, _ := charset.Lookup(encoding) // the engine has checked the name
	raw := string(a.Output)
	text, err := input.Decode(raw)
	switch {
	case err != nil && a.Error == "":
		return a.failedForGood(fmt.Errorf(`the call was made, but what it gave cannot be read: %w; encoding: "binary" keeps the bytes`, err))
	case err == nil && text != raw:
		a.Output = []byte(mask.Text(text)) // the encoding may have hidden a secret from the first masking
	}
	return a
}
