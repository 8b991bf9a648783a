package schedule

import "time"

// grace is how late a time may be served and still count as on time.
const grace = time.Minute

// Due is what a rule asks for at one moment.
type Due struct {
	// At is the oldest time that has come and is not settled, or zero. It stands for any later ones too.
	At time.Time
	// Missed says that At is more than a minute ago, or that the time after it has also come.
	Missed bool
	// Next is the first time still to come, or zero if the rule has run out.
	Next time.Time
}

// Due looks at the times after settled. Its cost does not grow with the number that were missed.
func (r *Rule) Due(settled, now time.Time) Due {
	first := r.after(settled)
	if first.IsZero() || first.After(now) {
		return Due{Next: first}
	}
	next := r.after(now)
	return Due{At: first, Next: next, Missed: now.Sub(first) > grace || !r.after(first).Equal(next)}
}

// Upcoming gives the first n times that are later than after, or as many as there are.
func (r *Rule) Upcoming(after time.Time, n int) []time.Time {
	var times []time.Time
	for len(times) < n {
		if after = r.after(after); after.IsZero() {
			break
		}
		times = append(times, after)
	}
	return times
}

// after is Next, with the zero time for none.
func (r *Rule) after(t time.Time) time.Time {
	if next, ok := r.Next(t); ok {
		return next
	}
	return time.Time{}
}
