package calendar

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bose-workflow/bose/internal/calendar/civil"
	"github.com/bose-workflow/bose/internal/calendar/spelling"
)

const (
	maxFlags     = 8
	maxFlagCount = 999
	maxFlagReach = 3660 // days that one flag may search for its work day
)

var errNoWorkDay = errors.New("the calendar has no such work day within ten years, or within the years 1000 to 9999")

// flag moves a date of a recurrence: PWD, FW3 and the like.
type flag struct {
	code string
	n    int
}

// flags apply in order. Together they never swap two days: a later day does
// not move to before where an earlier one moves.
type flags []flag

// parseFlags reads a list such as "EASTER,PD5". EASTER picks a day where the
// others move one, so it is reported apart.
func parseFlags(text string) (list flags, easter bool, err error) {
	for _, word := range strings.Fields(spelling.Normalize(text)) {
		word = strings.ToUpper(word)
		code := strings.TrimRight(word, "0123456789")
		digits := word[len(code):]
		n, valid := spelling.Atoi(digits), false
		switch code {
		case "EASTER":
			if digits == "" {
				list, easter = nil, true
				continue
			}
		case "NWD", "PWD", "DWD", "CWD", "CWN", "CWP":
			valid = digits == ""
		case "FW", "BW", "FD", "BD":
			valid = digits != "" && n <= maxFlagCount
		case "PD", "PT", "ND", "NT":
			valid = 1 <= n && n <= 7
		}
		if !valid {
			return nil, false, fmt.Errorf("%q is not a flag: use NWD, PWD, CWD, EASTER, FWn, BWn, FDn or BDn (n up to %d), or NDn, NTn, PDn or PTn (n from 1 to 7)", word, maxFlagCount)
		}
		list = append(list, flag{code, n})
		if len(list) > maxFlags {
			return nil, false, fmt.Errorf("there are more than %d flags", maxFlags)
		}
	}
	return list, easter, nil
}

func (list flags) needWorkDays() bool {
	return slices.ContainsFunc(list, func(f flag) bool { return strings.Contains(f.code, "W") })
}

func (list flags) move(d civil.Day, isWorkDay func(civil.Day) bool) (civil.Day, bool) {
	for _, f := range list {
		var ok bool
		d, ok = f.move(d, isWorkDay)
		if !ok || !d.Valid() {
			return 0, false
		}
	}
	return d, true
}

func (f flag) move(d civil.Day, isWorkDay func(civil.Day) bool) (civil.Day, bool) {
	switch f.code {
	case "FD":
		return d + civil.Day(f.n), true
	case "BD":
		return d - civil.Day(f.n), true
	case "ND":
		return (d + 1).OnOrAfter(f.n), true
	case "NT":
		return d.OnOrAfter(f.n), true
	case "PD":
		return (d - 1).OnOrBefore(f.n), true
	case "PT":
		return d.OnOrBefore(f.n), true
	case "FW":
		return walk(d, 1, f.n, isWorkDay)
	case "BW":
		return walk(d, -1, f.n, isWorkDay)
	case "NWD", "DWD":
		return walk(d-1, 1, 1, isWorkDay)
	case "PWD":
		return walk(d+1, -1, 1, isWorkDay)
	case "CWP":
		return closest(d, -1, isWorkDay)
	}
	return closest(d, 1, isWorkDay)
}

// walk gives the nth work day from d in a direction.
func walk(d, direction civil.Day, n int, isWorkDay func(civil.Day) bool) (civil.Day, bool) {
	for reach := 0; n > 0 && reach < maxFlagReach; reach++ {
		d += direction
		if isWorkDay(d) {
			n--
		}
	}
	return d, n == 0
}

// closest gives the nearest work day, and of two the one in that direction.
func closest(d, direction civil.Day, isWorkDay func(civil.Day) bool) (civil.Day, bool) {
	for distance := range civil.Day(maxFlagReach) {
		for _, candidate := range [...]civil.Day{d + distance*direction, d - distance*direction} {
			if isWorkDay(candidate) {
				return candidate, true
			}
		}
	}
	return 0, false
}
