// Package ages orders rows from the oldest to the newest, for lists and their cursors.
package ages

import (
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
)

// An Age writes the SQL that orders a table's rows from the oldest to the newest. On one
// database their keys do that. Each shard counts its own keys, so there the time comes first.
type Age struct {
	key, created string // the columns; created is "" on one database
}

// By gives the Age of rows that have these columns for their key and their time of creation.
func By(s *store.Store, key, created string) Age {
	if !s.Sharded() {
		created = ""
	}
	return Age{key, created}
}

// Order gives what follows ORDER BY. The direction is ASC or DESC.
func (a Age) Order(direction string) string {
	if a.created == "" {
		return a.key + " " + direction
	}
	return a.created + " " + direction + ", " + a.key + " " + direction
}

// Beyond gives the condition for the rows on one side of a position: < for older ones, and > for newer.
func (a Age) Beyond(side string, p model.Position) (condition string, args []any) {
	byKey := a.key + " " + side + " ?"
	if a.created == "" {
		return byKey, []any{p.Key}
	}
	return a.created + " " + side + "= ? AND (" + a.created + " " + side + " ? OR " + byKey + ")", []any{p.Created, p.Created, p.Key}
}

// Newest gives two aggregates, whose values are the key and the time of a position that no row is newer than.
func (a Age) Newest() string {
	if a.created == "" {
		return "MAX(" + a.key + "), NULL"
	}
	return "MAX(" + a.key + "), MAX(" + a.created + ")"
}

// PositionOf gives the position of a row.
func PositionOf(s *store.Store, key int64, created time.Time) model.Position {
	if !s.Sharded() {
		return model.Position{Key: key}
	}
	return model.Position{Created: created, Key: key}
}
