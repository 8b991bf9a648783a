package sql

import (
	"testing"

	"github.com/bose-workflow/bose/env"
)

func TestCreateTablesIsCurrent(t *testing.T) {
	if text, err := env.FS.ReadFile("create_tbl.sql"); err != nil || string(text) != CreateTables() {
		t.Errorf("env/create_tbl.sql is out of date: run go generate ./sql (%v)", err)
	}
}

func TestDialectsHaveTheSameVersions(t *testing.T) {
	if sqlite, mysql := len(Migrations("sqlite")), len(Migrations("mysql")); sqlite == 0 || sqlite != mysql {
		t.Errorf("SQLite has %d migrations, and MySQL %d", sqlite, mysql)
	}
}
