// Package calendar turns the text of a time into an instant: plain forms such
// as "+3 business days", and Perl snippets that call Date::Manip, which it
// evaluates itself. It holds the business calendars that both count by.
//
// It never reads the clock, and never guesses: text that it cannot read is an
// error. The only files that it reads are calendars, and a name that comes
// from a script cannot reach outside their folder. What to do at an instant is
// left to the engine and the schedules.
package calendar

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/bose-workflow/bose/internal/calendar/civil"
	"github.com/bose-workflow/bose/internal/calendar/spelling"
	"github.com/bose-workflow/bose/internal/spell"
)

// Settings says which zone and which calendars a Set uses. All may be empty.
type Settings struct {
	Zone    string // [time] zone
	Default string // [time] calendar: a name, or the path of a file
	Dir     string // the folder of calendar files, which may be absent

	// Encoding is that of a file that is given by its path. The folder's files are UTF-8.
	Encoding string
}

// Set is the calendars of one installation. It is safe for concurrent use.
// Each use of a calendar sees its file as it is then; only the zone is settled
// once, by Open.
type Set struct {
	settings Settings
	zone     *time.Location

	mu       sync.Mutex
	builtins map[string]*Calendar
	files    map[string]*loadedFile // by path
}

// A loadedFile keeps a parsed file and the years worked out from it, until the file or its base changes.
type loadedFile struct {
	text     string
	cnf      *cnf
	calendar *Calendar
}

// Open settles the zone: that of the settings, or else the default calendar's,
// or else the host's. It reads a calendar only if it needs it for that.
func Open(settings Settings) (*Set, error) {
	if settings.Zone != "" {
		zone, err := spelling.LoadZone(settings.Zone)
		if err != nil {
			return nil, fmt.Errorf("[time] zone: %w", err)
		}
		return newSet(settings, zone), nil
	}
	host, hostErr := spelling.HostZone()
	onHost := newSet(settings, host)
	c, err := onHost.Calendar("")
	if err != nil {
		return nil, err
	}
	if c.zone != host {
		return newSet(settings, c.zone), nil
	}
	if hostErr != nil {
		return nil, hostErr
	}
	return onHost, nil
}

func newSet(settings Settings, zone *time.Location) *Set {
	return &Set{settings: settings, zone: zone, builtins: map[string]*Calendar{}, files: map[string]*loadedFile{}}
}

// Zone is where text without an offset is read and written.
func (s *Set) Zone() *time.Location { return s.zone }

// Format writes t in the zone, as text that When reads back as the same second.
func (s *Set) Format(t time.Time) string { return civil.Stamp(t.In(s.zone)) }

// Calendar gives the calendar of that name, or the default one for "". A file
// in the folder hides a built-in calendar of the same name.
func (s *Set) Calendar(name string) (*Calendar, error) {
	if name == "" {
		name = cmp.Or(s.settings.Default, standardName)
		if IsPath(name) {
			return s.load(name, s.settings.Encoding, nil)
		}
		if s.settings.Default == "" {
			return s.builtin(name)
		}
	}
	return s.named(name, nil)
}

// Names lists the calendars: the built-in ones and those in the folder.
func (s *Set) Names() ([]string, error) {
	names, err := s.fileNames()
	for i, name := range names {
		names[i] = calendarName(name)
	}
	for name := range strings.FieldsSeq(builtinNames) {
		if !slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(name, other) }) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names), err
}

