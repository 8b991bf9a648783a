package callqueues

import (
	"cmp"
	"slices"
	"time"
)

// A ledger is what the takers of a queue tell each other.
type ledger struct {
	// Starts say when the tries began that still count against the rate, earliest first. A try that has been
	// taken, and has not yet reached its service, is entered at a time to come, and moved once its time is known.
	// So no delay between a take and its try can let the service see more than the rate.
	Starts []start `json:"starts,omitempty"`
	Turns  []turn  `json:"turns,omitempty"`
}

// A start counts the tries that began at one time, in microseconds since 1970.
type start struct {
	At    int64 `json:"at"`
	Tries int   `json:"n"`
}

// A turn says how far the round among the keys of one line and priority has come.
type turn struct {
	State    string    `json:"state"`
	Priority int       `json:"priority,omitempty"`
	Key      string    `json:"key,omitempty"` // the last that was served
	Began    time.Time `json:"began"`
}

// enter adds tries at a time, or with a negative number takes them away.
func (l *ledger) enter(at time.Time, tries int) {
	micro := at.UnixMicro()
	i, found := slices.BinarySearchFunc(l.Starts, micro, func(s start, at int64) int { return cmp.Compare(s.At, at) })
	if !found {
		l.Starts = slices.Insert(l.Starts, i, start{At: micro})
	}
	l.Starts[i].Tries += tries
	if l.Starts[i].Tries <= 0 {
		l.Starts = slices.Delete(l.Starts, i, i+1)
	}
}

// room forgets the tries that no longer count, and says how many more the rate allows now.
func (l *ledger) room(rate Rate, now time.Time) int {
	l.Starts = slices.DeleteFunc(l.Starts, func(s start) bool { return s.At <= now.Add(-rate.Per).UnixMicro() })
	room := rate.Tries
	for _, s := range l.Starts {
		room -= s.Tries
	}
	return room
}

// opens gives the time from which the rate allows another try.
func (l *ledger) opens(rate Rate, now time.Time) time.Time {
	opens := now
	if rate.Tries == 0 {
		return opens
	}
	room := l.room(rate, now)
	for _, s := range l.Starts {
		if room > 0 {
			break
		}
		room, opens = room+s.Tries, time.UnixMicro(s.At).UTC().Add(rate.Per)
	}
	return opens
}

// turn gives the turn of a line and priority, to read and to change.
func (l *ledger) turn(state string, priority int) *turn {
	i := slices.IndexFunc(l.Turns, func(t turn) bool { return t.State == state && t.Priority == priority })
	if i < 0 {
		i, l.Turns = len(l.Turns), append(l.Turns, turn{State: state, Priority: priority})
	}
	return &l.Turns[i]
}

// rounded moves a time up to the next hundredth of the rate's span, which keeps a ledger short at any rate.
func (r Rate) rounded(at time.Time) time.Time {
	step := max(r.Per/100, time.Microsecond)
	return at.Truncate(step).Add(step)
}
