package web

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/repairs"
	"github.com/bose-workflow/bose/internal/ops/schedules"
	"github.com/bose-workflow/bose/internal/ops/tasks"
	"github.com/bose-workflow/bose/internal/ops/triggers"
	"github.com/bose-workflow/bose/internal/testkit"
	"github.com/bose-workflow/bose/internal/testkit/inproc"
)

var screenshots = flag.String("screenshots", "", "the folder for a picture of every page, wide and narrow, in both languages")

// stockShop gives every page something to show.
func (s *site) stockShop() {
	ctx := s.Context()
	for _, id := range []string{"odr_20417", "odr_20418", "odr_20419"} {
		s.order(id, "")
		s.count(id, "parcels = 3;")
	}
	s.check(testkit.ErrorOf(triggers.Send(ctx, s.Ops, "odr_20417", "paid", model.Submission{Trigger: model.Trigger{Data: `{"receipt": "R-88213"}`}})))
	s.claim("exp_311", "sato")
	s.claim("exp_312", "sato")
	s.start("expense", "経費_313", "", `{"title": "展示会用モニターの購入 86,900 円", "approver": "", "details": "来月の展示会で使う 43 型モニター 1 台です。\n見積書は共有フォルダーにあります。"}`)
	s.stockOffice()
	s.failedOrder("odr_20420", "")
	s.stockShipping()
	s.settle()
	s.compile("order.spl", s.script("order.spl")+"\n// Parcels go by rail from April.\n")
	s.failedOrder("odr_20421", "stock:green-tea")
	s.settle()
	s.check(testkit.ErrorOf(repairs.SetPaused(ctx, s.Ops, "odr_20418", model.Seen{}, true, "hanako")))
	s.order("odr_20422", "stock:green-tea")
	s.order("odr_20423", "stock:matcha")
	s.check(testkit.ErrorOf(repairs.Cancel(ctx, s.Ops, "odr_20419", model.Seen{}, true, "hanako")))
	s.check(testkit.ErrorOf(tasks.Answer(ctx, s.Ops, "exp_311", tasks.Reply{
		Choice: "Approve", Hand: tasks.Hand{By: "sato"}, Values: map[string]json.RawMessage{"amount": []byte("48200"), "account": []byte(`"Travel"`), "receipts": []byte("true")},
	})))
	s.check(testkit.ErrorOf(schedules.Add(ctx, s.Ops, schedules.Definition{Name: "standing-order", Script: "order", When: "0 9 29 2 *", Calendar: "jp"})))
	s.check(testkit.ErrorOf(schedules.Add(ctx, s.Ops, schedules.Definition{Name: "monthly-claims", Script: "expense", When: "0 18 25 * *"})))
	s.check(testkit.ErrorOf(schedules.Pause(ctx, s.Ops, "monthly-claims", "")))
	inproc.KeepDeliveries(s.home.T, s.Ops, "odr_20500")
	s.compile("batch.spl", `function main() { flow_start_process("order", id: "odr_20424"); flow_sleep(); }`)
	s.start("batch", "batch_7", "", "")
	s.settle()
}

var shopPages = []struct {
	name, path string
	status     int
	then       string // what to click
}{
	{"overview", "/", 200, ""},
	{"processes", "/processes", 200, ""},
	{"processes-ticked", "/processes?tag=customer%3DAcme", 200, ".pick"},
	{"incidents", "/incidents", 200, ""},
	{"picture", "/process/picture?id=odr_20421", 200, ""},
	{"value", "/process/value?id=ship_4&name=order", 200, ""},
	{"script-counts", "/script?name=ship.spl", 200, ""},
	{"retry-all", "/processes/retry", 200, ""},
	{"cancel-all", "/processes/bulk?do=cancel", 200, ""},
	{"upgrade", "/processes/upgrade?script=order.spl", 200, ""},
	{"process", "/process?id=odr_20421", 200, ""},
	{"process-action", "/process?id=odr_20418", 200, "#continue summary"},
	{"process-move", "/process?id=odr_20421", 200, "#move summary"},
	{"process-data", "/process?id=odr_20421", 200, "#redata summary"},
	{"preview", "/process/preview?id=odr_20421", 200, ""},
	{"preview-task", "/process/preview?id=exp_312", 200, ""},
	{"process-done", "/process?id=odr_20417", 200, ""},
	{"scripts", "/scripts", 200, ""},
	{"script", "/script?name=order.spl", 200, ""},
	{"locks", "/locks", 200, ""},
	{"queues", "/queues", 200, ""},
	{"process-job", "/process?id=job_6", 200, ""},
	{"schedules", "/schedules", 200, ""},
	{"webhooks", "/webhooks?delivery=" + inproc.StrayDelivery, 200, ""},
	{"alerts", "/alerts", 200, ""},
	{"parent", "/process?id=batch_7", 200, ""},
	{"inbox", "/inbox", 200, ""},
	{"task", "/task?id=exp_312", 200, ""},
	{"task-fault", "/task?id=exp_312", 200, "button[value=Approve]"},
	{"task-answered", "/task?id=exp_311", 200, ""},
	{"inbox-mine", "/inbox?show=mine", 200, ""},
	{"task-group", "/task?id=monitor", 200, "#reassign summary"},
	{"task-deputy", "/task?id=training", 200, ""},
	{"task-barred", "/task?id=own-claim", 200, ""},
	{"task-gone", "/task?id=exp_3", 404, ""},
	{"audit", "/audit?action=task", 200, ".audited summary"},
	{"account", "/account", 200, ""},
	{"people", "/people", 200, "#add-token summary"},
	{"user", "/user?name=suzuki", 200, ""},
	{"group", "/group?name=finance", 200, ""},
	{"problem", "/process?id=odr_2042", 404, ""},
	{"sign-in", "/sign-in", 200, ""},
}

// Without -screenshots it looks at the narrowest case only.
func TestEveryPageFitsItsScreen(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	b := s.browser()
	s.stockShop()
	s.stockQueues()
	s.stockAlerts()
	s.dispatch()
	b.open(401, "/")
	b.signIn(ops.RoleAdmin)
	type screen struct {
		width            int64
		language, scheme string
	}
	screens := []screen{{360, "ja", "light"}}
	if *screenshots != "" {
		s.home.InstallPainter()
		screens = append(screens, screen{360, "en", "dark"}, screen{1360, "en", "light"}, screen{1360, "ja", "dark"})
	}
	for _, screen := range screens {
		b.emulate(screen.width, screen.language, screen.scheme)
		for _, page := range shopPages {
			b.open(page.status, page.path)
			if page.name == "task-fault" {
				b.load(400, click(page.then))
			} else if page.then != "" {
				b.do(click(page.then))
			}
			if got, want := b.eval("[document.documentElement.scrollWidth, document.documentElement.lang]"), fmt.Sprint(screen.width, ",", screen.language); got != want {
				t.Errorf("%s has the width and language %s, not %s", page.name, got, want)
			}
			if *screenshots != "" {
				picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
				s.check(err)
				s.check(os.WriteFile(filepath.Join(*screenshots, fmt.Sprintf("%d-%s-%s.png", screen.width, screen.language, page.name)), picture, 0o644))
			}
		}
	}
}
