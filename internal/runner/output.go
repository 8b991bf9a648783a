package runner

import (
	"bytes"
	"strings"
	"unicode/utf8"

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
