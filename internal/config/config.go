// Package config finds an installation and reads its settings from env/db.ini.
//
// A Config is complete and checked: every default is filled in and every path
// is absolute. Neither its errors nor its printed forms show a password. The
// package creates no file and connects to nothing while loading, and it leaves
// the check of zones, calendars, fonts and certificates to their users.
package config

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"time"
)

// The environment variables that name the installation and its store.
const (
	HomeVariable = "BOSE_HOME"
	DBVariable   = "BOSE_DB"
)

// Config is the settings of one installation.
type Config struct {
	Home       string // the installation's folder, which may not exist yet
	DB         DB     // the store
	Dispatcher Dispatcher
	Time       Time
	Limits     Limits
	Mail       Mail
	SQL        map[string]DB // the [sql.NAME] sections, by NAME in lower case
	Secrets    Secrets
	Trace      Trace
	Serve      Serve
	OIDC       OIDC

	fileStore [sha256.Size]byte // the digest of the URL that Home gives without any override
}

// The values of Dispatcher.SnapshotMode.
const (
	SnapshotsInDB    = "db"
	SnapshotsInFiles = "file"
)

// Dispatcher is the [dispatcher] section.
type Dispatcher struct {
	Lease             time.Duration
	Workers           int
	Poll              time.Duration
	SnapshotMode      string
	SnapshotDir       string
	LaunchesPerSecond int // 0 leaves it to the runner
	MemoryBudget      int // bytes, for all turns together
}

// Time is the [time] section.
type Time struct {
	Zone     string
	Calendar string
}

// Limits is the [limits] section. Sizes are in bytes.
type Limits struct {
	Script        int // size of a script's text
	Nesting       int // levels of blocks and expressions
	Depth         int // calls in progress
	Trigger       int // size of a trigger's code, and of its data
	String        int // size of one string
	TurnMemory    int // size of what one turn allocates
	Snapshot      int // size of a snapshot, with all its parts
	CommandOutput int // size of the output kept from a command
	Mailbox       int // unread messages of one process
	TurnOutput    int // size of what write() prints in one turn
	// Transaction is the time for the statements of one flow_transaction. 0 leaves it to the kind of store.
	Transaction time.Duration
	// StoreValue is the size of the largest value that the database takes, or 0 if that is not known. No file sets it.
	StoreValue int
}

// OneValue bounds what is stored in one piece, such as a result.
func (l *Limits) OneValue() int {
	if l.StoreValue > 0 {
		return min(l.Snapshot, l.StoreValue)
	}
	return l.Snapshot
}

// Secrets is the [secrets] section.
type Secrets struct {
	Dir string // holds a file for each secret, or is ""
}

// Trace is the [trace] section.
type Trace struct {
	Font string // a font file, or ""
}

// Serve is the [serve] section.
type Serve struct {
	Listen    string
	URL       string // the address at which people reach the console, with no final slash; or ""
	Cert, Key string // PEM files; both or neither
}

// Overrides holds the caller's own choices, which go before the environment's. With the zero value, everything comes
// from the environment.
type Overrides struct {
	Home   string              // stands in for BOSE_HOME
	DB     string              // a URL, as of --db; stands in for BOSE_DB
	Dir    string              // where a relative Home or DB starts
	Getenv func(string) string // stands in for os.Getenv
}

// Load finds the installation and reads its settings, if it has any.
func Load(o Overrides) (*Config, error) {
	if o.Getenv == nil {
		o.Getenv = os.Getenv
	}
	home, err := o.home()
	if err != nil {
		return nil, err
	}
	c := defaults(home)
	c.Secrets.Dir = o.Getenv("CREDENTIALS_DIRECTORY") // where systemd puts a service's credentials
	text, err := os.ReadFile(c.File())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot read the settings: %w", err)
	}
	if err := c.read(text); err != nil {
		return nil, err
	}
	c.noteFileStore()
	if url := cmp.Or(o.DB, o.Getenv(DBVariable)); url != "" {
		c.DB, err = o.store(url)
		if err != nil {
			return nil, err
		}
	}
	c.placeSnapshots()
	return c, nil
}

// New gives the default settings around a store, without reading anything.
func New(home string, db DB) *Config {
	c := defaults(home)
	c.DB = db
	c.placeSnapshots()
	return c
}

