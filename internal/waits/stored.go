package waits

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/bose-workflow/bose/internal/model"
)

// Since format 2, a wait is stored as JSON: the members of model.Wait, and "until" in seconds after 1970. A log's entry
// holds one. So does bose_process.waiting, with any further ones in "others". Every sleeper has both, so what is usual is
// left out: the kind that the entry has, and for a wait that has a line, the subprocess main and the script's own file.

type storedWait struct {
	model.Wait
	Seconds *int64 `json:"until,omitempty"` // a time's own JSON ends at the year 9999
}

type storedWaiting struct {
	storedWait
	Others     []storedWait `json:"others,omitempty"`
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

// EncodeWait gives a wait as a log stores it, in an entry that has a kind of wait already.
func EncodeWait(kind model.WaitKind, w model.Wait) string {
	w.Kind = unless(kind, w.Kind)
	return marshal(toStored(w))
}

// DecodeWait reads the wait of such an entry, of any format.
func DecodeWait(kind model.WaitKind, text string) model.Wait {
	var stored storedWait
	if json.Unmarshal([]byte(text), &stored) != nil {
		return waitOfFormat1(text)
	}
	stored.Kind = cmp.Or(stored.Kind, kind)
	return stored.wait()
}

// Encode gives the value of bose_process.waiting for a process of a script. It is "" when nothing waits.
func Encode(script string, waiting model.Waiting) string {
	if len(waiting.Waits) == 0 {
		return ""
	}
	all := make([]storedWait, len(waiting.Waits))
	for i, w := range waiting.Waits {
		if w.Line > 0 {
			w.Subprocess, w.File = unless(model.MainSubprocess, w.Subprocess), unless(script, w.File)
		}
		all[i] = toStored(w)
	}
	return marshal(storedWaiting{all[0], all[1:], waiting.More, waiting.Cancelling})
}

// Decode reads bose_process.waiting, of any format.
func Decode(script, text string) model.Waiting {
	var stored storedWaiting
	if json.Unmarshal([]byte(text), &stored) != nil || stored.Kind == 0 {
		return waitingOfFormat1(text)
	}
	waiting := model.Waiting{More: stored.More, Cancelling: stored.Cancelling}
	for _, s := range slices.Insert(stored.Others, 0, stored.storedWait) {
		if s.Line > 0 {
			s.Subprocess, s.File = cmp.Or(s.Subprocess, model.MainSubprocess), cmp.Or(s.File, script)
		}
		waiting.Waits = append(waiting.Waits, s.wait())
	}
	return waiting
}

// EncodeLine gives a line as bose_process.waits_at has it, which is without the file if that is the script's own.
func EncodeLine(script string, line model.Line) string {
	line.File = unless(script, line.File)
	return strings.ToValidUTF8(line.String(), "\uFFFD")
}

// DecodeLine reads what EncodeLine wrote. It gives the zero line for anything else.
func DecodeLine(script, text string) model.Line {
	if strings.LastIndex(text, ":") == 0 {
		text = script + text
	}
	line, _ := model.ParseLine(text)
	return line
}

// unless gives a value, or the zero value for the usual one.
func unless[T comparable](usual, value T) (stored T) {
	if value != usual {
		stored = value
	}
	return stored
}
