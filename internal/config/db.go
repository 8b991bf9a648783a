package config

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/bose-workflow/bose/internal/spell"
)

// The values of DB.Driver.
const (
	SQLite   = "sqlite"
	MySQL    = "mysql"
	Postgres = "postgres"
)

const (
	inMemory = ":memory:"
	urlForms = "write sqlite:PATH, or mysql:// or postgres:// and then user:password@host:port/name"
)

var defaultPorts = map[string]int{MySQL: 3306, Postgres: 5432}

// DB names a database.
type DB struct {
	Driver string
	Path   string // SQLite's file

	Hosts    []string // a server's host:port, in the order to try; none with a Socket
	Socket   string
	Database string
	User     string // "" is the login name
	Password string `json:"-"`
	TLS      string // "" (none; preferred on PostgreSQL), "false", "true", "skip-verify", "preferred", or a file of CA certificates
}

// String is the URL without its password.
func (d DB) String() string {
	d.Password = ""
	return d.URL()
}

// GoString keeps the password out of %#v too.
func (d DB) GoString() string { return d.String() }

// URL is the form that --db and BOSE_DB take. It holds the password.
func (d DB) URL() string {
	if d.Driver == SQLite {
		return "sqlite:" + d.Path
	}
	text := d.Driver + "://"
	switch {
	case d.Password != "":
		text += url.UserPassword(d.User, d.Password).String() + "@"
	case d.User != "":
		text += url.User(d.User).String() + "@"
	}
	text += strings.Join(d.Hosts, ",") + "/" + escape(d.Database)
	var options []string
	if d.Socket != "" {
		options = append(options, "socket="+escapePath(d.Socket))
	}
	if d.TLS != "" {
		options = append(options, "tls="+escapePath(d.TLS))
	}
	if len(options) > 0 {
		text += "?" + strings.Join(options, "&")
	}
	return text
}

func escape(s string) string     { return strings.ReplaceAll(url.QueryEscape(s), "+", "%20") }
func escapePath(s string) string { return strings.ReplaceAll(escape(s), "%2F", "/") }

// ParseURL reads sqlite:PATH or DRIVER://user:password@host:port/name, where
// commas may separate several hosts, and ?socket= and ?tls= may follow.
// Relative paths stay relative. Its errors quote no part that could be a password.
func ParseURL(text string) (DB, error) {
	scheme, rest, _ := strings.Cut(text, ":")
	rest, slashes := strings.CutPrefix(rest, "//")
	driver := drivers[strings.ToLower(scheme)]
	switch {
	case driver == SQLite && rest != "":
		return DB{Driver: SQLite, Path: rest}, nil
	case defaultPorts[driver] != 0 && slashes:
		return parseServer(driver, rest)
	}
	return DB{}, errors.New("not a database URL: " + urlForms)
}

var drivers = map[string]string{"sqlite": SQLite, "sqlite3": SQLite, "mysql": MySQL, "mariadb": MySQL, "postgres": Postgres, "postgresql": Postgres}

// urlOptions are those that each server's URL takes. PostgreSQL's last three are libpq's spellings of the first two.
var urlOptions = map[string][]string{MySQL: {"socket", "tls"}, Postgres: {"socket", "tls", "host", "sslmode", "sslrootcert"}}

// parseServer does without url.Parse, which refuses a list of hosts, cuts a
// password at a bare # or /, and quotes the whole URL in its errors.
func parseServer(driver, text string) (DB, error) {
	db := DB{Driver: driver}
	end := len(text)
	for _, option := range urlOptions[driver] {
		if i := strings.Index(text, "?"+option+"="); i >= 0 {
			end = min(end, i)
		}
	}
	var user, password string
	if at := strings.LastIndexByte(text[:end], '@'); at >= 0 {
		user, password, _ = strings.Cut(text[:at], ":")
		text = text[at+1:]
	}
	text, query, _ := strings.Cut(text, "?")
	hosts, name, _ := strings.Cut(text, "/")
	options := map[string]string{}
	for option := range strings.SplitSeq(query, "&") {
		key, value, _ := strings.Cut(option, "=")
		known := urlOptions[driver]
		if key != "" && !slices.Contains(known, key) {
			last := len(known) - 1
			return DB{}, fmt.Errorf("a %s URL has only the options %s and %s%s", driver, strings.Join(known[:last], ", "), known[last], spell.Hint(key, known))
		}
		options[key] = value
	}
	socket, tls, err := socketAndTLS(options)
	if err != nil {
		return DB{}, err
	}
	parts := map[*string]string{&db.User: user, &db.Password: password, &db.Database: name, &db.Socket: socket, &db.TLS: tls}
	for field, part := range parts {
		*field, err = url.PathUnescape(part)
		if err != nil {
			return DB{}, errors.New("a % in the URL starts no escape: write it as %25")
		}
	}
	db.TLS, err = parseTLS(db.TLS)
	if err != nil {
		return DB{}, fmt.Errorf("the URL's tls option: %w", err)
	}
	db.Hosts, err = parseHosts(hosts, defaultPorts[driver])
	if err != nil {
		return DB{}, fmt.Errorf("the URL's host: %w", err)
	}
	return db, db.settleAddress()
}

