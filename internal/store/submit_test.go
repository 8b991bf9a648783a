package store_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/intake"
	"github.com/bose-workflow/bose/internal/store/registry"
	"github.com/bose-workflow/bose/internal/store/repairs"
)

func TestAScriptGetsAVersionForEachChange(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		for _, step := range []struct {
			hash    string
			version int
			isNew   bool
		}{{"one", 1, false}, {"two", 2, true}, {"one", 3, true}} {
			version, isNew, err := registry.Register(t.Context(), r.Store, "order.spl", step.hash, []byte(step.hash))
			r.ok(err)
			equal(t, "the version", fmt.Sprint(version, isNew), fmt.Sprint(step.version, step.isNew))
		}
		pinned := starting("old", "")
		pinned.Script, pinned.Version = "flows/order.spl", 2
		r.send(pinned)
		r.send(starting("new", ""))
		r.shows("SELECT process_id, script, version FROM bose_process ORDER BY process_key", "old|order.spl|2", "new|order.spl|3")
	})
}

func TestIDsAreComparedExactly(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		ids := []string{"a", "A", "a ", "ハ", "パ", "😀", "😁", `x'"\%_?`, "1", "01", strings.Repeat("語", model.MaxIDLength)}
		for _, id := range ids {
			r.send(starting(id, id))
		}
		r.due(ids...)
	})
}

func TestARefusedSubmissionQueuesNothing(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		r.send(starting("over", ""))
		r.turn("over", model.Outcome{Status: model.Done})
		r.asleep("live", "")
		with := func(s model.Submission, change func(*model.Submission)) model.Submission { change(&s); return s }
		for _, c := range []struct {
			submission model.Submission
			reason     store.Reason
		}{
			{starting("live", ""), store.IDInUse},
			{starting("over", ""), store.IDInUse},
			{starting("a\nb", ""), store.Invalid},
			{starting("\xff", ""), store.Invalid},
			{starting(strings.Repeat("x", 192), ""), store.Invalid},
			{starting("p", "a\x00"), store.Invalid},
			{continuing("nobody", ""), store.UnknownProcess},
			{continuing("over", ""), store.Ended},
			{continuing("live", strings.Repeat("x", 1<<20+1)), store.TooLarge},
			{with(starting("p", ""), func(s *model.Submission) { s.Script = "Order" }), store.UnknownScript},
			{with(starting("p", ""), func(s *model.Submission) { s.Version = 2 }), store.UnknownVersion},
			{with(starting("p", ""), func(s *model.Submission) { s.Data, s.Key = "{", "k" }), store.Invalid},
		} {
			_, err := r.Submit(t.Context(), c.submission)
			refused(t, err, c.reason)
		}
		r.shows("SELECT COUNT(*) FROM bose_event", "0")
		r.shows("SELECT COUNT(*) FROM bose_process", "2")
	})
}

func TestARepeatedKeyIsDroppedBeforeAnyRefusal(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		receipts := make([]intake.Receipt, 20)
		var callers sync.WaitGroup
		for i := range receipts {
			callers.Go(func() {
				s := starting(fmt.Sprint("p", i), "")
				s.Key = "once"
				var err error
				if receipts[i], err = r.Submit(t.Context(), s); err != nil {
					t.Error(err)
				}
			})
		}
		callers.Wait()
		id, repeats := receipts[0].Process, 0
		for _, receipt := range receipts {
			equal(t, "the id", receipt.Process, id)
			if receipt.Repeat {
				repeats++
			}
		}
		equal(t, "the repeats", repeats, 19)

		answer := continuing(id, "")
		answer.Key = "once" // a start's key belongs to its script, not to its process
		equal(t, "a repeat", r.send(answer).Repeat, false)
		equal(t, "the triggers", len(r.turn(id, model.Outcome{Status: model.Done}).Triggers), 2)
		answer.Data = "not JSON"
		equal(t, "a repeat", r.send(answer).Repeat, true)
		equal(t, "the notes", len(r.logOf(receipts[0].Key)), 20)
	})
}

func TestARowWithANullDueTimeKeepsItsPlace(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		r.asleep("p", "")
		r.sql("INSERT INTO bose_event (kind, process_id, subprocess_id, code, due_at) VALUES ('continue', 'p', 'main', 'first', NULL)")
		r.sql("INSERT INTO bose_event (kind, process_id, subprocess_id, code) VALUES ('continue', 'p', 'main', 'second')")
		triggers := r.due("p")[0].Triggers
		equal(t, "the order", []string{triggers[0].Code, triggers[1].Code}, []string{"first", "second"})
	})
}

