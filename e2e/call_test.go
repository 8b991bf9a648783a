package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

// A shop is a service for flows to call. It keeps the requests that it has read.
type shop struct {
	*httptest.Server
	mu       sync.Mutex
	requests []*http.Request
	mended   bool
}

// newShop starts a service whose paths say how it answers:
//
//	/refuse/N/...  status N, until it is mended
//	/hang-up       closes the connection after reading the request
//	/silent        never answers
//	/move?to=URL   redirects
//
// Any other gives two cookies, and the request's target and Content-Type.
func newShop(t *testing.T) *shop {
	s := &shop{}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		s.mu.Lock()
		s.requests = append(s.requests, r)
		mended := s.mended
		s.mu.Unlock()
		switch path := strings.Split(r.URL.Path, "/"); {
		case path[1] == "refuse" && !mended:
			status, _ := strconv.Atoi(path[2])
			http.Error(w, "no", status)
		case path[1] == "hang-up":
			panic(http.ErrAbortHandler)
		case path[1] == "silent":
			<-r.Context().Done()
		case path[1] == "move":
			http.Redirect(w, r, r.URL.Query().Get("to"), http.StatusFound)
		default:
			w.Header()["Set-Cookie"] = []string{"a=1; Expires=Fri, 01 Jan 2100 00:00:00 GMT", "b=2"}
			fmt.Fprintf(w, "%q", r.RequestURI+" "+r.Header.Get("Content-Type"))
		}
	}))
	t.Cleanup(s.Close)
	return s
}

func (s *shop) mend() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.mended = true
}

// got gives the requests whose path ends so.
func (s *shop) got(suffix string) []*http.Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.requests), func(r *http.Request) bool { return !strings.HasSuffix(r.URL.Path, suffix) })
}

// launch compiles a script, in which base is the shop's URL, and starts it under its own name.
func (s *site) launch(at *shop, id, source string) {
	s.T.Helper()
	s.Compile(id+".spl", fmt.Sprintf("var base = %q;\n%s", at.URL, source))
	s.OK("process_start", id+".spl", id)
}

// standing is the part of bose show that tests of calls look at.
type standing struct {
	Status, Error, Waiting string
	Result                 any
	Subprocesses           []struct {
		Tries     int
		LastError string    `json:"last_error"`
		NextTry   time.Time `json:"next_try"`
	}
}

func (s *site) standing(id string) (shown standing) {
	s.T.Helper()
	s.JSON(&shown, "show", id)
	return shown
}

