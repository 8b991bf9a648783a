package engine

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/secret"
	"github.com/bose-workflow/bose/lang"
)

// Values are the variables of a process, whole, as JSON. Passwords are masked.
type Values struct {
	Globals map[string]json.RawMessage
	Locals  map[string]map[string]json.RawMessage // by live subprocess
}

// MaxValues is the most bytes that Values hold.
const MaxValues = 64 << 20

// ErrValuesTooLarge says that they would hold more.
var ErrValuesTooLarge = errors.New("the variables are too large")

// Values reads the variables of a snapshot, or with a name only those that have it. It runs no code.
func (e *Engine) Values(p model.Process, programs Programs, name string) (Values, error) {
	t, err := e.openCopy(context.Background(), &model.Turn{Process: p}, programs, time.Now(), e.machine)
	if err != nil {
		return Values{}, err
	}
	defer t.sched.Close()
	process := &t.sched.Process
	w := valueWriter{name: name, room: MaxValues, passwords: process.Machine.Passwords()}
	globals := process.Machine.GlobalValues()
	values := Values{Globals: w.write(globals), Locals: map[string]map[string]json.RawMessage{}}
	for _, s := range process.State.All() {
		if s.Alive() && !s.Forgotten {
			values.Locals[s.ID] = w.write(s.Task.LocalValues())
		}
	}
	if w.room < 0 {
		return Values{}, ErrValuesTooLarge
	}
	return values, nil
}

type valueWriter struct {
	name      string // of the only variables to write, or ""
	room      int
	passwords secret.Mask
}

// write keeps the first variable of each name, which is the innermost.
func (w *valueWriter) write(variables []lang.NamedValue) map[string]json.RawMessage {
	written := map[string]json.RawMessage{}
	for _, v := range variables {
		if written[v.Name] != nil || w.name != "" && v.Name != w.name || w.room < 0 {
			continue
		}
		text, fits := v.JSON(w.room)
		w.room -= len(text)
		if !fits {
			w.room = -1
		}
		if secret.IsPasswordName(v.Name) && text != "null" {
			text = `"` + secret.Stars + `"`
		}
		written[v.Name] = json.RawMessage(w.passwords.JSON(text))
	}
	return written
}