func TestTriggersComeWholeAndInTheOrderThatTheyFallDue(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		r.asleep("p", "")
		now := r.tick()
		dues := map[string]time.Time{
			"1900": time.Date(1900, 1, 1, 0, 0, 0, 0, time.UTC), "now \xff\x00'\\": {}, "soon": now.Add(time.Hour),
			"2127": time.Date(2127, 1, 1, 0, 0, 0, 0, time.UTC), "9999": time.Date(9999, 12, 31, 23, 0, 0, 0, time.FixedZone("", -5*3600)),
		}
		for _, code := range slices.Sorted(maps.Keys(dues)) { // 1900 is sent before now, which it would not overtake
			s := continuing("p", code)
			s.Due, s.Data = dues[code], `{"名":"😀"}`
			r.send(s)
		}
		r.advance(2 * time.Hour)
		var got []string
		for _, trigger := range r.turn("p", model.Outcome{}).Triggers {
			got = append(got, trigger.Code+trigger.Data)
		}
		equal(t, "the triggers", got, []string{`1900{"名":"😀"}`, "now \xff\x00'\\" + `{"名":"😀"}`, `soon{"名":"😀"}`})
		r.due()
	})
}

func TestAFullMailboxRefusesTheSender(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		r.Config.Limits.Mailbox = 2
		r.asleep("p", "")
		message := model.Submission{Process: "p", Trigger: model.Trigger{Kind: model.KindMessage, Name: "paid"}}
		r.send(message)
		r.send(message)
		_, err := r.Submit(t.Context(), message)
		refused(t, err, store.MailboxFull)
		r.turn("p", model.Outcome{})
		r.send(message)
	})
}

func TestApplicationsInsertTheirOwnRows(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		const insert = "INSERT INTO bose_event (kind, process_id, script, subprocess_id, lock_id, code, data) VALUES "
		r.sql(insert + "('continue', 'odr_1', NULL, 'main', '', 'quantity=3', NULL)")
		r.sql("INSERT INTO bose_event (kind, process_id, script, code) VALUES ('start', 'odr_1', 'order.spl', 'item_id=123')")
		r.sql(insert + "('start', 'odr_1', 'order.spl', '', '', '', ''), ('timer', 'odr_1', '', '', '', '', '')")
		r.sql(insert + "(NULL, NULL, NULL, NULL, NULL, NULL, NULL)")
		r.sql(insert + "('continue', 'nobody', '', 'main', '', '', '')")
		r.sql(insert + "('continue', 'odr_1', '', '', '', '', ''), ('request', 'odr_1', '', '', '', '', '{')")
		r.sql(insert + "('start', '" + strings.Repeat("x", 300) + "', 'order', '', '', '', '')")

		_, err := r.Submit(t.Context(), starting("odr_1", "")) // no dispatcher has run, yet the row counts
		refused(t, err, store.IDInUse)
		c := r.due("odr_1")[0]
		equal(t, "the triggers", len(c.Triggers), 2)
		r.shows("SELECT SUBSTR(cause, 1, 24), incident FROM bose_event WHERE ACTIVATE_FG = 'E' ORDER BY event_id",
			`the id "odr_1" is in use|0`, `the kind is "timer": giv|0`, `the kind is "": give 'st|0`, `there is no process "nob|0`,
			"the subprocess id is emp|0", "the data is not JSON: un|0", `the process id "xxxxxxxx|0`)
	})
}

func TestAnInsertedStartOfAnUnknownScriptIsAnIncidentUntilItIsCompiled(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		r.sql("INSERT INTO bose_event (kind, process_id, script) VALUES ('start', 'p', 'later')")
		r.due()
		r.shows("SELECT status, ERROR_DUMP FROM bose_process", `error|no script "later" is registered: compile it, then retry`)
		_, err := repairs.Retry(t.Context(), r.Store, "p", model.Seen{}, nil, "")
		refused(t, err, store.UnknownScript)
		_, _, err = registry.Register(t.Context(), r.Store, "later.spl", "h", []byte("code"))
		r.ok(err)
		_, err = repairs.Retry(t.Context(), r.Store, "p", model.Seen{}, nil, "")
		r.ok(err)
		p := r.due("p")[0].Process
		equal(t, "the script", fmt.Sprint(p.Script, p.Version), "later.spl1")
	})
}

func TestAnyByteInTextComesBack(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		r.asleep("p", "")
		texts := []string{"a\x00b", "\xff%41\xe8\xaa", `\x41\\`, "\uFDD0%%41", "100%"}
		random := rand.New(rand.NewPCG(1, 2))
		pieces := []string{"\x00", "\xff", "%", "0", "\uFDD0", "\uFFFD", "語", "\xe8", `\`, "+"}
		for range 50 {
			text := ""
			for range 1 + random.IntN(6) {
				text += pieces[random.IntN(len(pieces))]
			}
			texts = append(texts, text)
		}
		for _, text := range texts {
			r.send(continuing("p", text))
		}
		c := r.due("p")[0]
		var got []string
		for _, trigger := range c.Triggers {
			got = append(got, trigger.Code)
		}
		equal(t, "the triggers' code", got, texts)

		settled := fates(c, model.Incident)[:1]
		settled[0].Dump = "it\x00broke"
		r.finish(c, model.Outcome{Settled: settled})
		r.shows("SELECT ERROR_DUMP FROM bose_process", "it\x00broke")
	})
}
