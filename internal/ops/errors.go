package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/spell"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/registry"
	"github.com/bose-workflow/bose/internal/store/views"
)

// Kind sorts errors by what the caller can do about them.
type Kind int

// The kinds.
const (
	Invalid   Kind = iota + 1 // the call is malformed
	NotFound                  // it names something that does not exist
	Conflict                  // it does not apply to things as they stand
	TooLarge                  // it passes a limit on size
	Incident                  // the process or request that it waited for has failed
	Cancelled                 // the process that it waited for was cancelled
	Forbidden                 // the actor may not do it
)

var kindNames = [...]string{"", "invalid", "not found", "conflict", "too large", "incident", "cancelled", "forbidden"}

// Error lets a Kind be the target of errors.Is.
func (k Kind) Error() string { return kindNames[k] }

// HTTPStatus gives the status with which a server refuses a request.
func (k Kind) HTTPStatus() int { return cmp.Or(httpStatuses[k], 409) }

var httpStatuses = map[Kind]int{Invalid: 400, Forbidden: 403, NotFound: 404, TooLarge: 413}

// ErrInDoubt is wrapped by the error of a call that may or may not have landed.
var ErrInDoubt = store.ErrInDoubt

// An Error is a refusal, or a wait that ended with no result.
type Error struct {
	Kind    Kind
	Message string
	Near    []string // existing names that are close to an unknown one
	Next    []Step
	Change  model.Change // what is no longer as the caller saw it, if that is the cause
	Fields  []FieldFault // what is wrong with the answer to a task, or with another form
}

// A Step is a way forward: what it is for, and the arguments of a bose command.
type Step struct {
	Purpose string
	Args    []string
}

// Error gives the message with the near names. A face whose caller may not list
// those should show Message alone.
func (e *Error) Error() string {
	if len(e.Near) == 0 {
		return e.Message
	}
	return fmt.Sprintf("%s (did you mean %s?)", e.Message, strings.Join(Mapped(e.Near, strconv.Quote), " or "))
}

// Unwrap gives the kind.
func (e *Error) Unwrap() error { return e.Kind }

// Refuse gives an error of a kind.
func Refuse(kind Kind, format string, args ...any) *Error {
	return &Error{Kind: kind, Message: fmt.Sprintf(format, args...)}
}

// Changed refuses a call because something is no longer as its caller saw it.
func Changed(what model.Change, format string, args ...any) *Error {
	e := Refuse(Conflict, format, args...)
	e.Change = what
	return e
}

// Offer adds a way forward.
func (e *Error) Offer(purpose string, args ...string) *Error {
	e.Next = append(e.Next, Step{purpose, args})
	return e
}

// Suggest adds those of the candidates that are near an unknown name.
func (e *Error) Suggest(name string, candidates []string) *Error {
	e.Near = Nearest(name, candidates)
	return e
}

// CheckID refuses the first of the ids that is not allowed. The message starts with what.
func CheckID(what string, ids ...string) error {
	for _, id := range ids {
		if err := model.CheckID(what, id); err != nil {
			return Refuse(Invalid, "%v", err)
		}
	}
	return nil
}

// Explain turns a refusal of the store into an *Error, and leaves other errors alone.
func (o *Ops) Explain(ctx context.Context, err error) error {
	r, ok := errors.AsType[*store.Refusal](err)
	if !ok {
		return err
	}
	e := &Error{Kind: Conflict, Message: err.Error(), Change: r.Change}
	// A failure to look up near names must not hide the refusal.
	switch r.Reason {
	case store.Invalid:
		e.Kind = Invalid
	case store.TooLarge:
		e.Kind = TooLarge
	case store.UnknownScript:
		names, _ := registry.Names(ctx, o.Store)
		e.Kind, e.Near = NotFound, Nearest(withExtension(r.Subject), names)
		e = e.Offer("register it", "compile", withExtension(r.Subject)).Offer("list the scripts", "scripts")
	case store.UnknownVersion:
		e.Kind = NotFound
		e = e.Offer("list the versions", "scripts")
	case store.UnknownProcess:
		if err := CheckID("process id", r.Subject); err != nil {
			return err
		}
		ids, _ := views.IDsAround(ctx, o.Store, r.Subject)
		e.Kind, e.Near = NotFound, Nearest(r.Subject, ids)
		e = e.Offer("list the processes", "ps", "--all")
	case store.IDInUse, store.Ended, store.MailboxFull, store.NotApplicable, store.Changed:
		e = e.Offer("see it", "show", r.Subject)
	}
	return e
}

const scriptExtension = ".spl"

func withExtension(script string) string {
	return strings.TrimSuffix(script, scriptExtension) + scriptExtension
}

// Nearest gives up to three candidates that name is a slip for, or the beginning of.
func Nearest(name string, candidates []string) []string {
	const most = 3
	var near []string
	for len(near) < most {
		found := spell.Nearest(name, candidates)
		if found == "" {
			longer := slices.IndexFunc(candidates, func(c string) bool { return c != name && strings.HasPrefix(c, name) })
			if longer < 0 {
				break
			}
			found = candidates[longer]
		}
		near = append(near, found)
		candidates = slices.DeleteFunc(candidates, func(c string) bool { return c == found })
	}
	return near
}

// CheckOptionalID is CheckID for an id that may be empty.
func CheckOptionalID(what, id string) error {
	if id == "" {
		return nil
	}
	return CheckID(what, id)
}

// A FieldFault is one thing that is wrong with a reply.
type FieldFault struct {
	Field   string `json:"field"` // "" is the choice
	Fault   string `json:"fault"`
	Message string `json:"message"`
}

// Blame marks a refusal as that of one field, so that a form can show it there. It leaves other errors alone.
func Blame(field string, err error) error {
	if e, refused := errors.AsType[*Error](err); refused {
		e.Fields = []FieldFault{{Field: field, Fault: "malformed", Message: e.Message}}
	}
	return err
}

// NamesScript says whether name, which may be a path or lack ".spl", means the script.
func NamesScript(name, script string) bool {
	base := path.Base(name)
	return base == script || base+scriptExtension == script
}
