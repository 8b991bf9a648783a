package web

import (
	"html"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/dispatch"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/tokens"
	"github.com/bose-workflow/bose/internal/ops/triggers"
	"github.com/bose-workflow/bose/internal/testkit"
	"github.com/bose-workflow/bose/internal/testkit/inproc"
	"github.com/bose-workflow/bose/internal/web/api"
)

// A site is an installation with a console, the scripts of testdata, and a token of each role.
type site struct {
	testing.TB
	*ops.Ops
	home    *testkit.Site
	url     string
	secrets map[ops.Role]string
	log     testkit.Output
}

var names = map[ops.Role]string{ops.RoleAdmin: "hanako", ops.RoleViewer: "manager", ops.RoleAssignee: "sato", ops.RoleClient: "shop"}

func newSite(t testing.TB) *site { return siteOn(t, testkit.SQLite(t)) }

func siteOn(t testing.TB, db config.DB) *site {
	s := &site{TB: t, home: testkit.NewSite(t, db), secrets: map[ops.Role]string{}}
	settings := config.New(s.home.Home, db)
	settings.Time.Zone = "Asia/Tokyo"
	s.Ops = inproc.Open(t, settings, ops.Options{})
	server := httptest.NewServer(New(s.Ops, Options{Log: slog.New(slog.NewTextHandler(&s.log, nil))}))
	t.Cleanup(func() {
		server.Close()
		for _, secret := range s.secrets {
			if strings.Contains(s.log.String(), secret) {
				t.Error("a token is in the log")
			}
		}
		if t.Failed() {
			t.Log(s.log.String())
		}
	})
	s.url = server.URL
	for role, name := range names {
		issued, err := tokens.Add(t.Context(), s.Ops, tokens.Definition{Name: name, Right: ops.Right{Role: role}})
		s.check(err)
		s.secrets[role] = issued.Secret
	}
	s.compile("order.spl", s.script("order.spl"))
	s.compile("expense.spl", s.script("expense.spl"))
	return s
}

func (s *site) check(err error) {
	s.Helper()
	testkit.Check(s, err)
}

func (s *site) script(name string) string {
	text, err := os.ReadFile(filepath.Join("testdata", name))
	s.check(err)
	return string(text)
}

func (s *site) compile(name, text string) {
	s.Helper()
	inproc.Compile(s, s.Ops, name, text)
}

// settle runs whatever is due.
func (s *site) settle() {
	s.Helper()
	inproc.Settle(s, s.Settings, dispatch.Options{})
}

// dispatch runs a dispatcher until the test ends.
func (s *site) dispatch() { inproc.Serve(s, s.Settings, dispatch.Options{}) }

func (s *site) start(script, id, lock, data string) {
	s.Helper()
	s.check(testkit.ErrorOf(triggers.Start(s.Context(), s.Ops, script, 0, id, model.Submission{Trigger: model.Trigger{Lock: lock, Data: data}})))
}

func (s *site) order(id, lock string) {
	s.start("order", id, lock, `{"item": "green tea", "quantity": 12}`)
}

func (s *site) count(id, code string) {
	s.Helper()
	s.check(testkit.ErrorOf(triggers.Continue(s.Context(), s.Ops, id, "warehouse", model.Token{}, model.Submission{Trigger: model.Trigger{Code: code}})))
}

// failedOrder queues an order that divides by zero.
func (s *site) failedOrder(id, lock string) {
	s.order(id, lock)
	s.count(id, "parcels = 0;")
}

func (s *site) claim(id, approver string) {
	s.start("expense", id, "", `{"title": "Trip to the Osaka plant, 48,200 yen", "approver": "`+approver+`",
		"details": {"Claimed by": "Suzuki Ichiro", "Purpose": "Inspection of the new packing line", "Items": ["Shinkansen, return: 29,400 yen", "Hotel, two nights: 18,800 yen"]}}`)
}

func (s *site) result(id string) string {
	s.Helper()
	result, err := triggers.Wait(testkit.Context(s), s.Ops, id)
	s.check(err)
	return string(result)
}

type reply struct {
	testing.TB
	asked  string
	status int
	header http.Header
	body   string
}

// ask sends a request with the cookie of a role, or with none for "". The headers are names and values.
func (s *site) ask(role ops.Role, method, path string, form url.Values, headers ...string) reply {
	s.Helper()
	r, err := http.NewRequestWithContext(s.Context(), method, s.url+path, strings.NewReader(form.Encode()))
	s.check(err)
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	if role != "" {
		r.AddCookie(&http.Cookie{Name: api.Cookie, Value: s.secrets[role]})
	}
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	response, err := http.DefaultTransport.RoundTrip(r)
	s.check(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	s.check(err)
	return reply{s.TB, method + " " + path + " as " + string(role), response.StatusCode, response.Header, string(body)}
}

func (s *site) get(path string, headers ...string) reply {
	s.Helper()
	return s.ask(ops.RoleAdmin, http.MethodGet, path, nil, headers...)
}

func (s *site) post(path string, fields ...string) reply {
	s.Helper()
	return s.ask(ops.RoleAdmin, http.MethodPost, path, values(fields...))
}

func values(pairs ...string) url.Values {
	form := url.Values{}
	for i := 0; i < len(pairs); i += 2 {
		form.Set(pairs[i], pairs[i+1])
	}
	return form
}

// is checks the status, and that each text is in the body once that is unescaped.
func (r reply) is(status int, texts ...string) reply {
	r.Helper()
	if r.status != status {
		r.Fatalf("%s gave %d, not %d:\n%s", r.asked, r.status, status, r.body)
	}
	for _, text := range texts {
		if !strings.Contains(html.UnescapeString(r.body), text) {
			r.Fatalf("%s lacks %q:\n%s", r.asked, text, r.body)
		}
	}
	return r
}

func (r reply) lacks(texts ...string) {
	r.Helper()
	for _, text := range texts {
		if strings.Contains(r.body, text) {
			r.Fatalf("%s holds %q:\n%s", r.asked, text, r.body)
		}
	}
}
