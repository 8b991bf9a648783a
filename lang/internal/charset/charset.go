// Package charset finds a text encoding by the names that scripts use for it.
package charset

import (
	"fmt"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"
)

// Lookup gives the encoding of that name, or nil for UTF-8.
func Lookup(name string) (encoding.Encoding, error) {
	// The web's index has the everyday names, but takes these for windows-1252.
	switch label := strings.ReplaceAll(strings.ToLower(name), "_", "-"); label {
	case "utf8", "utf-8":
		return nil, nil
	case "ascii", "us-ascii":
		return ianaindex.IANA.Encoding("us-ascii")
	case "latin1", "latin-1", "iso8859-1", "iso-8859-1":
		return ianaindex.IANA.Encoding("latin1")
	case "cp932":
		return htmlindex.Get("windows-31j")
	default:
		if found, err := htmlindex.Get(label); err == nil {
			return found, nil
		}
		return nil, fmt.Errorf("there is no encoding %.40q; some are utf8, shift_jis, euc-jp, iso-2022-jp, latin1 and ascii", name)
	}
}
