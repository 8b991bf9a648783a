package api

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/dispatch"
	"github.com/bose-workflow/bose/internal/metrics"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/scripts"
	"github.com/bose-workflow/bose/internal/ops/tokens"
	"github.com/bose-workflow/bose/internal/ops/triggers"
	"github.com/bose-workflow/bose/internal/ops/upkeep"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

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
	t       testing.TB
	ops     *ops.Ops
	metrics *metrics.Metrics
	url     string
	secrets map[ops.Role]string
	log     bytes.Buffer
}

const (
	nobody   = ops.Role("")
	viewer   = ops.RoleViewer
	assignee = ops.RoleAssignee
	client   = ops.RoleClient
	admin    = ops.RoleAdmin
)

func newSite(t testing.TB, db config.DB) *site {
	ctx, settings := t.Context(), config.New(t.TempDir(), db)
	settings.Limits.Trigger = 2000
	check(t, upkeep.Init(ctx, settings))
	o, err := ops.Open(ctx, settings, ops.Options{})
	check(t, err)
	t.Cleanup(func() { o.Close() })
	s := &site{t: t, ops: o, metrics: metrics.New(o), secrets: map[ops.Role]string{}}
	for name, source := range sources {
		script, err := scripts.Compile(settings, name, []byte(source), "")
		check(t, err)
		_, err = scripts.Register(ctx, o, script)
		check(t, err)
	}
	for _, role := range []ops.Role{viewer, assignee, client, admin} {
		s.secrets[role], err = tokens.Add(ctx, o, string(role), role)
		check(t, err)
	}
	server := httptest.NewServer(New(o, Options{Log: slog.New(slog.NewTextHandler(&s.log, nil)), Metrics: s.metrics}))
	t.Cleanup(server.Close)
	s.url = server.URL
	return s
}

// settle runs a dispatcher until nothing is due.
func (s *site) settle() {
	s.t.Helper()
	check(s.t, dispatch.Run(s.t.Context(), s.ops.Settings, dispatch.Options{UntilIdle: true, Observe: s.metrics.Observe}))
}

func (s *site) start(script, id, lock, data string) {
	s.t.Helper()
	_, err := triggers.Start(s.t.Context(), s.ops, script, 0, id, triggers.Trigger{Lock: lock, Data: data})
	check(s.t, err)
}

var painterDir string

var buildPainter = sync.OnceValue(func() (err error) {
	if painterDir, err = os.MkdirTemp("", "bose-api"); err != nil {
		return err
	}
	if output, err := exec.Command("go", "build", "-buildvcs=false", "-o", painterDir, "../../../cmd/bose-draw").CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, output)
	}
	return nil
})

func TestMain(m *testing.M) {
	m.Run()
	os.RemoveAll(painterDir)
}

func (s *site) installPainter() {
	check(s.t, buildPainter())
	check(s.t, os.Symlink(painterDir, filepath.Join(s.ops.Settings.Home, "bin")))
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
	s.t.Helper()
	method, rest, _ := strings.Cut(line, " ")
	path, body, _ := strings.Cut(rest, " ")
	if !strings.HasPrefix(path, "/") {
		path = base + "/" + path
	}
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.url+path, strings.NewReader(body))
	check(s.t, err)
	request.Header.Set("Content-Type", jsonType)
	if role != nobody {
		request.Header.Set("Authorization", "Bearer "+s.secrets[role])
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	reply, err := http.DefaultClient.Do(request)
	check(s.t, err)
	defer reply.Body.Close()
	content, err := io.ReadAll(reply.Body)
	check(s.t, err)
	r := response{s.t, fmt.Sprintf("%.200s, as %q,", line, role), reply.StatusCode, reply.Header, string(content)}
	if err := conforms(request, body, r); err != nil {
		s.t.Errorf("%s departs from the description: %v", r.call, err)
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
	check(r.t, json.Unmarshal([]byte(r.body), into))
}
