package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bose-workflow/bose/internal/bell"
	"github.com/bose-workflow/bose/internal/store/dialect"
	schema "github.com/bose-workflow/bose/sql"
)

// A keyspace is the shards of a store on Vitess. It knows their names, and asks vtgate where each id lives.
type keyspace struct {
	router *dialect.Router
	whole  *Store
	// hasTables is false while the store is being opened, when no shard can be adopted yet.
	hasTables atomic.Bool

	mu       sync.Mutex
	serving  []*Store
	listedAt time.Time
	retired  []*Store // calls may still be under way on them
}

// A shard is what the Store of a single shard knows of it.
type shard struct {
	name    string
	letters chan struct{} // see LettersSent
	adopted atomic.Bool
	nextEra atomic.Int64 // one that was taken for it, so that tries that fail do not use up more
}

// keyRange gives the shard's bounds as hexadecimal digits, which compare as text.
func (s *shard) keyRange() (from, to string) {
	from, to, ranged := strings.Cut(s.name, "-")
	if !ranged { // the only shard of a keyspace may have any name
		from = ""
	}
	if to == "" {
		to = "g"
	}
	return from, to
}

func (s *shard) overlaps(other *shard) bool {
	from, to := s.keyRange()
	otherFrom, otherTo := other.keyRange()
	return from < otherTo && otherFrom < to
}

// listLife is how long the list of shards is used. A shard that fails has it read again at once.
const listLife = time.Second

func (k *keyspace) list(ctx context.Context) (shards []*Store, err error) {
	k.mu.Lock()
	shards, fresh := slices.Clone(k.serving), time.Since(k.listedAt) < listLife
	k.mu.Unlock()
	if fresh {
		return shards, nil
	}
	err = k.whole.Retry(ctx, func() error {
		shards, err = k.relist(ctx)
		return err
	})
	return shards, err
}

// relist asks vtgate for the shards. One that is still there keeps its Store.
func (k *keyspace) relist(ctx context.Context) ([]*Store, error) {
	names, err := k.router.Shards(ctx)
	if err != nil {
		return nil, err
	}
	slices.Sort(names)
	k.mu.Lock()
	defer k.mu.Unlock()
	serving := make([]*Store, len(names))
	for i, name := range names {
		serving[i] = named(k.serving, name)
		if serving[i] == nil {
			serving[i], err = k.connect(name)
		}
		if err != nil {
			return nil, err
		}
	}
	for _, old := range k.serving {
		if !slices.Contains(serving, old) {
			k.retired = append(k.retired, old)
		}
	}
	k.serving, k.listedAt = serving, time.Now()
	return slices.Clone(serving), nil
}

func named(shards []*Store, name string) *Store {
	for _, s := range shards {
		if s.shard.name == name || name == "-" && len(shards) == 1 && !strings.Contains(s.shard.name, "-") {
			return s
		}
	}
	return nil
}

func (k *keyspace) connect(name string) (_ *Store, err error) {
	s := *k.whole
	s.link, s.shard = new(link), &shard{name: name, letters: make(chan struct{}, 1)}
	s.pools, err = k.router.Connect(name)
	return &s, err
}

// replaced says whether a shard no longer serves. It says false if vtgate cannot be asked.
func (k *keyspace) replaced(ctx context.Context, s *Store) bool {
	shards, err := k.relist(ctx)
	return err == nil && !slices.Contains(shards, s)
}

// place gives the shard of each id.
func (k *keyspace) place(ctx context.Context, ids ...string) (homes []*Store, err error) {
	err = k.whole.Retry(ctx, func() error {
		names, err := k.router.Place(ctx, ids)
		if err != nil {
			return err
		}
		k.mu.Lock()
		shards := k.serving
		k.mu.Unlock()
		homes = make([]*Store, len(ids))
		for i, name := range names {
			if named(shards, name) == nil {
				shards, err = k.relist(ctx)
			}
			homes[i] = named(shards, name)
			if homes[i] == nil {
				return errors.Join(fmt.Errorf("vtgate does not list the shard %s yet", name), err)
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return homes, nil
}

func (k *keyspace) close() error {
	k.mu.Lock()
	defer k.mu.Unlock()
	err := k.router.Close()
	for _, s := range slices.Concat(k.serving, k.retired) {
		err = errors.Join(err, s.pools.Close())
	}
	return err
}

// open lets the shards be used, once the whole store has its last options.
func (k *keyspace) open() {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, s := range k.serving {
		link, shard := s.link, s.shard
		*s = *k.whole
		s.link, s.shard = link, shard
	}
	k.hasTables.Store(true)
}

// LettersSent is ready when a dispatcher's own transaction has left letters on the single shard.
func (s *Store) LettersSent() <-chan struct{} { return s.shard.letters }

// TellCourier makes LettersSent ready. It says false unless the store is a dispatcher's.
func (s *Store) TellCourier() bool {
	bell.Poke(s.shard.letters)
	return s.options.Couriers
}

// placeRows adds the column that Vitess places rows by to an INSERT into a table that has only a process_key.
// A row whose process is not on this shard gets NULL there, and is refused.
func placeRows(head string, width int, args []any) (_, group string, _ int, _ []any) {
	group = dialect.Placeholders(width)
	_, rest, _ := strings.Cut(head, "INTO ")
	name, columns, _ := strings.Cut(strings.TrimSuffix(rest, ")"), " (")
	i := slices.IndexFunc(schema.Tables, func(t schema.Table) bool { return t.Name == name })
	if i < 0 {
		return head, group, width, args
	}
	home, column := schema.Tables[i].Home()
	key := slices.Index(strings.Split(columns, ", "), "process_key")
	if home != schema.ByProcessKey || key < 0 || strings.HasSuffix(columns, ", "+column) {
		return head, group, width, args
	}
	placed := make([]any, 0, len(args)+len(args)/width)
	for row := range slices.Chunk(args, width) {
		placed = append(append(placed, row...), row[key])
	}
	return strings.TrimSuffix(head, ")") + ", " + column + ")", group + ", (SELECT p.process_id FROM bose_process p WHERE p.process_key = ?)", width + 1, placed
}
