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

// showRefused shows a form's page again with the refusal, and passes on any other error.
func (v *visit) showRefused(err error, show func(v *visit, status int, f form) error) error {
	p := v.refusal(err)
	if p == nil {
		return err
	}
	return show(v, p.Status, v.refusedForm(err, p))
}

// An input is one field of a form, ready to be shown.
type input struct {
	ID, Name, Label, Value, Fault string
	Offers                        []string // names to choose from
	Digits                        bool
}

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

var notices = map[notice]phrase{
	"retried":             phrase("Queued to run again."),
	"many retried":        phrase("They were queued to run again. Any that is listed as failed has failed again."),
	"kept":                phrase("The message was sent. Nothing waits for that name now, so it stays unread until something does."),
	"discarded":           phrase("The failed triggers were discarded."),
	"cancelling":          phrase("The cancel is queued."),
	"cancelled":           phrase("The process was cancelled."),
	"continued":           phrase("The continue is queued."),
	"sent":                phrase("The message was sent."),
	"upgraded":            phrase("The process was upgraded. The log shows what changed."),
	"upgrade queued":      phrase("The upgrade waits for a dispatcher. If that refuses it, it will show here."),
	"process paused":      phrase("The process is paused."),
	"process resumed":     phrase("The process goes on."),
	"many paused":         phrase("The processes are paused."),
	"many resumed":        phrase("The processes go on."),
	"many cancelled":      phrase("The processes are cancelled, or will be once their handlers have run."),
	"moved":               phrase("The subprocess goes on from that line."),
	"moved with warnings": phrase("The subprocess goes on from that line. Read the warnings in the log."),
	"set":                 phrase("The variables were set."),
	"repeated":            phrase("This form was taken when it was first sent. The second sending was dropped."),
	"started":             phrase("The start is queued."),
	"delivered":           phrase("The delivery is queued."),
	"delivery discarded":  phrase("The delivery was discarded."),
	"alert tested":        phrase("The test is queued. If it cannot be delivered, the cause will show here."),
	"unlocked":            phrase("The lock was freed."),
	"paused":              phrase("The schedule is paused."),
	"resumed":             phrase("The schedule goes on from now."),
	"queue paused":        phrase("The queue is paused. Tries that have begun go on."),
	"queue resumed":       phrase("The queue goes on."),
	"answered":            phrase("Your answer was recorded."),
	"claimed":             phrase("The task has left the inboxes of the group's other members."),
	"released":            phrase("The task is back with its group."),
	"away":                phrase("The deputy was named."),
	"back":                phrase("The absence has ended."),
	"saved":               phrase("It was saved."),
	"removed":             phrase("It was removed."),
	"reassigned":          phrase("The task was reassigned."),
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
	return notices[notice(cookie.Value)].in(v)
}
