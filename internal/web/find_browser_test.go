package web

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/bose-workflow/bose/internal/dispatch"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/repairs"
	"github.com/bose-workflow/bose/internal/ops/schedules"
	"github.com/bose-workflow/bose/internal/ops/tasks"
	"github.com/bose-workflow/bose/internal/ops/triggers"
	"github.com/bose-workflow/bose/internal/testkit"
	"github.com/bose-workflow/bose/internal/testkit/inproc"
	"github.com/bose-workflow/bose/internal/web/frame"
	"github.com/bose-workflow/bose/internal/web/words"
)

const shipping = `var order;
function main() {
	order = flow_get_resume_data();
	flow_tag("customer", order.buyer);
	flow_checkpoint();
	if (order.stock < 1) panic "no stock for ${order.number}";
	flow_receive("paid", until: "2100/01/01 09:00:00");
}`

func (s *site) ship(id, number, buyer string, stock int) {
	s.start("ship", id, "", fmt.Sprintf(`{"number": %q, "buyer": %q, "stock": %d, "note": "%sthe end"}`, number, buyer, stock, strings.Repeat("word ", 100)))
}

// stockShipping gives tags, groups of incidents and counts at lines something to show.
func (s *site) stockShipping() {
	s.compile("ship.spl", shipping)
	for i := range 5 {
		s.ship(fmt.Sprint("ship_", i), fmt.Sprint("A-104", i), []string{"Acme", "山田商店"}[i%2], i-2)
	}
}

// These steps share a browser, since starting one is most of their cost.
func TestFindingAndRepairingInABrowser(t *testing.T) {
	eachSite(t, func(_ *testing.T, s *site) {
		b := s.browser()
		s.home.InstallPainter()
		b.inZone("Asia/Tokyo")
		b.open(401, "/")
		b.signIn(ops.RoleAdmin)
		s.stockShipping()
		s.settle()
		b.findAnOrder()
		b.typeWrongNames()
		b.repairAGroupAndASelection()
		b.retryWithOtherCode()
		b.upgradeToMovedLines()
		b.openWhatIsCutShort()
		b.seeADeadlockAndClearAFailure()
		b.readASchedule()
		b.cancelDuringACall()
	})
}

func (b *browser) inZone(zone string) {
	b.check(testkit.ErrorOf(chromedp.Call(b.ctx, emulation.SetTimezoneOverride, emulation.SetTimezoneOverrideParams{TimezoneID: zone})))
}

func (b *browser) lists(ids string) {
	b.Helper()
	b.until(`[...document.querySelectorAll("#list a.id")].map(a => a.innerText).join(" ") === ` + quoted(ids))
}

func (b *browser) lacks(selector string) {
	b.Helper()
	b.until(`![...document.querySelectorAll(` + quoted(selector) + `)].some(e => e.checkVisibility())`)
}

func (b *browser) findAnOrder() {
	b.open(200, "/processes")
	b.sees("#health", "No dispatcher is running")
	b.load(200, typeIn("#filter [name=q]", "a-1044\r"))
	b.lists("ship_4")
	b.load(200, click(".tags a"))
	b.lists("ship_4 ship_2 ship_0")
	b.load(200, click("#list a.id"))
	b.sees("#start-data", `"number": "A-1044"`)
	b.load(200, click(".variables a.whole"))
	b.sees("#value", "word the end")
	b.open(200, "/script?name=ship")
	b.sees(".line.failed", "3 failed")
	b.load(200, click(".line.waiting:has(a[href*='%3A7']) a"))
	b.lists("ship_4 ship_3")
	b.open(200, "/processes?last=2001-01-01")
	b.lists("")
}

func (b *browser) typeWrongNames() {
	b.open(200, "/process?id=ship_4")
	b.do(click("#continue summary"))
	b.eval(`document.getElementById("continue-subprocess").select()`)
	b.do(typeIn("#continue-subprocess", "mian"), click("h1"))
	b.load(409, click("#continue button")) // the click outside has left the panel open
	b.sees("#continue-subprocess-fault", "Try: main")
	b.until(`location.pathname === "/process"`)
	b.open(200, "/process/continue?id=ship_4")
	b.do(click("#send summary"))
	b.until(`document.querySelector("#send-name-offers option").value === "paid"`)
	b.eval(`document.getElementById("send-name").value = "paid "`)
	b.load(200, click("#send button"))
	b.settle()
	b.sees("#title", "done")
}