// parseHosts reads a list of host or host:port.
func parseHosts(list string, port int) ([]string, error) {
	var hosts []string
	for _, item := range strings.Fields(strings.ReplaceAll(list, ",", " ")) {
		host, given, err := net.SplitHostPort(item)
		if err != nil {
			host, given = strings.Trim(item, "[]"), strconv.Itoa(port)
		}
		badIPv6 := strings.Contains(host, ":") && net.ParseIP(host) == nil
		if _, err := parsePort(given); err != nil || host == "" || badIPv6 || strings.ContainsAny(host, "/@?#;=[]") {
			return nil, errors.New("write host or host:port, with a port from 1 to 65535 and commas between several")
		}
		hosts = append(hosts, net.JoinHostPort(host, given))
	}
	return hosts, nil
}

// tlsOff is the value of DB.TLS that keeps a connection to PostgreSQL from trying TLS.
const tlsOff = "false"

var tlsModes = []string{"true", tlsOff, "skip-verify", "preferred"}

func parseTLS(text string) (string, error) {
	lower := strings.ToLower(text)
	on, isSwitch := switches[lower]
	switch {
	case text == "":
		return "", nil
	case isSwitch && !on:
		return tlsOff, nil
	case on:
		return "true", nil
	case slices.Contains(tlsModes, lower):
		return lower, nil
	case strings.ContainsAny(text, "/."):
		return text, nil
	}
	return "", errors.New("write true, false, preferred, skip-verify or the path of a CA certificate")
}

// settleAddress makes sure that d has either a socket or some hosts, and not both.
func (d *DB) settleAddress() error {
	if d.Driver == MySQL && d.TLS == tlsOff { // that is its default
		d.TLS = ""
	}
	if d.Socket == "" {
		if len(d.Hosts) == 0 {
			d.Hosts = []string{net.JoinHostPort("127.0.0.1", strconv.Itoa(defaultPorts[d.Driver]))}
		}
		return nil
	}
	for _, address := range d.Hosts {
		if host, _, _ := net.SplitHostPort(address); host != "localhost" && !net.ParseIP(host).IsLoopback() {
			return errors.New("a socket and another host are both named: keep one")
		}
	}
	if d.Driver == Postgres {
		d.Socket = socketFile(d.Socket, d.Hosts)
	}
	d.Hosts = nil
	return nil
}

// anchor makes d's relative paths absolute, starting from dir.
func (d *DB) anchor(dir string) {
	if d.Path != inMemory {
		d.Path = under(dir, d.Path)
	}
	d.Socket = under(dir, d.Socket)
	if !slices.Contains(tlsModes, d.TLS) {
		d.TLS = under(dir, d.TLS)
	}
}

// checkStore makes the checks that the store must pass and a script's database need not.
func (d *DB) checkStore() error {
	if d.Driver != SQLite {
		d.Database = cmp.Or(d.Database, "bose")
	}
	if d.Path == inMemory {
		return errors.New("the store cannot be in memory, since several programs share it: name a file")
	}
	return nil
}

// dbSection is a [db] or [sql.NAME] section as written.
type dbSection struct {
	DB
	host string
	port int
}

func (s *dbSection) settings() []setting {
	return []setting{
		{"driver", oneOf(&s.Driver, drivers, "sqlite, mysql or postgres")},
		{"path", text(&s.Path)},
		{"host", func(value string) error {
			s.host = value
			_, err := parseHosts(value, defaultPorts[MySQL]) // any port will do for the check
			return err
		}},
		{"port", parsed(&s.port, parsePort)},
		{"socket", text(&s.Socket)},
		{"database", text(&s.Database)},
		{"user", text(&s.User)},
		{passwordKey, text(&s.Password)},
		{"tls", parsed(&s.TLS, parseTLS)},
	}
}

// finish picks the driver, and drops the settings of the other one.
func (s *dbSection) finish(home, defaultPath string) (DB, error) {
	db := s.DB
	server := s.port != 0 || cmp.Or(s.host, db.Socket, db.Database, db.User, db.Password) != ""
	if db.Driver == "" && server && db.Path != "" {
		return DB{}, errors.New("names both a file and a server: add driver = sqlite, mysql or postgres")
	}
	if db.Driver != SQLite && (db.Driver != "" || server) {
		db.Driver, db.Path = cmp.Or(db.Driver, MySQL), ""
		var err error
		db.Hosts, err = parseHosts(cmp.Or(s.host, "127.0.0.1"), cmp.Or(s.port, defaultPorts[db.Driver]))
		if err != nil {
			return DB{}, err
		}
		if err := db.settleAddress(); err != nil {
			return DB{}, err
		}
	} else {
		if db.Path == "" && strings.ContainsAny(db.Database, "/.") {
			return DB{}, errors.New("SQLite's file is named by path, not by database")
		}
		db = DB{Driver: SQLite, Path: cmp.Or(db.Path, defaultPath)}
		if db.Path == "" {
			return DB{}, errors.New("names no database: add a path for SQLite, or a host for a server")
		}
	}
	db.anchor(home)
	return db, nil
}
