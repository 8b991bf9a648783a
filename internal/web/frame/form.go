package frame

import (
	"errors"
	"net/url"
	"path"
)

// A Form is one that was refused, to be shown again as it was typed.
type Form struct {
	Status int    // of the page that shows it
	Action string // the last part of the path to which it was posted
	Fault  string
	field  string // the one at fault, or "" if it is the form as a whole
	Typed  url.Values
}

type fieldFault struct {
	field string
	error
}

// Blame blames an error on one field of a form.
func Blame(field string, err error) error { return fieldFault{field, err} }

func (f fieldFault) Unwrap() error { return f.error }

// RefusedForm gives the posted form, with the problem that err has caused.
func (v *Visit) RefusedForm(err error, p *Problem) Form {
	f := Form{Status: p.Status, Action: path.Base(v.R.URL.Path), Fault: p.Message, Typed: v.R.PostForm}
	if blamed, ok := errors.AsType[fieldFault](err); ok {
		f.field = blamed.field
	}
	return f
}

// ShowRefused shows a form's page again with the refusal, and passes on any other error.
func (v *Visit) ShowRefused(err error, page func(*Visit) error) error {
	p := v.Refusal(err)
	if p == nil {
		return err
	}
	return page(v.With(v.RefusedForm(err, p)))
}

// With gives the same visit, for a page that shows a form which has come back.
func (v *Visit) With(f Form) *Visit {
	again := *v
	again.Form = f
	return &again
}

// An Input is one field of a form, ready to be shown.
type Input struct {
	ID, Name, Label, Value, Fault string
	Offers                        []string // names to choose from
	Digits                        bool
}

// Input gives a field of the form for an action, which holds usual until something has been typed.
func (f Form) Input(action, name, label, usual string) Input {
	in := Input{ID: action + "-" + name, Name: name, Label: label, Value: usual}
	if f.Action == action {
		in.Value = f.Typed.Get(name)
		if f.field == name {
			in.Fault = f.Fault
		}
	}
	return in
}

// WholeFault gives the fault, unless a field shows it.
func (f Form) WholeFault() string {
	if f.field != "" {
		return ""
	}
	return f.Fault
}

// A Notice tells the next page what an action has done. It travels in a cookie
// by its name, so that no link can make the console say anything.
type Notice string

const noticeCookie = "bose_notice"

var notices = map[Notice]Phrase{
	"retried":             Phrase("Queued to run again."),
	"many retried":        Phrase("They were queued to run again. Any that is listed as failed has failed again."),
	"kept":                Phrase("The message was sent. Nothing waits for that name now, so it stays unread until something does."),
	"discarded":           Phrase("The failed triggers were discarded."),
	"cancelling":          Phrase("The cancel is queued."),
	"cancelled":           Phrase("The process was cancelled."),
	"continued":           Phrase("The continue is queued."),
	"sent":                Phrase("The message was sent."),
	"upgraded":            Phrase("The process was upgraded. The log shows what changed."),
	"upgrade queued":      Phrase("The upgrade waits for a dispatcher. If that refuses it, it will show here."),
	"process paused":      Phrase("The process is paused."),
	"process resumed":     Phrase("The process goes on."),
	"many paused":         Phrase("The processes are paused."),
	"many resumed":        Phrase("The processes go on."),
	"many cancelled":      Phrase("The processes are cancelled, or will be once their handlers have run."),
	"moved":               Phrase("The subprocess goes on from that line."),
	"moved with warnings": Phrase("The subprocess goes on from that line. Read the warnings in the log."),
	"set":                 Phrase("The variables were set."),
	"repeated":            Phrase("This form was taken when it was first sent. The second sending was dropped."),
	"started":             Phrase("The start is queued."),
	"delivered":           Phrase("The delivery is queued."),
	"delivery discarded":  Phrase("The delivery was discarded."),
	"alert tested":        Phrase("The test is queued. If it cannot be delivered, the cause will show here."),
	"unlocked":            Phrase("The lock was freed."),
	"paused":              Phrase("The schedule is paused."),
	"resumed":             Phrase("The schedule goes on from now."),
	"queue paused":        Phrase("The queue is paused. Tries that have begun go on."),
	"queue resumed":       Phrase("The queue goes on."),
	"answered":            Phrase("Your answer was recorded."),
	"claimed":             Phrase("The task has left the inboxes of the group's other members."),
	"released":            Phrase("The task is back with its group."),
	"away":                Phrase("The deputy was named."),
	"back":                Phrase("The absence has ended."),
	"saved":               Phrase("It was saved."),
	"removed":             Phrase("It was removed."),
	"reassigned":          Phrase("The task was reassigned."),
}

// Done records who took an action, and leads to the page that shows its result.
func (v *Visit) Done(n Notice, subject, next string) error {
	v.Log.Info("action", "did", n, "subject", subject, "by", v.Token.Name)
	v.setCookie(noticeCookie, string(n))
	return v.Redirect(next)
}

func (v *Visit) takeNotice() string {
	cookie, err := v.R.Cookie(noticeCookie)
	// A page that refreshes itself must not take the notice from one that is opening.
	if err != nil || v.R.Header.Get("Bose-Refresh") != "" {
		return ""
	}
	v.setCookie(noticeCookie, "")
	return notices[Notice(cookie.Value)].In(v)
}

// Offering gives the field a list of names. If there is only one, or usual is set, the field starts with the first.
func (in Input) Offering(names []string, usual bool) Input {
	in.Offers = names
	if in.Value == "" && in.Fault == "" && (len(names) == 1 || usual && len(names) > 0) {
		in.Value = names[0]
	}
	return in
}

// Numeric makes a phone show its digits for the field.
func (in Input) Numeric() Input {
	in.Digits = true
	return in
}
