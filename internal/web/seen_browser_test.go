package web

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/locks"
)

// These steps share a browser, since starting one is most of their cost.
func TestAnActionInABrowserAppliesToWhatWasSeen(t *testing.T) {
	eachSite(t, func(_ *testing.T, s *site) {
		b := s.browser()
		b.open(401, "/")
		b.signIn(ops.RoleAdmin)
		b.unlockAfterTheHolderChanged()
		b.unlockOneOfTwoHolders()
		b.retryAllOfOneScript()
		b.typeBadDatesAndNumbers()
		b.tapAgainWhileTheReplyIsSlow()
	})
}

func (b *browser) holds(lock, want string) {
	b.Helper()
	locks, err := locks.List(b.Context(), b.Ops)
	b.check(err)
	var holders []string
	for _, l := range locks {
		for _, holder := range l.Holders {
			if l.ID == lock {
				holders = append(holders, holder.Process)
			}
		}
	}
	if got := strings.Join(holders, " "); got != want {
		b.Fatalf("%s is held by %q, not %q", lock, got, want)
	}
}

func (b *browser) unlockAfterTheHolderChanged() {
	b.compile("hold.spl", `function main() { flow_lock("stock"); flow_receive("go"); }`)
	for _, id := range []string{"A", "B", "C"} {
		b.start("hold", id, "", "")
		b.settle()
	}
	b.open(200, "/locks")
	b.do(click(".action summary"))
	b.send("A", "go", "")
	b.load(409, click(".panel button"))
	b.sees(".banner.bad", "The holder has changed")
	b.holds("stock", "B")
	b.load(200, click(".action summary"), click(".panel button"))
	b.holds("stock", "C")
}

func (b *browser) unlockOneOfTwoHolders() {
	b.compile("print.spl", `function main() { flow_lock("printers", slots: 2); flow_receive("go"); }`)
	for _, id := range []string{"P1", "P2"} {
		b.start("print", id, "", "")
		b.settle()
	}
	b.post("/locks/unlock?id=printers").is(400, "Choose the holder")
	b.open(200, "/locks?q=printers")
	b.until(`document.querySelectorAll(".panel [type=radio]:not(:checked)").length === 2`)
	b.load(200, click(".action summary"), click(".panel label:last-of-type"), click(".panel button"))
	b.holds("printers", "P1")
}

func (b *browser) retryAllOfOneScript() {
	b.compile("broken.spl", `function main() { panic "no"; }`)
	b.start("broken", "other", "", "")
	b.failedOrder("odr_1", "")
	b.failedOrder("odr_2", "")
	b.settle()
	b.open(200, "/processes?status=error")
	b.load(200, typeIn("#filter select", "b"))
	b.until(`document.querySelectorAll("#list tbody tr").length === 1`)

	// A choice that no script has acted on, as without JavaScript.
	b.eval(`document.querySelector("#filter select").value = "order.spl"`)
	b.load(200, click("#retry-all"))
	b.sees("#confirm button", "Retry these 2")
	b.load(200, click("#confirm button"))
	for id, want := range map[string]model.Status{"odr_1": model.Sleeping, "odr_2": model.Sleeping, "other": model.Errored} {
		if got := b.shown(id).Status; got != want {
			b.Errorf("%s is %s, not %s", id, got, want)
		}
	}
}

func (b *browser) typeBadDatesAndNumbers() {
	b.claim("exp_1", "sato")
	b.settle()
	for _, date := range []string{"04/31/2027", "01/15", "01/15/27"} {
		b.open(200, "/task?id=exp_1")
		b.load(400, typeIn("#field0", "0,500"), typeIn("#field2", date), click("button[value=Approve]"))
		b.sees("#field0-fault", "Write a number")
		b.sees("#field2-fault", "Write a date")
		b.until(`document.getElementById("field2").value === ` + quoted(date))
	}
	b.open(200, "/task?id=exp_1")
	b.eval(`document.querySelector(".picker input").focus()`)
	b.load(200, chromedp.KeyEvent("01152027"), typeIn("#field0", "1,500"), click("button[value=Approve]"))
	b.settle()
	if got := b.result("exp_1"); !strings.Contains(got, `"amount":1500,"pay_on":"2027-01-15"`) {
		b.Errorf("the result is %s", got)
	}
}

func (b *browser) tapAgainWhileTheReplyIsSlow() {
	b.claim("exp_2", "sato")
	b.settle()
	console, err := url.Parse(b.url)
	b.check(err)
	proxy := httputil.NewSingleHostReverseProxy(console)
	var answers atomic.Int32
	slow := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost || answers.Add(1) > 1 {
			proxy.ServeHTTP(w, r)
			return
		}
		proxy.ServeHTTP(httptest.NewRecorder(), r)
		w.WriteHeader(http.StatusNoContent) // the page stays as it is, as while a reply is on its way
	}))
	defer slow.Close()
	b.load(200, chromedp.Navigate(slow.URL+"/task?id=exp_2"))
	b.do(typeIn("#field0", "4200"), click("button[value=Approve]"))
	b.until(`performance.now() - document.getElementById("answer").sentAt > 4000`)
	b.load(200, click("button[value=Approve]"))
	b.sees("#notice", "Your answer was recorded.")
	if n := answers.Load(); n != 2 {
		b.Errorf("the answer was sent %d times", n)
	}
}
