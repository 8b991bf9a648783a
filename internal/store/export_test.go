package store

import (
	"context"
	"errors"

	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store/dialect"
	schema "github.com/bose-workflow/bose/sql"
)

// ChangesSchema says whether a migration's statement is one that MySQL commits by itself.
var ChangesSchema = changesSchema

// Upgrade opens a store as a program would that has one more migration.
func Upgrade(ctx context.Context, cfg *config.Config, next schema.Migration) error {
	s := opener{&Store{Config: cfg, Dialect: dialect.Of(cfg.DB)}}
	if err := s.connect(false); err != nil {
		return err
	}
	_, err := s.prepare(ctx, append(schema.Migrations(s.Dialect.Name), next), false)
	if dialect.MayBeVitess(err) {
		_, _ = s.prepareVitess(ctx, false, err) // it finds the shards, but does not know the migration
		_, err = s.prepare(ctx, append(schema.Migrations(s.Dialect.Name), next), false)
	}
	return errors.Join(err, s.pools.Close())
}

func (s *Store) Pools() *dialect.Pools { return &s.pools }

// Texts gives the row's column names, and its values as text.
func (r Row) Texts() (names, values []string) {
	names, _ = r.rows.Columns()
	values = make([]string, len(names))
	targets := make([]any, len(names))
	for i := range values {
		targets[i] = &values[i]
	}
	r.Scan(targets...)
	return names, values
}

// ForgetOutage lets a shard that has only just been adopted give up the claims of the dead at once.
func (s *Store) ForgetOutage() { s.Outage = Outage{} }

// AtKey is At for a process whose id is not known.
func (s *Store) AtKey(ctx context.Context, key model.ProcessKey) (*Store, error) {
	if !s.Sharded() {
		return s, nil
	}
	ids, err := Gather(WithoutPatience(ctx), s.Whole(), func(q *Query) []string {
		return Column[string](q, "SELECT process_id FROM bose_process WHERE process_key = ?", key)
	})
	if len(ids) > 0 {
		return s.At(ids[0]), nil
	}
	return s.Whole(), err
}
