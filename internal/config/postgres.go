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
// By themselves the connections prepare no named statement, and ask only for settings that PgBouncer
// keeps for each client.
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
	return &postgresFailover{Connector: hosts[0], connectors: hosts, failover: failover{hosts: addresses}}, nil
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

// A postgresFailover is a connector for several hosts.
type postgresFailover struct {
	driver.Connector
	failover
	connectors []driver.Connector
}

func (f *postgresFailover) Connect(ctx context.Context) (conn driver.Conn, err error) {
	chosen, err := f.choose(ctx, func(ctx context.Context, host int) (_ bool, err error) {
		conn, err = connectIfWritable(ctx, f.connectors[host])
		return conn != nil, err
	})
	if conn != nil || err != nil {
		return conn, err
	}
	return f.connectors[chosen].Connect(ctx)
}

// connectIfWritable gives neither a connection nor an error for a host that only reads.
func connectIfWritable(ctx context.Context, host driver.Connector) (driver.Conn, error) {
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
