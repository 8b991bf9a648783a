package frame

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/people"
	"github.com/bose-workflow/bose/internal/ops/tokens"
	"github.com/bose-workflow/bose/internal/web/api"
	"github.com/bose-workflow/bose/internal/web/provider"
)

// tokenCookie holds the token itself, so that removing the token ends its sign-ins, or else the secret of a session.
const tokenCookie = api.Cookie

func (v *Visit) authenticate() (err error) {
	var secret string
	if scheme, rest, _ := strings.Cut(v.R.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		secret = rest
	} else if cookie, err := v.R.Cookie(tokenCookie); err == nil {
		secret = cookie.Value
	}
	if secret == "" {
		return tokens.ErrBadToken
	}
	v.Token, err = people.Authenticate(v.R.Context(), v.Ops, secret)
	return err
}

// setCookie sets a cookie until the browser closes, or removes it if value is empty.
// It is Lax, not Strict, so that a link in a mail opens its task.
func (v *Visit) setCookie(name, value string) { http.SetCookie(v.W, v.cookie(name, value)) }

func (v *Visit) cookie(name, value string) *http.Cookie {
	cookie := &http.Cookie{
		Name: name, Value: value, Path: "/", HttpOnly: true, SameSite: http.SameSiteLaxMode,
		Secure: v.R.TLS != nil || strings.EqualFold(v.R.Header.Get("X-Forwarded-Proto"), "https") || v.Ops.Settings.Serve.URL == "https://"+v.R.Host,
	}
	if value == "" {
		cookie.MaxAge = -1
	}
	return cookie
}

type signInForm struct{ Next, Fault string }

type signInView struct {
	signInForm
	Provider  string // the address that leads to the provider, if there is one
	TokenSent bool   // the fault is that of a token
}

func showSignIn(v *Visit, status int, form signInForm) error {
	if status == http.StatusUnauthorized {
		v.W.Header().Set("WWW-Authenticate", `Bearer realm="bose"`)
	}
	v.Token = ops.Actor{}
	view := signInView{signInForm: form, TokenSent: v.R.Pattern == "POST /sign-in"}
	if v.provider != nil {
		// The attempt's cookie must be set for the host to which the provider sends people back.
		view.Provider = Link(v.Ops.Settings.Serve.URL+"/sign-in/provider", "next", form.Next)
	}
	return v.Show(Page{Template: "signin", Status: status, Title: v.Say("Sign in"), Body: view})
}

// askToSignIn shows the form in place of the page that was asked for, and leads back there.
func askToSignIn(v *Visit) error {
	form := signInForm{Next: v.R.URL.RequestURI()}
	if v.R.Method == http.MethodPost {
		form = signInForm{Fault: v.Say("You are no longer signed in, so nothing was changed.")}
		if from, err := url.Parse(v.R.Referer()); err == nil && from.Host == v.R.Host {
			form.Next = from.RequestURI()
		}
	}
	return showSignIn(v, http.StatusUnauthorized, form)
}

func signInPage(v *Visit) error { return showSignIn(v, http.StatusOK, signInForm{}) }

func signIn(v *Visit) error {
	secret, next := strings.TrimSpace(v.Typed("token")), v.Typed("next")
	token, err := tokens.Authenticate(v.R.Context(), v.Ops, secret)
	switch {
	case errors.Is(err, tokens.ErrExpired):
		return showSignIn(v, http.StatusUnauthorized, signInForm{next, v.Say("That token has expired. Ask for a new one.")})
	case errors.Is(err, tokens.ErrBadToken):
		v.Log.Warn("a sign-in was refused", "from", v.R.RemoteAddr)
		return showSignIn(v, http.StatusUnauthorized, signInForm{next, v.Say("That token is unknown, or has been removed.")})
	case err != nil:
		return err
	case !token.Highest().ForPeople():
		return showSignIn(v, http.StatusForbidden, signInForm{next, v.Say("That token is for programs that use the API. Ask for one of your own.")})
	}
	return welcome(v, token, secret, next)
}

func welcome(v *Visit, actor ops.Actor, secret, next string) error {
	v.Log.Info("signed in", "name", actor.Name, "role", actor.Highest(), "from", v.R.RemoteAddr)
	v.setCookie(tokenCookie, secret)
	return v.Redirect(landing(v, next, actor))
}

