package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/bose-workflow/bose/connectors"
	"github.com/bose-workflow/bose/internal/testkit"
)

// The classic way to call another system over HTTP: task_system, curl, flow_sleep.
// Here that system continues the process before it has even answered the call.
func TestAContinueThatOutrunsCurlStillWakesTheSleep(t *testing.T) {
	eachSite(t, func(t *testing.T, s *site) {
		client := s.client()
		partner := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			err := client.Continue(r.Context(), r.FormValue("process"), "main", connectors.Trigger{Code: "ticket=77"})
			if err != nil {
				t.Error(err)
			}
			fmt.Fprint(w, "accepted")
		}))
		defer partner.Close()
		s.Compile("ask.spl", `load "curl";
			function send_mail() { return "the script's own"; }

			DEFINE_SUBPROCESS main() {
			　var ticket;
			　task_system();
			　var resp = curl("${flow_get_resume_code()}/?process=${flow_get_process_id()}");
			　if (resp.body ~!= "accepted") panic "refused";
			　flow_sleep();
			　eval(flow_get_resume_code());
			　return "${ticket}, ${send_mail()}";
			}`)
		s.OK("process_start", "ask.spl", "p", "", partner.URL)
		s.Settle()
		s.Check(expectResult(s.Context(), client, "p", `"77, the script's own"`))
		s.expectCalm()
	})
}

func TestTheGoClientStartsAProcessWithItsFirstMessage(t *testing.T) {
	t.Parallel()
	s := newSite(t, testkit.SQLite(t))
	s.Compile("sum.spl", `function main() { return flow_receive("n") + flow_receive("n"); }`)
	client := s.client()
	for i, data := range []string{"1", "2"} {
		started, err := client.SendOrStart(s.Context(), "sum.spl", "p", "n", connectors.Trigger{Data: data})
		if err != nil || started != (i == 0) {
			t.Errorf("message %s gave %v, %v", data, started, err)
		}
	}
	s.Settle()
	s.Check(expectResult(s.Context(), client, "p", "3"))
}

func TestConnectorsThatAllMakeTheStoreAtOnceSucceed(t *testing.T) {
	t.Parallel()
	s := newSite(t, testkit.SQLite(t))
	var jobs []*testkit.Job
	for i := range 8 {
		name := fmt.Sprint("flow", i, ".spl")
		s.Write(name, "function main() {}")
		jobs = append(jobs, s.Start("compile_script", name))
	}
	for _, j := range jobs {
		if code := j.Wait(); code != 0 {
			t.Errorf("%q exited with %d: %s", j.Cmd.Args, code, &j.Stderr)
		}
	}
	var scripts []struct{ Script string }
	if s.JSON(&scripts, "scripts"); len(scripts) != len(jobs) {
		t.Errorf("the scripts are %v", scripts)
	}
}
