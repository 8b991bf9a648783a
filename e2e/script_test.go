package e2e

import (
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/bose-workflow/bose/dispatcher"
	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/testkit"
)

// TestScripts runs testdata/*.txtar on each store, each in a site whose home is
// $WORK. Beside testscript's commands and the conditions [sqlite], [mysql], [postgres] and [vitess], which is also [mysql]:
//
//	exits N PROGRAM ARG...       run it, and expect that exit code
//	settle [RFC3339]             run a dispatcher until idle, with its clock stopped at that time if given
//	until REGEXP PROGRAM ARG...  run it again until its output matches
//	json PATH=JSON...            check members of the last output; a.0.b walks down, and a.# counts
//	keep NAME                    put the last output, without its newline, in $NAME
//	sql STATEMENT                run it on the store, and print its rows with | between columns
//	place TABLE COLUMN           on Vitess, put the table's rows with the processes whose ids the column holds
func TestScripts(t *testing.T) {
	t.Parallel()
	files, err := filepath.Glob("testdata/*.txtar")
	if err != nil || len(files) == 0 {
		t.Fatal("no scripts", err)
	}
	for _, file := range files {
		t.Run(strings.TrimSuffix(filepath.Base(file), ".txtar"), func(t *testing.T) {
			testkit.EachDBInParallel(t, func(t *testing.T, db config.DB) { runScript(t, file, db) })
		})
	}
}

func runScript(t *testing.T, file string, db config.DB) {
	var s *site
	testscript.Run(t, testscript.Params{
		Files: []string{file},
		Setup: func(env *testscript.Env) error {
			s = siteAt(t, env.WorkDir, db)
			env.Vars = append(env.Vars, s.Environ()...)
			return nil
		},
		Condition: func(name string) (bool, error) {
			if name == testkit.Vitess {
				return testkit.Sharded(db), nil
			}
			if !slices.Contains(testkit.Drivers(), name) {
				return false, fmt.Errorf("unknown condition %q", name)
			}
			return name == db.Driver, nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits":  command(2, exits),
			"until":  command(2, until),
			"json":   command(1, checkJSON),
			"keep":   command(1, keep),
			"settle": command(0, func(ts *testscript.TestScript, args []string) { settle(ts, s, args) }),
			"place":  command(2, func(_ *testscript.TestScript, args []string) { testkit.PlaceTable(t, db, args[0], args[1]) }),
			"sql":    command(1, func(ts *testscript.TestScript, args []string) { query(ts, s.SQL(), args[0]) }),
		},
	})
}

func command(fewestArgs int, run func(*testscript.TestScript, []string)) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		if negated || len(args) < fewestArgs {
			ts.Fatalf("this command takes no !, and at least %d arguments", fewestArgs)
		}
		run(ts, args)
	}
}

func exits(ts *testscript.TestScript, args []string) {
	code, err := 0, ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code, err = exit.ExitCode(), nil
	}
	ts.Check(err)
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("the exit code is %d, want %s", code, args[0])
	}
}

func until(ts *testscript.TestScript, args []string) {
	want := regexp.MustCompile("(?m)" + args[0])
	matches := func() bool { return ts.Exec(args[1], args[2:]...) == nil && want.MatchString(ts.ReadFile("stdout")) }
	if !testkit.Within(testkit.Patience, 50*time.Millisecond, matches) {
		ts.Fatalf("the output never matched %s", args[0])
	}
}

func keep(ts *testscript.TestScript, args []string) {
	ts.Setenv(args[0], strings.TrimSuffix(ts.ReadFile("stdout"), "\n"))
}

func settle(ts *testscript.TestScript, s *site, args []string) {
	if len(args) == 0 {
		ts.Check(ts.Exec("dispatcher", "--until-idle"))
		return
	}
	now, err := time.Parse(time.RFC3339, args[0])
	ts.Check(err)
	d, err := dispatcher.New(dispatcher.Options{
		Home: s.Home, DB: s.DB.URL(), UntilIdle: true, Output: ts.Stdout(), Now: func() time.Time { return now },
	})
	ts.Check(err)
	ts.Check(d.Run(s.Context()))
}

func checkJSON(ts *testscript.TestScript, args []string) {
	var document any
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &document))
	for _, arg := range args {
		path, wantText, _ := strings.Cut(arg, "=")
		var want any
		ts.Check(json.Unmarshal([]byte(wantText), &want))
		got, found := member(document, strings.Split(path, "."))
		if !found {
			ts.Fatalf("there is no %s", path)
		}
		if fmt.Sprintf("%#v", got) != fmt.Sprintf("%#v", want) {
			ts.Fatalf("%s is %#v, want %s", path, got, wantText)
		}
	}
}

func member(value any, path []string) (any, bool) {
	if len(path) == 0 {
		return value, true
	}
	switch value := value.(type) {
	case map[string]any:
		if inner, found := value[path[0]]; found {
			return member(inner, path[1:])
		}
	case []any:
		if path[0] == "#" {
			return float64(len(value)), true
		}
		if i, err := strconv.Atoi(path[0]); err == nil && i < len(value) {
			return member(value[i], path[1:])
		}
	}
	return nil, false
}

func query(ts *testscript.TestScript, db *sql.DB, statement string) {
	defer db.Close()
	out := ts.Stdout()
	if !strings.HasPrefix(statement, "SELECT") {
		_, err := db.Exec(statement)
		ts.Check(err)
		return
	}
	rows, err := testkit.Rows(db, statement)
	ts.Check(err)
	for _, row := range rows {
		fmt.Fprintln(out, strings.Join(row, "|"))
	}
}
