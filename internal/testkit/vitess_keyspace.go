package testkit

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/bose-workflow/bose/internal/config"
	schema "github.com/bose-workflow/bose/sql"
)

// A design is what a keyspace is lent with.
type design struct {
	VSchema string
	Tables  string // the statements that make them
}

// A keyspace is one that a Lender lends. Through vtgate its tables take many
// seconds to make, so they are made on the servers, and emptied for the next test.
type keyspace struct {
	cluster *Cluster
	name    string
	design  design
	shape   map[string]string // the definition of each table, when it was new
}

// fit gives the keyspace a design, with empty tables.
func (k *keyspace) fit(d design) error {
	if k.design == d {
		return nil
	}
	err := k.onEachServer(func(_ context.Context, server *sql.DB) error {
		_, err := server.Exec(fmt.Sprintf("DROP DATABASE vt_%[1]s; CREATE DATABASE vt_%[1]s; USE vt_%[1]s; %s", k.name, d.Tables))
		if err == nil {
			k.shape, err = shapeOf(server)
		}
		return err
	})
	if err != nil {
		return err
	}
	k.design = d
	return errors.Join(k.empty(), k.announce())
}

// empty undoes what a test has done. If that has changed one of the design's tables, the next fit makes them all again.
func (k *keyspace) empty() error {
	var dropped bool
	err := k.onEachServer(func(_ context.Context, server *sql.DB) error {
		shape, err := shapeOf(server)
		if err != nil {
			return err
		}
		statements := []string{"DO 0"}
		for table := range shape {
			if k.shape[table] == "" {
				statements, dropped = append(statements, "DROP TABLE `"+table+"`"), true
				delete(shape, table)
			} else {
				statements = append(statements, "DELETE FROM "+table)
			}
		}
		if !maps.Equal(shape, k.shape) {
			k.design = design{}
			return nil
		}
		return ErrorOf(server.Exec(strings.Join(statements, ";")))
	})
	if err != nil || !dropped || k.design == (design{}) {
		return err
	}
	return k.announce()
}

// announce tells Vitess of the keyspace's tables.
func (k *keyspace) announce() error {
	if _, err := k.cluster.control("ReloadSchemaKeyspace", "--include-primary", k.name); err != nil {
		return err
	}
	return k.cluster.applyVSchema(k.name, k.design.VSchema)
}

func (k *keyspace) onEachServer(work func(context.Context, *sql.DB) error) error {
	for _, shard := range k.cluster.shards {
		db := shard.MySQL.nodes[0].root()
		db.Database = "vt_" + k.name
		if err := visit(db, work); err != nil {
			return err
		}
	}
	return nil
}

var counterOption = regexp.MustCompile(` AUTO_INCREMENT=\d+`)

func shapeOf(server *sql.DB) (map[string]string, error) {
	tables, err := Rows(server, "SHOW TABLES")
	if err != nil {
		return nil, err
	}
	shape := map[string]string{}
	for _, table := range slices.Concat(tables...) {
		definition, err := Rows(server, "SHOW CREATE TABLE `"+table+"`")
		if err != nil {
			return nil, err
		}
		shape[table] = counterOption.ReplaceAllString(definition[0][1], "")
	}
	return shape, nil
}

// Sharded says whether a database is a keyspace of a Cluster.
func Sharded(db config.DB) bool { return db.Driver == config.MySQL && db.User == vitessUser }

// DropTables removes the tables that a keyspace is lent with. Any other new database has none.
func DropTables(t testing.TB, db config.DB) {
	t.Helper()
	if !Sharded(db) {
		return
	}
	var names []string
	for _, table := range schema.VitessTables {
		names = append(names, table.Name)
	}
	Check(t, ErrorOf(Connect(t, db).Exec("DROP TABLE IF EXISTS "+strings.Join(names, ", "))))
}

// PlaceTable has Vitess place the rows of an application's table with the processes whose ids are in a column.
// On any other database it does nothing.
func PlaceTable(t testing.TB, db config.DB, table, column string) {
	t.Helper()
	if !Sharded(db) {
		return
	}
	Check(t, ErrorOf(Connect(t, db).Exec(fmt.Sprintf("ALTER VSCHEMA ON %s ADD VINDEX %s (%s)", table, schema.Vindex, column))))
	for _, host := range db.Hosts {
		db.Hosts = []string{host}
		gate := Connect(t, db)
		Until(t, "vtgate knows the vindex of "+table, func() bool {
			vindexes, _ := Rows(gate, "SHOW VSCHEMA VINDEXES ON "+table) // until then it may not know the table
			return len(vindexes) > 0
		})
	}
}

// ShardsOf asks a vtgate for the names of a keyspace's shards.
func ShardsOf(t testing.TB, gate *sql.DB, keyspace string) (names []string) {
	t.Helper()
	rows, err := Rows(gate, "SHOW VITESS_SHARDS LIKE '"+keyspace+"/%'")
	Check(t, err)
	for _, row := range rows {
		names = append(names, strings.TrimPrefix(row[0], keyspace+"/"))
	}
	return names
}

// CheckHomes fails the test for each row that is not on the shard where Vitess would look for it.
func CheckHomes(t testing.TB, db config.DB) {
	t.Helper()
	pool := Connect(t, db)
	pool.SetMaxOpenConns(1)
	for _, name := range ShardsOf(t, pool, db.Database) {
		Check(t, ErrorOf(pool.Exec("USE `"+db.Database+":"+name+"`")))
		tables := tablesByID(t, pool)
		Check(t, ErrorOf(pool.Exec("USE "+db.Database)))
		for ids := range slices.Chunk(slices.Collect(maps.Keys(tables)), 1000) {
			homes, err := Rows(pool, "SELECT shard FROM "+schema.Vindex+" WHERE id IN (?"+strings.Repeat(", ?", len(ids)-1)+")", ids...)
			Check(t, err)
			for i, home := range homes {
				if home[0] != name {
					t.Errorf("%s has a row of %.100q on the shard %s, and its home is %s", tables[ids[i]], ids[i], name, home[0])
				}
			}
		}
	}
}

// tablesByID gives, for each id that places a row of one shard, a table that has such a row.
func tablesByID(t testing.TB, shard *sql.DB) map[any]string {
	present, err := Rows(shard, "SHOW TABLES")
	Check(t, err)
	selects := []string{"SELECT '', '' FROM dual WHERE FALSE"}
	for _, table := range schema.VitessTables {
		_, column := table.Home()
		if column != "" && slices.Contains(slices.Concat(present...), table.Name) {
			selects = append(selects, fmt.Sprintf("SELECT DISTINCT %s, '%[2]s' FROM %[2]s", column, table.Name))
		}
	}
	rows, err := Rows(shard, strings.Join(selects, " UNION ALL "))
	Check(t, err)
	tables := map[any]string{}
	for _, row := range rows {
		tables[row[0]] = row[1]
	}
	return tables
}

// SkipOnShards skips a test of something that a store on Vitess does without.
func SkipOnShards(t testing.TB, db config.DB, why string) {
	t.Helper()
	if Sharded(db) {
		t.Skip("on Vitess, " + why)
	}
}
