package calendar

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/bose-workflow/bose/internal/calendar/civil"
	"github.com/bose-workflow/bose/internal/calendar/perl"
	"github.com/bose-workflow/bose/internal/calendar/spelling"
)

// library is the functions of Date::Manip that a snippet may call. As there,
// bad input gives an empty result and the snippet goes on.
type library struct {
	*query
	failure error // the first such input
}

// arguments gives undef for one that was left out.
type arguments []perl.Value

func (a arguments) at(i int) perl.Value {
	if i < len(a) {
		return a[i]
	}
	return perl.Value{}
}

// number reads a whole number. One that is left out is 0.
func (a arguments) number(i int) (int, error) {
	if !a.at(i).Defined() {
		return 0, nil
	}
	n, err := strconv.ParseInt(strings.TrimSpace(a[i].String()), 10, 32)
	if err != nil {
		return 0, fmt.Errorf("%q is not a whole number of a usable size", excerpt(a[i].String()))
	}
	return int(n), nil
}

// fault gives the fault of an argument that was built around a missing value.
func (a arguments) fault() error {
	for _, v := range a {
		if v.Fault != nil && v.String() != "" {
			return v.Fault
		}
	}
	return nil
}

// A fatal error ends the snippet. Any other only makes the function give an empty result.
type fatal struct{ error }

func (l *library) functions() map[string]perl.Func {
	empty, undef := perl.String(""), perl.Value{}
	table := map[string]perl.Func{
		"time":       func([]perl.Value, bool) ([]perl.Value, error) { return []perl.Value{perl.Int(int(l.now.Unix()))}, nil },
		"Date_Init":  dateInit,
		"UnixDate":   l.unixDate,
		"ParseRecur": l.parseRecur,
	}
	for _, f := range []struct {
		name   string
		failed perl.Value
		call   func(arguments) (perl.Value, error)
	}{
		{"DateCalc", undef, l.dateCalc},
		{"ParseDate", empty, l.onDate(func(t time.Time, _ arguments) (time.Time, error) { return t, nil })},
		{"Date_GetNext", empty, l.onDate(l.seek(1))},
		{"Date_GetPrev", empty, l.onDate(l.seek(-1))},
		{"Date_NextWorkDay", empty, l.onDate(l.workDay(1))},
		{"Date_PrevWorkDay", empty, l.onDate(l.workDay(-1))},
		{"Date_NearestWorkDay", empty, l.onDate(l.nearestWorkDay)},
		{"Date_SetTime", empty, l.onDate(l.setTime)},
		{"Date_SetDateField", empty, l.onDate(l.setField)},
		{"Date_IsWorkDay", empty, l.dateIsWorkDay},
		{"Date_IsHoliday", undef, l.dateIsHoliday},
		{"Date_Cmp", empty, l.dateCmp},
		{"Date_DaysInMonth", empty, daysInMonth},
	} {
		table[f.name] = func(args []perl.Value, _ bool) ([]perl.Value, error) {
			v, err := f.call(args)
			if errors.As(err, new(fatal)) {
				return nil, err
			}
			v.Fault = arguments(args).fault()
			if err != nil {
				v = f.failed
				v.Fault = l.fail(f.name, err)
			}
			return []perl.Value{v}, nil
		}
	}
	table["ParseDateString"] = table["ParseDate"]
	return table
}

func (l *library) fail(function string, err error) error {
	err = fmt.Errorf("%s: %w", function, err)
	l.failure = cmp.Or(l.failure, err)
	return err
}

// date reads an argument as a date.
func (l *library) date(v perl.Value) (time.Time, error) {
	if v.String() == "" && v.Fault != nil {
		return time.Time{}, v.Fault
	}
	t, err := l.parse(v.String())
	if err != nil {
		return time.Time{}, unreadable(v.String(), err)
	}
	if !v.At.IsZero() && wallOf(v.At, l.zone) == wallOf(t, l.zone) {
		return v.At, nil
	}
	return t.Truncate(time.Second), nil
}

func (l *library) dateValue(t time.Time) perl.Value {
	t = t.In(l.zone)
	v := perl.String(t.Format(manipLayout))
	v.At = t
	return v
}

// dateFunc gives a date from a date and the arguments after it.
type dateFunc func(time.Time, arguments) (time.Time, error)

func (l *library) onDate(f dateFunc) func(arguments) (perl.Value, error) {
	return func(args arguments) (perl.Value, error) {
		t, err := l.date(args.at(0))
		if err == nil {
			t, err = f(t, args[1:])
		}
		if err == nil {
			t, err = l.checked(t)
		}
		return l.dateValue(t), err
	}
}

func dateInit(args []perl.Value, _ bool) ([]perl.Value, error) {
	if len(args) > 0 {
		return nil, errors.New("settings are not supported in a time snippet: put them in a calendar file")
	}
	return nil, nil
}