func defaults(home string) *Config {
	return &Config{
		Home: home,
		Dispatcher: Dispatcher{
			Lease:        30 * time.Second,
			Workers:      max(4, runtime.GOMAXPROCS(0)),
			Poll:         100 * time.Millisecond,
			SnapshotMode: SnapshotsInDB,
			MemoryBudget: 1 << 30,
		},
		Limits: Limits{
			Script:        4 << 20,
			Nesting:       1000,
			Depth:         10000,
			Trigger:       1 << 20,
			String:        64 << 20,
			TurnMemory:    256 << 20,
			Snapshot:      64 << 20,
			CommandOutput: 1 << 20,
			Mailbox:       10000,
			TurnOutput:    8 << 20,
		},
		OIDC:  defaultOIDC,
		Serve: Serve{Listen: "127.0.0.1:8741"},
	}
}

// placeSnapshots gives each store a folder of its own for snapshot files.
func (c *Config) placeSnapshots() {
	switch {
	case c.Dispatcher.SnapshotDir != "":
	case c.DB.Driver == SQLite:
		c.Dispatcher.SnapshotDir = c.DB.Path + ".snapshots"
	default:
		c.Dispatcher.SnapshotDir = filepath.Join(c.Home, "snapshots", c.DB.Database)
	}
}

// File is the path of the settings file, whether or not it exists.
func (c *Config) File() string { return settingsFile(c.Home) }

// CalendarDir is the folder of the installation's NAME.cnf calendars.
func (c *Config) CalendarDir() string { return filepath.Join(c.Home, "env", "calendars") }

// Environ gives the NAME=value pairs with which another program finds the same
// installation and store. They hold a password only if the settings file does
// not name that store.
func (c *Config) Environ() []string {
	url := c.DB.URL()
	if c.DB.Driver != SQLite && sha256.Sum256([]byte(url)) == c.fileStore {
		url = ""
	}
	return []string{HomeVariable + "=" + c.Home, DBVariable + "=" + url}
}

// noteFileStore records which store the settings file names. It keeps a digest, since the URL would show its password
// in a printed Config.
func (c *Config) noteFileStore() { c.fileStore = sha256.Sum256([]byte(c.DB.URL())) }

func settingsFile(home string) string { return filepath.Join(home, "env", "db.ini") }

func (o Overrides) home() (string, error) {
	if home := cmp.Or(o.Home, o.Getenv(HomeVariable)); home != "" {
		return filepath.Abs(under(o.Dir, home))
	}
	if program, err := os.Executable(); err == nil {
		home := filepath.Dir(filepath.Dir(program))
		// Settings that this user may not read still mark the installation:
		// going elsewhere would queue triggers in a store that nobody serves.
		if _, err := os.Stat(settingsFile(home)); err == nil || errors.Is(err, fs.ErrPermission) {
			return packagedHome(home), nil
		}
	}
	if data := o.Getenv("XDG_DATA_HOME"); filepath.IsAbs(data) {
		return filepath.Join(data, "bose"), nil
	}
	if user := o.Getenv("HOME"); filepath.IsAbs(user) {
		return filepath.Join(user, ".local", "share", "bose"), nil
	}
	return "", errors.New("cannot find a folder for the installation, since HOME is not set: set BOSE_HOME")
}

// packagedHome follows the link "home" that the Debian package has beside its
// programs, if that leads to the same settings. The paths in them are relative to there.
func packagedHome(home string) string {
	linked, err := filepath.EvalSymlinks(filepath.Join(home, "home"))
	if err != nil {
		return home
	}
	own, _ := os.Stat(settingsFile(home))
	if other, _ := os.Stat(settingsFile(linked)); os.SameFile(own, other) {
		return linked
	}
	return home
}

func (o Overrides) store(url string) (DB, error) {
	source := DBVariable
	if o.DB != "" {
		source = "--db"
	}
	db, err := ParseURL(url)
	if err == nil {
		err = db.checkStore()
	}
	if err != nil {
		return DB{}, fmt.Errorf("%s: %w", source, err)
	}
	dir, err := filepath.Abs(o.Dir)
	if err != nil {
		return DB{}, fmt.Errorf("%s: %w", source, err)
	}
	db.anchor(dir)
	return db, nil
}

// under makes a relative path absolute, starting from dir. An empty path stays empty.
func under(dir, path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}
