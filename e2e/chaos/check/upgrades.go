package check

import (
	"fmt"
	"slices"
	"strings"
)

// An Upgrade is what bose upgrade said of one process.
type Upgrade struct {
	Process string `json:"id"`
	To      int    `json:"to"`      // no two commands of a run name the same version
	Outcome string `json:"outcome"` // upgraded, queued, unchanged or refused
}

// A step is a change of version that a process's log notes.
type step struct {
	from, to int
	after    int // how many lines of output came before it
}

func (p *Process) steps() (steps []step) {
	for _, note := range p.Notes {
		s := step{after: note.After}
		if _, err := fmt.Sscanf(note.Text, "upgraded from version %d to %d", &s.from, &s.to); err == nil {
			steps = append(steps, s)
		}
	}
	return steps
}

// Upgraded says whether the process ever changed its version.
func (p *Process) Upgraded() bool { return len(p.steps()) > 0 }

// versions checks that each process was wholly on one version at any time, and that only upgrades changed it.
func (j *judge) versions() {
	for id, p := range j.Processes {
		steps := p.steps()
		for i, s := range steps {
			if slices.ContainsFunc(steps[:i], func(earlier step) bool { return earlier.to == s.to }) {
				j.report(Twice, id, "it was upgraded to version %d twice", s.to)
			} else if next := p.versionBefore(steps[i+1:]); next != s.to {
				j.report(Mixed, id, "it was upgraded to version %d, and then found on %d", s.to, next)
			}
		}
		for i, line := range p.Output {
			for len(steps) > 0 && steps[0].after <= i {
				steps = steps[1:]
			}
			version := p.versionBefore(steps)
			if strings.HasPrefix(line, "version ") && line != fmt.Sprintf("version %d %[1]d %[1]d", version) {
				j.report(Mixed, id, "on version %d, its caller, its callee and its constant told %q", version, line)
			}
		}
	}
}

// versionBefore is the version of a process that has these steps still ahead of it.
func (p *Process) versionBefore(steps []step) int {
	if len(steps) == 0 {
		return p.Version
	}
	return steps[0].from
}

// upgrades holds each upgrade to what its operator was told. One that stayed queued may fail, but visibly.
func (j *judge) upgrades() {
	left := groupBy(j.Left, func(t Trigger) string { return t.Process })
	for _, u := range j.Upgrades {
		p := j.Processes[u.Process]
		if p == nil {
			j.report(Lost, u.Process, "an upgrade found it, and it is gone")
			continue
		}
		applied := slices.ContainsFunc(p.steps(), func(s step) bool { return s.to == u.To })
		failed := p.noted(fmt.Sprintf("cannot upgrade to version %d:", u.To)) > 0 || p.noted("the upgrade was dropped") > 0 ||
			slices.ContainsFunc(left[u.Process], func(t Trigger) bool { return t.State == "E" && t.Kind == "upgrade" && t.Version == u.To })
		switch {
		case u.Outcome == "upgraded" && !applied, u.Outcome == "queued" && !applied && !failed:
			j.report(Lost, u.Process, "it was %s to version %d, and its log knows nothing of that", u.Outcome, u.To)
		case applied && (u.Outcome == "refused" || u.Outcome == "unchanged"):
			j.report(Unasked, u.Process, "it was upgraded to version %d, though its operator was told %q", u.To, u.Outcome)
		}
	}
}
