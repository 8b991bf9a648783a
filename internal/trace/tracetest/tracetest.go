// Package tracetest writes logs as the engine would, for the tests of diagrams and of their pictures.
package tracetest

import (
	"fmt"
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/trace"
)

// Main is the id of the first subprocess.
const Main = model.MainSubprocess

// Log is a process whose log is being written.
type Log struct {
	trace.Process
	now time.Time
}

// New gives a process that started on 1 April 2027, at 09:00 in Tokyo.
func New() *Log {
	l := &Log{
		Process: trace.Process{ID: "odr_1", Script: "order.spl", Version: 1, Status: model.Sleeping, Zone: time.FixedZone("JST", 9*3600)},
		now:     time.Date(2027, 4, 1, 0, 0, 0, 0, time.UTC),
	}
	return l.Step(Main, model.StepStart, l.Script)
}

// Add adds an entry at the present time.
func (l *Log) Add(e model.Entry) *Log {
	e.At = l.now
	l.Log = append(l.Log, e)
	return l
}

// After moves the clock on.
func (l *Log) After(d time.Duration) *Log {
	l.now = l.now.Add(d)
	return l
}

// Step adds a step that has only a label.
func (l *Log) Step(sub string, kind model.EntryKind, label string, others ...string) *Log {
	return l.Add(model.Entry{Kind: kind, Subprocess: sub, Label: label, Others: others})
}

// Act adds actions.
func (l *Log) Act(sub string, labels ...string) *Log {
	for _, label := range labels {
		l.Step(sub, model.StepAction, label)
	}
	return l
}

// Decide adds a decision and its outcome.
func (l *Log) Decide(sub, question, answer string) *Log {
	return l.Step(sub, model.StepDecision, question).Step(sub, model.StepCondition, answer)
}

// Fork forks a child, whose id is also its label.
func (l *Log) Fork(sub, child string) *Log { return l.Step(sub, model.StepFork, child, child) }

// Wait begins a wait.
func (l *Log) Wait(sub string, kind model.WaitKind, label string, others ...string) *Log {
	return l.Add(model.Entry{Kind: model.StepWait, Subprocess: sub, Wait: kind, Label: label, Others: others, Line: 7})
}

// Wake ends a wait.
func (l *Log) Wake(sub string, by ...string) *Log { return l.Step(sub, model.StepWake, "", by...) }

// Join records that a join is over.
func (l *Log) Join(sub string, children ...string) *Log {
	return l.Step(sub, model.StepJoin, "", children...)
}

// End ends a subprocess, and with main the process.
func (l *Log) End(sub string) *Log {
	if sub == Main {
		l.Status = model.Done
	}
	return l.Step(sub, model.StepEnd, "")
}

// Error adds an error that has since been retried or discarded.
func (l *Log) Error(sub, message string) *Log {
	return l.Add(model.Entry{Kind: model.StepError, Subprocess: sub, Text: message, Line: 12})
}

// Fail adds an error whose incident is open.
func (l *Log) Fail(sub, message string) *Log {
	l.Status, l.Incidents = model.Errored, append(l.Incidents, trace.Incident{Subprocess: sub, Cause: message})
	return l.Error(sub, message)
}

// FanOut forks n children from main, named w1 and so on, and calls body for each. It gives their ids.
func (l *Log) FanOut(n int, body func(i int, id string)) []string {
	var ids []string
	for i := 1; i <= n; i++ {
		ids = append(ids, fmt.Sprint("w", i))
		l.Fork(Main, ids[i-1])
	}
	for i, id := range ids {
		body(i+1, id)
	}
	return ids
}

// Samples gives a process for each kind of diagram, by name.
func Samples() map[string]trace.Process {
	return map[string]trace.Process{
		"manual": manual().Process, "decisions": decisions().Process, "fan-out": fanOut().Process, "loop": loop().Process,
		"incident": incident().Process, "japanese": japanese().Process, "nested": nested().Process, "waits": waits().Process,
	}
}

