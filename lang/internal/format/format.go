// Package format lays SPL source out in one style.
//
// It changes only the white space between the pieces that the parser finds. So
// comments, strings, here-documents, templates and macros stay as they are. Like
// gofmt it keeps the author's line breaks inside a statement, and a block that is
// on one line stays there.
package format

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bose-workflow/bose/internal/charset"
	"github.com/bose-workflow/bose/lang/internal/syntax"
)

// Source formats a file, and keeps its encoding, its byte order mark and its kind
// of line end. A fault in the text is a [*syntax.Error].
func Source(name, src string, options syntax.Options) (string, error) {
	pieces, file, err := syntax.Layout(name, src, options)
	if err != nil {
		return "", err
	}
	formatted, err := saved(layOut(pieces), src, file.Encoding)
	if err != nil {
		return "", fmt.Errorf("%s: %w", name, err)
	}
	// Signs that lose the space between them could be read as another. That must never change a script.
	again, _, err := syntax.Layout(name, formatted, options)
	if fault, ok := errors.AsType[*syntax.Error](err); ok {
		return "", fmt.Errorf("%s cannot be formatted without changing its meaning, near line %d: add parentheses there", name, fault.Line)
	}
	if !slices.EqualFunc(pieces, again, func(a, b syntax.Piece) bool { return a.Text == b.Text && a.Roles == b.Roles }) {
		return "", fmt.Errorf("%s cannot be formatted without changing its meaning: look for signs that only a space keeps apart, and add parentheses", name)
	}
	return formatted, nil
}

// byteOrderMarks gives the encoding that each mark stands for.
var byteOrderMarks = map[string]string{"\ufeff": "utf8", "\xff\xfe": "utf-16le", "\xfe\xff": "utf-16be"}

// saved gives the bytes of text, saved as the file original was.
func saved(text, original, encodingName string) (string, error) {
	for mark, name := range byteOrderMarks {
		if strings.HasPrefix(original, mark) {
			text, encodingName = "\ufeff"+text, name
		}
	}
	encoding, err := charset.Lookup(encodingName)
	if err != nil {
		return "", err
	}
	decoded, _ := encoding.Decode(original) // the parser has done the same
	if firstLine, _, _ := strings.Cut(decoded, "\n"); strings.HasSuffix(firstLine, "\r") {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	return encoding.Encode(text)
}
