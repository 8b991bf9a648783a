package config

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/bose-workflow/bose/internal/inifile"
	"github.com/bose-workflow/bose/internal/spell"
)

// The shortest lease and poll, whether set in the file or by a flag.
const (
	MinLease = time.Second
	MinPoll  = time.Millisecond
)

const sqlPrefix = "sql."

// reader applies the lines of a settings file to a Config.
type reader struct {
	config   *Config
	sections map[string][]setting
	headings map[string]int // the line of each section's first heading
	store    dbSection
	named    map[string]*dbSection
	seen     map[[2]string]given // by section and key
	section  string
}

type given struct {
	line  int
	value string
}

func newReader(c *Config) *reader {
	r := &reader{config: c, headings: map[string]int{}, named: map[string]*dbSection{}, seen: map[[2]string]given{}}
	d, l := &c.Dispatcher, &c.Limits
	modes := map[string]string{SnapshotsInDB: SnapshotsInDB, SnapshotsInFiles: SnapshotsInFiles}
	r.sections = map[string][]setting{
		"db": r.store.settings(),
		"dispatcher": {
			{"lease", durationFrom(&d.Lease, MinLease)},
			{"workers", parsed(&d.Workers, parseCount)},
			{"poll", durationFrom(&d.Poll, MinPoll)},
			{"snapshot_mode", oneOf(&d.SnapshotMode, modes, "db or file")},
			{"snapshot_dir", text(&d.SnapshotDir)},
			{"launches_per_second", parsed(&d.LaunchesPerSecond, parseCount)},
			{"memory_budget", parsed(&d.MemoryBudget, parseSize)},
		},
		"time": {{"zone", text(&c.Time.Zone)}, {"calendar", text(&c.Time.Calendar)}},
		"limits": {
			{"script", parsed(&l.Script, parseSize)},
			{"nesting", parsed(&l.Nesting, parseCount)},
			{"depth", parsed(&l.Depth, parseCount)},
			{"trigger", parsed(&l.Trigger, parseSize)},
			{"string", parsed(&l.String, parseSize)},
			{"turn_memory", parsed(&l.TurnMemory, parseSize)},
			{"snapshot", parsed(&l.Snapshot, parseSize)},
			{"command_output", parsed(&l.CommandOutput, parseSize)},
			{"mailbox", parsed(&l.Mailbox, parseCount)},
			{"turn_output", parsed(&l.TurnOutput, parseSize)},
			{"transaction", durationFrom(&l.Transaction, 100*time.Millisecond)},
		},
		"mail":    c.Mail.settings(),
		"oidc":    c.OIDC.settings(),
		"secrets": {{"dir", text(&c.Secrets.Dir)}},
		"trace":   {{"font", text(&c.Trace.Font)}},
		"serve": {
			{"listen", parsed(&c.Serve.Listen, parseListen)},
			{"url", parsed(&c.Serve.URL, parsePublicURL)},
			{"cert", text(&c.Serve.Cert)},
			{"key", text(&c.Serve.Key)},
		},
	}
	return r
}

// read applies the contents of the settings file to c, which holds the defaults.
func (c *Config) read(contents []byte) error {
	contents, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), contents)
	if err != nil {
		return fmt.Errorf("%s: %w", c.File(), err)
	}
	r := newReader(c)
	for line, err := range inifile.Lines(string(contents), "=:") {
		if err == nil {
			err = r.apply(line)
		}
		if err != nil {
			return fmt.Errorf("%s:%d: %w", c.File(), line.Number, err)
		}
	}
	if section, err := r.finish(); err != nil {
		return fmt.Errorf("%s:%d: [%s] %w", c.File(), r.headings[section], section, err)
	}
	return nil
}

func (r *reader) apply(line inifile.Line) error {
	if line.Section != "" {
		return r.open(line.Number, strings.ToLower(line.Section))
	}
	key, value, err := parseSetting(line)
	if err != nil {
		return err
	}
	return r.set(line.Number, key, value)
}