func manual() *Log {
	l := New().Step(Main, model.StepForkBar, "fork1")
	l.Step(Main, model.StepFork, "ID=A", "main.1").Step(Main, model.StepFork, "ID=B", "main.2")
	l.Step(Main, model.StepJoinBar, "join1").Wait(Main, model.WaitJoin, "", "main.1", "main.2")
	l.Wait("main.1", model.WaitTimer, "after 3 business days").Wait("main.2", model.WaitCallback, "user data entry")
	l.After(time.Hour).Wake("main.2").End("main.2")
	return l.After(5*24*time.Hour).Wake("main.1").End("main.1").Join(Main, "main.1", "main.2").End(Main)
}

func decisions() *Log {
	l := New().Act(Main, "Receive the order").Decide(Main, "In stock?", "yes").Act(Main, "Reserve the goods")
	l.Decide(Main, "Over 100,000 yen?", "yes").Step(Main, model.StepPassage, "Needs approval")
	return l.Step(Main, model.StepCall, "Tell the buyer").Wait(Main, model.WaitTask, "Approve the order")
}

func fanOut() *Log {
	l := New().Act(Main, "Split the batch")
	ids := l.FanOut(200, func(i int, id string) {
		l.Act(id, fmt.Sprint("Check invoice ", i)).Wait(id, model.WaitHTTP, "Post to the ledger")
		switch i {
		case 17:
			l.Fail(id, "HttpEx: 503 Service Unavailable")
		case 40:
		default:
			l.After(time.Second).Wake(id).End(id)
		}
	})
	return l.Wait(Main, model.WaitJoin, "", ids...)
}

func loop() *Log {
	l := New().Act(Main, "Open the file")
	for i := 1; i <= 1000; i++ {
		l.After(time.Second).Act(Main, fmt.Sprint("Read row ", i))
		if i%4 == 0 {
			l.Decide(Main, "Valid?", "no").Act(Main, "Reject")
		} else {
			l.Decide(Main, "Valid?", "yes").Act(Main, "Book")
		}
	}
	return l.Act(Main, "Send the report").End(Main)
}

func incident() *Log {
	l := New().Act(Main, "Receive the order").Wait(Main, model.WaitSleep, "").After(time.Minute).Error(Main, "SqlEx: the database is away")
	l.After(time.Hour).Wake(Main).Fork(Main, "Payment").Fork(Main, "Shipping").Wait(Main, model.WaitJoin, "", "Payment", "Shipping")
	l.Act("Shipping", "Pack").Wait("Shipping", model.WaitMessage, "paid").Wait("Payment", model.WaitRun, "Charge the card")
	return l.After(time.Minute).Fail("Payment", "RunEx: charge.sh ended with status 3: the card was declined")
}

func japanese() *Log {
	l := New().Act(Main, "注文を受け付ける").Decide(Main, "在庫はあるか？", "あり").Fork(Main, "出荷").Fork(Main, "請求")
	l.ID, l.Script = "注文_1", "受注.spl"
	l.Act("出荷", "倉庫に出荷を指示し、配送業者から伝票番号が届くのを確かめる。").End("出荷")
	return l.Wait(Main, model.WaitJoin, "", "出荷", "請求").Wait("請求", model.WaitTimer, "３営業日後")
}

func nested() *Log {
	l := New().Fork(Main, "watchdog").Wait("watchdog", model.WaitTimer, "Deadline").Act(Main, "Plan").Fork(Main, "a").Fork(Main, "b")
	l.Fork("a", "a1").Fork("a", "a2").Act("a1", "Cut").End("a1").Act("a2", "Glue", "Dry").End("a2").Wait("b", model.WaitSleep, "")
	l.Join("a", "a1", "a2").Act("a", "Assemble").Wake("b", "a").Act("b", "Paint").End("a").End("b").Join(Main, "a", "b")
	l.Act(Main, "Inspect").Step("watchdog", model.StepKill, "", Main)
	l.Add(model.Entry{Kind: model.StepRequest, Subprocess: "request-9", Text: `priority = "high";`}).End("request-9")
	return l.Fork(Main, "c").Fork(Main, "d").Act("c", "Ship").End("c").End("d").Join(Main, "c", "d").End(Main)
}

func waits() *Log {
	l := New()
	for kind := model.WaitSleep; kind.String() != ""; kind++ {
		if kind != model.WaitJoin {
			l.Wait(Main, kind, "").After(time.Minute).Wake(Main)
		}
	}
	return l.End(Main)
}
