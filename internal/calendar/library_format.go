package calendar

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/bose-workflow/bose/internal/calendar/civil"
	"github.com/bose-workflow/bose/internal/calendar/spelling"
)

// manipLayout is how Date::Manip's functions return a time.
const manipLayout = "2006010215:04:05"

// unixDate writes t by a format of Date::Manip's UnixDate.
func unixDate(t, now time.Time, format string) string {
	var out strings.Builder
	for {
		literal, rest, _ := strings.Cut(format, "%")
		out.WriteString(literal)
		if rest == "" {
			return out.String()
		}
		out.WriteString(directive(t, now, rest[0]))
		format = rest[1:]
	}
}

// directive gives what %c stands for. An unknown letter stands for itself.
func directive(t, now time.Time, c byte) string {
	if layout := layouts[c]; layout != "" {
		return t.Format(layout)
	}
	day, clock := civil.Split(t, t.Location())
	// A week belongs to the year that has four of its days, so its fourth day
	// gives both that year and the week's number.
	thursday, wednesday := day.InWeek(4), day.OnOrBefore(7)+3
	switch c {
	case 'f':
		return fmt.Sprintf("%2d", t.Month())
	case 'k':
		return fmt.Sprintf("%2d", t.Hour())
	case 'i':
		return fmt.Sprintf("%2s", t.Format("3"))
	case 'E':
		return spelling.WithSuffix(t.Day())
	case 'w':
		return strconv.Itoa(day.Weekday())
	case 'v':
		return [...]string{" M", " T", " W", "Th", " F", "Sa", " S"}[day.Weekday()-1]
	case 'W':
		return weekNumber(thursday)
	case 'G':
		return thursday.Format("2006")
	case 'U':
		return weekNumber(wednesday)
	case 'L':
		return wednesday.Format("2006")
	case 'J':
		return unixDate(t, now, "%G-W%W-%w")
	case 's':
		return strconv.FormatInt(t.Unix(), 10)
	case 'o':
		return strconv.Itoa(int(day)*int(civil.FullDay) + int(clock))
	case 'l':
		if t.Before(now.AddDate(0, -6, 0)) || t.After(now.AddDate(0, 6, 0)) {
			return t.Format("Jan _2  2006")
		}
		return t.Format("Jan _2 15:04")
	case 'n':
		return "\n"
	case 't':
		return "\t"
	}
	return string([]byte{c})
}

func weekNumber(fourthDay civil.Day) string {
	return fmt.Sprintf("%02d", (fourthDay-civil.Date(fourthDay.Year(), 1, 1))/7+1)
}

// layouts gives the layout of package time for each %c that has one.
var layouts = [256]string{
	'Y': "2006", 'y': "06", 'm': "01", 'b': "Jan", 'h': "Jan", 'B': "January",
	'd': "02", 'e': "_2", 'j': "002", 'a': "Mon", 'A': "Monday",
	'H': "15", 'I': "03", 'M': "04", 'S': "05", 'p': "PM", 'Z': "MST", 'z': "-0700",
	'D': "01/02/06", 'x': "01/02/06", 'Q': "20060102", 'K': "2006-002", 'F': "Monday, January _2, 2006",
	'r': "03:04:05 PM", 'R': "15:04", 'T': "15:04:05", 'X': "15:04:05",
	'c': time.ANSIC, 'C': "Mon Jan _2 15:04:05 -0700 2006", 'u': "Mon Jan _2 15:04:05 -0700 2006",
	'g': time.RFC1123Z, 'O': "2006-01-02T15:04:05", 'P': manipLayout, 'q': "20060102150405", 'V': "0102150406",
}
