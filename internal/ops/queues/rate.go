package queues

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/width"

	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/store/callqueues"
)

const day = 24 * time.Hour

// parseRate reads 10/s, 100/minute, 5/10s, "600 per hour" and the like.
func parseRate(text string) (rate callqueues.Rate, err error) {
	count, span, _ := strings.Cut(strings.Replace(width.Fold.String(text), " per ", "/", 1), "/")
	span = strings.TrimSpace(span)
	rate.Tries, err = strconv.Atoi(strings.TrimSpace(count))
	if err != nil || span == "" || rate.Tries < 1 || rate.Tries > mostTries {
		return rate, ops.Refuse(ops.Invalid, "the rate is %.40q: give a whole number from 1 to %d and a span, as in 10/s, 600/h or 1/5s", text, mostTries)
	}
	if first, _ := utf8.DecodeRuneInString(span); unicode.IsLetter(first) {
		span = "1" + span
	}
	rate.Per, err = config.ParseDurationWithUnit(span)
	switch {
	case err != nil:
		return rate, ops.Refuse(ops.Invalid, "the span of the rate %.40q cannot be read: %v", text, err)
	case rate.Per < time.Millisecond || rate.Per > 366*day || rate.Per%time.Millisecond != 0:
		return rate, ops.Refuse(ops.Invalid, "the span of the rate %.40q is %v: give whole milliseconds, from 1ms to 366d", text, rate.Per)
	}
	return rate, nil
}

var units = []struct {
	length time.Duration
	name   string
}{{day, "d"}, {time.Hour, "h"}, {time.Minute, "m"}, {time.Second, "s"}, {time.Millisecond, "ms"}}

// spellRate writes a rate in the largest unit that fits, or gives "" for none.
func spellRate(rate callqueues.Rate) string {
	for _, unit := range units {
		switch {
		case rate.Tries == 0:
		case rate.Per == unit.length:
			return fmt.Sprintf("%d/%s", rate.Tries, unit.name)
		case rate.Per%unit.length == 0:
			return fmt.Sprintf("%d/%d%s", rate.Tries, rate.Per/unit.length, unit.name)
		}
	}
	return ""
}
