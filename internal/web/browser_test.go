package web

import (
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/tokens"
	"github.com/bose-workflow/bose/internal/ops/triggers"
	"github.com/bose-workflow/bose/internal/testkit"
)

func TestAnOperatorRepairsAnIncidentAndWatchesTheOrderFinish(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	b := s.browser()
	s.home.InstallPainter()
	s.order("odr_1", "")
	s.failedOrder("odr_2", "")
	s.settle()
	s.dispatch()

	b.open(401, "/")
	b.signIn(ops.RoleAdmin)
	b.load(200, click(".alarm a.id"))
	b.sees("h1", "odr_2")
	b.sees(".incident", "ivision by zero")
	b.sees(".line.failed", "order.quantity / parcels")
	b.sees(".line.waiting", `flow_receive("paid")`)
	picture := func() string {
		b.until(`document.querySelector("#picture img").naturalHeight > 100`)
		return s.get(b.eval(`document.querySelector("#picture img").getAttribute("src")`)).is(200).body
	}
	if drawn := picture(); !strings.Contains(drawn, "ivision by zero") || strings.Contains(drawn, "Pack 3 parcels") {
		t.Fatalf("the picture is not that of the incident:\n%s", drawn)
	}

	b.load(200, click("#retry"))
	b.sees("#notice", "Queued to run again.")
	b.sees("#log", "hanako")
	b.sees(".incident", "ivision by zero")
	b.do(click("#recode summary"))
	b.eval(`document.getElementById("recode-code").select()`)
	b.do(typeIn("#recode-code", "parcels = 3;"))
	b.load(200, click("#recode button"))
	b.sees("#log", "Pack 3 parcels")
	b.until(`!document.querySelector(".incident")`)

	// The rest happens with nobody touching the page.
	b.eval(`window.watched = document.querySelector("#picture img").src`)
	s.check(testkit.ErrorOf(triggers.Send(t.Context(), s.Ops, "odr_2", "paid", model.Submission{Trigger: model.Trigger{Data: `{"receipt": "R-7"}`}})))
	b.sees("#title", "done")
	b.sees(".result", "R-7")
	b.until(`window.watched !== undefined && document.querySelector("#picture img").src.endsWith("done") && !window.watched.endsWith("done")`)
	if drawn := picture(); !strings.Contains(drawn, "Ship") {
		t.Errorf("the picture lacks the last step:\n%s", drawn)
	}

	s.check(tokens.Remove(t.Context(), s.Ops, names[ops.RoleAdmin]))
	b.do(chromedp.WaitVisible(chromedp.CSS("#token")))
}

func TestAnApproverAnswersOnAPhoneByKeyboardWithoutJavaScript(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	b := s.browser()
	s.claim("exp_1", "sato")
	s.settle()
	b.emulate(360, "en", "light")
	b.turnScriptsOff()

	b.open(401, "/")
	b.signIn(ops.RoleAssignee)
	tabTo := func(selector string) {
		t.Helper()
		for range 30 {
			if b.eval("document.activeElement.matches("+quoted(selector)+")") == "true" {
				return
			}
			b.do(chromedp.KeyEvent(kb.Tab))
		}
		t.Fatalf("the keyboard does not reach %s", selector)
	}
	tabTo(`a[href^="/task"]`)
	b.load(200, chromedp.KeyEvent(kb.Enter))
	b.sees(".outline", "Suzuki Ichiro")

	// Enter in a field chooses nothing.
	tabTo("#field0")
	b.do(chromedp.KeyEvent("lots" + kb.Enter))
	tabTo("#field3")
	b.do(chromedp.KeyEvent("Once only."))
	tabTo("#field4")
	b.do(chromedp.KeyEvent(" "))
	tabTo("button[value=Reject]")
	b.load(400, chromedp.KeyEvent(kb.Enter))
	b.sees("#field0-fault", "Write a number")
	b.until(`document.activeElement.id === "field0"`)
	b.do(chromedp.KeyEvent(kb.End + strings.Repeat(kb.Backspace, 4) + "4200"))
	tabTo("button[value=Reject]")
	b.load(200, chromedp.KeyEvent(kb.Enter))
	b.sees("#notice", "Your answer was recorded.")

	s.settle()
	got := s.result("exp_1")
	for _, want := range []string{`"choice":"Reject"`, `"amount":4200`, `"comment":"Once only."`, `"receipts":true`, `"by":"sato"`} {
		if !strings.Contains(got, want) {
			t.Errorf("the result %s lacks %s", got, want)
		}
	}
}
