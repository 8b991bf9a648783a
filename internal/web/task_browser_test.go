package web

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/golang-jwt/jwt/v5"
	"github.com/oauth2-proxy/mockoidc"

	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/people"
	"github.com/bose-workflow/bose/internal/testkit"
)

// stockOffice adds people, and a task of each kind.
func (s *site) stockOffice() {
	ctx := s.Context()
	contact := people.ContactChanges{Mail: new("suzuki@example.com"), Language: new("ja")}
	s.check(testkit.ErrorOf(people.AddUser(ctx, s.Ops, "suzuki", people.UserChanges{ContactChanges: contact})))
	s.check(testkit.ErrorOf(people.AddGroup(ctx, s.Ops, "finance", people.GroupChanges{Scripts: []string{"expense*", "ask"}, Add: []string{"sato", "suzuki", "hanako"}})))
	s.check(testkit.ErrorOf(people.SetAway(ctx, s.Ops, "suzuki", people.Absence{Deputy: "hanako", Until: "+1 week"})))
	s.compile("ask.spl", `function main() {
		var asked = flow_get_resume_data(), options = asked.options;
		return flow_task(asked.title, id: flow_get_process_id(), %options, choices: ["Approve", "Reject"], fields: [[name: "reason", label: "Reason", required: ["Reject"]]]);
	}`)
	s.start("ask", "monitor", "", `{"title": "A monitor for the trade fair, 86,900 yen", "options": {"group": "finance", "priority": "urgent", "not_by": "ito", "until": "+1 day",
		"remind": "now", "details": "See the quote (https://files.example/q?id=7&v=2). javascript:void(0) is text."}}`)
	s.start("ask", "training", "", `{"title": "Forklift training, 32,000 yen", "options": {"assignee": "suzuki", "until": "+5 days"}}`)
	s.start("ask", "own-claim", "", `{"title": "Taxi, 4,200 yen", "options": {"assignee": "hanako", "not_by": "hanako"}}`)
	s.start("ask", "mistyped", "", `{"title": "Books, 9,800 yen", "options": {"assignee": "suzki"}}`)
}

// These steps share a browser, since starting one is most of their cost.
func TestTasksInABrowser(t *testing.T) {
	eachSite(t, func(_ *testing.T, s *site) {
		provider := s.withProvider()
		s.stockOffice()
		s.settle()
		b := s.browser()
		b.open(401, "/")
		b.do(click("details summary"))
		b.signIn(ops.RoleAdmin)
		b.reassignWhatNobodyCanAnswer()
		b.reassignATaskThatWasAskedAgain()
		b.load(200, click(".account button"))
		b.answerAsADeputyAfterASignOutElsewhere(provider)
		b.approveATaskThatWasJustReassigned()
		b.claimATaskAndRejectIt()
		b.keepThePlaceInALongInbox()
	})
}

func (b *browser) reassignWhatNobodyCanAnswer() {
	b.sees("#stranded tr", "There is no user, token or group")
	b.sees("#stranded tr", "They rule out everybody")
	b.load(200, click(`#stranded a[href*=suzki]`))
	b.load(200, click(".tasks a"))
	b.until(`[...document.getElementById("candidates").options].map(o => o.value).join() === "hanako,sato,suzuki"`)
	b.load(400, click("#reassign summary"), typeIn("#reassign-assignee", "suzk\r"))
	b.sees("#reassign-assignee-fault", "Nobody of that name")
	b.sees(".facts", "suzki")
	b.load(200, chromedp.Reload())
	b.load(200, click("#reassign summary"), typeIn("#reassign-assignee", "suzuki \r"))
	b.sees(".facts", "suzuki")
}

func (b *browser) reassignATaskThatWasAskedAgain() {
	b.compile("again.spl", `function main() { for (;;) flow_task("Pay?", id: "pay", assignee: "sato", choices: ["yes"]); }`)
	b.start("again", "again", "", "")
	b.settle()
	b.open(200, "/task?id=pay")
	b.do(click("#reassign summary"), typeIn("#reassign-assignee", "hanako"))
	b.ask(ops.RoleAssignee, "POST", "/task/answer?id=pay", values("choice", "yes")).is(303)
	b.settle()
	b.load(409, click("#to-person button"))
	b.sees("#closed", "sato answered this task")
	b.get("/task?id=pay").is(200, `name="from" value="sato"`)
}

