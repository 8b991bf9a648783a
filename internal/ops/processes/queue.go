package processes

import (
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/store/views"
)

// A QueueEntry is a trigger in the queue.
type QueueEntry struct {
	Event      int64     `json:"event"` // its event_id
	Kind       string    `json:"kind"`
	State      string    `json:"state"`
	Process    string    `json:"process"`
	Subprocess string    `json:"subprocess,omitempty"`
	Name       string    `json:"name,omitempty"`
	Lock       string    `json:"lock,omitempty"`
	Code       string    `json:"code,omitempty"`
	Data       string    `json:"data,omitempty"` // as text, since it may have failed for not being JSON
	Due        time.Time `json:"due,omitzero"`
	Failed     time.Time `json:"failed,omitzero"`
	Cause      string    `json:"cause,omitempty"`
	Dump       string    `json:"dump,omitempty"`
	FailedOn   int       `json:"failed_on,omitempty"` // the version that the process was on then
	Stack      string    `json:"-"`                   // the lines of the dump that say where it failed
}

// TakesCode says whether a retry can give the trigger new code.
func (e QueueEntry) TakesCode() bool { return TakesCode(model.Kind(e.Kind)) }

// TakesCode says whether a retry can give a trigger of this kind new code.
func TakesCode(k model.Kind) bool {
	return k == model.KindStart || k == model.KindContinue || k == model.KindRequest || k.Own()
}

// DescribeTrigger gives a stored trigger as the view shows it.
func DescribeTrigger(v *ops.View, e views.Trigger) QueueEntry {
	if e.Due.Equal(model.First) {
		e.Due = time.Time{}
	}
	return visibleTrigger(v.Ops, QueueEntry{
		Event: int64(e.ID), Kind: string(e.Kind), State: e.State, Process: e.Process, Subprocess: e.Subprocess, Name: e.Name, Lock: e.Lock,
		Code: e.Code, Data: e.Data, Due: v.Local(e.Due), Failed: v.Local(e.Failed), Cause: e.Cause, Dump: e.Dump, FailedOn: e.FailedVersion,
	})
}