const (
	// CallbackPath is where the provider sends people back.
	CallbackPath = "/sign-in/callback"
	// attemptCookie is followed by the attempt's state, so that several tabs can sign in at once.
	attemptCookie = "bose_attempt_"
	attemptLasts  = 30 * time.Minute
)

func goToProvider(v *Visit) error {
	if v.provider == nil {
		return NoSuchPage(v)
	}
	next := v.Query("next")
	address, attempt, err := v.provider.Begin(v.R.Context())
	if err != nil {
		v.Log.Error("the provider cannot be reached", "error", err)
		return showSignIn(v, http.StatusBadGateway, signInForm{next, v.Say("The sign-in service does not answer. Try again later.")})
	}
	const longestNext = 1000 // a browser drops a cookie that is too long
	kept := url.Values{"nonce": {attempt.Nonce}, "verifier": {attempt.Verifier}}
	if len(next) <= longestNext {
		kept.Set("next", next)
	}
	cookie := v.cookie(attemptCookie+attempt.State, kept.Encode())
	cookie.MaxAge = int(attemptLasts.Seconds())
	http.SetCookie(v.W, cookie)
	return v.Redirect(address)
}

func backFromProvider(v *Visit) error {
	if v.provider == nil {
		return NoSuchPage(v)
	}
	cookie, err := v.R.Cookie(attemptCookie + v.Query("state"))
	if err != nil {
		v.Log.Warn("a sign-in was refused", "from", v.R.RemoteAddr, "error", "its state is that of no attempt of this browser")
		return showSignIn(v, http.StatusUnauthorized, signInForm{Fault: v.Say("This sign-in was not begun in this browser, or took too long. Sign in again.")})
	}
	v.setCookie(cookie.Name, "")
	kept, _ := url.ParseQuery(cookie.Value) // the provider refuses an attempt that lacks a part
	secret, actor, err := finishAttempt(v, provider.Attempt{Nonce: kept.Get("nonce"), Verifier: kept.Get("verifier")})
	if err == nil {
		return welcome(v, actor, secret, kept.Get("next"))
	}
	v.Log.Warn("a sign-in was refused", "name", actor.Name, "from", v.R.RemoteAddr, "error", err)
	status, fault := http.StatusUnauthorized, v.Say("The sign-in did not succeed. Try again. The server's log has the cause.")
	switch {
	case errors.Is(err, people.ErrNoRole):
		status, fault = http.StatusForbidden, v.Say("You are %s, and have no role here yet. Ask an admin to put you in a group.", actor.Name)
	case errors.Is(err, people.ErrNameTaken):
		status, fault = http.StatusForbidden, v.Say("The name %s belongs to another account. If that was yours, ask an admin to remove its user.", actor.Name)
	}
	return showSignIn(v, status, signInForm{kept.Get("next"), fault})
}

func finishAttempt(v *Visit, attempt provider.Attempt) (secret string, actor ops.Actor, err error) {
	if refusal := v.Query("error"); refusal != "" {
		return "", actor, fmt.Errorf("the provider says %.60q: %.200q", refusal, v.Query("error_description"))
	}
	claims, err := v.provider.Finish(v.R.Context(), attempt, v.Query("code"))
	if err != nil {
		return "", actor, err
	}
	return people.SignIn(v.R.Context(), v.Ops, claims)
}

// signedIn tells an open page who is signed in now.
func signedIn(v *Visit) error {
	v.Write(http.StatusOK, "text/plain; charset=utf-8", []byte(v.Token.Name))
	return nil
}

// landing gives next if it is a page of this console that the actor may see, and else the first page.
func landing(v *Visit, next string, actor ops.Actor) string {
	if u, err := url.Parse(next); err == nil {
		for _, r := range v.Routes {
			if r.Pattern == "GET "+u.Path && slices.ContainsFunc(r.Roles, actor.Has) {
				return (&url.URL{Path: u.Path, RawQuery: u.Query().Encode()}).String()
			}
		}
	}
	return "/"
}

func signOut(v *Visit) error {
	v.setCookie(tokenCookie, "")
	if cookie, err := v.R.Cookie(tokenCookie); err == nil {
		if err := people.SignOut(v.R.Context(), v.Ops, cookie.Value); err != nil {
			return err
		}
	}
	return v.Redirect("/sign-in")
}
