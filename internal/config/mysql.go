package config

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"database/sql"
	"errors"
	"fmt"
	"net"
	"os"
	"os/user"

	"github.com/go-sql-driver/mysql"
)

// MySQL gives the driver's settings for d, which the caller may tune before
// passing them to mysql.NewConnector; a DSN would lose the failover and the CA.
func (d DB) MySQL() (*mysql.Config, error) {
	c := mysql.NewConfig()
	c.User, c.Passwd, c.DBName = d.User, d.Password, d.Database
	c.Timeout = dialTimeout
	c.Logger = &mysql.NopLogger{} // it would only repeat errors on stderr
	if c.User == "" {
		login, err := user.Current()
		if err != nil {
			return nil, fmt.Errorf("%s names no user, and there is no login name: %w", d, err)
		}
		c.User = login.Username
	}
	switch {
	case d.Socket != "":
		c.Net, c.Addr = "unix", d.Socket
	case len(d.Hosts) > 0:
		c.Net, c.Addr = "tcp", d.Hosts[0]
	default:
		return nil, fmt.Errorf("%s names no MySQL server", d)
	}
	switch d.TLS {
	case "", "true", "skip-verify", "preferred":
		c.TLSConfig = d.TLS
	default:
		pem, err := os.ReadFile(d.TLS)
		if err != nil {
			return nil, fmt.Errorf("cannot read the CA certificate that tls names: %w", err)
		}
		c.TLS = &tls.Config{RootCAs: x509.NewCertPool()}
		if !c.TLS.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("%s, which tls names, holds no PEM certificate", d.TLS)
		}
	}
	if d.Socket != "" || len(d.Hosts) == 1 {
		return c, nil
	}
	f := &failover{hosts: d.Hosts}
	return c, c.Apply(mysql.BeforeConnect(func(ctx context.Context, c *mysql.Config) error {
		chosen, err := f.choose(ctx, func(ctx context.Context, host int) (bool, error) {
			aim(c, f.hosts[host])
			return probe(ctx, c)
		})
		aim(c, f.hosts[chosen])
		return err
	}))
}

func aim(c *mysql.Config, address string) {
	c.Addr = address
	if c.TLS != nil {
		c.TLS.ServerName, _, _ = net.SplitHostPort(address)
	}
}

// probe signs in and asks, because an open port proves little: a frozen server,
// a replica and a Galera node cut off from its cluster all accept connections.
func probe(ctx context.Context, c *mysql.Config) (writable bool, err error) {
	plain := c.Clone()
	plain.DBName, plain.Params = "", nil
	if err := plain.Apply(mysql.BeforeConnect(nil)); err != nil {
		return false, err
	}
	connector, err := mysql.NewConnector(plain)
	if err != nil {
		return false, err
	}
	db := sql.OpenDB(connector)
	defer db.Close()
	status := func(query string) (string, error) {
		var name, value string
		err := db.QueryRowContext(ctx, query).Scan(&name, &value)
		if errors.Is(err, sql.ErrNoRows) {
			return "", nil
		}
		return value, err
	}
	readOnly, err := status("SHOW GLOBAL VARIABLES LIKE 'read_only'")
	if err != nil || readOnly != "OFF" {
		return false, err
	}
	if galera, err := status("SHOW GLOBAL VARIABLES LIKE 'wsrep_on'"); err != nil || galera != "ON" {
		return err == nil, err
	}
	ready, err := status("SHOW GLOBAL STATUS LIKE 'wsrep_ready'")
	return ready == "ON", err
}
