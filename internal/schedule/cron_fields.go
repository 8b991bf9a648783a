package schedule

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/robfig/cron/v3"

	"github.com/bose-workflow/bose/internal/calendar/civil"
)

// The fields of a cron line that has all six.
const (
	secondField = iota
	minuteField
	hourField
	dayField
	monthField
	weekdayField
	fieldCount
)

var cronFields = [fieldCount]struct {
	name, values string
	option       cron.ParseOption
}{
	{"second", "0-59", cron.Second},
	{"minute", "0-59", cron.Minute},
	{"hour", "0-23", cron.Hour},
	{"day of the month", "1-31, L or L-2", cron.Dom},
	{"month", "1-12 or names", cron.Month},
	{"weekday", "0-7 or names, 4#2 or 5L", cron.Dow},
}

var shortcuts = map[string]string{
	"@hourly": "0 * * * *", "@daily": "0 0 * * *", "@midnight": "0 0 * * *", "@weekly": "0 0 * * 0",
	"@monthly": "0 0 1 * *", "@yearly": "0 0 1 1 *", "@annually": "0 0 1 1 *",
}

// cronDays is the two fields that pick days.
type cronDays struct {
	ofMonth, ofWeek uint64 // a bit for each value, with Sunday as 0
	beforeLast      []int  // 0 for L, and 2 for L-2
	nth             []nthWeekday
	needsBoth       bool // or else either field is enough
}

// An nthWeekday is 4#2, or with an n of -1 it is 4L.
type nthWeekday struct {
	weekdays uint64
	n        int
}

func (c *cronDays) includes(d civil.Day) bool {
	year, month, date := d.Date()
	left, weekday := civil.DaysIn(year, month)-date, uint64(1)<<(d.Weekday()%7)
	byMonth := c.ofMonth&(1<<date) != 0 || slices.Contains(c.beforeLast, left)
	byWeek := c.ofWeek&weekday != 0 || slices.ContainsFunc(c.nth, func(w nthWeekday) bool {
		return w.weekdays&weekday != 0 && (w.n == (date+6)/7 || w.n < 0 && left < 7)
	})
	if c.needsBoth {
		return byMonth && byWeek
	}
	return byMonth || byWeek
}

// parseFields reads a line in lower case. The spec that it gives matches every day of its months.
func parseFields(fields []string) (*cron.SpecSchedule, *cronDays, error) {
	if line, ok := shortcuts[fields[0]]; ok && len(fields) == 1 {
		fields = strings.Fields(line)
	}
	switch {
	case fields[0][0] == '@':
		return nil, nil, errors.New("the shortcuts are @hourly, @daily, @weekly, @monthly, @yearly and @every")
	case len(fields) == fieldCount-1:
		fields = append([]string{"0"}, fields...)
	case len(fields) != fieldCount:
		return nil, nil, fmt.Errorf("it needs five fields (minute, hour, day, month, weekday), or six with the seconds first, and has %d", len(fields))
	default:
		if err := checkDialect(fields); err != nil {
			return nil, nil, err
		}
	}
	// As in cronie, only the first character of a field says whether it is restricted.
	days := &cronDays{needsBoth: startsOpen(fields[dayField]) || startsOpen(fields[weekdayField])}
	var bits [fieldCount]uint64
	for i, field := range fields {
		items := itemsOf(field)
		if len(items) == 0 {
			return nil, nil, fmt.Errorf("the %s is an empty list", cronFields[i].name)
		}
		for _, item := range items {
			values, ok := days.readItem(i, shortNames(item))
			if !ok {
				return nil, nil, fmt.Errorf("the %s is %q: it takes %s, and *, lists, rising ranges and steps", cronFields[i].name, item, cronFields[i].values)
			}
			bits[i] |= values
		}
	}
	days.ofMonth, days.ofWeek = bits[dayField], bits[weekdayField]
	const everyDay = 1<<32 - 1
	return &cron.SpecSchedule{
		Second: bits[secondField], Minute: bits[minuteField], Hour: bits[hourField], Month: bits[monthField],
		Dom: everyDay, Dow: everyDay, Location: time.UTC,
	}, days, nil
}

