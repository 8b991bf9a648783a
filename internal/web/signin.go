package web

import (
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/tokens"
	"github.com/bose-workflow/bose/internal/web/api"
)

// tokenCookie holds the token itself, so that removing the token ends its sign-ins.
const tokenCookie = api.Cookie

func (v *visit) authenticate() (err error) {
	var secret string
	if scheme, rest, _ := strings.Cut(v.r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		secret = rest
	} else if cookie, err := v.r.Cookie(tokenCookie); err == nil {
		secret = cookie.Value
	}
	if secret == "" {
		return tokens.ErrBadToken
	}
	v.token, err = tokens.Authenticate(v.r.Context(), v.ops, secret)
	return err
}

// setCookie sets a cookie until the browser closes, or removes it if value is empty.
// It is Lax, not Strict, so that a link in a mail opens its task.
func (v *visit) setCookie(name, value string) {
	cookie := &http.Cookie{
		Name: name, Value: value, Path: "/", HttpOnly: true, SameSite: http.SameSiteLaxMode,
		Secure: v.r.TLS != nil || strings.EqualFold(v.r.Header.Get("X-Forwarded-Proto"), "https"),
	}
	if value == "" {
		cookie.MaxAge = -1
	}
	http.SetCookie(v.w, cookie)
}

type signInForm struct{ Next, Fault string }

func showSignIn(v *visit, status int, form signInForm) error {
	if status == http.StatusUnauthorized {
		v.w.Header().Set("WWW-Authenticate", `Bearer realm="bose"`)
	}
	v.token = ops.Actor{}
	return v.show(page{template: "signin", status: status, Title: v.Say("Sign in"), Body: form})
}

// askToSignIn shows the form in place of the page that was asked for, and leads back there.
func askToSignIn(v *visit) error {
	form := signInForm{Next: v.r.URL.RequestURI()}
	if v.r.Method == http.MethodPost {
		form = signInForm{Fault: v.Say("You are no longer signed in, so nothing was changed.")}
		if from, err := url.Parse(v.r.Referer()); err == nil && from.Host == v.r.Host {
			form.Next = from.RequestURI()
		}
	}
	return showSignIn(v, http.StatusUnauthorized, form)
}

func signInPage(v *visit) error { return showSignIn(v, http.StatusOK, signInForm{}) }

func signIn(v *visit) error {
	secret, next := strings.TrimSpace(v.typed("token")), v.typed("next")
	token, err := tokens.Authenticate(v.r.Context(), v.ops, secret)
	switch {
	case errors.Is(err, tokens.ErrExpired):
		return showSignIn(v, http.StatusUnauthorized, signInForm{next, v.Say("That token has expired. Ask for a new one.")})
	case errors.Is(err, tokens.ErrBadToken):
		v.log.Warn("a sign-in was refused", "from", v.r.RemoteAddr)
		return showSignIn(v, http.StatusUnauthorized, signInForm{next, v.Say("That token is unknown, or has been removed.")})
	case err != nil:
		return err
	case !token.Highest().ForPeople():
		return showSignIn(v, http.StatusForbidden, signInForm{next, v.Say("That token is for programs that use the API. Ask for one of your own.")})
	}
	v.log.Info("signed in", "name", token.Name, "role", token.Highest(), "from", v.r.RemoteAddr)
	v.setCookie(tokenCookie, secret)
	return v.redirect(landing(next, token))
}

// landing gives next if it is a page of this console that the actor may see, and else the first page.
func landing(next string, actor ops.Actor) string {
	if u, err := url.Parse(next); err == nil {
		for _, r := range routes() {
			if r.pattern == "GET "+u.Path && slices.ContainsFunc(r.roles, actor.Has) {
				return (&url.URL{Path: u.Path, RawQuery: u.Query().Encode()}).String()
			}
		}
	}
	return "/"
}

func signOut(v *visit) error {
	v.setCookie(tokenCookie, "")
	return v.redirect("/sign-in")
}
