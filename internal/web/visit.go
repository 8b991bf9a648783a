package web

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

// A visit is one request, with who made it and the language that they read.
type visit struct {
	*console
	*words.Language
	w     http.ResponseWriter
	r     *http.Request
	token ops.Actor // zero on a route that needs none
	// ops takes the place of the console's own, and shows only what the token may see.
	ops *ops.Ops
}

func (v *visit) query(name string) string { return v.r.URL.Query().Get(name) }

// typed gives a field of the posted form, with the line ends that a script expects.
func (v *visit) typed(name string) string {
	return strings.ReplaceAll(v.r.PostForm.Get(name), "\r\n", "\n")
}

// number reads a whole number from the query. One that is left out is 0.
func (v *visit) number(name string) (int, error) {
	text := v.query(name)
	n, err := strconv.Atoi(text)
	if text != "" && (err != nil || n < 0) {
		return 0, v.refuse(http.StatusBadRequest, "In the address, %s must be a whole number.", name)
	}
	return n, nil
}

// position reads a part of the address that names the position of a process.
func (v *visit) position(name string) (model.Position, error) {
	position, ok := model.ParsePosition(v.query(name))
	if !ok {
		return model.Position{}, v.refuse(http.StatusBadRequest, "In the address, %s must be a whole number.", name)
	}
	return position, nil
}

// smallForm is room for a form's short fields, and all that a stranger may send.
const smallForm = 16 << 10

func (v *visit) readForm() error {
	limit := int64(smallForm)
	if v.token.Name != "" {
		limit += 3 * int64(v.ops.Settings.Limits.Trigger) // a byte may take three when it is escaped
	}
	var err error = &http.MaxBytesError{Limit: limit}
	if v.r.ContentLength <= limit {
		v.r.Body = http.MaxBytesReader(v.w, v.r.Body, limit)
		err = v.r.ParseForm()
	}
	switch _, tooLarge := errors.AsType[*http.MaxBytesError](err); {
	case tooLarge:
		return v.refuse(http.StatusRequestEntityTooLarge, "The form is larger than the limit of %s bytes. Go back and shorten it.", v.Grouped(int(limit)))
	case errors.Is(err, os.ErrDeadlineExceeded):
		return v.refuse(http.StatusRequestTimeout, "The form took too long to arrive. Go back and send it again.")
	case err != nil:
		return v.refuse(http.StatusBadRequest, "The form cannot be read. Go back and send it again.")
	}
	return nil
}

func (v *visit) write(status int, contentType string, body []byte) {
	v.w.Header().Set("Content-Type", contentType)
	v.w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	v.w.WriteHeader(status)
	_, _ = v.w.Write(body) // a visitor who has left needs no answer
}

func (v *visit) redirect(to string) error {
	v.w.Header().Set("Location", to)
	v.w.WriteHeader(http.StatusSeeOther)
	return nil
}

// link gives a path with a query of names and values, leaving out those that are empty.
func link(path string, pairs ...string) string {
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

// A phrase is English that is translated when it is shown.
type phrase string

func (p phrase) in(v *visit) string { return v.Say(string(p)) }

// A problem is a request that was not carried out, as the visitor reads it.
type problem struct {
	Status  int
	Message string
}

func (p *problem) Error() string { return p.Message }

func (v *visit) refuse(status int, format string, args ...any) error {
	return &problem{status, v.Say(format, args...)}
}

// refusal gives the problem that err stands for, or nil if the fault is not the visitor's.
func (v *visit) refusal(err error) *problem {
	if p, ok := errors.AsType[*problem](err); ok {
		return p
	}
	e, ok := errors.AsType[*ops.Error](err)
	if !ok {
		return nil
	}
	return &problem{e.Kind.HTTPStatus(), cmp.Or(tooLate[e.Change].in(v), v.Retell(e.Error()))}
}

// fail shows an error. What the store said goes to the log alone, as it may name hosts and users.
func (v *visit) fail(err error) {
	p := v.refusal(err)
	switch {
	case errors.Is(err, tokens.ErrBadToken):
		err = askToSignIn(v)
	case p != nil:
		err = v.showProblem(p)
	case v.r.Context().Err() != nil:
		return
	default:
		v.log.Error("a request failed", "route", v.r.Pattern, "error", err)
		message := v.Say("The server could not do this. Its log has the cause.")
		if errors.Is(err, ops.ErrInDoubt) {
			message = v.Say("The store did not confirm this. Look whether it took effect before you try again.")
		}
		err = v.showProblem(&problem{http.StatusInternalServerError, message})
	}
	if err != nil {
		v.log.Error("a page cannot be shown", "route", v.r.Pattern, "error", err)
		http.Error(v.w, "the page cannot be shown", http.StatusInternalServerError)
	}
}

func (v *visit) showProblem(p *problem) error {
	title := v.Say("That did not work")
	switch p.Status {
	case http.StatusNotFound:
		title = v.Say("Not found")
	case http.StatusForbidden:
		title = v.Say("Not allowed")
	}
	return v.show(page{template: "problem", status: p.Status, Title: title, Body: p})
}