func itemsOf(field string) []string {
	return strings.FieldsFunc(field, func(r rune) bool { return r == ',' })
}

func startsOpen(field string) bool { return field[0] == '*' || field[0] == '?' }

// checkDialect refuses six fields that were written for AWS or Quartz, and mean something else there.
func checkDialect(fields []string) error {
	weekdays := slices.ContainsFunc(itemsOf(fields[weekdayField]), func(item string) bool { return item[0] >= '0' && item[0] <= '9' })
	switch {
	case fields[hourField] == "?" || fields[monthField] == "?":
		return errors.New("it is ambiguous: AWS ends six fields with a year, and here they start with the seconds. " +
			"Leave the year out, and write weekdays as names, since AWS counts Sunday as 1")
	case fields[dayField] == "?" && weekdays:
		return errors.New("it is ambiguous: Quartz counts Sunday as 1, and here 1 is Monday. Write the weekdays as names")
	}
	return nil
}

// readItem gives the values of one item of a field's list. An item that depends
// on the month has none, and is kept in c.
func (c *cronDays) readItem(field int, item string) (values uint64, ok bool) {
	if count, last := strings.CutPrefix(item, "l"); last && field == dayField {
		n, err := strconv.Atoi(count)
		c.beforeLast = append(c.beforeLast, -n)
		return 0, count == "" || err == nil && -30 <= n && n < 0
	}
	if field != weekdayField {
		return fieldValues(field, item)
	}
	n := -1
	weekday, special := strings.CutSuffix(item, "l")
	if name, count, counted := strings.Cut(item, "#"); counted {
		weekday, special = name, true
		n, _ = strconv.Atoi(count)
		if n < 1 || n > 5 {
			return 0, false
		}
	}
	values, ok = fieldValues(field, sundayAsZero(weekday))
	if !special {
		return values, ok
	}
	c.nth = append(c.nth, nthWeekday{values, n})
	return 0, ok && values&(values-1) == 0
}

// fieldValues gives a bit for each value that text names in that field.
func fieldValues(field int, text string) (uint64, bool) {
	parsed, err := cron.NewParser(cronFields[field].option).Parse(text)
	spec, ok := parsed.(*cron.SpecSchedule)
	if err != nil || !ok {
		return 0, false
	}
	return [fieldCount]uint64{spec.Second, spec.Minute, spec.Hour, spec.Dom, spec.Month, spec.Dow}[field], true
}

// sundayAsZero rewrites the 7 that crontab takes for Sunday and the library does not.
func sundayAsZero(item string) string {
	span, step, stepped := strings.Cut(item, "/")
	first, last, _ := strings.Cut(span, "-")
	switch {
	case item == "7" || item == "7-7":
		return "0"
	case last != "7" && (last != "sun" || first == "sun" || stepped):
		return item
	case !stepped:
		return first + "-6,0"
	}
	start, err := strconv.Atoi(first)
	if err != nil {
		return item
	}
	item = first + "-6/" + step
	if n, _ := strconv.Atoi(step); n > 0 && (7-start)%n == 0 {
		item += ",0"
	}
	return item
}

// shortNames cuts the names of weekdays and months to the three letters that the library knows.
func shortNames(item string) string {
	for n := range 7 {
		name := strings.ToLower(time.Weekday(n).String())
		item = strings.ReplaceAll(item, name, name[:3])
	}
	for m := time.January; m <= time.December; m++ {
		name := strings.ToLower(m.String())
		item = strings.ReplaceAll(item, name, name[:3])
	}
	return strings.NewReplacer("tues", "tue", "thurs", "thu", "thur", "thu", "sept", "sep").Replace(item)
}
