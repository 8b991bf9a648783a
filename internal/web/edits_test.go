package web

import "testing"

// failedBooking starts a process whose transaction fails.
func (s *site) failedBooking(id string) {
	s.compile("book.spl", `function main() { flow_transaction([["SELECT * FROM no_such_table"]]); }`)
	s.start("book", id, "", "")
}

func TestAProcessIsPreviewedCorrectedSetAndMoved(t *testing.T) {
	eachSite(t, func(t *testing.T, s *site) {
		s.compile("share.spl", `function main() {
			var each = 60 / flow_get_resume_data();
			each += flow_transaction([["SELECT * FROM no_such_table"]])[0].changes;
			var fee = flow_receive("fee");
			return each + fee;
		}`)
		action := func(name string) string { return s.get("/process?id=p").action("/process/" + name) }
		s.start("share", "p", "", "0")
		s.settle()
		s.get("/process?id=p").lacks("/process/result")
		s.post(action("redata"), "json", "{oops").is(400, "not JSON", "{oops</textarea>")
		s.post(action("redata"), "json", "2").is(303)
		s.settle()
		s.get("/process/preview?id=p").is(200, "what a retry would do", "To see more, give a reply for:")
		s.post("/process/preview?id=p", "replies", `[{"changes": 1}]`, "messages", "fee=4\r\n").is(200, "<code>35</code>")
		s.post("/process/preview?id=p", "replies", `<b>`).is(400, "reply 1", "not JSON", "<b></textarea>")
		s.get("/process?id=p").lacks("/process/redata")
		s.post(action("result"), "json", `[{"changes": 1}]`).is(303)
		s.settle()
		s.get("/process/preview?id=p", "Accept-Language", "ja").is(200, "メッセージ fee 待ち")

		s.post(action("set"), "values", "each=lots").is(400, "not JSON")
		s.post(action("set"), "values", "each = 100\r\n\r\n").is(303)
		move := action("move")
		s.refuses("fee has no value", move, "line", "5")
		s.post(move, "line", "5", "values", "fee=7").is(303)
		s.refuses("has left the wait that you saw", move, "line", "2") // a second click
		s.settle()
		if got := s.result("p"); got != "107" {
			t.Errorf("the result is %s", got)
		}
	})
}