func (b *browser) repairAGroupAndASelection() {
	b.failedOrder("odr_1", "")
	b.settle()
	b.open(200, "/incidents")
	b.sees(".groups tbody tr:first-child", "no stock for ...")
	b.load(200, click(".groups a.retry"))
	b.sees(".title", "ship.spl")
	b.sees("#confirm button", "Retry these 3")
	b.load(200, click("#confirm button"))
	if got := b.shown("odr_1").Status; got != model.Errored || b.shown("ship_0").Status == model.Errored {
		b.Fatalf("the group was not retried alone: the other is %s", got)
	}
	b.settle()
	b.open(200, "/processes?status=error")
	b.load(200, click(".pick[value=ship_1]"), click(".pick[value=ship_2]"), click("#cancel-all"))
	b.sees("#confirm button", "Cancel these 2")
	b.load(200, click("[name=force]"), click("#confirm button"))
	b.lists("odr_1 ship_0")
}

func (b *browser) retryWithOtherCode() {
	b.open(200, "/process?id=ship_0") // it failed after a checkpoint
	b.lacks("#recode")
	b.sees(".incident pre", "A-1040")
	b.sees("#as-of", "from the last wait")
	b.load(200, click("#retry"))
	b.sees("#notice", "Queued to run again.")
	b.settle()
	b.sees("#again", "failed again")
	b.lacks("#notice")

	b.open(200, "/process?id=odr_1")
	b.do(click("#recode summary"))
	b.eval(`document.getElementById("recode-code").value = "parcels=(3"`)
	b.load(400, click("#recode button"))
	b.sees("#recode-code-fault", "does not compile")
}

func (b *browser) upgradeToMovedLines() {
	b.compile("ship.spl", "// Two lines\n// more.\n"+shipping)
	b.open(200, "/process?id=ship_3")
	b.load(200, click("#upgrade summary"), click("#upgrade button"))
	b.sees(".line.waiting", `flow_receive("paid"`)
	b.sees(".line.waiting i", "9")
	b.sees(".subprocess", "ship.spl:9")
	b.load(200, click("#closeup"))
	b.until(`document.querySelector(".closeup img").naturalWidth > 0`)
	b.do(click("#zoom-200"))
	b.until(`(i => i.getBoundingClientRect().width > 1.9 * i.naturalWidth)(document.querySelector(".closeup img"))`)
	b.load(200, click("#unfold"))
}

func (b *browser) openWhatIsCutShort() {
	b.compile("wide.spl", `function main() { flow_lock("door"); for (var i = 0; i < 60; i++) flow_fork_subprocess("flow_lock('door');"); flow_sleep(); }`)
	b.start("wide", "wide", "", "")
	b.settle()
	b.open(200, "/process?id=wide")
	b.load(200, click("#more-subprocesses"))
	b.until(`document.querySelectorAll(".subprocess").length === 61`)
	b.open(200, "/locks")
	b.load(200, click("a.more"))
	b.until(`document.querySelectorAll(".party").length === 61`)
}

func (b *browser) seeADeadlockAndClearAFailure() {
	b.compile("cross.spl", `function main() { var l = flow_get_resume_data(); flow_lock(l[0]); flow_receive("go"); flow_lock(l[1]); }`)
	b.start("cross", "ab", "", `["a", "b"]`)
	b.start("cross", "ba", "", `["b", "a"]`)
	b.settle()
	b.send("ab", "go", "")
	b.send("ba", "go", "")
	b.check(testkit.ErrorOf(triggers.AwaitedRequest(b.Context(), b.Ops, "ab", model.Submission{Trigger: model.Trigger{Code: `panic "no";`}})))
	b.settle()
	for _, path := range []string{"/process?id=ab", "/"} {
		b.open(200, path)
		b.sees("#deadlock", "a")
	}
	b.load(200, click("#clear summary"), click("#clear button"))
	b.lacks("#clear")
}

