package runner

import (
	"bytes"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/bose-workflow/bose/internal/charset"
	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/secret"
)

// noteTail is how much of the end of a command's output goes to the process's log.
const noteTail = 16 << 10

// lastBytes gives at most n bytes from the end of text, and no half of a character.
func lastBytes(text []byte, n int) []byte {
	text = text[max(0, len(text)-n):]
	for i := 1; i < utf8.UTFMax && len(text) > 0 && !utf8.RuneStart(text[0]); i++ {
		text = text[1:]
	}
	return text
}

// hideSecrets masks the end of a command's output. It also hides the store's password in BOSE_DB, however short it is,
// for a command that prints its environment.
func hideSecrets(db config.DB, mask secret.Mask, output []byte, clipped bool) []byte {
	if db.Password != "" {
		output = bytes.ReplaceAll(output, []byte(db.URL()), []byte(db.String()))
	}
	return mask.Piece(output, clipped)
}

// note gives the text with which the process's log tells how a launch ended.
func note(subject, outcome string, output []byte) string {
	text := subject + ": " + outcome
	if tail := strings.TrimSpace(string(lastBytes(output, noteTail))); tail != "" {
		text += "\n" + strings.ToValidUTF8(tail, "\uFFFD")
	}
	return text
}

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
