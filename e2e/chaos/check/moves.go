package check

import "fmt"

// A Move is an operator's one try to make a process go on from a line.
type Move struct {
	Process string
	Line    int
	Reply   Reply
}

// moves holds each move to its reply. The flow that is moved writes "lap" on its way to a
// wait that only a move can end, so it must have written one for each move from there.
func (j *judge) moves() {
	asked := groupBy(j.Moves, func(m Move) string { return m.Process })
	for id, p := range j.Processes {
		landed, departures := map[int]int{}, 0
		for _, m := range asked[id] {
			landed[m.Line] = 0
		}
		for _, note := range p.Notes {
			var from, to int
			if _, err := fmt.Sscanf(note.Text, "it was moved from line %d to line %d", &from, &to); err != nil {
				continue
			}
			landed[to]++
			if from == j.EndlessWait {
				departures++
			}
		}
		for line, times := range landed {
			told := func(reply Reply) int {
				return count(asked[id], func(m Move) bool { return m.Line == line && m.Reply == reply })
			}
			switch accepted, doubted := told(Accepted), told(InDoubt); {
			case times < accepted:
				j.report(Lost, id, "%d moves to line %d were accepted, and %d landed", accepted, line, times)
			case times > accepted+doubted:
				j.report(Twice, id, "%d moves to line %d landed, of %d that were accepted and %d in doubt", times, line, accepted, doubted)
			}
		}
		if laps := len(p.said("lap")); laps != departures && p.Status == "done" {
			j.report(Torn, id, "it came to its wait %d times, and was moved from there %d times", laps, departures)
		}
		if len(p.said("skipped")) > 0 {
			j.report(Unasked, id, "it ran a step that every move passes over")
		}
	}
}
