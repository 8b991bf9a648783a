package web

import (
	"encoding/json"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/oauth2-proxy/mockoidc"

	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/people"
	"github.com/bose-workflow/bose/internal/testkit"
	"github.com/bose-workflow/bose/internal/testkit/inproc"
	"github.com/bose-workflow/bose/internal/web/frame"
)

// An account is somebody at the provider. Its claims go into the ID token, in place of the provider's own.
type account struct {
	claims   jwt.MapClaims
	userInfo jwt.MapClaims
}

func accountOf(name string, more jwt.MapClaims) *account {
	a := &account{claims: jwt.MapClaims{"sub": "id-of-" + name, "preferred_username": name}}
	maps.Copy(a.claims, more)
	a.userInfo = jwt.MapClaims{"sub": a.claims["sub"]}
	return a
}

func (a *account) ID() string                        { return a.claims["sub"].(string) }
func (a *account) Userinfo([]string) ([]byte, error) { return json.Marshal(a.userInfo) }

func (a *account) Claims(_ []string, base *mockoidc.IDTokenClaims) (jwt.Claims, error) {
	claims := jwt.MapClaims{"iss": base.Issuer, "aud": base.Audience, "exp": base.ExpiresAt, "nonce": base.Nonce}
	maps.Copy(claims, a.claims)
	return claims, nil
}

// withProvider moves the site to a console whose people sign in at a provider of the test's own.
func (s *site) withProvider() *mockoidc.MockOIDC {
	provider, err := mockoidc.Run()
	s.check(err)
	server := httptest.NewUnstartedServer(nil)
	s.Cleanup(func() {
		server.Close()
		s.check(provider.Server.Close())
		if strings.Contains(s.log.String(), provider.ClientSecret) {
			s.Error("the client's secret is in the log")
		}
	})
	settings := *s.Settings
	settings.Serve.URL = "http://" + server.Listener.Addr().String()
	o := &settings.OIDC
	o.Issuer, o.ClientID, o.ClientSecret, o.RolesClaim = provider.Issuer(), provider.ClientID, provider.ClientSecret, "bose.roles"
	s.Ops, s.url = inproc.Open(s, &settings, ops.Options{}), settings.Serve.URL
	server.Config.Handler = New(s.Ops, Options{Log: slog.New(slog.NewTextHandler(&s.log, nil))})
	server.Start()
	return provider
}

// A visitor keeps cookies and follows redirects, as a browser does.
type visitor struct {
	*site
	client *http.Client
}

func (s *site) visitor() visitor {
	jar, err := cookiejar.New(nil)
	s.check(err)
	return visitor{s, &http.Client{Jar: jar}}
}

