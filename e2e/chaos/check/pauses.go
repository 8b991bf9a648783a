package check

import (
	"slices"
	"strings"
)

// A Pause is an operator's one try to pause a process.
type Pause struct {
	Process  string
	Accepted bool // otherwise it may have landed or not
	// Still says that no turn was under way any more, and that the process had then written this many Lines.
	Still bool
	Lines int
}

const pausedNote = "the process was paused"

// pauses checks that each pause landed once, and that its process did nothing until it was over.
func (j *judge) pauses() {
	asked := groupBy(j.Pauses, func(p Pause) string { return p.Process })
	for id, p := range j.Processes {
		var pause Pause
		if len(asked[id]) > 0 {
			pause = asked[id][0]
		}
		began := p.noted(pausedNote)
		endsPause := func(n Note) bool {
			return strings.HasPrefix(n.Text, "the process was resumed") || strings.HasPrefix(n.Text, "the pause has ended")
		}
		byRefusals := count(p.Notes, func(n Note) bool { return strings.HasSuffix(n.Text, "the process is paused until bose resume") })
		start := slices.IndexFunc(p.Notes, func(n Note) bool { return strings.HasPrefix(n.Text, pausedNote) })
		lines, since := len(p.Output), p.Notes[start+1:]
		if end := slices.IndexFunc(since, endsPause); end >= 0 {
			lines = since[end].After
		}
		switch {
		case began > 0 && len(asked[id]) == 0:
			j.report(Unasked, id, "it was paused, and nobody asked for that")
		case began > 1 || count(p.Notes, endsPause) > began+byRefusals:
			j.report(Twice, id, "it was paused %d times, and resumed %d times", began, count(p.Notes, endsPause))
		case pause.Accepted && began == 0:
			j.report(Lost, id, "its pause was accepted, and its log knows nothing of that")
		case pause.Still && lines > pause.Lines && p.Status != "cancelled": // a cancel's handlers run in spite of a pause
			j.report(Restless, id, "it wrote %q while it was paused", p.Output[pause.Lines:lines])
		}
	}
}
