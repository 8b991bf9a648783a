package processes

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/store/history"
)

// A LogPage is a part of a process's log, oldest first.
type LogPage struct {
	Entries []Entry `json:"entries"`
	Next    string  `json:"next,omitempty"` // the cursor of the next page; "" after the last
}

// Log gives the page at a cursor of a process's output or, with all, of its whole
// log. The cursor "" is the first, and a limit of 0 is MaxPage.
func Log(ctx context.Context, o *ops.Ops, id string, all bool, cursor string, limit int) (LogPage, error) {
	// A cursor is a place in the store, and how many entries after it have been given.
	var from history.Cursor
	var skip int
	if cursor != "" {
		place, count, _ := strings.Cut(cursor, "-")
		var ok bool
		var err error
		from, ok = history.ParseCursor(place)
		skip, err = strconv.Atoi(count)
		if !ok || err != nil || skip < 0 {
			return LogPage{}, ops.BadCursor(cursor)
		}
	}
	limit = ops.PageSize(limit)
	r, err := OpenLog(ctx, o, id, all)
	if err != nil {
		return LogPage{}, err
	}
	page := LogPage{Entries: []Entry{}}
	for {
		entries, next, err := history.Read(ctx, o.Store, r.process.Serial, from)
		if err != nil || len(entries) == 0 {
			return page, err
		}
		for i := skip; i < len(entries); i++ {
			if !all && entries[i].Kind != model.Output {
				continue
			}
			if len(page.Entries) == limit {
				page.Next = fmt.Sprintf("%v-%d", from, i)
				return page, nil
			}
			page.Entries = append(page.Entries, describeEntry(r.view, visibleEntry(o, entries[i])))
		}
		from, skip = next, max(0, skip-len(entries))
	}
}