func (b *browser) readASchedule() {
	b.compile("broken.spl", `function main() { panic "no"; }`)
	added, err := schedules.Add(b.Context(), b.Ops, schedules.Definition{Name: "morning", Script: "broken", When: "0 9 * * *", Calendar: "jp"})
	b.check(err)
	inproc.Settle(b, b.Settings, dispatch.Options{Now: func() time.Time { return added.Next }})
	b.open(200, "/schedules")
	b.sees("#list", "09:00:00 JST")
	b.sees("#list .status", "held")
	b.sees("#list p.fault", "morning-")
	b.inZone("America/Phoenix")
	b.open(200, "/schedules")
	b.sees("#list", "17:00:00 MST")
	b.sees("#zone", "America/Phoenix")
	b.load(200, click("a.runs"))
	b.until(`document.querySelectorAll("#list a.id").length === 1`)

	b.compile("ask.spl", `function main() { flow_task("Sign", until: "2100/01/01 09:00:00"); }`)
	b.start("ask", "ask", "", "")
	b.settle()
	open, err := tasks.List(b.Context(), b.Ops, tasks.Filter{}, "", 1)
	b.check(err)
	b.open(200, frame.Link("/task", "id", open.Tasks[0].ID))
	b.sees("main", "2099/12/31 17:00:00 MST")
}

func (b *browser) cancelDuringACall() {
	gate := filepath.Join(b.TempDir(), "gate")
	b.compile("slow.spl", `function main() { flow_run(["sh", "-c", flow_get_resume_data()]); }`)
	b.start("slow", "slow", "", quoted(fmt.Sprintf("touch '%[1]s.begun'; until test -e '%[1]s'; do sleep 0.1; done", gate)))
	b.dispatch()
	b.open(200, "/process?id=slow")
	for tick := time.Tick(50 * time.Millisecond); testkit.ErrorOf(os.Stat(gate+".begun")) != nil; <-tick {
		b.check(b.ctx.Err())
	}
	b.load(200, click("#cancel summary"), click("#cancel button"))
	b.sees(".subprocess", "being cancelled")
	b.sees("#title", "being cancelled")
	b.lacks("#cancel")
	b.open(200, "/processes?q=slow")
	b.sees("#list .status", "being cancelled")
	b.check(os.WriteFile(gate, nil, 0o600))
	b.lacks("#list .cancelling")
}

func TestAViewerFindsByTagButNotByStartData(t *testing.T) {
	eachSite(t, func(_ *testing.T, s *site) {
		s.stockShipping()
		s.settle()
		viewer := func(path string) reply { return s.ask(ops.RoleViewer, "GET", path, nil).is(200) }
		viewer("/processes?q=ACME").is(200, "ship_4")
		viewer("/processes?q=A-1044").lacks("ship_4")
		viewer("/process?id=ship_4").lacks("A-1044")
		s.limit(ops.RoleOperator, "ship*")
		s.ask(ops.RoleOperator, "GET", "/processes?q=A-1044", nil).is(200, "ship_4")
	})
}

func TestARepairOfAGroupTakesNoMoreThanWasCounted(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.stockShipping()
	s.settle()
	s.check(testkit.ErrorOf(repairs.Retry(s.Context(), s.Ops, "ship_0", model.Seen{}, nil, "")))
	s.compile("ship.spl", shipping+"\n// A second version.\n")
	form := s.get("/processes/upgrade?status=error&failed_at=ship.spl:6").is(200, "Upgrade these 2").action("/processes/upgrade")
	s.settle()
	s.refuses("More processes match", form, "really", "1")
}

func TestRefusalsAreToldInJapanese(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.order("odr_1", "")
	for path, want := range map[string]string{
		"/process?id=odr_2": `プロセス "odr_2" は存在しません。もしかして: "odr_1"`, "/process": "ID または名前が空です", "/script?name=x": "登録されていません",
		"/script?name=order&version=9": "バージョン 9", "/processes?status=x": "状態", "/processes?cursor=x": "ページの位置", "/processes?tag=x": "タグではありません",
		"/process?id=" + url.QueryEscape("a\x01"): "制御文字",
	} {
		got := s.get(path, "Accept-Language", "ja")
		got.is(max(400, got.status), want).lacks("英語")
	}
	var source strings.Builder
	for _, pattern := range []string{"../model/*.go", "../store/*.go", "../store/*/*.go", "../ops/*.go", "../ops/*/*.go"} {
		paths, _ := filepath.Glob(pattern)
		for _, path := range paths {
			text, err := os.ReadFile(path)
			s.check(err)
			source.Write(text)
		}
	}
	for _, refusal := range words.JapaneseRefusals {
		if !strings.Contains(source.String(), `"`+refusal[0]) {
			t.Errorf("no refusal starts with %q", refusal[0])
		}
	}
}
