package intake

import (
	"context"
	"fmt"
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/history"
	"github.com/bose-workflow/bose/internal/store/processes"
	"github.com/bose-workflow/bose/internal/store/queue"
	"github.com/bose-workflow/bose/internal/store/relay"
)

// What a script or a schedule submits goes by letter, since its process may live on another shard.

// A sent is a submission in a letter. JSON keeps its texts as they are, since the engine and Check let only UTF-8 through, and it has no code.
type sent struct {
	model.Submission
	Sender model.ProcessKey `json:",omitempty"` // whose log tells of a refusal
	Note   string           `json:",omitempty"` // for the log of the process that gets it
}

// A note is a line for the log of a process.
type note struct {
	Process model.ProcessKey `json:"process"`
	Text    string           `json:"text"`
}

var (
	// A start goes first, because the sender's other letters may name its process.
	starts   = relay.NewKind("start", queueSent).Urgent()
	triggers = relay.NewKind("trigger", queueSent)
	notes    = relay.NewKind("note", func(t *store.Tx, letters []relay.Letter[note]) {
		for _, l := range letters {
			history.Note(t, l.Body.Process, "%s", l.Body.Text)
		}
	})
)

// SubmitForScripts starts the processes and sends the messages that scripts asked for.
// The engine has checked each, so one is refused only if the store changed since.
func SubmitForScripts(t *store.Tx, turns []store.Turn) {
	var first, others []relay.Letter[sent]
	for _, turn := range turns {
		for _, submission := range turn.Outcome.Submitted {
			l := relay.Letter[sent]{From: turn.Process.ID, To: submission.Process, Body: sent{Submission: submission, Sender: turn.Process.Key}}
			if submission.Kind == model.KindStart && t.Store.Sharded() { // one database takes them all in one batch
				first = append(first, l)
			} else {
				others = append(others, l)
			}
		}
	}
	starts.Send(t, first...)
	triggers.Send(t, others...)
}

// SendStart starts a process for something else than a process, and notes why in its log. If it is refused, it fails alone.
func SendStart(t *store.Tx, from string, start model.Submission, why string) {
	starts.Send(t, relay.Letter[sent]{From: from, To: start.Process, Body: sent{Submission: start, Note: why}})
}

func queueSent(t *store.Tx, letters []relay.Letter[sent]) {
	placements := make([]*Placement, len(letters))
	for i, l := range letters {
		placements[i] = &Placement{Submission: l.Body.Submission}
	}
	Queue(t, placements)
	for i, p := range placements {
		l := letters[i]
		if p.Refusal == nil {
			if l.Body.Note != "" {
				history.Note(t, p.Receipt.Key, "%s", l.Body.Note)
			}
			continue
		}
		e := p.row()
		e.Script, e.Due = p.Script, time.Time{}
		queue.FailAlone(t, []model.TriggerID{queue.InsertOne(t, e)}, p.Refusal.Error())
		if l.Body.Sender != 0 {
			text := fmt.Sprintf("%s to %q failed: %v", queue.Describe(p.Trigger), p.Process, p.Refusal)
			notes.Send(t, relay.Letter[note]{From: l.To, To: l.From, Body: note{l.Body.Sender, text}})
		}
	}
}

// Peer tells of a process that a script is about to start, or write to.
func Peer(ctx context.Context, s *store.Store, id string) (model.Peer, error) {
	if err := Admit(ctx, s.At(id)); err != nil {
		return model.Peer{}, err
	}
	return PeerOf(ctx, s, "", id)
}

// PeerOf is Peer without the admission of new rows. What a sender has sent, if one is named, counts as having arrived.
func PeerOf(ctx context.Context, s *store.Store, sender, id string) (peer model.Peer, err error) {
	var starting, unread int
	if s.Sharded() && sender != "" { // the letters are read first, so that none is missed as it arrives
		err := s.At(sender).Read(ctx, func(q *store.Query) {
			starting, unread = starts.Pending(q, sender, id), triggers.Pending(q, sender, id)
		})
		if err != nil {
			return peer, err
		}
	}
	err = s.At(id).Read(ctx, func(q *store.Query) {
		peer = model.Peer{Unread: unread}
		if p, found := processes.ByID(q, []string{id})[id]; found {
			peer = model.Peer{Status: p.Status, Unread: unread + queue.UnreadMessages(q, []string{p.ID})[p.ID]}
			if p.Status == model.Done {
				q.First("SELECT result FROM bose_process WHERE process_key = ?", p.Key).Scan(&peer.Result)
			}
		} else if starting > 0 {
			peer.Status = model.Pending
		}
	})
	return peer, err
}