func (l *library) unixDate(args []perl.Value, list bool) ([]perl.Value, error) {
	t, err := l.date(arguments(args).at(0))
	if err != nil {
		return []perl.Value{{Fault: l.fail("UnixDate", err)}}, nil
	}
	var formats []string
	size := 0
	for _, v := range args[1:] {
		formats = append(formats, v.String())
		size += len(v.String())
		if size > maxText {
			return nil, fmt.Errorf("its formats are longer than %d bytes", maxText)
		}
	}
	if !list {
		formats = []string{strings.Join(formats, " ")}
	}
	results := make([]perl.Value, len(formats))
	for i, format := range formats {
		results[i] = perl.String(unixDate(t, l.now, format))
		results[i].At, results[i].Fault = t, arguments(args).fault()
	}
	return results, nil
}

func (l *library) parseRecur(args []perl.Value, list bool) ([]perl.Value, error) {
	if !list {
		return nil, errors.New("only its list of dates is supported: write (ParseRecur(...))[0], or assign it to an array")
	}
	dates, err := l.recur(args)
	if errors.Is(err, errTooManyDates) {
		return nil, err
	}
	if err != nil {
		_ = l.fail("ParseRecur", err) // an empty list has no value to carry it
	}
	results := make([]perl.Value, len(dates))
	for i, t := range dates {
		results[i] = l.dateValue(t)
		results[i].Fault = arguments(args).fault()
	}
	return results, nil
}

func (l *library) recur(args arguments) ([]time.Time, error) {
	text := args.at(0).String()
	r, err := l.parseRecurrence(text, args.at(4).String())
	if err != nil {
		return nil, unreadable(text, err)
	}
	if err := l.setBounds(r, []string{args.at(1).String(), args.at(2).String(), args.at(3).String()}); err != nil {
		return nil, err
	}
	return l.dates(r)
}

// dateCalc is DateCalc(a, b [, \$err] [, mode]).
func (l *library) dateCalc(args arguments) (perl.Value, error) {
	status, mode := args.at(2).Target(), args.at(3)
	if status == nil {
		status = new(perl.Value)
		if !mode.Defined() {
			mode = args.at(2)
		}
	}
	t, code, err := l.calc(args.at(0), args.at(1), mode.String() == "2" || mode.String() == "3")
	*status = perl.Int(code)
	return l.dateValue(t), err
}

// calc also gives Date::Manip's code for $err: 1 or 2 for the argument that
// cannot be read, 3 for a result out of range.
func (l *library) calc(a, b perl.Value, business bool) (result time.Time, code int, err error) {
	var t [2]time.Time
	var d [2]delta
	var isDate, isDelta [2]bool
	for i, v := range [...]perl.Value{a, b} {
		dateErr, deltaErr := errLongText, errLongText
		if text := spelling.Normalize(v.String()); len(text) <= maxDateText {
			d[i], deltaErr = parseDelta(text, true)
			// An amount is a date too, counted from now, but only if the other cannot be.
			if isAmount(text) {
				isDelta[i] = true
				continue
			}
			t[i], dateErr = l.date(v)
		}
		isDate[i], isDelta[i] = dateErr == nil, deltaErr == nil
		if !isDate[i] && !isDelta[i] {
			return time.Time{}, i + 1, dateErr
		}
	}
	date, amount := 0, 1
	switch {
	case isDate[0] && isDate[1]:
		return time.Time{}, 2, fatal{errors.New("the difference of two dates is not supported in a time snippet: subtract their UnixDate(..., \"%s\")")}
	case isDate[1]:
		date, amount = 1, 0
	case !isDate[0]:
		t[0], err = l.date(a)
		if err != nil {
			return time.Time{}, 1, err
		}
	}
	d[amount].business = d[amount].business || business
	result, err = l.add(t[date], d[amount])
	if err != nil {
		return time.Time{}, 3, err
	}
	return result, 0, nil
}

func (l *library) dateIsWorkDay(args arguments) (perl.Value, error) {
	t, err := l.date(args.at(0))
	if err != nil {
		return perl.Value{}, err
	}
	day, _ := civil.Split(t, l.cal.zone)
	if l.isWorkDay(day) && (!args.at(1).True() || l.isWorkingTime(t)) {
		return perl.Int(1), nil
	}
	return perl.Int(0), nil
}

func (l *library) dateIsHoliday(args arguments) (perl.Value, error) {
	t, err := l.date(args.at(0))
	if err != nil {
		return perl.Value{}, err
	}
	day, _ := civil.Split(t, l.cal.zone)
	l.lastSeen = max(l.lastSeen, day)
	if name, ok := l.cal.holiday(day); ok {
		return perl.String(name), nil
	}
	return perl.Value{}, nil
}

func (l *library) dateCmp(args arguments) (perl.Value, error) {
	a, errA := l.date(args.at(0))
	b, errB := l.date(args.at(1))
	return perl.Int(a.Compare(b)), cmp.Or(errA, errB)
}

func daysInMonth(args arguments) (perl.Value, error) {
	month, errMonth := args.number(0)
	year, errYear := args.number(1)
	if err := cmp.Or(errMonth, errYear); err != nil {
		return perl.Value{}, err
	}
	_, err := dateSpec{month: time.Month(month), day: 1}.in(year)
	return perl.Int(civil.DaysIn(year, time.Month(month))), err
}
