package engine_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/ops/processes"
	"github.com/bose-workflow/bose/internal/testkit"
)

var crowds = flag.Uint64("crowds", 3, "how many seeds TestAProcessInPartsActsAsAWholeOne tries")

// crowdSteps are what a subprocess of testdata/crowd.spl may be told. W is any subprocess, N a number, and M a message's name.
var crowdSteps = []string{
	`fork(W, rows[N]);`, `fork(W, mine); fork(W, mine);`, `fork(W, [n: N]); return 1;`, `return 1;`,
	`flow_join_subprocess(known([W, W])); say("joined");`, `flow_join_subprocess_all(); say("joined all");`,
	`var got = flow_select(messages: [M], subprocesses: known([W, W]), until: "+N minutes"); say("${got.kind} ${got.name}");`,
	`say(flow_receive(M));`, `say(flow_receive(M, until: "+N minutes"));`, `flow_send("p", M, N);`, `flow_send("p", M, N); flow_send("p", M, N);`,
	`if (broken && flow_receive(M) % 2) panic "odd";`, `rows[N].n = 0; if (broken) panic "boom";`, `broken = !broken;`,
	`foreach[] id (known([W])) flow_kill_subprocess(id);`, `foreach[] id (known([W])) if (id ~!= "main") flow_cancel_subprocess(id);`,
	`foreach[] id (known([W, W])) flow_wakeup_subprocess(id);`, `flow_checkpoint(); say("committed");`,
	`flow_lock("L"); say("locked"); flow_sleep_until("+N minutes"); flow_unlock("L");`,
	`fork(W, own); if (flow_create_lock("K")) flow_unlock("K");`,
	`say(array_join(flow_get_subprocess_id_list(), ","));`, `foreach[] id (known([W, W])) say("$id ${flow_get_subprocess_status(id)} ${flow_get_subprocess_result(id) ^== rows[3]}");`,
	`own.n = N; ring.last = own; note ~= N;`, `byName["rN"].n++; rows[N].ring.self.n = N;`, `push rows, mine; mine.n = N; byName["rN"] = mine;`,
	`say("${own.['n']} ${rows[N].n} ${byName['rN'].n} ${ring.['n']} ${ring.['last'] ^== own} ${mine.count} ${lengthof note} ${elementsof rows}");`,
	`flow_set_subprocess_var(W, "v", own); say(flow_get_subprocess_var(W, "v") ^== own);`,
	`say(json_dump(flow_map([rows[N], rows[N], byName["rN"], rows[N]], item, limit: 2)));`,
	`system("true"); rows[N].n++;`, `ring.waste = fmt("%30000s", "");`,
}

var crowdOperand = regexp.MustCompile(`\b[WNM]\b|rN`)

func crowdCommand(random *rand.Rand) []string {
	someone := func() string { return fmt.Sprint("w", random.IntN(10)) }
	code := crowdOperand.ReplaceAllStringFunc(crowdSteps[random.IntN(len(crowdSteps))], func(operand string) string {
		switch operand {
		case "W":
			return strconv.Quote(someone())
		case "M":
			return strconv.Quote(fmt.Sprint("m", random.IntN(2)))
		}
		return fmt.Sprint(strings.TrimSuffix(operand, "N"), random.IntN(70))
	})
	switch n := random.IntN(20); {
	case n < 2:
		return []string{"retry", "p"}
	case n < 4:
		return []string{"discard", "p"}
	case n < 6:
		return []string{"request", "p", "", fmt.Sprintf("for (var i = 0; i < 10; i += %d) fork(\"w$i\", rows[i]);", n-3)}
	case n < 7:
		return []string{"continue", "p", "main", "", code}
	}
	return []string{"continue", "p", someone(), "", code}
}

// observe gives all that can be seen of the process p.
func (s *site) observe(command []string) string {
	output, _ := s.bose(nil, command...)
	output += s.settle()
	o := s.open()
	defer o.Close()
	d, err := processes.Show(s.T.Context(), o, "p")
	s.Check(err)
	shown, err := json.MarshalIndent([]any{d.Status, d.Waiting, d.Subprocesses, d.Variables}, "", " ")
	s.Check(err)
	return output + string(shown) + s.query("SELECT kind, subprocess_id, name, ACTIVATE_FG, cause, dump FROM bose_event ORDER BY event_id")
}

func TestAProcessInPartsActsAsAWholeOne(t *testing.T) {
	t.Parallel()
	script, err := os.ReadFile("testdata/crowd.spl")
	if err != nil {
		t.Fatal(err)
	}
	for seed := range *crowds {
		random, whole, parted := rand.New(rand.NewPCG(seed, 0)), newSite(t, testkit.SQLite(t)), newSite(t, testkit.SQLite(t))
		whole.partsFrom, parted.partsFrom = math.MaxInt, 1
		for _, s := range []*site{whole, parted} {
			s.write("crowd.spl", string(script))
			s.ok("start", "crowd", "p")
		}
		var history []string
		for range 120 {
			command, later := crowdCommand(random), time.Duration(random.IntN(3))*time.Minute
			history = append(history, fmt.Sprintf("%q", command))
			whole.clock.Advance(later)
			parted.clock.Advance(later)
			if want, got := whole.observe(command), parted.observe(command); got != want {
				t.Fatalf("seed %d, after:\n%s\n%s", seed, strings.Join(history, "\n"), diff.Diff("whole", []byte(want), "in parts", []byte(got)))
			}
		}
		if whole.count("bose_part") > 0 || parted.count("bose_part") == 0 {
			t.Fatal("the snapshots are not stored as the test means them to be")
		}
	}
}