// IsPath tells the path of a calendar file from the name of a calendar.
func IsPath(name string) bool {
	return strings.ContainsAny(name, `/\`) || hasCalendarSuffix(name)
}

func calendarName(path string) string {
	return strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
}

func (s *Set) fileNames() ([]string, error) {
	if s.settings.Dir == "" {
		return nil, nil
	}
	entries, err := os.ReadDir(s.settings.Dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot list the calendars: %w", err)
	}
	var names []string
	for _, entry := range entries {
		if name := entry.Name(); name[0] != '.' && !entry.IsDir() && hasCalendarSuffix(name) {
			names = append(names, name)
		}
	}
	return names, nil
}

// filesNamed gives the paths of the folder's files for a calendar, the one that
// counts first. It picks among those listed, so that no name is ever made into a path.
func (s *Set) filesNamed(name string) ([]string, error) {
	files, err := s.fileNames()
	var paths []string
	for _, file := range files {
		if strings.EqualFold(calendarName(file), name) {
			paths = append(paths, filepath.Join(s.settings.Dir, file))
		}
	}
	rank := func(path string) int {
		rank := 2 * slices.Index(suffixes, suffixOf(path))
		if filepath.Base(path) != name+suffixOf(path) { // it differs in letter case
			rank++
		}
		return rank
	}
	slices.SortStableFunc(paths, func(a, b string) int { return rank(a) - rank(b) })
	return paths, err
}

// named finds a calendar by its name. building lists the files whose chain of bases has led here, to detect a cycle.
func (s *Set) named(name string, building []string) (*Calendar, error) {
	files, err := s.filesNamed(name)
	if err != nil {
		return nil, err
	}
	if len(files) == 0 {
		return s.builtin(name)
	}
	path := files[0]
	if !slices.Contains(building, path) {
		return s.load(path, "", building)
	}
	// "Base = jp" in jp.cnf means the built-in calendar that the file hides.
	if c, err := s.builtin(name); err == nil && path == building[len(building)-1] {
		return c, nil
	}
	return nil, fmt.Errorf("the calendar %q would be its own base", name)
}

func (s *Set) builtin(name string) (*Calendar, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	key := strings.ToLower(name)
	if c := s.builtins[key]; c != nil {
		return c, nil
	}
	c, err := builtin(key, s.zone)
	if err != nil {
		return nil, err
	}
	if c == nil {
		return nil, s.unknown(name)
	}
	s.builtins[key] = c
	return c, nil
}

func (s *Set) unknown(name string) error {
	names, _ := s.Names() // the list is only a help
	folder := cmp.Or(s.settings.Dir, "env/calendars")
	if IsPath(name) {
		return fmt.Errorf("%q is a path, where a calendar's name is needed: put the file in %s, and leave out the folder and the ending", excerpt(name), folder)
	}
	return fmt.Errorf("there is no calendar %q%s: use one of %s, or add its %s file to %s",
		excerpt(name), spell.Hint(name, names), strings.Join(names, ", "), cnfSuffix, folder)
}

func (s *Set) load(path, encoding string, building []string) (*Calendar, error) {
	text, err := readText(path, encoding)
	if err != nil {
		return nil, fmt.Errorf("cannot read the calendar: %w", err)
	}
	return s.build(path, text, append(building, path))
}

// build makes the calendar of a file's text. The last of building is the path under which it counts.
func (s *Set) build(path, text string, building []string) (_ *Calendar, err error) {
	s.mu.Lock()
	known := s.files[path]
	s.mu.Unlock()

	file := loadedFile{text: text}
	if known != nil && known.text == text {
		file = *known
	} else {
		file.cnf, err = parseFile(path, text)
	}
	if err != nil {
		return nil, err
	}
	base, err := s.baseOf(file.cnf, building)
	if err != nil {
		return nil, err
	}
	if file.calendar != nil && file.calendar.base == base {
		return file.calendar, nil
	}
	file.calendar, err = file.cnf.calendar(calendarName(path), base, s.zone)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.files[path] = &file
	return file.calendar, nil
}

// baseOf gives the base of the last file in building, or nil. A list of holidays can
// name none, so it adds to the built-in calendar that it hides, whose zone and hours stay.
func (s *Set) baseOf(f *cnf, building []string) (*Calendar, error) {
	name := strings.ToLower(calendarName(building[len(building)-1]))
	if len(f.listed) > 0 && slices.Contains(strings.Fields(builtinNames), name) {
		return s.builtin(name)
	}
	if f.base.number == 0 {
		return nil, nil
	}
	base, err := s.named(f.base.value, building)
	if err != nil {
		return nil, f.errorAt(f.base.number, fmt.Errorf("%s: %w", f.base.key, err))
	}
	return base, nil
}
