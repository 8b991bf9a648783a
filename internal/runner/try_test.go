package runner

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/outbox"
)

func argv(words ...string) (spec model.CommandSpec) {
	for _, word := range words {
		spec.Argv = append(spec.Argv, []byte(word))
	}
	return spec
}

func TestAProgramsEndIsItsResult(t *testing.T) {
	each(t, func(f *fixture) {
		echo := argv("cat")
		echo.Input = []byte("\xff\x00入力")
		flaky := f.script(`echo $BOSE_IDEMPOTENCY_KEY >> keys; [ $(wc -l < keys) = 3 ] && cat keys`)
		flaky.Retries = 5
		broken := f.script("echo out; echo err >&2; exit 4")
		broken.Retries = 1
		want := map[model.WaitID]string{
			f.queue(model.Run, flaky):                           "status 0, 3 tries, key-1\nkey-1\nkey-1\n||",
			f.queue(model.Run, echo):                            "status 0, 1 tries, \xff\x00入力||",
			f.queue(model.Run, argv("echo", "$HOME; `a`", "*")): "status 0, 1 tries, $HOME; `a` *\n||",
			f.queue(model.Run, broken):                          "status 4, 2 tries, out\n|err\n|it ended with status 4",
			f.queue(model.Run, argv("/nonexistent")):            "status -1, 1 tries, ||it could not start: fork/exec /nonexistent: no such file or directory",
		}
		connector := f.queue(model.Run, argv("bose", "version"))
		f.run()
		f.run()
		f.untilDone()
		for wait, result := range want {
			f.same(fmt.Sprint("wait ", wait), brief(f.result(wait, model.KindResult)), result)
		}
		f.has("bose version", string(f.result(connector, model.KindResult).Output), "bose ")
	})
}

// withChild is shell text that waits for a child of its own, whose number it writes.
const withChild = "(" + untilGo + ") & echo $! > child; wait"

func TestATimeoutEndsTheProgramAndItsChildren(t *testing.T) {
	each(t, func(f *fixture) {
		spec := f.script(withChild)
		spec.Timeout = 2 * time.Second
		wait := f.queue(model.Run, spec)
		f.run()
		f.untilDone()
		f.same("result", brief(f.result(wait, model.KindResult)), "status -1, 1 tries, ||it timed out after 2s")
		f.untilDead(f.pid("child"))
	})
}

func TestATryWhoseWaitIsOverIsEndedWithoutAResult(t *testing.T) {
	each(t, func(f *fixture) {
		spec := f.script(withChild)
		spec.Retries = 9
		f.queue(model.Run, spec)
		f.run()
		child := f.pid("child")
		f.exec("UPDATE bose_command SET closed = 1")
		f.untilDead(child)
		f.untilDone()
		f.same("triggers", f.count("bose_event"), 0)
	})
}

func TestAStoppedCommandFinishesItsTryAndGetsNoOther(t *testing.T) {
	each(t, func(f *fixture) {
		spec := f.script("echo $$ > pid; " + untilGo + "; exit 5")
		spec.Retries = 9
		unstarted := f.queue(model.Run, spec)
		f.exec("UPDATE bose_command SET stopped = 1")
		running := f.queue(model.Run, spec)
		f.run()
		f.pid("pid")
		f.exec("UPDATE bose_command SET stopped = 1")
		f.letGo()
		f.untilDone()
		f.same("unstarted", brief(f.result(unstarted, model.KindResult)), "status -1, 0 tries, ||it was cancelled")
		f.same("running", brief(f.result(running, model.KindResult)), "status 5, 1 tries, ||it ended with status 5")
	})
}

func TestATryDiesWithItsDispatcherAndAnotherTakesOver(t *testing.T) {
	each(t, func(f *fixture) {
		f.cfg.Dispatcher.Lease = shortLease
		wait := f.queue(model.Run, f.script(`[ -e child ] && exec echo second $BOSE_IDEMPOTENCY_KEY; `+withChild))
		kill := f.runApart()
		child := f.pid("child")
		f.untilRenewed()
		kill()
		f.untilDead(child)
		f.run()
		f.untilDone()
		f.same("result", brief(f.result(wait, model.KindResult)), "status 0, 1 tries, second key-1\n||")
	})
}

func TestShutdownLetsATryFinishOrHandsItBack(t *testing.T) {
	each(t, func(f *fixture) {
		wait := f.queue(model.Run, f.script(`[ -e child ] && echo $$ > second; `+withChild))
		stop := f.run(func(r *Runner) { r.grace, r.handBack = 0, time.Minute })
		child := f.pid("child")
		stop()
		f.untilDead(child)
		f.same("handed back", f.count("bose_command WHERE state = 'Q' AND tries = 0"), 1)

		stop = f.run()
		f.pid("second")
		time.AfterFunc(100*time.Millisecond, f.letGo)
		stop()
		f.same("result", brief(f.result(wait, model.KindResult)), "status 0, 1 tries, ||")
	})
}

func TestTheCapIsOnStartsAndNotOnHowManyRun(t *testing.T) {
	each(t, func(f *fixture) {
		const calls, perSecond = 31, 20
		var arrived atomic.Int32
		all := make(chan struct{})
		server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
			if arrived.Add(1) == calls {
				close(all)
			}
			select {
			case <-all:
			case <-f.Context().Done():
			}
		}))
		f.Cleanup(server.Close)
		for range calls {
			f.queue(model.HTTP, model.CommandSpec{URL: server.URL})
		}
		f.cfg.Dispatcher.LaunchesPerSecond, f.cfg.Dispatcher.Poll = perSecond, time.Hour
		began := time.Now()
		f.run()
		f.untilDone()
		if took := time.Since(began); took < time.Second {
			f.Errorf("%d calls started within %v", calls, took)
		}
	})
}

