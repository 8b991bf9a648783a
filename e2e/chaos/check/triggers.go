package check

import (
	"slices"
	"strconv"
	"strings"
	"time"
)

// triggers holds each call to its reply: accepted is once, failed is never, and in doubt is at most once.
func (j *judge) triggers() {
	calls := groupBy(j.Calls, func(c Call) string { return c.Process })
	left := groupBy(j.Left, func(t Trigger) string { return t.Process })
	for id, own := range calls {
		for _, c := range own {
			j.call(c, j.Processes[id], left[id])
		}
		j.order(id, own)
	}
	for id, p := range j.Processes {
		if !p.Scheduled.IsZero() {
			continue
		}
		for _, token := range p.said("got") {
			if !slices.ContainsFunc(calls[id], func(c Call) bool { return c.Token == token }) {
				j.report(Unasked, id, "it got %q, which nobody sent to it", token)
			}
		}
		if p.Status == "cancelled" && !slices.ContainsFunc(calls[id], func(c Call) bool { return c.Kind == Cancel }) {
			j.report(Unasked, id, "it is cancelled, and nobody asked for that")
		}
	}
	for _, t := range j.Left {
		if t.State != "E" || t.Incident {
			j.report(Unfinished, t.Process, "a %s is left in state %s %s", t.Kind, t.State, t.Cause)
		}
	}
}

func (j *judge) call(c Call, p *Process, left []Trigger) {
	applied := count(p.said("got"), func(token string) bool { return token == c.Token })
	failed := count(left, func(t Trigger) bool {
		return t.State == "E" && t.Kind == c.Kind && (c.Kind == Cancel || strings.Contains(t.Content, c.Token+`"`))
	})
	if p != nil && p.Status == "cancelled" {
		if c.Kind == Cancel {
			applied++
		} else { // a flow that can be cancelled is sent one trigger of a kind
			failed += count(p.Notes, func(note Note) bool {
				return strings.HasPrefix(note.Text, "the "+string(c.Kind)) && strings.HasSuffix(note.Text, "was dropped: the process was cancelled")
			})
		}
	}
	switch total := applied + failed; {
	case total > 1:
		j.report(Twice, c.Process, "the %s %s was applied %d times and failed %d times", c.Kind, c.Token, applied, failed)
	case total == 1 && c.Reply == Failed:
		j.report(Unasked, c.Process, "the %s %s was queued, though its sender was told that it failed", c.Kind, c.Token)
	case c.Reply == Accepted && total == 0:
		j.report(Lost, c.Process, "the %s %s was accepted, and neither applied nor failed", c.Kind, c.Token)
	case c.Reply == Accepted && applied == 0 && !c.Racing:
		j.report(Lost, c.Process, "the %s %s failed, though its process was waiting for it", c.Kind, c.Token)
	}
}

// order holds accepted triggers of one kind, each sent after the reply to the last, to that order.
func (j *judge) order(id string, calls []Call) {
	got, last := j.Processes[id].said("got"), map[Kind]int{}
	for _, c := range calls {
		if at := slices.Index(got, c.Token); at >= 0 && c.Reply == Accepted && c.Kind != Delivery {
			if at < last[c.Kind] {
				j.report(Order, id, "the %s %s overtook %s", c.Kind, c.Token, got[last[c.Kind]])
			}
			last[c.Kind] = at
		}
	}
}

// processes checks that each has ended once, with a snapshot that agrees with its log.
func (j *judge) processes() {
	for id, p := range j.Processes {
		switch ends := len(p.said("end")); {
		case p.Status != "done" && p.Status != "cancelled":
			j.report(Unfinished, id, "it is %s, after %q", p.Status, p.Output)
		case ends > 1 || len(p.said("outcome")) > 1:
			j.report(Twice, id, "it ended more than once: %q", p.Output)
		case ends == 0 || p.Status == "done" && !slices.Equal(p.Result, p.Output):
			j.report(Torn, id, "it is %s with the result %q and the output %q", p.Status, p.Result, p.Output)
		}
		for _, late := range p.said("late") {
			if seconds, err := strconv.Atoi(late); err != nil || seconds < 0 {
				j.report(Early, id, "it woke %s seconds after its time", late)
			}
		}
	}
}

// schedule checks that no time was started twice. Times that were missed may be skipped.
func (j *judge) schedule() {
	var times []time.Time
	for _, p := range j.Processes {
		if !p.Scheduled.IsZero() {
			times = append(times, p.Scheduled)
		}
	}
	if len(times) == 0 && j.Period > 0 {
		j.report(Lost, "the schedule", "it started nothing")
	}
	for _, t := range j.Left {
		if p := j.Processes[t.Process]; p != nil && !p.Scheduled.IsZero() && t.Kind == Start && len(p.Output) > 0 {
			j.report(Twice, t.Process, "the schedule tried to start it again: %s", t.Cause)
		}
	}
	slices.SortFunc(times, time.Time.Compare)
	for i := 1; i < len(times); i++ {
		if times[i].Sub(times[i-1]) < j.Period {
			j.report(Twice, "the schedule", "it started processes for %v and for %v", times[i-1], times[i])
		}
	}
}