func TestARefusalThatNobodyReadsIsAnIncidentThatRetryRepairs(t *testing.T) {
	const helpers = `function pay(status) { return flow_http("$base/refuse/$status/" ~ flow_get_process_id(), json: [yen: 1]); }
		function ship() { flow_http("$base/shipped/" ~ flow_get_process_id() ~ "/out"); }
		var last, order = [status: "new"];
		DEFINE_SUBPROCESS main() { `
	flows := map[string]struct {
		body     string
		goneOn   bool // the flow has shipped by the time of the incident
		discards bool
	}{
		"dropped":    {body: `flow_http("$base/refuse/401/dropped", json: [yen: 1]); ship();`},
		"moved":      {body: `pay(308); ship();`},
		"body":       {body: `var r = pay(402); write(r.body ~ order.status); ship();`},
		"sleeps":     {body: `var r = pay(401); flow_checkpoint(); write(r.body); ship();`},
		"global":     {body: `last = pay(401); flow_checkpoint(); write(last.body); ship();`},
		"branch":     {body: `if (1) { var r = pay(401); if (order.status ~== "old") write(r.status); } ship();`},
		"parses":     {body: `var r = pay(401); json_parse(r.body); if (r.status == 200) ship();`},
		"kept":       {body: `order.reply = pay(401); ship();`, goneOn: true},
		"overwrites": {body: `order.reply = pay(401); ship(); order.reply = undef; flow_checkpoint();`, goneOn: true},
		"accepted":   {body: `order.reply = pay(401); ship();`, goneOn: true, discards: true},
	}
	eachSite(t, func(t *testing.T, s *site) {
		service := newShop(t)
		for id, flow := range flows {
			s.launch(service, id, helpers+flow.body+" }")
		}
		for range 2 { // a retry that is refused again is an incident again
			s.Settle()
			for id, flow := range flows {
				shown, shipped := s.standing(id), len(service.got(id+"/out")) > 0
				if shown.Status != "error" || !strings.Contains(shown.Error, "the server answered") || shipped != flow.goneOn {
					t.Fatalf("%s has shipped: %v, and stands so: %+v", id, shipped, shown)
				}
			}
			if len(service.got("/dropped")) == 1 {
				s.OK("bose", "retry", "--all")
			}
		}
		s.OK("bose", "trace", "kept", "-o", "kept.dot")

		service.mend()
		s.OK("bose", "discard", "accepted")
		s.OK("bose", "retry", "--all")
		s.Settle()
		for id, flow := range flows {
			calls, want := service.got("/"+id), 3
			if flow.discards {
				want = 2
			}
			if shown := s.standing(id); shown.Status != "done" || len(calls) != want || len(service.got(id+"/out")) != 1 {
				t.Fatalf("%s made %d calls, shipped %d times, and stands so: %+v", id, len(calls), len(service.got(id+"/out")), shown)
			}
			if first, last := calls[0].Header.Get("Idempotency-Key"), calls[want-1].Header.Get("Idempotency-Key"); first != last {
				t.Errorf("%s was retried under the key %s, not %s", id, last, first)
			}
		}
	})
}

func TestAScriptThatReadsTheStatusGetsTheRefusal(t *testing.T) {
	const helpers = `function get() { return flow_http("$base/refuse/404"); }
		function code(r) { return r.status; }
		var last;
		function later() { return last.status; }
		DEFINE_SUBPROCESS main() { `
	flows := map[string]string{
		"direct":   `return flow_http("$base/refuse/404").status;`,
		"body":     `var r = get(); write(r.body); return r.status;`,
		"sleeps":   `var r = get(); flow_checkpoint(); flow_run(["true"]); return r["status"];`,
		"passed":   `var r = get(); flow_checkpoint(); return code(r);`,
		"global":   `last = get(); flow_checkpoint(); return later();`,
		"closure":  `var r = get(); var f = function() { return r.status; }; flow_checkpoint(); return f();`,
		"listed":   `var all = [get(), get()]; flow_checkpoint(); return (all[0].status + all[1].status) / 2;`,
		"computed": `var r = get(), name = "sta" ~ "tus"; return r[name];`,
		"walked":   `foreach[] v (get()) return v;`,
		"dumped":   `return json_parse(json_dump([get()]))[0].status;`,
		"handler":  `var r = get(); try (e) { json_parse(r.body); catch Exception: return r.status; }`,
		"looped":   `var r; for (var i = 0; i < 2; i++) { if (i) return r.status; r = get(); }`,
		"text":     `var r = get(), n; eval("n = r" ~ ".status;"); return n;`,
		"caught":   `try (e) { get(); catch HttpEx: return e.status; }`,
		"curl":     `return curl("$base/refuse/404").status;`,
		"curlex":   `try (e) { write(curl("$base/refuse/404").body); catch CurlEx: return e.status; }`,
	}
	eachSite(t, func(t *testing.T, s *site) {
		service := newShop(t)
		for id, body := range flows {
			s.launch(service, id, helpers+body+" }")
		}
		s.Settle()
		for id := range flows {
			if shown := s.standing(id); shown.Status != "done" || shown.Result != 404.0 {
				t.Errorf("%s stands so: %+v", id, shown)
			}
		}
	})
}