func (s *site) count(from string) int {
	s.T.Helper()
	n, err := strconv.Atoi(strings.TrimSpace(s.query("SELECT COUNT(*) FROM " + from)))
	s.Check(err)
	return n
}

const largeProcess = `
var rows = [], total = 0;
function work(row) {
	flow_sleep();
	total += row.n;
	write("$total\n");
}
DEFINE_SUBPROCESS main() {
	for (var i = 0; i < 1500; i++) push rows, [n: i, text: "row $i of the nightly import"];
	foreach[] row (rows) flow_fork_subprocess("work(row);", "w${row.n}");
	flow_join_subprocess_all();
}
`

func largeSite(t *testing.T, db config.DB) *site {
	s := newSite(t, db)
	s.write("large.spl", largeProcess)
	s.play("it is in parts", "$ start large p\n$ continue p w7\n7\n", true)
	if s.count("bose_part") < 50 {
		t.Fatal("it is not in parts")
	}
	return s
}

func TestATurnWritesFewOfTheParts(t *testing.T) {
	t.Parallel()
	s := largeSite(t, testkit.SQLite(t))
	s.query("CREATE TABLE earlier AS SELECT part, records FROM bose_part")
	s.play("a wake-up", "$ continue p w900\n907\n", true)
	if n := s.count("(SELECT part, records FROM bose_part EXCEPT SELECT * FROM earlier)"); n != 1 {
		t.Errorf("%d parts have changed", n)
	}
}

func TestAProcessStaysWholeOnlyWhileItsNextTurnReadsAllOfIt(t *testing.T) {
	for name, test := range map[string]struct {
		afterCheckpoint string
		wholeSaves      int
	}{
		"one turn ends the checkpoints": {"", 1},
		// Their changes of a tag are more than one turn takes.
		"it takes several": {`for (var i = 0; i < 30; i++) flow_tag("row", i);`, 2},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, testkit.SQLite(t))
			s.unhurried = true
			s.query("CREATE TABLE saves (size INT)")
			s.query("CREATE TRIGGER saved AFTER UPDATE OF turn ON bose_process BEGIN INSERT INTO saves VALUES (LENGTH(NEW.snapshot)); END")
			s.write("large.spl", strings.Replace(largeProcess, "flow_sleep();", "flow_checkpoint(); "+test.afterCheckpoint+" flow_sleep();", 1))
			s.play("it runs", "$ start large p\n$ continue p w7\n7\n", true)
			if whole := s.count("saves WHERE size > 32768"); whole != test.wholeSaves || s.count("bose_part") < 50 {
				t.Errorf("it was saved whole %d times, and now has %d parts", whole, s.count("bose_part"))
			}
		})
	}
}

func TestRepairsWorkOnAProcessInParts(t *testing.T) {
	testkit.EachDBInParallel(t, func(t *testing.T, db config.DB) {
		s := largeSite(t, db)
		s.play("show, set, move and preview", `$ show p
...
$ set p total=1000
...
$ continue p w1
1001
$ move p 5 --subprocess w2
...
1003
$ preview p
...main: for w0, w3, w4 and 1494 more...
`, true)
		s.write("large.spl", strings.Replace(largeProcess, `"$total\n"`, `"now $total\n"`, 1))
		s.play("an upgrade", "$ upgrade p\n...\n$ continue p w3\nnow 1006\n", true)
		s.play("its end removes the parts", "$ cancel p --force ; sql 'SELECT COUNT(*) FROM bose_part'\n0\n", true)
	})
}

func TestAProcessThatShrinksBecomesWholeAgain(t *testing.T) {
	t.Parallel()
	s := newSite(t, testkit.SQLite(t))
	s.write("env/db.ini", "[dispatcher]\nsnapshot_mode = file\n")
	s.write("do.spl", "var data; DEFINE_SUBPROCESS main() { for (;;) { flow_sleep(); eval(flow_get_resume_code()); } }")
	s.play("garbage goes", `$ start do p ; continue p main '' 'data = fmt("%40000s", "");'
$ sql 'SELECT snapshot_size > 40000, snapshot_file FROM bose_process'
1
$ continue p main '' 'for (var i = 0; i < 20; i++) { data = fmt("%5000s", i); flow_checkpoint(); } data = "small";'
$ sql 'SELECT snapshot_size < 1000, snapshot_file IS NOT NULL, (SELECT COUNT(*) FROM bose_part) FROM bose_process'
1 1 0
`, true)
}

func TestALostPartIsAnIncidentUntilItIsPutBack(t *testing.T) {
	t.Parallel()
	s := largeSite(t, testkit.SQLite(t))
	s.play("it is noticed", `$ sql 'CREATE TABLE copy AS SELECT * FROM bose_part WHERE part > 0' ; sql 'DELETE FROM bose_part WHERE part > 0' ; continue p w100
$ failed p
continue 1 ...the snapshot is damaged: part ... is missing
$ sql 'INSERT INTO bose_part SELECT * FROM copy' ; retry p
107
`, true)
}

func TestABackupHoldsTheParts(t *testing.T) {
	t.Parallel()
	s := largeSite(t, testkit.SQLite(t))
	s.ok("backup", "copy.db")
	s.DB = config.DB{Driver: config.SQLite, Path: filepath.Join(s.Home, "copy.db")}
	s.write("env/db.ini", "")
	s.play("the copy goes on", "$ continue p w100\n107\n", true)
}
