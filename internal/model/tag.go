package model

import (
	"fmt"
	"strings"
)

// A Tag is a name and a value by which people find a process. In a change, the empty value removes the tag.
type Tag struct{ Name, Value string }

// MaxTags is the most tags that one process has.
const MaxTags = 32

// String gives the form that ParseTag reads.
func (t Tag) String() string { return t.Name + "=" + t.Value }

// ParseTag reads NAME=VALUE.
func ParseTag(text string) (Tag, error) {
	name, value, _ := strings.Cut(text, "=")
	if name == "" || value == "" {
		return Tag{}, fmt.Errorf("%.60q is no tag: write NAME=VALUE, as in customer=acme", text)
	}
	return Tag{name, value}, nil
}
