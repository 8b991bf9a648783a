package check

import "slices"

// ledger checks that each posting which a flow went on from is in the books once, and no other.
func (j *judge) ledger() {
	entries := groupBy(j.Entries, func(e Entry) string { return e.Process })
	for id, p := range j.Processes {
		for _, step := range p.said("posted") {
			if !slices.ContainsFunc(entries[id], func(e Entry) bool { return e.Step == step }) {
				j.report(Books, id, "it posted %q, which is not in the ledger", step)
			}
		}
	}
	for id, own := range entries {
		p := j.Processes[id]
		ended := len(p.said("end")) > 0
		for step, sides := range groupBy(own, func(e Entry) string { return e.Step }) {
			switch {
			case len(sides) > 2:
				j.report(Twice, id, "%q is in the ledger %d times", step, len(sides)/2)
			case sum(sides) != 0:
				j.report(Books, id, "%q does not balance: %v", step, sides)
			case (ended || p == nil) && !slices.Contains(p.said("posted"), step):
				j.report(Torn, id, "%q is in the ledger, and the process never learnt so", step)
			}
		}
		if kept := sum(groupBy(own, accountOf)["escrow"]); kept != 0 && ended {
			j.report(Books, id, "it ended with %d in escrow", kept)
		}
	}
	accounts := groupBy(j.Entries, accountOf)
	for account, balance := range j.Balances {
		if want := sum(accounts[account]); balance != want {
			j.report(Books, account, "its balance is %d, and its entries come to %d", balance, want)
		}
	}
}

func accountOf(e Entry) string { return e.Account }

func sum(entries []Entry) (total int) {
	for _, e := range entries {
		total += e.Amount
	}
	return total
}

func (j *judge) locks() {
	for _, v := range j.Visits {
		if v.Inside > j.Slots[v.Room] {
			j.report(Crowded, v.Room, "%s was one of %d inside, and there is room for %d", v.Process, v.Inside, j.Slots[v.Room])
		}
	}
	visits := groupBy(j.Visits, func(v Visit) string { return v.Process })
	for id, p := range j.Processes {
		rows, told := len(visits[id]), len(p.said("entered"))
		if rooms := groupBy(visits[id], func(v Visit) string { return v.Room }); rows > len(rooms) {
			j.report(Twice, id, "it entered %d rooms %d times", len(rooms), rows)
		} else if rows != told && len(p.said("end")) > 0 {
			j.report(Torn, id, "it told of %d visits, and made %d", told, rows)
		}
	}
	for _, lock := range j.Held {
		j.report(Unfinished, lock, "the lock is still held")
	}
}

// commands checks that each committed command ran at least once, under one key, and that no other ran.
func (j *judge) commands() {
	launches := groupBy(j.Launches, func(l Launch) string { return l.Mark })
	for mark, runs := range launches {
		first := runs[0]
		if !slices.Contains(j.Processes[first.Process].said("launched"), mark) {
			j.report(Command, first.Process, "the command %s ran, and its turn was never committed", mark)
		}
		if first.Key == "" || slices.ContainsFunc(runs, func(l Launch) bool { return l.Key != first.Key }) {
			j.report(Command, first.Process, "its launches do not share one key: %v", runs)
		}
	}
	for id, p := range j.Processes {
		marks, answers := p.said("launched"), p.said("answered")
		for _, mark := range marks {
			if len(launches[mark]) == 0 {
				j.report(Command, id, "the command %s was committed, and never ran", mark)
			}
		}
		if len(marks) > 1 || len(answers) > 0 && !slices.Equal(answers, marks) {
			j.report(Command, id, "it launched %q, and was answered by %q", marks, answers)
		}
	}
}