func (b *browser) answerAsADeputyAfterASignOutElsewhere(provider *mockoidc.MockOIDC) {
	signIn := func() {
		provider.QueueUser(accountOf("kato", jwt.MapClaims{"groups": "finance"}))
		b.load(200, click("#provider"))
	}
	signIn()
	b.post("/user/away?name=suzuki", "deputy", "kato").is(303)
	b.open(200, "/task?id=training")
	b.sees("#deputy", "as the deputy of suzuki")
	b.do(typeIn("#field0", "Half typed"))

	ctx, closeTab := chromedp.NewContext(b.ctx)
	b.check(chromedp.Do(ctx, chromedp.EmulateViewport(1360, 900)))
	other := &browser{b.site, ctx}
	other.open(200, "/inbox")
	other.load(200, click(".account button"))
	closeTab()
	b.do(chromedp.WaitVisible(chromedp.CSS("#provider")))
	b.until(`!document.body.innerText.includes("Forklift")`)

	signIn()
	b.sees("h1", "Forklift")
	b.load(200, click("button[value=Approve]"))
	b.settle()
	if got := b.result("training"); !strings.Contains(got, `{"reason":"Half typed"},"by":"kato","on_behalf_of":"suzuki"`) {
		b.Errorf("the result is %s", got)
	}
	b.load(200, click(`.tabs a[href*=answered]`))
	b.sees(".tasks a", "kato for suzuki")
}

func (b *browser) approveATaskThatWasJustReassigned() {
	b.claim("exp_1", "kato")
	b.claim("exp_2", "kato")
	b.settle()
	b.emulate(1360, "ja", "light")
	defer b.emulate(1360, "en", "light")
	b.open(200, "/task?id=exp_1")
	b.do(typeIn("#field0", "4200"), typeIn("#field3", "As agreed on Monday."))
	b.post("/task/reassign?id=exp_1", "assignee", "sato").is(303)
	b.load(409, click("button[value=Approve]"))
	b.sees("#closed", "担当者が変更されました。現在の担当者： sato")
	b.sees("#typed", "As agreed on Monday.")
	b.until(`!/exp_2|Suzuki Ichiro/.test(document.body.innerText)`)
	b.get("/task?id=exp_1").is(200, `id="answer"`)
}

func (b *browser) claimATaskAndRejectIt() {
	b.open(200, "/inbox")
	b.sees(".tasks a:first-child", "Urgent")
	b.sees(".tasks a:first-child", "Reminder")
	b.load(200, click(".tasks a"))
	b.until(`[...document.querySelectorAll(".outline a")].map(a => a.href).join() === "https://files.example/q?id=7&v=2"`)
	b.load(200, click("#claim button"))
	b.ask(ops.RoleAssignee, "GET", "/inbox", nil).is(200).lacks("id=monitor")
	b.ask(ops.RoleAssignee, "POST", "/task/answer?id=monitor", values("choice", "Approve", "field0", "Mine")).is(409, "kato has claimed this task", "Mine")
	b.load(400, click("button[value=Reject]"))
	b.sees("#field0-fault", "Fill this in.")
	b.load(200, typeIn("#field0", "Too dear."), click("button[value=Reject]"))
	b.sees("#notice", "recorded")
}

func (b *browser) keepThePlaceInALongInbox() {
	for i := range 75 {
		b.start("ask", fmt.Sprint("tea", i), "", fmt.Sprintf(`{"title": "Tea no. %d", "options": {"group": "finance", "priority": %d}}`, i, -i))
	}
	b.settle()
	b.load(200, typeIn("#sieve [name=q]", "TEA\r"))
	b.sees("h1 .count", "75")
	b.load(200, typeIn("#sieve [name=whose]", "G"))
	b.load(200, click("a[rel=next]"))
	b.load(200, click(".tasks a:nth-child(15)"))
	b.sees("h1", "Tea no. 64")
	b.load(200, click("button[value=Approve]"))
	b.sees("h1 .count", "74")
	b.until(`document.querySelector("#sieve [name=q]").value + document.querySelector("#sieve [name=whose]").value === "TEAgroup:finance"`)
	b.sees(".tasks a:nth-child(15)", "Tea no. 65")
	b.until(`[".tasks a:nth-child(15)", "#notice"].map(s => document.querySelector(s).getBoundingClientRect()).every(r => r.top >= 0 && r.bottom <= innerHeight)`)
}

func TestThePagesOfPeopleSayWhatIsWrongAndKeepWhatWasTyped(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.stockOffice()
	s.post("/user", "name", "kato", "mail", "kato", "groups", "finance").is(400, `value="finance" checked`).marks("user-mail")
	s.post("/user", "name", "suzuki").is(409).marks("user-name")
	s.post("/group", "name", "root", "role", "admin", "scripts", "order").is(400, `value="admin" selected`).marks("group-scripts")
	s.post("/people", "name", "shop2", "role", "client", "expires", "yesterday").is(400).marks("people-expires")
	s.post("/people", "name", "shop2", "role", "client", "expires", "90d").is(200, `class="secret">bose_`)
	s.post("/account", "deputy", "sato", "from", "2998-01-02", "until", "2998-01-01").is(400, `value="sato" selected`).marks("away-until")
	s.post("/user/away?name=suzuki", "deputy", "shop").is(400).marks("away-deputy")

	user, group := s.get("/user?name=suzuki").action("/user"), s.get("/group?name=finance").action("/group")
	s.post(user, "mail", "suzuki@example.com").is(303)
	s.refuses("edited this since you saw it", user, "groups", "finance").lacks(`value="finance" checked`)
	s.post(group, "role", "viewer").is(303)
	s.refuses("edited this since you saw it", group, "role", "assignee")
}
