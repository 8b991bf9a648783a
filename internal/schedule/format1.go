package schedule

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// FromFormat1 rewrites a rule that a format 1 store holds, so that Parse gives
// the times that it had there. A rule whose reading has not changed stays as it is.
func FromFormat1(when string) string {
	fields := strings.Fields(strings.ToLower(when))
	if !isCron(when) || len(fields) == 0 {
		return when
	}
	if fields[0] == "@every" {
		return intervalFromFormat1(when, strings.Join(fields[1:], ""))
	}
	if len(fields) != fieldCount && len(fields) != fieldCount-1 {
		return when
	}
	written := slices.Clone(fields)
	if len(fields) == fieldCount && checkDialect(fields) != nil {
		for i := range fields {
			fields[i] = strings.ReplaceAll(fields[i], "?", "*")
		}
	}
	// Format 1 needed both fields to match only if one listed a star with no step above 1.
	day, weekday := &fields[len(fields)-3], &fields[len(fields)-1]
	neededBoth, needsBoth := hasWholeStar(*day) || hasWholeStar(*weekday), startsOpen(*day) || startsOpen(*weekday)
	switch {
	case needsBoth && !neededBoth:
		*day, *weekday = starAsRange(*day, "1-31"), starAsRange(*weekday, "0-6")
	case neededBoth && !needsBoth && hasWholeStar(*day):
		*day = "*"
	case neededBoth && !needsBoth:
		*weekday = "*"
	}
	if slices.Equal(fields, written) {
		return when
	}
	return strings.Join(fields, " ")
}

// intervalFromFormat1 knows that format 1 ignored letter case and spaces, so that 6M was six minutes.
func intervalFromFormat1(when, joined string) string {
	was, err := time.ParseDuration(joined)
	if err != nil {
		return when
	}
	if is, err := parseInterval(when); err == nil && is == was {
		return when
	}
	return fmt.Sprintf("@every %s", joined)
}

func hasWholeStar(field string) bool {
	return slices.ContainsFunc(itemsOf(field), func(item string) bool {
		_, step, _ := strings.Cut(item, "/")
		n, _ := strconv.Atoi(step)
		return startsOpen(item) && n <= 1
	})
}

// starAsRange spells out the star with which a field starts, as in */2.
func starAsRange(field, all string) string {
	if _, rest, stepped := strings.Cut(field, "/"); stepped && startsOpen(field) {
		return all + "/" + rest
	}
	return field
}
