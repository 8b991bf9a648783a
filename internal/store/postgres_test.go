package store_test

import (
	"strings"
	"testing"

	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/testkit"
)

func TestEveryTableOnPostgresHasItsGuard(t *testing.T) {
	t.Parallel()
	r := newRig(t, config.New(t.TempDir(), testkit.Postgres(t)))
	r.asleep("p", "")
	for _, table := range r.Dialect.Tables {
		got := r.answer("p", model.Ask{Statements: []model.Statement{{SQL: "DELETE FROM ONLY " + table.Name}}})
		if !strings.Contains(got.Error, table.Name+" is one of BOSE's own tables") {
			t.Errorf("a script's DELETE FROM %s gave %+v: give the table the trigger bose_guard", table.Name, got)
		}
	}
}

func TestAScriptsStatementsOnPostgres(t *testing.T) {
	t.Parallel()
	r := newRig(t, config.New(t.TempDir(), testkit.Postgres(t)))
	r.sql("CREATE TABLE app (id INT UNIQUE DEFERRABLE INITIALLY DEFERRED)")
	r.sql("CREATE VIEW queue AS SELECT * FROM bose_event")
	r.sql("CREATE TABLE late (n INT)")
	r.sql("CREATE FUNCTION sweep() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN DELETE FROM bose_log; RETURN NULL; END $$")
	r.sql("CREATE CONSTRAINT TRIGGER sweep AFTER INSERT ON late INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION sweep()")
	r.asleep("p", "")
	for _, c := range []struct{ statement, want string }{
		{"INSERT INTO queue (ACTIVATE_FG, kind) VALUES ('R', 'timer')", "own tables"},
		{"WITH gone AS (DELETE FROM bose_grant RETURNING 1) SELECT * FROM gone", "own tables"},
		{"INSERT INTO bose_event (kind) VALUES ('x') ON CONFLICT (event_id) DO UPDATE SET deaths = 1", "own tables"},
		{"INSERT INTO late VALUES (1)", "could not be committed: bose_log is one of"},
		{"INSERT INTO app VALUES (1), (1)", "could not be committed: ERROR: duplicate key"},
		{"SELECT 1 FROM bose_process FOR NO KEY UPDATE", "without a lock"},
		{"SELECT set_config('search_path', 'other', false)", "set_config"},
		{"/* /* nested */ SELECT */ COMMIT", "only SELECT"},
		{`SELECT E'\'; ?', $a$ ' ; ? $a$, '{}'::jsonb ?? 'k'`, ""},
		{"DELETE FROM app USING bose_process p WHERE id = p.process_key", ""},
	} {
		got := r.answer("p", model.Ask{Statements: []model.Statement{{SQL: c.statement}}})
		if !strings.Contains(got.Error, c.want) || c.want == "" && got.Error != "" {
			t.Errorf("%s gave the error %q, want %q", c.statement, got.Error, c.want)
		}
	}
}

func TestARoleNeedsNoRightOnTheSequences(t *testing.T) {
	t.Parallel()
	db := testkit.Postgres(t)
	r := newRig(t, config.New(t.TempDir(), db))
	r.sql("REVOKE ALL ON ALL SEQUENCES IN SCHEMA " + db.User + " FROM CURRENT_USER")
	g := r.takeOffers()
	r.send(starting("p", ""))
	g.tookAsStored("p")
}
