package web

import (
	"errors"
	"net/url"
	"path"
)

// A form is one that was refused, to be shown again as it was typed.
type form struct {
	Action string // the last part of the path to which it was posted
	Fault  string
	field  string // the one at fault, or "" if it is the form as a whole
	typed  url.Values
}

// A fieldFault blames an error on one field of a form.
type fieldFault struct {
	field string
	error
}

func (f fieldFault) Unwrap() error { return f.error }

func (v *visit) refusedForm(err error, p *problem) form {
	f := form{Action: path.Base(v.r.URL.Path), Fault: p.Message, typed: v.r.PostForm}
	if blamed, ok := errors.AsType[fieldFault](err); ok {
		f.field = blamed.field
	}
	return f
}

// An input is one field of a form, ready to be shown.
type input struct{ ID, Name, Label, Value, Fault string }

// Input gives a field of the form for an action, which holds usual until something has been typed.
func (f form) Input(action, name, label, usual string) input {
	in := input{ID: action + "-" + name, Name: name, Label: label, Value: usual}
	if f.Action == action {
		in.Value = f.typed.Get(name)
		if f.field == name {
			in.Fault = f.Fault
		}
	}
	return in
}

// WholeFault gives the fault, unless a field shows it.
func (f form) WholeFault() string {
	if f.field != "" {
		return ""
	}
	return f.Fault
}

// A notice tells the next page what an action has done. It travels in a cookie
// by its name, so that no link can make the console say anything.
type notice string

const noticeCookie = "bose_notice"

func noticeText(v *visit, n notice) string {
	switch n {
	case "retried":
		return v.Say("Queued to run again.")
	case "discarded":
		return v.Say("The failed triggers were discarded.")
	case "cancelling":
		return v.Say("The cancel is queued.")
	case "cancelled":
		return v.Say("The process was cancelled.")
	case "continued":
		return v.Say("The continue is queued.")
	case "sent":
		return v.Say("The message was sent.")
	case "upgraded":
		return v.Say("The upgrade is queued. The log will show its warnings, if it has any.")
	case "repeated":
		return v.Say("This form was taken when it was first sent. The second sending was dropped.")
	case "started":
		return v.Say("The start is queued.")
	case "unlocked":
		return v.Say("The lock was freed.")
	case "paused":
		return v.Say("The schedule is paused.")
	case "resumed":
		return v.Say("The schedule goes on from now.")
	case "answered":
		return v.Say("Your answer was recorded.")
	case "reassigned":
		return v.Say("The task was reassigned.")
	}
	return ""
}

// done records who took an action, and leads to the page that shows its result.
func (v *visit) done(n notice, subject, next string) error {
	v.log.Info("action", "did", n, "subject", subject, "by", v.token.Name)
	v.setCookie(noticeCookie, string(n))
	return v.redirect(next)
}

func (v *visit) takeNotice() string {
	cookie, err := v.r.Cookie(noticeCookie)
	// A page that refreshes itself must not take the notice from one that is opening.
	if err != nil || v.r.Header.Get("Bose-Refresh") != "" {
		return ""
	}
	v.setCookie(noticeCookie, "")
	return noticeText(v, notice(cookie.Value))
}