func TestRequestsGoOutAsMeantAndOnce(t *testing.T) {
	eachSite(t, func(t *testing.T, s *site) {
		service, other := newShop(t), newShop(t)
		elsewhere := strings.Replace(other.URL, "127.0.0.1", "localhost", 1)
		s.launch(service, "p", `DEFINE_SUBPROCESS main() {
			write(flow_http("$base/a b/c%2Fd?q=山田 太郎").body ~ curl("$base/a b/c%2Fd?q=山田 太郎").body ~ "\n");
			foreach[] body (["こんにちは", '{"a":1}', "a=1&b=2", "<?xml version='1.0'?><a/>"]) write(flow_http("$base/", body: body).body ~ "\n");
			write(flow_http("$base/", body: "a,b", headers: ["content-type": "text/csv"]).body ~ "\n");
			foreach[] cookie (flow_http("$base/").headers["set-cookie"]) write("$cookie|");
			foreach[] cookie (curl("$base/").header["Set-Cookie"]) write("$cookie|");
			foreach[] body (["pay", ""]) {
				flow_http("$base/warm");
				try (e) { flow_http("$base/hang-up", body: body, retries: 0); catch HttpEx: write("lost "); }
				curl("$base/warm");
				try (e) { curl("$base/hang-up", body: body, headers: ["Idempotency-Key": "k"]); catch CurlEx: write("lost "); }
			}
			curl("$base/move?token=x&to=`+elsewhere+`/landed", headers: ["X-Api-Key": "k", "Accept": "text/csv"]);
		}`)
		const target, cookies = `"/a%20b/c%2Fd?q=%E5%B1%B1%E7%94%B0%20%E5%A4%AA%E9%83%8E "`, "a=1; Expires=Fri, 01 Jan 2100 00:00:00 GMT|b=2|"
		want := target + target + `
"/ text/plain; charset=utf-8"
"/ application/json"
"/ application/x-www-form-urlencoded"
"/ text/xml; charset=utf-8"
"/ text/csv"
` + cookies + cookies + "lost lost lost lost "
		if got := s.Settle(); got != want {
			t.Fatalf("the flow wrote\n%s\nwant\n%s\n%+v", got, want, s.standing("p"))
		}
		if sent := len(service.got("/hang-up")); sent != 4 {
			t.Errorf("4 requests were sent %d times", sent)
		}
		if header := other.got("/landed")[0].Header; header.Get("Referer")+header.Get("X-Api-Key") != "" || header.Get("Accept") != "text/csv" {
			t.Errorf("the other host got %v", header)
		}
	})
}

func TestACancelEndsATryThatNeverDoes(t *testing.T) {
	eachSite(t, func(t *testing.T, s *site) {
		service := newShop(t)
		s.Dispatcher()
		calls := map[string]string{"http": `flow_http("$base/silent")`, "run": `flow_run(["sh", "-c", "echo ran >began; sleep 600"])`}
		for id, call := range calls {
			s.launch(service, id, `DEFINE_SUBPROCESS main() { try (e) { `+call+`; catch CancelEx: write("undone"); } }`)
		}
		s.Until("both have begun", func() bool { return len(service.got("/silent")) == 1 && len(s.lines("began")) == 1 })
		var spec string
		s.Check(s.SQL().QueryRow("SELECT spec FROM bose_command WHERE kind = 'http'").Scan(&spec))
		if want := fmt.Sprintf(`"timeout":%d`, 5*time.Minute); !strings.Contains(spec, want) {
			t.Errorf("the call is stored as %s, without %s", spec, want)
		}
		for id := range calls {
			s.OK("bose", "cancel", id)
			s.Until("the cancel shows", func() bool { return strings.Contains(s.standing(id).Waiting, "being cancelled") })
		}
		for id := range calls {
			s.Until("it is cancelled", func() bool { return s.standing(id).Status == "cancelled" })
			if log := s.OK("bose", "log", id, "--all"); !strings.Contains(log, "since its subprocess was cancelled") || !strings.Contains(log, "undone") {
				t.Errorf("the log of %s:\n%s", id, log)
			}
		}
	})
}