func TestHTTP(t *testing.T) {
	each(t, func(f *fixture) {
		var flaky atomic.Int32
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch r.URL.Path {
			case "/flaky":
				switch flaky.Add(1) {
				case 1:
					w.WriteHeader(http.StatusBadGateway)
				case 2:
					w.Header().Set("Content-Length", "99")
				}
			case "/down":
				w.WriteHeader(http.StatusInternalServerError)
			case "/moved":
				w.Header().Set("Location", "/")
				w.WriteHeader(http.StatusFound)
			case "/slow":
				<-r.Context().Done()
			case "/large":
				fmt.Fprint(w, strings.Repeat("x", 1<<20))
			default:
				w.WriteHeader(http.StatusNotFound)
			}
			body, _ := io.ReadAll(r.Body)
			fmt.Fprintf(w, "%s %s %s %s", r.Method, r.Header.Get("Idempotency-Key"), r.Header.Get("X-A"), body)
		}))
		f.Cleanup(server.Close)
		post := func(path string, retries int) model.WaitID {
			return f.queue(model.HTTP, model.CommandSpec{
				Method: "POST", URL: strings.Replace(server.URL, "//", "//u:hunter2@", 1) + path + "?token=hunter2",
				Input: []byte("本文"), Headers: []model.Header{{Name: "x-a", Value: "1"}}, Retries: retries,
			})
		}
		want := map[model.WaitID]string{
			post("/flaky", 5):   "status 200, 3 tries, POST key-1 1 本文||",
			post("/down", 1):    "status 500, 2 tries, POST key-2 1 本文||the server answered 500 Internal Server Error",
			post("/missing", 5): "status 404, 1 tries, POST key-3 1 本文||",
			post("/moved", 5):   "status 302, 1 tries, POST key-4 1 本文||",
			post("/large", 5):   "status 200, 1 tries, ||the reply is longer than 1048576 bytes: raise [limits] command_output, or pass it in a file",
			post("/\r\n", 5):    "status -1, 1 tries, ||the request is malformed: the URL is not valid: write http://host/path or https://host/path, and use url:: for its parts",
			f.queue(model.HTTP, model.CommandSpec{URL: server.URL + "/slow", Timeout: 50 * time.Millisecond, Retries: 1}): "status -1, 2 tries, ||it timed out after 50ms",
		}
		f.run()
		f.untilDone()
		for wait, result := range want {
			f.same(fmt.Sprint("wait ", wait), brief(f.result(wait, model.KindResult)), result)
		}
		f.same("has a Location", slices.Contains(f.result(4, model.KindResult).Headers, model.Header{Name: "Location", Value: "/"}), true)
		f.same("the log shows a secret", strings.Contains(f.log(), "hunter2"), false)
	})
}

func TestBackoffDoublesAndRetryAfterIsHonoured(t *testing.T) {
	each(t, func(f *fixture) {
		var tries atomic.Int32
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Date", "Mon, 01 Jan 2001 00:00:00 GMT")
			w.Header().Set("Retry-After", []string{"", "1", "90", "Mon, 01 Jan 2001 00:05:00 GMT", ""}[tries.Add(1)-1])
			w.WriteHeader(http.StatusTooManyRequests)
		}))
		f.Cleanup(server.Close)
		var clock atomic.Int64
		f.open(store.Options{Now: func() time.Time { return time.Unix(1e9+clock.Load(), 0) }})
		wait := f.queue(model.HTTP, model.CommandSpec{URL: server.URL, Retries: 4, Backoff: 10 * time.Second})
		f.run()
		for i, pause := range []int64{10, 20, 90, 300} {
			after := func(seconds int64) string {
				return time.Unix(1e9+clock.Load()+seconds, 0).UTC().Format(time.DateTime) + ".000000"
			}
			earliest, latest := after(pause), after(pause)
			if i < 2 { // the backoff has jitter, and Retry-After has none
				earliest = after(pause - pause/5)
			}
			f.until("the next try is due by "+latest, func() bool {
				return f.count("bose_command WHERE state = 'Q' AND tries = ? AND due_at BETWEEN ? AND ?", i+1, earliest, latest) == 1
			})
			clock.Add(pause)
		}
		f.untilDone()
		f.same("result", brief(f.result(wait, model.KindResult)), "status 429, 5 tries, ||the server answered 429 Too Many Requests")
	})
}

func TestBackoffIsBoundedAndJittered(t *testing.T) {
	for _, c := range []struct {
		spec    model.CommandSpec
		earlier int
		want    time.Duration
	}{
		{model.CommandSpec{Backoff: time.Second}, 3, 8 * time.Second},
		{model.CommandSpec{Backoff: time.Second}, 19, 10 * time.Minute},
		{model.CommandSpec{Backoff: time.Second}, 99, 10 * time.Minute},
		{model.CommandSpec{Backoff: time.Hour}, 2, time.Hour},
		{model.CommandSpec{Backoff: time.Second, MaxBackoff: 5 * time.Second}, 3, 5 * time.Second},
		{model.CommandSpec{Backoff: time.Second, MaxBackoff: 24 * time.Hour}, 99, 24 * time.Hour},
		{model.CommandSpec{}, 99, 0},
	} {
		seen := map[time.Duration]bool{}
		for range 100 {
			pause := outbox.Jitter(outbox.Backoff(&c.spec, c.earlier))
			if seen[pause] = true; pause > c.want || pause < c.want-c.want/5 {
				t.Fatalf("%+v after %d tries pauses for %v, want up to a fifth below %v", c.spec, c.earlier, pause, c.want)
			}
		}
		if c.want > 0 && len(seen) == 1 {
			t.Errorf("%+v has no jitter", c.spec)
		}
	}
}
