package web

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/bose-workflow/bose/internal/lazy"
	"github.com/bose-workflow/bose/internal/ops/processes"
	"github.com/bose-workflow/bose/internal/ops/scripts"
	"github.com/bose-workflow/bose/internal/web/frame"
	"github.com/bose-workflow/bose/internal/web/listing"
)

// A sourceFile is one file of one version of a script. After an upgrade a process may have marks in several
// versions: a call can stay on its old code, and an incident quotes the lines of the version that failed.
type sourceFile struct {
	version int
	name    string
}

// sourceMarks holds the marks of each file, by line.
type sourceMarks map[sourceFile]map[int]listing.Mark

func (s sourceMarks) change(file sourceFile, line int, change func(*listing.Mark)) {
	if s[file] == nil {
		s[file] = map[int]listing.Mark{}
	}
	m := s[file][line]
	change(&m)
	s[file][line] = m
}

// failedPlace finds the frames of a dump's stack: the file, the line, and the version if that was an old one.
var failedPlace = lazy.Regexp(`(?m)^  at (.+?):(\d+)\b.*?(?: \(version (\d+)\))?$`)

// marks gives the lines at which subprocesses wait, or have failed.
func (p *processView) marks() sourceMarks {
	marks := sourceMarks{}
	for _, s := range p.Subprocesses {
		if s.Ended() || s.File == "" {
			continue
		}
		marks.change(sourceFile{cmp.Or(s.OldVersion, p.Version), s.File}, s.Line, func(m *listing.Mark) {
			const named = 3
			if len(m.Waiting) < named {
				m.Waiting = append(m.Waiting, s.ID)
			} else {
				m.More++
			}
		})
	}
	for _, incident := range p.Incidents {
		marked := map[sourceFile]bool{} // only the innermost call in each file is marked
		for _, place := range failedPlace().FindAllStringSubmatch(incident.Stack, -1) {
			line, _ := strconv.Atoi(place[2])
			old, _ := strconv.Atoi(place[3])
			file := sourceFile{cmp.Or(old, incident.FailedOn, p.Version), place[1]}
			if !marked[file] {
				marked[file] = true
				marks.change(file, line, func(m *listing.Mark) { m.Failed = true })
			}
		}
	}
	return marks
}

// addListings lists the script of the process's version, and then every other file that has a mark.
func (p *processView) addListings(v *frame.Visit) error {
	if p.Version == 0 { // its script was not compiled when it started
		return nil
	}
	marks, versions := p.marks(), []int{p.Version}
	for file := range marks {
		if !slices.Contains(versions, file.version) {
			versions = append(versions, file.version)
		}
	}
	slices.Sort(versions[1:])
	for _, version := range versions {
		source, err := scripts.SourceOf(v.R.Context(), v.Ops, p.Script, version)
		if err != nil {
			return err
		}
		p.Newest, p.codeUse = source.Newest, max(p.codeUse, source.CodeUse())
		for _, file := range source.Files {
			inFile := marks[sourceFile{version, file.Name}]
			if len(p.Listings) == 0 || len(inFile) > 0 {
				l := listing.Of(len(p.Listings), file, inFile, shownLines)
				l.Version = version
				p.Listings = append(p.Listings, l)
			}
		}
	}
	return nil
}

// Upgradable says whether there is a newer version, or a call that is still on an old one.
func (p processView) Upgradable() bool {
	return p.Newest > p.Version || p.Newest == p.Version && slices.ContainsFunc(p.Subprocesses, func(s processes.Subprocess) bool { return s.OldVersion != 0 })
}
