package store

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store/dialect"
)

// lastTime is the latest time that every database can hold.
var lastTime = time.Date(9999, 12, 31, 23, 59, 59, 999999000, time.UTC)

// Time gives the argument that a time becomes. A statement with many rows need work it out only once.
func (q *Query) Time(t time.Time) any {
	switch {
	case t.IsZero():
		return nil
	case t.Before(model.First):
		t = model.First
	case t.After(lastTime):
		t = lastTime
	}
	return t.UTC().Format(dialect.TimeLayout)
}

// textColumn scans text, and NULL as the empty text.
type textColumn string

func (c *textColumn) Scan(value any) error {
	switch value := value.(type) {
	case nil:
		*c = ""
	case string:
		*c = textColumn(value)
	case []byte:
		*c = textColumn(value)
	default:
		*c = textColumn(fmt.Sprint(value))
	}
	return nil
}

// intColumn scans an integer, and NULL as 0, without database/sql's detour through text.
type intColumn int64

func (c *intColumn) Scan(value any) error {
	switch value := value.(type) {
	case nil:
		*c = 0
	case int64:
		*c = intColumn(value)
	default:
		var text textColumn
		_ = text.Scan(value) // takes anything
		n, err := strconv.ParseInt(string(text), 10, 64)
		*c = intColumn(n)
		if err != nil {
			return &unreadableError{err}
		}
	}
	return nil
}

// timeColumn scans a time, and NULL as the zero time.
type timeColumn time.Time

func (c *timeColumn) Scan(value any) error {
	var text textColumn
	_ = text.Scan(value) // takes anything
	if text == "" {
		*c = timeColumn{}
		return nil
	}
	t, err := time.Parse(time.DateTime, string(text))
	*c = timeColumn(t)
	if err != nil {
		return &unreadableError{err}
	}
	return nil
}

// ParseTime reads a time that was scanned as text.
func (q *Query) ParseTime(text string) (t time.Time) {
	q.Fail((*timeColumn)(&t).Scan(text))
	return t
}

// RawText stores text that may hold any byte. The empty text is NULL.
func (q *Query) RawText(text string) any {
	if text == "" {
		return nil
	}
	return q.Store.Dialect.Bytes(text)
}

// OrNull stores text that people read: the empty text is NULL, and stray bytes are replaced.
func OrNull(text string) any {
	if text == "" {
		return nil
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}

// JoinNames stores a list of names or patterns in one column. Each stands between
// two line ends, which no name holds, so that INSTR can find it. No names are NULL.
func JoinNames(names []string) any {
	if len(names) == 0 {
		return nil
	}
	return "\n" + strings.Join(names, "\n") + "\n"
}

// SplitNames reads what JoinNames stored.
func SplitNames(column string) []string {
	if column == "" {
		return nil
	}
	return strings.Split(strings.Trim(column, "\n"), "\n")
}

// Json writes one of our own records.
func (t *Tx) Json(record any) string {
	text, err := json.Marshal(record)
	if err != nil {
		t.Unfit(err)
	}
	return string(text)
}
