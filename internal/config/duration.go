package config

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/width"

	"github.com/bose-workflow/bose/internal/lazy"
)

const (
	day         = 24 * time.Hour
	longestSpan = 100_000 * day
)

var (
	errNoDuration = errors.New("write a duration such as 100ms, 30s, 5m, 1h30m or 60d")
	errMonths     = errors.New("months and years differ in length: write days, such as 180d")
	errCapitalM   = errors.New("a capital M could be minutes or months: write m for minutes, or days such as 180d")
)

var (
	durationPart = lazy.Regexp(`^(\d+\.?\d*|\.\d+)\s*(\pL+)\s*`)
	isoDuration  = lazy.Regexp(`^p((?:[\d.]+[ymwd])*)(?:t((?:[\d.]+[hms])+))?$`)
)

// ParseDuration reads 100ms, 1h30m, 60d, "2 weeks", P3D and the like. A bare
// number is seconds, and a day is 24 hours.
func ParseDuration(text string) (time.Duration, error) {
	text = strings.TrimPrefix(strings.TrimSpace(width.Fold.String(text)), "+")
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	if m := isoDuration().FindStringSubmatch(strings.ToLower(text)); m != nil {
		if strings.ContainsAny(m[1], "ym") {
			return 0, errMonths
		}
		text = m[1] + m[2]
	}
	var total, previous time.Duration
	for previous == 0 || text != "" {
		m := durationPart().FindStringSubmatch(text)
		if m == nil {
			return 0, errNoDuration
		}
		if m[2] == "M" && previous != time.Hour {
			return 0, errCapitalM
		}
		unit, err := durationUnit(m[2])
		if err != nil {
			return 0, err
		}
		count, err := strconv.ParseFloat(m[1], 64)
		if err != nil || count*float64(unit) > float64(longestSpan-total) {
			return 0, fmt.Errorf("write %dd or less", longestSpan/day)
		}
		whole, fraction := math.Modf(count)
		total += time.Duration(whole)*unit + time.Duration(math.Round(fraction*float64(unit)))
		previous, text = unit, text[len(m[0]):]
	}
	return total, nil
}

// ParseDurationWithUnit is ParseDuration where a bare number may well mean days or minutes. Only 0 needs no unit.
func ParseDurationWithUnit(text string) (time.Duration, error) {
	n, err := strconv.ParseFloat(strings.TrimSpace(width.Fold.String(text)), 64)
	if err == nil && n > 0 {
		return 0, fmt.Errorf("give it a unit, as in %gd for days", n)
	}
	return ParseDuration(text)
}

func durationUnit(word string) (time.Duration, error) {
	switch strings.ToLower(word) {
	case "ns":
		return time.Nanosecond, nil
	case "us", "µs", "μs":
		return time.Microsecond, nil
	case "ms":
		return time.Millisecond, nil
	case "s", "sec", "secs", "second", "seconds":
		return time.Second, nil
	case "m", "min", "mins", "minute", "minutes":
		return time.Minute, nil
	case "h", "hr", "hrs", "hour", "hours":
		return time.Hour, nil
	case "d", "day", "days":
		return day, nil
	case "w", "week", "weeks":
		return 7 * day, nil
	case "mo", "mon", "month", "months", "y", "year", "years":
		return 0, errMonths
	}
	return 0, errNoDuration
}