func (v visitor) do(method, address string, form url.Values) reply {
	v.Helper()
	if strings.HasPrefix(address, "/") {
		address = v.url + address
	}
	r, err := http.NewRequestWithContext(v.Context(), method, address, strings.NewReader(form.Encode()))
	v.check(err)
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := v.client.Do(r)
	v.check(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	v.check(err)
	return reply{v.TB, method + " " + address, response.StatusCode, response.Header, string(body)}
}

func (v visitor) open(address string) reply {
	v.Helper()
	return v.do(http.MethodGet, address, nil)
}

func (v visitor) signIn(provider *mockoidc.MockOIDC, a *account) reply {
	v.Helper()
	provider.QueueUser(a)
	return v.open("/sign-in/provider?next=/account")
}

// callback goes as far as the provider, and gives the address to which that sends the visitor back.
func (v visitor) callback(provider *mockoidc.MockOIDC, a *account) string {
	v.client.CheckRedirect = func(r *http.Request, _ []*http.Request) error {
		if r.URL.Path == frame.CallbackPath {
			return http.ErrUseLastResponse
		}
		return nil
	}
	defer func() { v.client.CheckRedirect = nil }()
	return v.signIn(provider, a).header.Get("Location")
}

func roles(names ...string) jwt.MapClaims {
	return jwt.MapClaims{"bose": jwt.MapClaims{"roles": names}}
}

func TestASignInThatIsNotInOrderIsRefused(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	provider := s.withProvider()
	for logged, wrong := range map[string]jwt.MapClaims{
		"nonce of another":    {"nonce": "another"},
		"expected audience":   {"aud": "another-client"},
		"to another client":   {"aud": []string{provider.ClientID, "another-client"}, "azp": "another-client"},
		"token is expired":    {"exp": time.Now().Add(-time.Minute).Unix()},
		"different provider":  {"iss": s.url},
		"set [oidc] name_cla": {"preferred_username": ""},
	} {
		maps.Copy(wrong, roles("admin"))
		v := s.visitor()
		v.signIn(provider, accountOf("kato", wrong)).is(401, "did not succeed")
		v.open("/account").is(401)
		if !strings.Contains(s.log.String(), logged) {
			t.Errorf("the log lacks %q", logged)
		}
	}

	v, kato := s.visitor(), accountOf("kato", roles("admin"))
	back := v.callback(provider, kato)
	v.open(strings.Replace(back, "state=", "state=X", 1)).is(401, "not begun in this browser")
	s.visitor().open(back).is(401, "not begun in this browser")
	if users, err := people.Users(t.Context(), s.Ops); err != nil || len(users) > 0 {
		t.Errorf("the users are %v, %v", users, err)
	}
	v.open(back).is(200, "kato")
	v.open(back).is(401)

	provider.QueueError(&mockoidc.ServerError{Code: 503, Error: "down"})
	again := newSite(t)
	again.Settings.OIDC, again.Settings.Serve = s.Settings.OIDC, s.Settings.Serve
	down := httptest.NewRecorder()
	New(again.Ops, Options{}).ServeHTTP(down, httptest.NewRequest(http.MethodGet, "/sign-in/provider", nil))
	reply{t, "a provider that is down", down.Code, nil, down.Body.String()}.is(502, "does not answer", `id="token"`)
}

func TestAPersonHasTheRightsOfTheirGroupsAndClaims(t *testing.T) {
	eachSite(t, func(t *testing.T, s *site) {
		provider := s.withProvider()
		s.failedOrder("odr_1", "")
		s.claim("exp_1", "kato")
		s.settle()
		s.post("/group", "name", "warehouse", "role", "operator", "scripts", "order*").is(303)
		s.post("/group", "name", "managers", "role", "viewer").is(303)
		s.post("/group", "name", "finance", "role", "assignee").is(303)

		v := s.visitor()
		v.signIn(provider, accountOf("kato", jwt.MapClaims{"groups": []string{"admin", "golf"}, "roles": "admin"})).is(403, "You are kato, and have no role")
		kato := accountOf("kato", jwt.MapClaims{"email": "kato@example.com", "locale": "ja-JP"})
		kato.userInfo["groups"] = []string{"warehouse", "finance"}
		v.signIn(provider, kato).is(200, "finance, warehouse", "kato@example.com")
		// To answer the tasks of every script is not to see their processes.
		v.open("/task?id=exp_1").is(200, `id="answer"`).lacks(`id="reassign"`)
		v.open("/").is(200, "odr_1").lacks("exp_1")
		v.open("/process?id=exp_1").is(404)
		v.open("/inbox?show=all").is(200).lacks("exp_1")
		v.do(http.MethodPost, "/task/reassign?id=exp_1", values("anybody", "1")).is(404)

		// A change of groups holds at once. A viewer of all is still an operator of only some.
		s.post("/user?name=kato", "groups", "managers").is(303)
		v.open("/process?id=exp_1").is(200).lacks("Suzuki Ichiro", `id="cancel"`)
		v.open("/api/v1/processes/exp_1").is(200, `"withheld"`)
		v.open("/process?id=odr_1").is(200, "green tea", `id="retry"`)
		v.do(http.MethodPost, "/process/cancel?id=exp_1", nil).is(404)
		v.open("/people").is(403)

		// The name stays with its account, and the claims of each sign-in replace those of the last.
		s.visitor().signIn(provider, accountOf("kato", jwt.MapClaims{"sub": "another", "groups": "finance"})).is(403, "belongs to another account")
		renamed := roles("Admin", "client")
		renamed["sub"] = "id-of-kato"
		second := s.visitor()
		second.signIn(provider, accountOf("kato-san", renamed)).is(200, "<h1>kato</h1>", "managers").lacks("warehouse")
		second.open("/people").is(200)

		console, err := url.Parse(s.url)
		s.check(err)
		cookies := second.client.Jar.Cookies(console)
		second.do(http.MethodPost, "/sign-out", nil).is(200)
		second.client.Jar.SetCookies(console, cookies)
		second.open("/account").is(401)

		secret := v.client.Jar.Cookies(console)[0].Value
		tomorrow := inproc.Open(t, s.Settings, ops.Options{Now: func() time.Time { return time.Now().Add(13 * time.Hour) }})
		s.check(testkit.ErrorOf(people.Authenticate(t.Context(), s.Ops, secret)))
		if testkit.ErrorOf(people.Authenticate(t.Context(), tomorrow, secret)) == nil {
			t.Error("a session has outlasted its time")
		}
		s.post("/user/remove?name=kato").is(303)
		v.open("/account").is(401)
	})
}
