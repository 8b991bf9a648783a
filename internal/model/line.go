package model

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"sync"
)

// A Line is a line of a script's source. The zero Line is none.
type Line struct {
	File    string `json:"file"`
	Number  int    `json:"line"`
	Version int    `json:"version,omitempty"` // of the script; 0 leaves that open
}

// IsZero says that there is no line.
func (l Line) IsZero() bool { return l.Number == 0 }

// String gives "order.spl:12", or "order.spl:12@3" with a version. It is "" for none.
func (l Line) String() string {
	switch {
	case l.IsZero():
		return ""
	case l.Version == 0:
		return l.File + ":" + strconv.Itoa(l.Number)
	}
	return l.File + ":" + strconv.Itoa(l.Number) + "@" + strconv.Itoa(l.Version)
}

// Compare orders lines by version, file and number.
func (l Line) Compare(other Line) int {
	return cmp.Or(cmp.Compare(l.Version, other.Version), cmp.Compare(l.File, other.File), cmp.Compare(l.Number, other.Number))
}

var lineForm = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(.+):([1-9]\d{0,8})(?:@([1-9]\d{0,8}))?$`) })

// ParseLine reads what Line.String wrote.
func ParseLine(text string) (Line, error) {
	parts := lineForm().FindStringSubmatch(text)
	if parts == nil && text != "" {
		return Line{}, fmt.Errorf("%.60q is no line: write FILE:LINE, as in order.spl:12, or order.spl:12@3 for version 3 alone", text)
	}
	return lineOf(parts), nil
}

// lineOf takes a match whose groups are the file, the number and the version.
func lineOf(parts []string) Line {
	if parts == nil {
		return Line{}
	}
	number, _ := strconv.Atoi(parts[2])
	version, _ := strconv.Atoi(parts[3])
	return Line{parts[1], number, version}
}
