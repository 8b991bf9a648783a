package e2e

import (
	"fmt"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/bose-workflow/bose/connectors"
	"github.com/bose-workflow/bose/dispatcher"
	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/testkit"
)

const (
	refusing = `function main() { panic("no stock for order " ~ flow_get_process_id()); }`
	longAgo  = "'2020-01-01 00:00:00.000000'"
)

// alert adds one that posts to the receivers, and waits for nothing to settle.
func (r *receivers) alert(name string, options ...string) {
	r.T.Helper()
	r.OK("bose", append([]string{"alert", "add", name, "--url", "ALERT_URL", "--secret", "ALERT_KEY", "--settle", "0"}, options...)...)
}

func (s *site) expectIn(text string, parts ...string) {
	s.T.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			s.T.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

func TestAThousandIncidentsOfOneCauseMakeOneAlert(t *testing.T) {
	t.Parallel()
	r := newSite(t, testkit.SQLite(t)).receivers()
	r.Compile("order.spl", refusing)
	r.Compile("other.spl", refusing)
	r.Compile("page.spl", `function main() { var a = flow_get_resume_data(); file_write("paged-$a.state", "$a.count"); }`)
	r.OK("bose", "alert", "add", "ops", "--settle", "1h", "--url", "ALERT_URL", "--secret", "ALERT_KEY",
		"--on", "incident", "--script", "order", "--mail", "ops@example.com", "--start", "page")
	client := r.client()
	for i := range 1000 {
		r.Check(testkit.ErrorOf(client.Start(r.Context(), "order", fmt.Sprint("odr_", i), connectors.Trigger{})))
	}
	r.OK("bose", "start", "other")
	const summary = "1000 incidents in order.spl"
	for _, a := range r.expect("url: [BOSE ops] "+summary, "ops@example.com: [BOSE ops] "+summary) {
		r.expectIn(a.body, "no stock for order ...", "https://bose.example/processes?group=")
	}
	r.expect()
	r.expectIn(r.OK("bose", "alert", "list"), summary)
	r.OK("bose", "cancel", "--script", "order", "--force", "--yes")
	r.expect("url: [BOSE ops] over: "+summary, "ops@example.com: [BOSE ops] over: "+summary)
	r.expectIn(r.Read("paged-firing")+" "+r.Read("paged-over"), "1000 1000")
}

func TestEachEventIsToldWhenItBeginsAndWhenItIsOver(t *testing.T) {
	eachSite(t, func(t *testing.T, s *site) {
		r := s.receivers()
		r.Compile("pair.spl", `function main() { var ids = flow_get_resume_data(); flow_lock(ids[0]); flow_receive("go"); flow_lock(ids[1]); }`)
		r.Compile("job.spl", `function main() { flow_job("print", 1); }`)
		r.alert("ring", "--on", "deadlock")
		r.alert("old", "--on", "old-process", "--limit", "3d")
		r.alert("cron", "--on", "schedule")
		r.alert("slow", "--on", "lag", "--queue", "print", "--limit", "1h")
		r.OK("bose", "start", "pair", "p", "--data", `["a", "b"]`)
		r.OK("bose", "start", "pair", "q", "--data", `["b", "a"]`)
		r.OK("bose", "start", "job", "j")
		for _, name := range []string{"leap", "spoilt"} {
			r.OK("bose", "schedule", "add", name, "job", "0 9 29 2 *", "--missed", "skip")
		}
		r.expect()

		r.OK("bose", "send", "p", "go")
		r.OK("bose", "send", "q", "go")
		r.execOnEachShard("UPDATE bose_process SET created_at = " + longAgo + " WHERE script = 'pair.spl'")
		r.execOnEachShard("UPDATE bose_command SET due_at = " + longAgo + " WHERE kind = 'job'")
		r.execOnEachShard("UPDATE bose_schedule SET settled_at = " + longAgo + ", next_at = " + longAgo)
		r.execOnEachShard("UPDATE bose_schedule SET rule = 'no rule' WHERE name = 'spoilt'")
		troubles := []string{
			"url: [BOSE ring] a deadlock of 2 processes over a, b", "url: [BOSE old] 2 processes of pair.spl older than 3d",
			"url: [BOSE cron] the schedule leap has skipped 1 time", "url: [BOSE cron] the schedule spoilt cannot start its script",
			"url: [BOSE slow] the call queue print lags by more than 1h",
		}
		r.expect(troubles...)

		r.OK("bose", "cancel", "--all", "--force", "--yes")
		r.OK("bose", "schedule", "remove", "spoilt")
		r.execOnEachShard("UPDATE bose_schedule SET skipped = 0") // as its next start does
		for i := range troubles {
			troubles[i] = strings.Replace(troubles[i], "] ", "] over: ", 1)
		}
		r.expect(troubles...)
	})
}

func TestAStuckDispatcherTellsOfItsLagAndTheServerOfItsDeath(t *testing.T) {
	t.Parallel()
	r := newSite(t, testkit.SQLite(t)).receivers()
	r.Compile("stuck.spl", `function main() { system("until [ -e go ]; do sleep 0.05; done"); }`)
	r.alert("lag", "--on", "lag", "--limit", "200ms")
	r.alert("down", "--on", "no-dispatcher", "--mail", "ops@example.com")
	dispatcher := r.Dispatcher()
	server := r.Start("bose", "serve", "--listen", "127.0.0.1:0")
	defer server.Stop(syscall.SIGTERM)
	r.OK("bose", "start", "stuck")
	r.await(1, "[BOSE lag] the queue lags by more than 200ms")
	r.Write("go", "")
	r.await(1, "[BOSE lag] over: the queue lags")
	if early := r.got("[BOSE down]"); len(early) > 0 {
		t.Fatalf("with a dispatcher alive: %q", early)
	}
	dispatcher.Stop(syscall.SIGTERM)
	r.await(1, "url: [BOSE down] no dispatcher is alive", "ops@example.com: [BOSE down] no dispatcher is alive")
	r.Dispatcher()
	r.await(1, "url: [BOSE down] over:", "ops@example.com: [BOSE down] over:")
}

func TestAnAlertWaitsForItsReceiverAndKeepsItsOrder(t *testing.T) {
	eachSite(t, func(t *testing.T, s *site) {
		r := s.receivers()
		r.Compile("order.spl", refusing)
		r.alert("ops", "--on", "incident")
		r.OK("bose", "start", "order", "o")
		r.refuse(true)
		r.expect()
		r.execOnEachShard("UPDATE bose_command SET due_at = '2999-01-01 00:00:00.000000'")
		r.refuse(false)
		r.OK("bose", "cancel", "o", "--force")
		r.expect()
		stored, err := testkit.Rows(r.SQL(), "SELECT spec, last_error FROM bose_command UNION ALL SELECT NULL, rule FROM bose_alert")
		r.Check(err)
		list := r.OK("bose", "alert", "list", "--json")
		r.expectIn(list, "404")
		if all := fmt.Sprint(stored, list); strings.Contains(all, "SECRET00") || strings.Contains(all, alertKey) {
			t.Errorf("a secret is stored: %s", all)
		}

		r.Dispatcher()
		r.expectIn(r.OK("bose", "alert", "test", "ops"), "delivered")
		r.expectIn(fmt.Sprint(len(r.got("")), r.got("")[0].subject, r.got("")[1].subject), "3[BOSE ops] 1 incident in order.spl[BOSE ops] over: ")
		r.refuse(true)
		r.fails("404", "bose", "alert", "test", "ops")
	})
}

func TestATaskIsMailedToThoseWhoMayAnswerIt(t *testing.T) {
	eachSite(t, func(t *testing.T, s *site) {
		r := s.receivers()
		r.OK("bose", "user", "add", "sato", "--mail", "sato@example.com", "--language", "ja")
		for _, name := range []string{"ito", "kato", "claimant"} {
			r.OK("bose", "user", "add", name, "--mail", name+"@example.com")
		}
		r.OK("bose", "group", "add", "finance", "sato", "ito", "claimant")
		r.OK("bose", "group", "add", "legal", "kato", "--mail", "legal@example.com")
		r.Compile("ask.spl", `function main() {
			flow_task("Pay?", id: "a&b", group: "finance", not_by: "claimant", details: "private", remind: ["+1 day", "+2 days"], until: "+9 days");
			flow_task("Sign?", id: "sign", group: "legal");
			flow_task("Anybody?");
		}`)
		r.OK("bose", "start", "ask", "p")
		for _, a := range r.expect("sato@example.com: 【タスク】Pay?", "ito@example.com: Task: Pay?") {
			if !regexp.MustCompile(`https://bose.example/task\?id=a%26b&serial=\d+`).MatchString(a.body) || strings.Contains(a.body, "private") {
				t.Errorf("the mail says %s", a.body)
			}
		}
		r.OK("bose", "task", "claim", "a&b", "--by", "ito")
		r.OK("bose", "user", "away", "ito", "--deputy", "kato")
		r.expect()
		r.settleLater(t, 36*time.Hour)
		r.expect("ito@example.com: Reminder: Pay?", "kato@example.com: Reminder: Pay?")
		r.OK("bose", "task", "reassign", "a&b", "sato")
		r.expect("sato@example.com: 【タスク】Pay?")
		r.OK("bose", "task", "answer", "a&b", "--by", "sato")

		r.refuse(true)
		r.expect()
		r.expectIn(r.OK("bose", "log", "p", "--all"), "to the group legal", "try later")
		r.OK("bose", "task", "answer", "sign", "--by", "kato")
		r.refuse(false)
		r.settleLater(t, 72*time.Hour)
		r.expect()
	})
}

// settleLater runs an embedded dispatcher, whose clock is ahead, until it is idle.
func (s *site) settleLater(t *testing.T, by time.Duration) {
	d, err := dispatcher.New(dispatcher.Options{Home: s.Home, DB: s.DB.URL(), UntilIdle: true, Now: testkit.NewClock(time.Now().Add(by)).Now})
	s.Check(err)
	s.Check(d.Run(testkit.Context(t)))
}

// askAndFail leaves a task for sato and an incident.
const askAndFail = `function ask() { flow_task("Pay?", id: "pay", assignee: "sato"); }
function main() { flow_fork_subprocess('ask();'); flow_fork_subprocess('flow_checkpoint(); panic("no stock");'); flow_sleep(); }`

// kill kills a dispatcher, and lets its leases run out.
func (s *site) kill(dispatcher *testkit.Job) {
	dispatcher.Stop(syscall.SIGKILL)
	s.execOnEachShard("UPDATE bose_dispatcher SET lease_until = " + longAgo)
	s.execOnEachShard("UPDATE bose_command SET due_at = " + longAgo + " WHERE state = 'R'")
}

func TestAnAlertAndATasksMailArriveThoughTheDispatcherIsKilled(t *testing.T) {
	eachSite(t, func(t *testing.T, s *site) {
		r := s.receivers()
		r.Compile("ask.spl", askAndFail)
		r.OK("bose", "user", "add", "sato", "--mail", "sato@example.com")
		r.alert("ops", "--on", "incident", "--mail", "ops@example.com")
		r.OK("bose", "start", "ask", "p")
		all := []string{"url: [BOSE ops] 1 incident", "ops@example.com: [BOSE ops] 1 incident", "sato@example.com: Task: Pay?"}

		// It dies after the turn's commit, long before it would look.
		dispatcher := r.Dispatcher("--poll", "1h")
		r.Until("the turn is committed", func() bool { return strings.Contains(dispatcher.Stderr.String(), "no stock") })
		r.kill(dispatcher)

		// It dies when the servers have the messages, before it can record that.
		release := r.hold()
		dispatcher = r.Dispatcher("--poll", "10ms")
		r.await(1, all...)
		r.kill(dispatcher)
		release()

		dispatcher = r.Dispatcher("--poll", "10ms", "--lease", "2s")
		r.await(2, all...)
		dispatcher.Stop(syscall.SIGTERM)
		if s.DB.Driver != config.SQLite && !testkit.Sharded(s.DB) {
			r.dieAtTheCommitsThatQueue(t)
		}
	})
}

// dieAtTheCommitsThatQueue kills a dispatcher whose COMMIT of a notice is lost, and one whose COMMIT is not answered.
func (r *receivers) dieAtTheCommitsThatQueue(t *testing.T) {
	db := r.DB
	proxy := testkit.NewProxy(t, db.Driver, db.Hosts[0])
	db.Hosts = []string{proxy.Addr()}
	for _, moment := range []testkit.Moment{testkit.BeforeCommit, testkit.AfterCommit} {
		name := fmt.Sprint("cut", moment)
		r.OK("bose", "user", "add", name, "--mail", name+"@example.com")
		for arrives, cause := range map[string]func(){
			"url: [BOSE " + name + "]":   func() { r.alert(name, "--on", "incident") },
			name + "@example.com: Task:": func() { r.OK("bose", "task", "reassign", "pay", name) },
		} {
			dispatcher := r.Dispatcher("--db", db.URL(), "--poll", "10ms", "--lease", "1h") // so it commits nothing else
			cut := proxy.CutAtCommit(moment)
			cause()
			select {
			case <-cut.Made:
			case <-r.Context().Done():
				t.Fatal("the dispatcher has queued nothing")
			}
			r.kill(dispatcher)
			r.OK("dispatcher", "--until-idle", "--lease", "2s")
			r.await(1, arrives)
		}
	}
}
