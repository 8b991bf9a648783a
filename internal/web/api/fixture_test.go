package api

import (
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/dispatch"
	"github.com/bose-workflow/bose/internal/metrics"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/tokens"
	"github.com/bose-workflow/bose/internal/ops/triggers"
	"github.com/bose-workflow/bose/internal/testkit"
	"github.com/bose-workflow/bose/internal/testkit/inproc"
)

var sources = map[string]string{
	"wait.spl": `var margin = "forty";
		function main() { eval(flow_get_resume_code()); write("begun\n"); flow_sleep(); eval(flow_get_resume_code()); return flow_get_resume_data(); }`,
	"mail.spl":   `function main() { return flow_receive(flow_get_resume_data()); }`,
	"broken.spl": `function main() { flow_fork_subprocess("flow_sleep_until('+1 day');", "side"); flow_checkpoint(); no_such_function(); }`,
	"chatty.spl": `function main() { for (var i = 0; i < 25; i++) { write("$i,"); flow_passage_point_label("p"); if (i % 10 == 0) flow_checkpoint(); } }`,
	"ask.spl": `function main() {
		var who = flow_get_resume_data(), whose = who ? [assignee: who] : [];
		return flow_task("Pay?", id: flow_get_process_id(), %whose, details: "For tea", choices: ["pay", "refuse"],
			fields: [[name: "amount", type: "number"], [name: "way", options: ["cash", "card"]]], until: "+1 day");
	}`,
}

// A site is a real store behind a real server, with a token named after each role.
type site struct {
	*testkit.Site
	ops     *ops.Ops
	metrics *metrics.Metrics
	url     string
	secrets map[ops.Role]string
	log     testkit.Output
}

const (
	nobody   = ops.Role("")
	viewer   = ops.RoleViewer
	assignee = ops.RoleAssignee
	client   = ops.RoleClient
	admin    = ops.RoleAdmin
)

func newSite(t testing.TB, db config.DB) *site {
	s := &site{Site: testkit.NewSite(t, db), secrets: map[ops.Role]string{}}
	settings := config.New(s.Home, db)
	settings.Limits.Trigger = 2000
	s.ops = inproc.Open(t, settings, ops.Options{})
	s.metrics = metrics.New(s.ops)
	for name, source := range sources {
		inproc.Compile(t, s.ops, name, source)
	}
	for _, role := range []ops.Role{viewer, assignee, client, admin} {
		issued, err := tokens.Add(t.Context(), s.ops, tokens.Definition{Name: string(role), Right: ops.Right{Role: role}})
		s.Check(err)
		s.secrets[role] = issued.Secret
	}
	server := httptest.NewServer(New(s.ops, Options{Log: slog.New(slog.NewTextHandler(&s.log, nil)), Metrics: s.metrics}))
	t.Cleanup(server.Close)
	s.url = server.URL
	return s
}

// settle runs a dispatcher until nothing is due.
func (s *site) settle() {
	s.T.Helper()
	inproc.Settle(s.T, s.ops.Settings, dispatch.Options{Observe: s.metrics.Observe})
}

func (s *site) start(script, id, lock, data string) {
	s.T.Helper()
	_, err := triggers.Start(s.T.Context(), s.ops, script, 0, id, model.Submission{Trigger: model.Trigger{Lock: lock, Data: data}})
	s.Check(err)
}

type response struct {
	t      testing.TB
	call   string
	status int
	header http.Header
	body   string
}

// do sends "METHOD PATH BODY", where the path starts under /api/v1 unless it begins with "/".
// Headers are pairs of name and value. The reply is held to the description.
func (s *site) do(role ops.Role, line string, headers ...string) response {
	s.T.Helper()
	method, rest, _ := strings.Cut(line, " ")
	path, body, _ := strings.Cut(rest, " ")
	if !strings.HasPrefix(path, "/") {
		path = base + "/" + path
	}
	request, err := http.NewRequestWithContext(s.T.Context(), method, s.url+path, strings.NewReader(body))
	s.Check(err)
	request.Header.Set("Content-Type", jsonType)
	if role != nobody {
		request.Header.Set("Authorization", "Bearer "+s.secrets[role])
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	reply, err := http.DefaultClient.Do(request)
	s.Check(err)
	defer reply.Body.Close()
	content, err := io.ReadAll(reply.Body)
	s.Check(err)
	r := response{s.T, fmt.Sprintf("%.200s, as %q,", line, role), reply.StatusCode, reply.Header, string(content)}
	if err := conforms(request, body, r); err != nil {
		s.T.Errorf("%s departs from the description: %v", r.call, err)
	}
	return r
}

// is checks the status, and that the body holds each text, or lacks one that begins with "!".
func (r response) is(status int, texts ...string) response {
	r.t.Helper()
	if r.status != status {
		r.t.Errorf("%s gave %d, want %d: %.500s", r.call, r.status, status, r.body)
	}
	for _, text := range texts {
		if text, absent := strings.CutPrefix(text, "!"); strings.Contains(r.body, text) == absent {
			r.t.Errorf("%s: holding %s is %v: %.2000s", r.call, text, absent, r.body)
		}
	}
	return r
}

func (r response) decode(into any) {
	r.t.Helper()
	testkit.Check(r.t, json.Unmarshal([]byte(r.body), into))
}
