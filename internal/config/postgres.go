package config

import (
	"cmp"
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"maps"
	"net"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
)

// postgresSocket starts the name of PostgreSQL's socket, which ends with its port.
const postgresSocket = ".s.PGSQL."

// sslModes gives pgx's sslmode for each value of DB.TLS but a file.
var sslModes = map[string]string{"": "prefer", "preferred": "prefer", tlsOff: "disable", "skip-verify": "require", "true": "verify-full"}

// socketAndTLS reads a URL's options, among which may be libpq's. verify-ca becomes the stricter verify-full.
func socketAndTLS(options map[string]string) (socket, tls string, err error) {
	mode, known := map[string]string{
		"": "", "disable": tlsOff, "allow": "preferred", "prefer": "preferred", "require": "skip-verify", "verify-ca": "true", "verify-full": "true",
	}[options["sslmode"]]
	authority, folder := options["sslrootcert"], options["host"]
	switch {
	case !known:
		return "", "", errors.New("the URL's sslmode: write disable, prefer, require or verify-full")
	case options["tls"] != "" && mode+authority != "":
		return "", "", errors.New("the URL has both tls and sslmode or sslrootcert: keep one")
	case folder != "" && !strings.HasPrefix(folder, "/") && !strings.HasPrefix(strings.ToUpper(folder), "%2F"):
		return "", "", errors.New("the URL's host option names the folder of a socket: write any other host before the database's name")
	case authority == "system":
		mode = "true"
	case authority != "" && mode != tlsOff:
		mode = authority
		if !strings.ContainsAny(mode, "/.") { // it must not pass for a mode
			mode = "./" + mode
		}
	}
	return cmp.Or(options["socket"], folder), cmp.Or(options["tls"], mode), nil
}

// socketFile gives PostgreSQL's socket, which may be named by its folder and the port of the first of hosts.
func socketFile(socket string, hosts []string) string {
	if strings.HasPrefix(filepath.Base(socket), postgresSocket) {
		return socket
	}
	port := strconv.Itoa(defaultPorts[Postgres])
	if len(hosts) > 0 {
		_, port, _ = net.SplitHostPort(hosts[0]) // parseHosts has made it
	}
	return filepath.Join(socket, postgresSocket+port)
}

// Postgres gives a connector for d, whose connections are of the type *stdlib.Conn. tune may change each host's settings.
//
// The connections prepare no named statement, and ask only for settings that PgBouncer
// keeps for each client. With several hosts, they choose as those of MySQL do.
func (d DB) Postgres(tune func(*pgx.ConnConfig)) (driver.Connector, error) {
	addresses := d.Hosts
	if d.Socket != "" {
		addresses = []string{net.JoinHostPort(filepath.Dir(d.Socket), strings.TrimPrefix(filepath.Base(d.Socket), postgresSocket))}
	}
	var hosts []driver.Connector
	for _, address := range addresses {
		settings, err := d.postgresHost(address)
		if err != nil {
			return nil, err
		}
		if tune != nil {
			tune(settings)
		}
		hosts = append(hosts, stdlib.GetConnector(*settings))
	}
	switch len(hosts) {
	case 0:
		return nil, fmt.Errorf("%s names no PostgreSQL server", d)
	case 1:
		return hosts[0], nil
	}
	return &postgresFailover{Connector: hosts[0], hosts: hosts}, nil
}

func (d DB) postgresHost(address string) (*pgx.ConnConfig, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	mode, isMode := sslModes[d.TLS]
	authority := ""
	if !isMode {
		mode, authority = "verify-full", d.TLS
	}
	var keywords strings.Builder
	for name, value := range map[string]string{"host": host, "port": port, "dbname": d.Database, "user": d.User, "sslmode": mode, "sslrootcert": authority} {
		if value != "" {
			fmt.Fprintf(&keywords, "%s='%s' ", name, strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(value))
		}
	}
	settings, err := pgx.ParseConfig(keywords.String())
	if err != nil {
		return nil, err
	}
	settings.Password = cmp.Or(d.Password, settings.Password) // it is set apart, so that no error quotes it
	settings.ConnectTimeout = dialTimeout
	settings.DefaultQueryExecMode = pgx.QueryExecModeExec
	settings.StatementCacheCapacity, settings.DescriptionCacheCapacity = 0, 0
	maps.Copy(settings.RuntimeParams, map[string]string{
		"application_name": "bose", "client_encoding": "UTF8", "DateStyle": "ISO", "standard_conforming_strings": "on",
	})
	return settings, nil
}

// postgresFailover picks the host for each new connection.
type postgresFailover struct {
	driver.Connector
	hosts   []driver.Connector
	current atomic.Int64
}

// Connect reaches a host that takes writes. Failing that it takes one that at
// least answers, so that reads go on and the server itself refuses the writes.
func (f *postgresFailover) Connect(ctx context.Context) (driver.Conn, error) {
	var answering driver.Connector
	var failures []error
	first := int(f.current.Load())
	for step := range f.hosts {
		i := (first + step) % len(f.hosts)
		conn, err := connectIfWritable(ctx, f.hosts[i])
		switch {
		case conn != nil:
			f.current.Store(int64(i))
			return conn, nil
		case err == nil:
			answering = f.hosts[i]
		case ctx.Err() != nil: // a caller with little patience must still get past a silent host next time
			f.current.CompareAndSwap(int64(first), int64((i+1)%len(f.hosts)))
			return nil, err
		default:
			failures = append(failures, err)
		}
	}
	if answering == nil {
		return nil, errors.Join(failures...)
	}
	return answering.Connect(ctx)
}

// connectIfWritable gives neither a connection nor an error for a host that only reads.
func connectIfWritable(ctx context.Context, host driver.Connector) (driver.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	conn, err := host.Connect(ctx)
	if err != nil {
		return nil, err
	}
	var readOnly string
	err = conn.(*stdlib.Conn).Conn().QueryRow(ctx, "SHOW transaction_read_only").Scan(&readOnly)
	if readOnly != "off" {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, nil
}
