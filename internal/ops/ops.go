// Package ops is an open installation, and what all operations on it share: refusals, roles and pages.
//
// The operations are functions of the packages below it, one package for each subject. The command line,
// the Go client and the web console are thin faces over those. The JSON of their results is public, and may
// only grow. A call that is refused returns an *Error and has changed nothing; any other error is the store's
// or the context's. A face says which roles may call an operation. The store applies the caller's scope, and the
// operation itself keeps code and data from all but an admin. No operation runs a workflow.
package ops

import (
	"cmp"
	"context"
	"encoding/json"
	"sync"
	"time"

	"github.com/bose-workflow/bose/internal/calendar"
	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/callqueues"
	"github.com/bose-workflow/bose/internal/store/intake"
	"github.com/bose-workflow/bose/internal/store/results"
	"github.com/bose-workflow/bose/internal/store/tokens"
	"github.com/bose-workflow/bose/internal/store/views"
)

// Options are the choices of one user of an installation.
type Options struct {
	Now func() time.Time // stands in for the database's clock
}

// Ops is an open installation. It is safe for concurrent use.
type Ops struct {
	Settings *config.Config // nobody may change them
	Store    *store.Store   // for the packages under ops; a face never uses it
	Inbox    *intake.Inbox  // takes triggers for the store
	Awaiter  *results.Awaiter
	Tokens   *tokens.Finder
	Desk     *callqueues.Desk // hands out jobs
	// Calendars opens the calendars on first use, since most connector calls need none.
	Calendars func() (*calendar.Set, error)
	Actor     Actor // who makes the call; see For
	// Withholds says that none of a process's data may be shown; see For.
	Withholds bool
	// ReaderZone, if it is set, is the zone of the times that are shown, in place of the configured one.
	ReaderZone *time.Location
}

// Open connects to the store that the settings name.
func Open(ctx context.Context, settings *config.Config, options Options) (*Ops, error) {
	s, err := store.Open(ctx, settings, store.Options{Now: options.Now})
	if err != nil {
		return nil, err
	}
	return &Ops{
		Settings: settings,
		Store:    s,
		Inbox:    intake.NewInbox(s),
		Awaiter:  results.NewAwaiter(s),
		Tokens:   tokens.NewFinder(s),
		Desk:     callqueues.NewDesk(s),
		Calendars: sync.OnceValues(func() (*calendar.Set, error) {
			return calendar.Open(calendar.Settings{Zone: settings.Time.Zone, Default: settings.Time.Calendar, Dir: settings.CalendarDir()})
		}),
	}, nil
}

// Close ends the connections to the store.
func (o *Ops) Close() error { return o.Store.Close() }

// Progress is told how many of the total items a long job has done.
type Progress func(done, total int)

// Report tells p, which may be nil.
func (p Progress) Report(done, total int) {
	if p != nil {
		p(done, total)
	}
}

// RaceTries is how often an action reads again what another changed just before its transaction.
const RaceTries = 10

// Served says whether any dispatcher is alive.
func (o *Ops) Served(ctx context.Context) (bool, error) {
	dispatchers, err := views.Dispatchers(ctx, o.Store)
	return len(dispatchers) > 0, err
}

// JSONOrNull gives stored JSON, or null if there is none.
func JSONOrNull(text string) json.RawMessage { return json.RawMessage(cmp.Or(text, "null")) }

// A View is one look at the installation, whose times are in the configured zone.
type View struct {
	*Ops
	Zone *time.Location
}

// Look starts a view. It includes the rows that applications have inserted so far.
func (o *Ops) Look(ctx context.Context) (*View, error) {
	calendars, err := o.Calendars()
	if err != nil {
		return nil, err
	}
	if err := intake.Admit(ctx, o.Store); err != nil {
		return nil, err
	}
	return &View{Ops: o, Zone: cmp.Or(o.ReaderZone, calendars.Zone())}, nil
}

// Local moves a time to the zone, unless its year there is more than JSON can carry.
func (v *View) Local(t time.Time) time.Time {
	if inZone := t.In(v.Zone); !t.IsZero() && inZone.Year() <= 9999 {
		return inZone
	}
	return t.UTC()
}

// Mapped converts a list, into one that JSON shows as [] when it is empty.
func Mapped[From, To any](list []From, convert func(From) To) []To {
	converted := make([]To, len(list))
	for i, item := range list {
		converted[i] = convert(item)
	}
	return converted
}

// DescribeAll turns stored records into those that a view shows.
func DescribeAll[From, To any](v *View, list []From, describe func(*View, From) To) []To {
	return Mapped(list, func(item From) To { return describe(v, item) })
}

// List reads stored records in a new view, and describes them.
func List[From, To any](ctx context.Context, o *Ops, read func(context.Context, *store.Store) ([]From, error), describe func(*View, From) To) ([]To, error) {
	v, err := o.Look(ctx)
	if err != nil {
		return nil, err
	}
	stored, err := read(ctx, o.Store)
	return DescribeAll(v, stored, describe), err
}
