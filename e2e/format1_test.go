package e2e

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/testkit"
	schema "github.com/bose-workflow/bose/sql"
)

// eachFormat1Site runs test on the stores of testdata/format1, after the documented upgrade step.
func eachFormat1Site(t *testing.T, test func(t *testing.T, s *site)) {
	testkit.EachDBInParallel(t, func(t *testing.T, db config.DB) {
		old := db
		// Format 1 never ran on PostgreSQL or on shards, so those get their store by a copy.
		switch {
		case db.Driver == config.Postgres:
			old = testkit.SQLite(t)
		case testkit.Sharded(db):
			old = testkit.PlainMySQL(t)
		}
		s := format1Site(t, old)
		s.OK("bose", "init")
		if old.URL() != db.URL() {
			s.OK("bose", "copy", old.URL(), db.URL())
			s.DB = db
		}
		test(t, s)
	})
}

// format1Site fills an empty database with the store of testdata/format1.
func format1Site(t *testing.T, db config.DB) *site {
	s := &site{testkit.NewSite(t, db)}
	s.Write("env/db.ini", "[time]\nzone = Asia/Tokyo\n")
	dump, err := os.ReadFile("testdata/format1/" + db.Driver + ".sql")
	s.Check(err)
	statements := []string{string(dump)}
	if db.Driver == config.MySQL { // its dump has rows only, since each kind of server spells the tables differently
		statements = append(schema.Migrations(db.Driver)[0], statements...)
	}
	pool := s.SQL()
	_, err = pool.Exec(strings.Join(statements, ";\n"))
	s.Check(err)
	s.Check(pool.Close())
	return s
}

func TestAStoreOfFormat1FinishesEveryKindOfWait(t *testing.T) {
	eachFormat1Site(t, func(t *testing.T, s *site) {
		finishFormat1(t, s, map[string]string{"floats": "[110,0,0]"}) // its numbers are still floats; ceil takes one as it prints
	})
}

func TestProcessesOfFormat1MoveToANewVersion(t *testing.T) {
	eachFormat1Site(t, func(t *testing.T, s *site) {
		source, err := os.ReadFile("testdata/format1/waits.spl")
		s.Check(err)
		s.Compile("waits.spl", strings.NewReplacer(
			"// The start's", "\n\n// The start's",
			`flow_sleep(); return "left";`, `try (e) { flow_sleep(); catch CancelEx: } return "gone";`,
			"return count += n;", "return count += n * (n > 1 ? step : 1);",
			"count = 0;", "count = 0, step = 1;",
			"[count, basket.items]", "[basket.items, count]",
		).Replace(string(source)))
		s.OK("bose", "upgrade", "--script", "waits.spl")
		finishFormat1(t, s, map[string]string{"holder": `"gone"`, "nested": `[["green","brown"],3]`, "floats": "[110,0,1]"})
	})
}

// finishFormat1 ends every wait, and checks the results: the usual ones, or else those of others.
func finishFormat1(t *testing.T, s *site, others map[string]string) {
	for id, want := range map[string]string{
		"sleep": "for a continue", "far_timer": "until 2199/01/01 00:00:00", "message": "for the message second",
		"task": "for the task claim", "waiter": "for the lock door", "parent": "for the process child", "parked": "for the lock door",
	} {
		var shown struct{ Waiting string }
		if s.JSON(&shown, "show", id); !strings.Contains(shown.Waiting, want) {
			t.Errorf("%s waits %q, want %q", id, shown.Waiting, want)
		}
	}

	shop := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		_, _ = fmt.Fprint(w, r.Method, " ", r.URL, " ", r.Header.Get("X-Order"), " ", string(body))
	}))
	defer shop.Close()
	s.Write("ready", "ran")
	s.Start("/usr/bin/env", "HTTP_PROXY="+shop.URL, "dispatcher")

	for _, command := range []string{
		"continue sleep main --set x=1", "continue far_timer main", "send message second 2", "send message first 3 --key once",
		"continue select child --set c=1", "continue join b --set b=1", "continue join a --set a=1",
		`task answer claim pay --data {"yen":4200}`, "continue callback main --set parcel=7", "continue holder main",
		"continue slot_1 main", "continue slot_2 main", "continue slot_3 main", "continue created_lock main", "continue child main --set k=1",
		`send cancelled undone "undone"`, "retry failed --code parcels=3", `send nested rice "brown"`, "continue floats main", "continue guessed main",
	} {
		s.OK("bose", strings.Fields(command)...)
	}
	for _, process := range [][2]string{
		{"sleep", `"x = \"1\";"`}, {"timer", "1"}, {"far_timer", "0"}, {"message", `"21"`}, {"timeout", `"late"`},
		{"select", `"c = \"1\";"`}, {"join", `"a = \"1\";b = \"1\";"`}, {"task", `"pay 4200"`}, {"run", `"ran"`},
		{"http", `"POST http://shop.example/charges 7 {\"yen\":4200}"`}, {"callback", `"parcel = \"7\";"`},
		{"holder", `"left"`}, {"waiter", `"entered"`}, {"parked", `{"total":0.5}`}, {"slot_3", `"printed"`}, {"created_lock", "1"},
		{"parent", `"k = \"1\";"`}, {"checkpoints", "7"}, {"failed", "400"}, {"nested", `[3,["green","brown"]]`}, {"done", `{"total":0.5}`},
		{"floats"},
	} {
		id, want := process[0], cmp.Or(others[process[0]], process[1])
		if got := s.OK("bose", "wait", id); got != want+"\n" {
			t.Errorf("%s gave %s, want %s", id, got, want)
		}
	}
	s.OK("bose", "unlock", "door") // the parked start keeps it, as the lock of a start outlives its process
	s.OK("bose", "wait", "timer_and_lock")

	if j := s.Start("bose", "wait", "guessed"); j.Wait() != 1 || !strings.Contains(j.Stderr.String(), "to_number") {
		t.Errorf("arithmetic on text gave %q %q, want an incident that names to_number", &j.Stdout, &j.Stderr)
	}
	if j := s.Start("bose", "wait", "cancelled"); j.Wait() != 1 || !strings.Contains(j.Stderr.String(), "cancelled") {
		t.Errorf("the cancelled process gave %q %q", &j.Stdout, &j.Stderr)
	}
	for id, want := range map[string]string{"done": "finished\n", "sleep": "asked\n", "nested": "tea=1 rice=3 ", "cancelled": "undone"} {
		if got := s.OK("bose", "log", id); got != want {
			t.Errorf("%s wrote %q, want %q", id, got, want)
		}
	}
	if got := s.OK("bose", "token", "list"); !strings.Contains(got, "reader") {
		t.Errorf("the token is gone:\n%s", got)
	}
}

// Format 1 read "0 0 */2 * 1" as odd days and also Mondays.
func TestAScheduleOfFormat1KeepsItsTimes(t *testing.T) {
	eachFormat1Site(t, func(t *testing.T, s *site) {
		s.OK("bose", "schedule", "resume", "odd")
		var schedules []struct{ Upcoming []time.Time }
		s.JSON(&schedules, "schedule", "list", "--next", "30")
		next := schedules[0].Upcoming
		if len(next) != 30 {
			t.Fatalf("the next times are %v, want 30", next)
		}
		for day := next[0]; len(next) > 0; day = day.AddDate(0, 0, 1) {
			if day.Day()%2 == 1 || day.Weekday() == time.Monday {
				if !next[0].Equal(day) {
					t.Fatalf("it starts at %v, want %v", next[0], day)
				}
				next = next[1:]
			}
		}
	})
}
