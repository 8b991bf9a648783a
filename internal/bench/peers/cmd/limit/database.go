package main

import (
	"database/sql"
	"strings"

	_ "github.com/mattn/go-sqlite3"

	"peers/internal/bench"
)

// A database is an empty one with a single connection, and its words for what differs.
type database struct {
	*sql.DB
	store, url           string
	byProcess, forUpdate string
}

// scratch runs work on a new SQLite file, or on a new database of a MySQL server.
func scratch(dsn string, work func(database)) {
	var d database
	if dsn == "" {
		path, drop := bench.ScratchFile()
		defer drop()
		d = database{store: "sqlite", url: "sqlite:" + path, byProcess: " INDEXED BY bose_event_process"}
		d.DB = bench.Must(sql.Open("sqlite3", path+"?_journal_mode=WAL&_synchronous=FULL&_txlock=immediate"))
	} else {
		cfg, drop := bench.ScratchMySQL(dsn)
		defer drop()
		d = database{store: "mysql", url: "mysql://" + cfg.User + "@/" + cfg.DBName + "?socket=" + cfg.Addr, byProcess: " FORCE INDEX (bose_event_process)", forUpdate: " FOR UPDATE"}
		d.DB = bench.Must(sql.Open("mysql", cfg.FormatDSN()))
	}
	defer d.Close()
	d.SetMaxOpenConns(1)
	work(d)
}

// upsert ends an INSERT so that a row whose key exists gets these columns.
func (d database) upsert(key string, columns ...string) string {
	head, row := " ON CONFLICT ("+key+") DO UPDATE SET ", "excluded."
	if d.store == "mysql" {
		head, row = " AS new ON DUPLICATE KEY UPDATE ", "new."
	}
	for i, column := range columns {
		columns[i] += " = " + row + column
	}
	return head + strings.Join(columns, ", ")
}

func (d database) count(from string, args ...any) (rows int) {
	bench.Check(d.QueryRow("SELECT COUNT(*) FROM "+from, args...).Scan(&rows))
	return rows
}
