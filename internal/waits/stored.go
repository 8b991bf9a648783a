package waits

import (
	"encoding/json"
	"time"

	"github.com/bose-workflow/bose/internal/model"
)

// Since format 2, a wait is stored as JSON: the members of model.Wait, and "until" in seconds
// after 1970. A log's entry holds one, and bose_process.waiting holds {"waits": [...], "more": N}.

type storedWait struct {
	model.Wait
	Seconds *int64 `json:"until,omitempty"` // a time's own JSON ends at the year 9999
}

type storedWaiting struct {
	Waits      []storedWait `json:"waits"`
	More       int          `json:"more,omitempty"`
	Cancelling bool         `json:"cancelling,omitempty"`
}

func toStored(w model.Wait) storedWait {
	if w.Until.IsZero() {
		return storedWait{Wait: w}
	}
	return storedWait{w, new(w.Until.Unix())}
}

func (s storedWait) wait() model.Wait {
	if s.Seconds != nil {
		s.Until = time.Unix(*s.Seconds, 0).UTC()
	}
	return s.Wait
}

func marshal(stored any) string {
	text, _ := json.Marshal(stored) // it holds only texts and whole numbers
	return string(text)
}

// EncodeWait gives a wait as a log stores it.
func EncodeWait(w model.Wait) string { return marshal(toStored(w)) }

// DecodeWait reads a log's wait, of any format.
func DecodeWait(text string) model.Wait {
	var stored storedWait
	if json.Unmarshal([]byte(text), &stored) != nil || stored.Kind == 0 {
		return waitOfFormat1(text)
	}
	return stored.wait()
}

// Encode gives the value of bose_process.waiting, which is "" when nothing waits.
func Encode(waiting model.Waiting) string {
	if len(waiting.Waits) == 0 {
		return ""
	}
	stored := storedWaiting{More: waiting.More, Cancelling: waiting.Cancelling}
	for _, w := range waiting.Waits {
		stored.Waits = append(stored.Waits, toStored(w))
	}
	return marshal(stored)
}

// Decode reads bose_process.waiting, of any format.
func Decode(text string) model.Waiting {
	var stored storedWaiting
	if json.Unmarshal([]byte(text), &stored) != nil || len(stored.Waits) == 0 {
		return waitingOfFormat1(text)
	}
	waiting := model.Waiting{More: stored.More, Cancelling: stored.Cancelling}
	for _, s := range stored.Waits {
		waiting.Waits = append(waiting.Waits, s.wait())
	}
	return waiting
}