func TestAFailingCallShowsItsNextTryAndOnlyItsHost(t *testing.T) {
	eachSite(t, func(t *testing.T, s *site) {
		service := newShop(t)
		daemon := s.Dispatcher()
		s.launch(service, "again", `DEFINE_SUBPROCESS main() { flow_http("$base/refuse/503/s3cr3t?s3cr3t", retries: 20, backoff: 7200, max_backoff: 3600); }`)
		s.launch(service, "failed", `DEFINE_SUBPROCESS main() { flow_http("$base/hang-up/s3cr3t"); }`)
		s.launch(service, "curled", `DEFINE_SUBPROCESS main() { curl("$base/hang-up/s3cr3t"); }`)
		s.Until("each has failed", func() bool {
			waiting := s.standing("again").Subprocesses
			return len(waiting) == 1 && waiting[0].Tries == 1 && s.standing("failed").Status == "error" && s.standing("curled").Status == "error"
		})
		call := s.standing("again").Subprocesses[0]
		if pause := time.Until(call.NextTry); !strings.Contains(call.LastError, "503") || pause < 40*time.Minute || pause > time.Hour {
			t.Errorf("the call stands so: %+v", call)
		}
		if shown := s.OK("bose", "show", "again"); !strings.Contains(shown, "503 Service Unavailable") || !strings.Contains(shown, "next try") {
			t.Errorf("show prints:\n%s", shown)
		}

		outputs := []string{s.OK("bose", "ps"), s.OK("bose", "status")}
		for _, id := range []string{"again", "failed", "curled"} {
			s.OK("bose", "trace", id, "-o", id+".dot")
			picture, err := os.ReadFile(s.Path(id + ".dot"))
			s.Check(err)
			outputs = append(outputs, s.OK("bose", "show", id), s.OK("bose", "log", id, "--all"), string(picture))
		}
		for _, output := range outputs {
			if strings.Contains(output, "s3cr3t") || !strings.Contains(output, "127.0.0.1") {
				t.Errorf("this should name the host alone:\n%s", output)
			}
		}
		if strings.Contains(daemon.Stderr.String(), "s3cr3t") {
			t.Errorf("the dispatcher's log has the path:\n%s", &daemon.Stderr)
		}
	})
}

func TestOutputAndRepliesAreReadAsFilesAre(t *testing.T) {
	eachSite(t, func(t *testing.T, s *site) {
		files := map[string]string{"/bom": "\ufeffid", "/sjis": "\x95\x5c"}
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, files[r.URL.Path]) }))
		defer server.Close()
		s.Compile("read.spl", `var base = "`+server.URL+`";
			function show(path, %how) {
				var bytes = curl(base ~ path, encoding: "binary").body;
				foreach[] text ([curl(base ~ path, %how).body, flow_http(base ~ path, %how).body, flow_run(["cat"], stdin: bytes, %how).stdout])
					write(url::text ~ " ");
			}
			function main() {
				show("/bom");
				show("/bom", encoding: "binary");
				show("/sjis", encoding: "shift_jis");
				show("/sjis");
				try (e) { flow_http("$base/sjis", encoding: "ascii"); catch HttpEx: write(e.status ~ " " ~ url::e.body); }
			}`)
		s.OK("bose", "start", "read", "p")
		want := strings.Repeat("id ", 3) + strings.Repeat("%EF%BB%BFid ", 3) + strings.Repeat("%E8%A1%A8 ", 3) + strings.Repeat("%95%5C ", 3) + "200 %95%5C"
		if got := s.Settle(); got != want {
			t.Errorf("the flow wrote\n%s\nwant\n%s\n%+v", got, want, s.standing("p"))
		}
	})
}
