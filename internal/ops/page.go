package ops

import (
	"strconv"

	"github.com/bose-workflow/bose/internal/model"
)

// MaxPage is the most items that one page of a list holds.
const MaxPage = 1000

// PageSize gives the size of a page for a caller's limit, of which 0 means MaxPage.
func PageSize(limit int) int {
	if limit <= 0 {
		return MaxPage
	}
	return min(limit, MaxPage)
}

// ReadCursor reads a cursor that is the key of a row. The cursor "" gives 0.
func ReadCursor(cursor string) (int64, error) {
	key, err := strconv.ParseInt(cursor, 10, 64)
	if cursor != "" && (err != nil || key < 1) {
		return 0, BadCursor(cursor)
	}
	return key, nil
}

// ReadPosition reads a cursor that is the position of a row. The cursor "" gives the zero Position.
func ReadPosition(cursor string) (model.Position, error) {
	position, ok := model.ParsePosition(cursor)
	if !ok || cursor != "" && position.IsZero() {
		return model.Position{}, BadCursor(cursor)
	}
	return position, nil
}

// BadCursor refuses a cursor that no page gave.
func BadCursor(cursor string) error {
	return Refuse(Invalid, "%.40q is no cursor: pass the one that the last page gave", cursor)
}

// AllPages joins the pages that read gives, up to limit items unless that is 0.
func AllPages[T any](limit int, read func(cursor string, limit int) (page []T, next string, err error)) ([]T, error) {
	all, cursor := []T{}, ""
	for {
		page, next, err := read(cursor, max(0, limit-len(all)))
		all, cursor = append(all, page...), next
		if err != nil || next == "" || len(all) == limit {
			return all, err
		}
	}
}
