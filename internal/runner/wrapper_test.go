package runner

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store/outbox"
	"github.com/bose-workflow/bose/internal/testkit"
)

func TestACommandFindsTheConnectorsItsStoreAndItsToken(t *testing.T) {
	t.Setenv(model.EnvToken, "9.9.9")
	testkit.EachDB(t, func(t *testing.T, db config.DB) {
		f := newFixture(t, db)
		const report = `echo "$BOSE_TOKEN|$BOSE_PROCESS_ID|$BOSE_SUBPROCESS_ID|$BOSE_IDEMPOTENCY_KEY|$BOSE_DB|$(cat)|$(readlink "$(command -v subprocess_continue)")"`
		f.queue(model.Callback, f.script(report+" | tee callback"))
		f.queue(model.Call, f.script(report+" > call"))
		f.run()
		f.untilDone()
		f.same("a callback sees", f.file("callback"), "1.1.1|注文 1|main|key-1|"+db.URL()+"||"+testkit.Program(t, "bose")+"\n")
		f.same("a call sees", f.file("call"), "|注文 1|main|key-2|"+db.URL()+"||"+testkit.Program(t, "bose")+"\n")
		f.has("the log", f.log(), "command: it ended with status 0\n1.1.1|注文 1|main|key-1|"+db.String()+"|")
		f.same("triggers", f.count("bose_event"), 0)
	})
}

func TestOnlyAFailedCallbackThatIsAwaitedMakesATrigger(t *testing.T) {
	each(t, func(f *fixture) {
		failed := f.queue(model.Callback, f.script("echo out; echo err >&2; exit 7"))
		killed := f.queue(model.Callback, f.script("kill 0"))
		long := f.queue(model.Callback, f.script(strings.Repeat(" ", 3<<20)))
		nul := f.queue(model.Callback, f.script("echo \x00"))
		damaged := f.queue(model.Callback, f.script(""))
		f.exec("UPDATE bose_command SET spec = '{' WHERE wait_id = ?", damaged)
		f.queue(model.Call, f.script("exit 8"))
		f.exec("UPDATE bose_command SET closed = 1 WHERE wait_id = ?", f.queue(model.Callback, f.script("exit 9")))
		f.exec("UPDATE bose_command SET closed = 1, launches = 1, state = 'R' WHERE wait_id = ?", f.queue(model.Callback, f.script("exit 10")))
		f.run()
		f.untilDone()
		f.same("exit 7", brief(f.result(failed, model.KindExit)), "status 7, 1 tries, |out\nerr\n|it ended with status 7")
		f.same("a signal", f.result(killed, model.KindExit).Status, 143)
		f.has("the error", f.result(long, model.KindExit).Error, "too long")
		f.has("the error", f.result(nul, model.KindExit).Error, "NUL")
		f.has("the error", f.result(damaged, model.KindExit).Error, "damaged")
		f.same("triggers", f.count("bose_event"), 5)
		f.has("the log", f.log(), "status 8")
		f.has("the log", f.log(), "status 9")
		f.same("an answered callback is launched again", strings.Contains(f.log(), "status 10"), false)
	})
}

func TestWithoutAWrapperNoCallIsLost(t *testing.T) {
	each(t, func(f *fixture) {
		callback := f.queue(model.Callback, f.script(""))
		f.queue(model.Call, f.script(""))
		stop := f.run(func(r *Runner) { r.tools = func() toolbox { return toolbox{program: "/bin/false"} } })
		f.until("both were taken", func() bool { return f.count("bose_command WHERE due_at = ?", longAgo) == 0 })
		stop()
		f.has("the error", f.result(callback, model.KindExit).Error, "/bin/false did not take the command")
		f.same("calls that wait for a launch", f.count("bose_command WHERE kind = 'call' AND state = 'Q' AND launches = 0"), 1)
	})
}

func TestACommandOutlivesItsDispatcherAndIsNotLaunchedTwice(t *testing.T) {
	each(t, func(f *fixture) {
		f.cfg.Dispatcher.Lease = shortLease
		wait := f.queue(model.Callback, f.script("echo $$ >> pid; "+untilGo+"; echo late; exit 3"))
		kill := f.runApart()
		f.pid("pid")
		kill()
		f.untilRenewed()
		f.letGo()
		f.untilDone()
		f.same("result", brief(f.result(wait, model.KindExit)), "status 3, 1 tries, |late\n|it ended with status 3")
		f.same("first launches", f.count("bose_command WHERE launches = 1"), 1)
	})
}

func TestACommandWhoseWrapperDiedIsLaunchedAgain(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM} {
		t.Run(signal.String(), func(t *testing.T) {
			each(t, func(f *fixture) {
				f.cfg.Dispatcher.Lease = shortLease
				f.queue(model.Callback, f.script(`echo $BOSE_TOKEN $BOSE_IDEMPOTENCY_KEY >> seen; [ -e wrapper ] && exit; echo $PPID > wrapper; `+untilGo))
				f.run()
				f.must(syscall.Kill(f.pid("wrapper"), signal))
				f.untilDone()
				f.has("the launches", f.file("seen"), "1.1.1 key-1\n1.1.2 key-1\n")
				f.has("the log", f.log(), "launch 1 of a command has gone silent")
				f.same("triggers", f.count("bose_event"), 0)
			})
		})
	}
}

