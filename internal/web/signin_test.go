package web

import (
	"net/http"
	"strings"
	"testing"

	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/tokens"
)

func TestSigningInLeadsOnlyToAPageOfThisConsole(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	for next, want := range map[string]string{
		"/process?id=a+b":              "/process?id=a+b",
		"https://other.example/locks":  "/locks",
		"//other.example/":             "/",
		`/\other.example`:              "/",
		"javascript:alert(1)":          "/",
		"/process/cancel?id=a":         "/",
		"/locks?q=a%0d%0aSet-Cookie:x": "/locks?q=a%0D%0ASet-Cookie%3Ax",
	} {
		got := s.ask("", http.MethodPost, "/sign-in", values("token", " "+s.secrets[ops.RoleAdmin]+"\r\n", "next", next)).is(http.StatusSeeOther)
		if to := got.header.Get("Location"); to != want {
			t.Errorf("next=%s leads to %s, not %s", next, to, want)
		}
		if cookie := got.header.Get("Set-Cookie"); !strings.Contains(cookie, "HttpOnly") || !strings.Contains(cookie, "SameSite=Lax") {
			t.Errorf("the cookie is %s", cookie)
		}
	}
}

func TestARefusedSignInSaysWhyAndShowsNoToken(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	nearly := s.secrets[ops.RoleAdmin] + "x"
	s.ask("", http.MethodPost, "/sign-in", values("token", nearly)).is(401, "unknown").lacks(nearly)
	s.ask("", http.MethodPost, "/sign-in", values("token", s.secrets[ops.RoleClient])).is(403, "for programs").lacks(s.secrets[ops.RoleClient])
	s.ask("", http.MethodPost, "/sign-in?token="+s.secrets[ops.RoleAdmin], nil).is(401)
}

func TestRemovingATokenEndsItsSignIns(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.failedOrder("odr_1", "")
	s.settle()
	s.get("/processes").is(200, "odr_1")
	s.check(tokens.Remove(t.Context(), s.Ops, names[ops.RoleAdmin]))
	before := s.contents()
	s.get("/processes").is(401).lacks("odr_1")
	s.post("/process/discard?id=odr_1").is(401, "nothing was changed")
	if s.contents() != before {
		t.Error("the store has changed")
	}
}
