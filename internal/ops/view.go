package ops

import (
	"context"
	"time"

	"github.com/bose-workflow/bose/internal/store/intake"
)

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
	return &View{Ops: o, Zone: calendars.Zone()}, nil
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
