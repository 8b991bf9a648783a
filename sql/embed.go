// Package sql holds the store's schema, as numbered migrations for each dialect.
//
// A migration that has been released never changes: add a file to each dialect, and
// run go generate. A statement ends with a semicolon at the end of a line.
//
// MySQL commits each change of the schema by itself, so an interrupted one is run
// again, and a complaint that it is already done is ignored. So give each CREATE, ALTER
// or DROP one change, and do not drop in one release what that release adds. Any
// other statement commits together with the record of it, and runs exactly once. Every
// statement of the first migration, which has nowhere to keep records, must be repeatable.
package sql

import (
	"embed"
	"fmt"
	"io/fs"
	"strings"
)

//go:generate go run ./generate ../env/create_tbl.sql

//go:embed sqlite/*.sql mysql/*.sql postgres/*.sql vitess/*.sql
var files embed.FS

// A Migration is the statements that make one version of the schema, each with its comments.
type Migration []string

// Migrations gives those of "sqlite", "mysql", "postgres" or "vitess" in order; the first makes version 1.
func Migrations(dialect string) []Migration {
	if dialect == "vitess" {
		return vitessMigrations()
	}
	names, _ := fs.Glob(files, dialect+"/*.sql") // the pattern is well formed
	migrations := make([]Migration, len(names))
	for i, name := range names {
		migrations[i] = readMigration(name)
	}
	return migrations
}

func readMigration(name string) Migration {
	text, _ := files.ReadFile(name) // it is embedded
	return strings.Split(strings.TrimSuffix(strings.ReplaceAll(string(text), "\r\n", "\n"), ";\n"), ";\n")
}

// CreateTables gives env/create_tbl.sql, with which the mysql client makes a store.
func CreateTables() string {
	var script strings.Builder
	script.WriteString("-- Makes a BOSE store in an empty database:  mysql bose < create_tbl.sql\n" +
		"-- bose init does the same. Generated from sql/mysql by go generate ./sql; do not edit.\n\n")
	for i, migration := range Migrations("mysql") {
		script.WriteString(strings.Join(migration, ";\n") + ";\n\n")
		if i == 0 {
			script.WriteString("INSERT IGNORE INTO bose_meta (name, value) VALUES ('schema', '1');\n")
		} else {
			fmt.Fprintf(&script, "UPDATE bose_meta SET value = '%d' WHERE name = 'schema' AND value = '%d';\n", i+1, i)
		}
	}
	return script.String()
}