func (r *reader) open(number int, section string) error {
	if name, ok := strings.CutPrefix(section, sqlPrefix); ok && name != "" && r.named[name] == nil {
		r.named[name] = &dbSection{}
		r.sections[section] = r.named[name].settings()
	}
	if r.sections[section] == nil {
		_, name, _ := strings.Cut(section, ".")
		known := slices.Sorted(maps.Keys(r.sections))
		if hint := spell.Hint(section, append(known, sqlPrefix+name)); hint != "" && name != "" {
			return fmt.Errorf("unknown section [%.100s]%s", section, hint)
		}
		return fmt.Errorf("unknown section [%.100s]%s", section, suggest(section, append(known, sqlPrefix+"NAME")))
	}
	r.section = section
	if r.headings[section] == 0 {
		r.headings[section] = number
	}
	return nil
}

func (r *reader) set(number int, key, value string) error {
	settings := r.sections[r.section]
	i := slices.Index(names(settings), key)
	if i < 0 {
		return r.unknown(key)
	}
	place := [2]string{r.section, key}
	if first, ok := r.seen[place]; ok && first.value != value {
		return fmt.Errorf("[%s] %s is already set on line %d: keep one", r.section, key, first.line)
	}
	if value == "" {
		return nil
	}
	r.seen[place] = given{number, value}
	err := settings[i].set(value)
	switch {
	case err == nil:
		return nil
	case strings.Contains(value, "@"): // a URL in the wrong place, perhaps with its password
		return fmt.Errorf("[%s] %s: %w", r.section, key, err)
	}
	return fmt.Errorf("[%s] %s = %q: %w", r.section, key, value, err)
}

func (r *reader) unknown(key string) error {
	known := names(r.sections[r.section])
	for _, section := range slices.Sorted(maps.Keys(r.sections)) {
		if !slices.Contains(names(r.sections[section]), key) {
			continue
		}
		if r.section == "" {
			return fmt.Errorf("%q stands before any section: put [%s] on a line above it", key, section)
		}
		return fmt.Errorf("[%s] has no setting %q, but [%s] has", r.section, key, section)
	}
	if r.section == "" {
		return fmt.Errorf("%q stands before any section: put a heading such as [db] above it", key)
	}
	return fmt.Errorf("[%s] has no setting %q%s", r.section, key, suggest(key, known))
}

func suggest(name string, known []string) string {
	if hint := spell.Hint(name, known); hint != "" {
		return hint
	}
	return " (there are: " + strings.Join(known, ", ") + ")"
}

func names(settings []setting) []string {
	list := make([]string, len(settings))
	for i, s := range settings {
		list[i] = s.name
	}
	return list
}

// finish checks the settings against each other, and names the section at fault.
func (r *reader) finish() (section string, err error) {
	c := r.config
	c.DB, err = r.store.finish(c.Home, "bose.db")
	if err != nil {
		return "db", err
	}
	if err := c.DB.checkStore(); err != nil {
		return "db", err
	}
	c.SQL = make(map[string]DB, len(r.named))
	for _, name := range slices.Sorted(maps.Keys(r.named)) {
		c.SQL[name], err = r.named[name].finish(c.Home, "")
		if err != nil {
			return sqlPrefix + name, err
		}
	}
	if err := c.Mail.finish(); err != nil {
		return "mail", err
	}
	if (c.Serve.Cert == "") != (c.Serve.Key == "") {
		return "serve", errors.New("needs both cert and key, or neither")
	}
	if err := c.OIDC.finish(c.Serve); err != nil {
		return "oidc", err
	}
	for _, path := range []*string{&c.Dispatcher.SnapshotDir, &c.Secrets.Dir, &c.Trace.Font, &c.Mail.CA, &c.Serve.Cert, &c.Serve.Key} {
		*path = under(c.Home, *path)
	}
	return "", nil
}
