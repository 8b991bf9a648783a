package frame

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/tokens"
	"github.com/bose-workflow/bose/internal/web/words"
)

// A Visit is one request, with who made it and the language that they read.
type Visit struct {
	*Console
	*words.Language
	W     http.ResponseWriter
	R     *http.Request
	Token ops.Actor // zero on a route that needs none
	// Ops shows only what the token may see.
	Ops  *ops.Ops
	Form Form // the one that the page shows again, if any; see With
}

// Query gives a part of the address.
func (v *Visit) Query(name string) string { return v.R.URL.Query().Get(name) }

// Typed gives a field of the posted form, with the line ends that a script expects.
func (v *Visit) Typed(name string) string {
	return strings.ReplaceAll(v.R.PostForm.Get(name), "\r\n", "\n")
}

// Number reads a whole number from the query. One that is left out is 0.
func (v *Visit) Number(name string) (int, error) {
	text := v.Query(name)
	n, err := strconv.Atoi(text)
	if text != "" && (err != nil || n < 0) {
		return 0, v.Refuse(http.StatusBadRequest, "In the address, %s must be a whole number.", name)
	}
	return n, nil
}

// Position reads a part of the address that names the position of a process.
func (v *Visit) Position(name string) (model.Position, error) {
	position, ok := model.ParsePosition(v.Query(name))
	if !ok {
		return model.Position{}, v.Refuse(http.StatusBadRequest, "In the address, %s must be a whole number.", name)
	}
	return position, nil
}

// SmallForm is room for a form's short fields, and all that a stranger may send.
const SmallForm = 16 << 10

func (v *Visit) readForm() error {
	limit := int64(SmallForm)
	if v.Token.Name != "" {
		limit += 3 * int64(v.Ops.Settings.Limits.Trigger) // a byte may take three when it is escaped
	}
	var err error = &http.MaxBytesError{Limit: limit}
	if v.R.ContentLength <= limit {
		v.R.Body = http.MaxBytesReader(v.W, v.R.Body, limit)
		err = v.R.ParseForm()
	}
	switch _, tooLarge := errors.AsType[*http.MaxBytesError](err); {
	case tooLarge:
		return v.Refuse(http.StatusRequestEntityTooLarge, "The form is larger than the limit of %s bytes. Go back and shorten it.", v.Grouped(int(limit)))
	case errors.Is(err, os.ErrDeadlineExceeded):
		return v.Refuse(http.StatusRequestTimeout, "The form took too long to arrive. Go back and send it again.")
	case err != nil:
		return v.Refuse(http.StatusBadRequest, "The form cannot be read. Go back and send it again.")
	}
	return nil
}

// Write answers with something other than a page.
func (v *Visit) Write(status int, contentType string, body []byte) {
	v.W.Header().Set("Content-Type", contentType)
	v.W.Header().Set("Content-Length", strconv.Itoa(len(body)))
	v.W.WriteHeader(status)
	_, _ = v.W.Write(body) // a visitor who has left needs no answer
}

// Redirect sends the browser on. Its error is nil, for a handler to return.
func (v *Visit) Redirect(to string) error {
	v.W.Header().Set("Location", to)
	v.W.WriteHeader(http.StatusSeeOther)
	return nil
}

// Link gives a path with a query of names and values, leaving out those that are empty.
func Link(path string, pairs ...string) string {
	var query []string
	for i := 0; i+1 < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			query = append(query, pairs[i]+"="+url.QueryEscape(pairs[i+1]))
		}
	}
	if query == nil {
		return path
	}
	return path + "?" + strings.Join(query, "&")
}

// A Phrase is English that is translated when it is shown.
type Phrase string

// In translates the phrase for a visitor.
func (p Phrase) In(v *Visit) string { return v.Say(string(p)) }

// A Problem is a request that was not carried out, as the visitor reads it.
type Problem struct {
	Status  int
	Message string
}

func (p *Problem) Error() string { return p.Message }

// Refuse gives a Problem in the visitor's language.
func (v *Visit) Refuse(status int, format string, args ...any) error {
	return &Problem{status, v.Say(format, args...)}
}

// Refusal gives the problem that err stands for, or nil if the fault is not the visitor's.
func (v *Visit) Refusal(err error) *Problem {
	if p, ok := errors.AsType[*Problem](err); ok {
		return p
	}
	e, ok := errors.AsType[*ops.Error](err)
	if !ok {
		return nil
	}
	return &Problem{e.Kind.HTTPStatus(), cmp.Or(TooLate[e.Change].In(v), v.Retell(e.Error()))}
}

// fail shows an error. What the store said goes to the log alone, as it may name hosts and users.
func (v *Visit) fail(err error) {
	p := v.Refusal(err)
	switch {
	case errors.Is(err, tokens.ErrBadToken):
		err = askToSignIn(v)
	case p != nil:
		err = v.showProblem(p)
	case v.R.Context().Err() != nil:
		return
	default:
		v.Log.Error("a request failed", "route", v.R.Pattern, "error", err)
		message := v.Say("The server could not do this. Its log has the cause.")
		if errors.Is(err, ops.ErrInDoubt) {
			message = v.Say("The store did not confirm this. Look whether it took effect before you try again.")
		}
		err = v.showProblem(&Problem{http.StatusInternalServerError, message})
	}
	if err != nil {
		v.Log.Error("a page cannot be shown", "route", v.R.Pattern, "error", err)
		http.Error(v.W, "the page cannot be shown", http.StatusInternalServerError)
	}
}

func (v *Visit) showProblem(p *Problem) error {
	title := v.Say("That did not work")
	switch p.Status {
	case http.StatusNotFound:
		title = v.Say("Not found")
	case http.StatusForbidden:
		title = v.Say("Not allowed")
	}
	return v.Show(Page{Template: "problem", Status: p.Status, Title: title, Body: p})
}

// TooLate says why an action came too late.
var TooLate = map[model.Change]Phrase{
	model.ProcessChanged:  Phrase("The process that you saw is gone. This is another one with the same id."),
	model.FailureChanged:  Phrase("The incident that you saw is closed, or another has opened. Look again before you act."),
	model.VersionChanged:  Phrase("The process was upgraded since you saw it, or is about to be."),
	model.WaitChanged:     Phrase("The subprocess has left the wait that you saw, or is about to."),
	model.HolderChanged:   Phrase("The holder has changed since you saw it, so the lock was not freed."),
	model.AssigneeChanged: Phrase("The task was reassigned since you saw it."),
	model.PeopleChanged:   Phrase("Somebody has edited this since you saw it. Here it is as it stands now."),
	model.ScheduleChanged: Phrase("The schedule was edited or replaced since you saw it."),
}