func TestAReplacedLaunchChangesNothing(t *testing.T) {
	each(t, func(f *fixture) {
		f.queue(model.Run, f.script(""))
		take := func(due []model.Token) []outbox.Launch {
			taken, err := outbox.Take(f.Context(), f.store, due)
			f.must(err)
			return taken
		}
		due, err := outbox.Due(f.Context(), f.store, 0, true, 9, nil)
		f.must(err)
		others, err := outbox.Due(f.Context(), f.store, processKey+1, true, 9, nil)
		f.must(err)
		f.same("another process's commands", len(others), 0)
		stale := take(due)[0].Token
		f.same("taken by a second dispatcher too", len(take(due))+len(take([]model.Token{stale})), 0)
		f.exec("UPDATE bose_command SET due_at = ?", longAgo)
		fresh := take([]model.Token{stale})[0].Token

		wishes, err := outbox.Heartbeat(f.Context(), f.store, []model.Token{stale, fresh})
		f.must(err)
		f.same("wishes", wishes, map[model.Token]outbox.Wish{stale: outbox.Unwanted})
		f.must(outbox.ReturnLaunch(f.Context(), f.store, stale, 0, ""))
		f.must(outbox.EndLaunch(f.Context(), f.store, stale, outbox.Ending{Result: model.CallResult{Status: 1}}))
		for range 2 {
			f.must(outbox.EndLaunch(f.Context(), f.store, fresh, outbox.Ending{Result: model.CallResult{Status: 2}}))
		}
		f.same("the result's status", f.result(fresh.Wait, model.KindResult).Status, 2)
	})
}

func TestAnExitDuringAnOutageIsRecordedAfterIt(t *testing.T) {
	t.Parallel()
	server := testkit.PrivateServer(t, testkit.ServerOptions{})
	f := newFixture(t, server.Database(t))
	f.cfg.Dispatcher.Lease = shortLease
	wait := f.queue(model.Callback, f.script("echo $$ > pid; "+untilGo+"; exit 3"))
	stop := f.run()
	pid := f.pid("pid")
	stop()
	f.exec("UPDATE bose_command SET due_at = ?", longAgo) // as a long outage would leave it
	server.Kill()
	f.letGo()
	f.untilDead(pid)
	server.Start(t)
	f.cfg.Dispatcher.Lease = time.Minute
	f.run()
	f.untilDone()
	f.same("status", f.result(wait, model.KindExit).Status, 3)
	f.same("first launches", f.count("bose_command WHERE launches = 1"), 1)
}

func TestAChildInTheBackgroundNeitherDelaysTheEndNorDies(t *testing.T) {
	each(t, func(f *fixture) {
		const text = "(" + untilGo + "; echo more; echo more >&2; echo alive >> children) & echo now"
		f.queue(model.Call, f.script(text))
		run := f.queue(model.Run, f.script(text))
		f.run()
		f.untilDone()
		f.has("the log", f.log(), "status 0\nnow\n")
		f.same("output", string(f.result(run, model.KindResult).Output), "now\n")
		f.letGo()
		f.until("both children have written", func() bool { return f.file("children") == "alive\nalive\n" })
	})
}

func TestFullPipes(t *testing.T) {
	each(t, func(f *fixture) {
		const noise = "yes e | head -c 10485760 >&2; echo last >&2; "
		spec := f.script(noise + "yes o | head -c 10485760; echo end")
		spec.Input, spec.Retries = make([]byte, 1<<20), 3
		f.queue(model.Call, spec)
		tooMuch := f.queue(model.Run, spec)
		justFits := f.queue(model.Run, f.script(noise+"head -c 1048571 /dev/zero"))
		f.run()
		f.untilDone()
		f.has("the log", f.log(), "o\nend\n")
		f.same("the log is short", len(f.log()) < 4*noteTail, true)
		result := f.result(tooMuch, model.KindResult)
		f.has("the error", result.Error, "longer than 1048576 bytes: raise [limits] command_output")
		f.same("tries and output", []int{result.Tries, len(result.Output)}, []int{1, 0})
		result = f.result(justFits, model.KindResult)
		f.same("what fits", fmt.Sprint(len(result.Output), string(result.Stderr), result.Error), "1048571last\n")
	})
}

// This test counts for the whole program, so it must not be parallel.
func TestNoZombiesFilesOrGoroutinesAreLeft(t *testing.T) {
	f := newFixture(t, testkit.SQLite(t))
	f.db.SetMaxOpenConns(1)
	count := func(pattern string, keep func(path string) bool) (n int) {
		paths, _ := filepath.Glob(pattern)
		for _, path := range paths {
			if keep(path) {
				n++
			}
		}
		return n
	}
	usage := func() [3]int {
		children := count("/proc/[0-9]*/stat", func(path string) bool {
			stat, _ := os.ReadFile(path)
			_, rest, _ := strings.Cut(string(stat), ") ")
			return rest != "" && strings.HasPrefix(rest[1:], fmt.Sprintf(" %d ", os.Getpid()))
		})
		files := count("/proc/self/fd/*", func(path string) bool {
			target, _ := os.Readlink(path)
			return !strings.HasPrefix(target, f.cfg.DB.Path) // the pool keeps its connections
		})
		return [3]int{children, files, runtime.NumGoroutine()}
	}
	f.run()
	f.queue(model.Run, f.script(""))
	f.untilDone()
	before := usage()
	for i := range 200 {
		f.queue(model.Call, model.CommandSpec{Shell: []byte("true")})
		if i%10 == 0 {
			f.queue(model.Run, f.script(""))
			f.queue(model.Run, model.CommandSpec{Argv: [][]byte{[]byte("/nonexistent")}})
		}
	}
	f.untilDone()
	f.same("calls that ended well", strings.Count(f.log(), "command: it ended with status 0"), 200)
	f.until("children, files and goroutines are as before", func() bool {
		now := usage()
		return now[0] <= before[0] && now[1] <= before[1] && now[2] <= before[2]
	})
}
