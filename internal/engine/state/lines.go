package state

import (
	"maps"
	"slices"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/lang"
)

// lineCounts says how many subprocesses wait at each line. A line has a version only if that is an old one.
type lineCounts map[model.Line]int

// add counts s, or with -1 takes it off, if it waits in a file.
func (c lineCounts) add(s *Subprocess, n int) {
	if !s.Alive() || s.Runnable() || s.Task == nil {
		return
	}
	place := s.Task.Place()
	line := model.Line{File: place.File, Number: place.Line, Version: int(place.OldVersion)}
	c[line] += n
	if c[line] == 0 || line.IsZero() {
		delete(c, line)
	}
}

func (st *State) countLines() lineCounts {
	counts := lineCounts{}
	if st.unread != nil {
		maps.Copy(counts, st.unread.lines)
	}
	for _, s := range st.all {
		counts.add(s, 1)
	}
	return counts
}

func (c lineCounts) sorted() []model.Line { return slices.SortedFunc(maps.Keys(c), model.Line.Compare) }

// WaitLines gives each line at which a subprocess waits. It reads none that is unread.
func (st *State) WaitLines() []model.Line { return st.countLines().sorted() }

func (c lineCounts) write(w *lang.Writer) {
	for _, line := range c.sorted() {
		w.Int(int64(c[line]))
		w.Text(line.File)
		w.Int(int64(line.Number))
		w.Int(int64(line.Version))
	}
	w.Int(0)
}

func readLineCounts(r *lang.Reader) lineCounts {
	counts := lineCounts{}
	for n := r.Int(); n != 0; n = r.Int() {
		counts[model.Line{File: r.Text(), Number: int(r.Int()), Version: int(r.Int())}] = int(n)
	}
	return counts
}
