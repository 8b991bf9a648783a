package ops

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/spell"
	"github.com/bose-workflow/bose/internal/store"
)

// Kind sorts errors by what the caller can do about them.
type Kind int

// The kinds, with the HTTP status of each.
const (
	Invalid   Kind = iota + 1 // 400: the call is malformed
	NotFound                  // 404: it names something that does not exist
	Conflict                  // 409: it does not apply to things as they stand
	TooLarge                  // 413: it passes a limit on size
	Incident                  // 409: the process or request that it waited for has failed
	Cancelled                 // 409: the process that it waited for was cancelled
)

var kindNames = [...]string{"", "invalid", "not found", "conflict", "too large", "incident", "cancelled"}

// Error lets a Kind be the target of errors.Is.
func (k Kind) Error() string { return kindNames[k] }

// ErrInDoubt is wrapped by the error of a call that may or may not have landed.
var ErrInDoubt = store.ErrInDoubt

// An Error is a refusal, or a wait that ended with no result.
type Error struct {
	Kind    Kind
	Message string
	Near    []string // existing names that are close to an unknown one
	Next    []Step
	Change  model.Change // what is no longer as the caller saw it, if that is the cause
	Fields  []FieldFault // what is wrong with the answer to a task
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
	return fmt.Sprintf("%s (did you mean %s?)", e.Message, strings.Join(mapped(e.Near, strconv.Quote), " or "))
}

// Unwrap gives the kind.
func (e *Error) Unwrap() error { return e.Kind }

func refuse(kind Kind, format string, args ...any) *Error {
	return &Error{Kind: kind, Message: fmt.Sprintf(format, args...)}
}

func changed(what model.Change, format string, args ...any) *Error {
	e := refuse(Conflict, format, args...)
	e.Change = what
	return e
}

func (e *Error) offer(purpose string, args ...string) *Error {
	e.Next = append(e.Next, Step{purpose, args})
	return e
}

func checkID(what, id string) error {
	if err := model.CheckID(what, id); err != nil {
		return refuse(Invalid, "%v", err)
	}
	return nil
}

// explain turns a refusal of the store into an *Error, and leaves other errors alone.
func (o *Ops) explain(ctx context.Context, err error) error {
	r, ok := errors.AsType[*store.Refusal](err)
	if !ok {
		return err
	}
	e := &Error{Kind: Conflict, Message: err.Error(), Change: r.Change}
	// Near names are a courtesy: a failure to look them up must not hide the refusal.
	switch r.Reason {
	case store.Invalid:
		e.Kind = Invalid
	case store.TooLarge:
		e.Kind = TooLarge
	case store.UnknownScript:
		names, _ := o.store.ScriptNames(ctx)
		e.Kind, e.Near = NotFound, nearest(withExtension(r.Subject), names)
		e = e.offer("register it", "compile", withExtension(r.Subject)).offer("list the scripts", "scripts")
	case store.UnknownVersion:
		e.Kind = NotFound
		e = e.offer("list the versions", "scripts")
	case store.UnknownProcess:
		if err := checkID("process id", r.Subject); err != nil {
			return err
		}
		ids, _ := o.store.IDsAround(ctx, r.Subject)
		e.Kind, e.Near = NotFound, nearest(r.Subject, ids)
		e = e.offer("list the processes", "ps", "--all")
	case store.IDInUse, store.Ended, store.MailboxFull, store.NotApplicable, store.Changed:
		e = e.offer("see it", "show", r.Subject)
	}
	return e
}

const scriptExtension = ".spl"

func withExtension(script string) string {
	return strings.TrimSuffix(script, scriptExtension) + scriptExtension
}

// nearest gives up to three candidates that name is a slip for, or the beginning of.
func nearest(name string, candidates []string) []string {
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
