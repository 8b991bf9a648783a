package model

import (
	"cmp"
	"strconv"
	"strings"
	"time"
)

// A Position is where a row stands among others, from the oldest to the newest. The zero Position is none.
type Position struct {
	// Created is zero in a store of one database, where the key alone tells a row's age.
	Created time.Time
	Key     int64
}

// IsZero says that there is no position.
func (p Position) IsZero() bool { return p.Key == 0 }

// Compare is negative if p is the older one.
func (p Position) Compare(other Position) int {
	return cmp.Or(p.Created.Compare(other.Created), cmp.Compare(p.Key, other.Key))
}

// String gives the form that ParsePosition reads, and that a page gives as its cursor.
func (p Position) String() string {
	key := strconv.FormatInt(p.Key, 10)
	if p.Created.IsZero() {
		return key
	}
	return key + "." + strconv.FormatInt(p.Created.UnixMicro(), 10)
}

// ParsePosition reads what Position.String wrote. The empty text gives the zero Position.
func ParsePosition(text string) (p Position, ok bool) {
	keyText, timeText, timed := strings.Cut(cmp.Or(text, "0"), ".")
	key, err := strconv.ParseInt(keyText, 10, 64)
	if err != nil || key < 0 || !timed {
		return Position{Key: key}, err == nil && key >= 0
	}
	micros, err := strconv.ParseInt(timeText, 10, 64)
	p = Position{Created: time.UnixMicro(micros).UTC(), Key: key}
	return p, err == nil && p.Created.Year() >= 1 && p.Created.Year() <= 9999
}
