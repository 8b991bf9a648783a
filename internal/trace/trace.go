// Package trace turns a process's log into a UML activity diagram.
//
// It decides what the diagram shows: the lanes, the shapes, their words, and
// what is folded. Whatever a script wrote stays text, and a folded diagram stays
// small however long the log is. The result is DOT. Placing and painting it are
// left to the bose-draw program, which Painter runs, so that no importer of this
// package links Graphviz.
package trace

import (
	"time"

	"github.com/bose-workflow/bose/internal/model"
)

// Process is all that a diagram is made from.
type Process struct {
	ID      string
	Script  string
	Version int
	Status  model.Status
	Log     []model.Entry
	// Incidents are those still open. Any other error in Log is history.
	Incidents []Incident
	// Zone is the zone in which times are written.
	Zone *time.Location
}

// Incident is a failed trigger that nobody has retried or discarded.
type Incident struct {
	Subprocess string // the one that is frozen, or ""
	Cause      string
}

// DOT gives the diagram of p. Unless full is set, long loops and wide fan-outs are folded.
func DOT(p Process, full bool) []byte {
	lanes := readLog(p)
	alerts := alertLines(lanes)
	if !full {
		lanes = fold(lanes)
	}
	return writeDOT(p, alerts, lanes)
}

// shape is the kind of a step. It is the class of the step's node in DOT.
type shape string

const (
	shapeStart    shape = "start"
	shapeEnd      shape = "end"
	shapeKilled   shape = "killed"
	shapeAction   shape = "action"
	shapePassage  shape = "passage"
	shapeDecision shape = "decision"
	shapeFork     shape = "fork"
	shapeJoin     shape = "join"
	shapeEvent    shape = "event" // a wait for something from outside
	shapeTimer    shape = "timer"
	shapeSend     shape = "send"
	shapeError    shape = "error"
	shapeFold     shape = "fold"
)

// state says whether a step is where its subprocess stands now. The greater needs more attention.
type state int

const (
	past state = iota
	waiting
	failed
)

// step is one shape of the diagram.
type step struct {
	shape    shape
	state    state
	name     string
	notes    []string // smaller lines under the name
	guard    string   // the condition on the arrow that leads here
	line     int
	from, to time.Time // to is zero for a step that takes no time, or is not over

	forks []*lane // branches that begin here
	joins []*lane // branches that were joined here
	cause *step   // the step of another lane after which this one was woken or killed
}

// A lane is one subprocess from its fork to its end, or many branches folded into one.
type lane struct {
	id    string
	name  string // the heading
	note  string // a smaller line under it
	steps []*step
	// after is the last step that any lane had finished when a lane with no parent began.
	after      *step
	foldedInto *lane
	joined     bool // a join waits for it, or has
	live       bool // it has not ended
}

func (l *lane) last() *step { return l.steps[len(l.steps)-1] }

// walk visits the steps, each followed by those of the branches that it forked.
func walk(steps []*step, visit func(*step)) {
	for _, s := range steps {
		visit(s)
		for _, branch := range s.forks {
			walk(branch.steps, visit)
		}
	}
}
