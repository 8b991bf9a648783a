// Package outbox keeps the commands that turns ask for, in bose_command, until they have run.
package outbox

import (
	"encoding/json"
	"slices"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
)

// This is the side of the outbox that turns write. launch.go has the side that runs it.

// Launchable counts the commands of an outcome, if they are all tries that may begin as soon as it is committed. Else it gives 0.
func Launchable(o *model.Outcome) int {
	if len(o.Commands) == 0 || o.Pause || o.Status.Ended() || len(o.Stopped) > 0 {
		return 0
	}
	first := o.Commands[0].Wait
	for i := range o.Commands {
		c := &o.Commands[i]
		if c.Kind != model.HTTP && c.Kind != model.Run || c.Place.Queue != "" {
			return 0
		}
		first = min(first, c.Wait)
	}
	if slices.ContainsFunc(o.Withdrawn, func(w model.Withdraw) bool { return w.Wait >= first }) {
		return 0
	}
	return len(o.Commands)
}

// Insert queues the commands of turns, and those that they launch again. Those of a turn that is
// Launching are taken as well, and it gives their launches by the turn's place.
func Insert(t *store.Tx, turns []store.Turn) (launches map[int][]Launch) {
	var args, queued []any
	launches = map[int][]Launch{}
	for i, turn := range turns {
		for _, command := range turn.Outcome.Commands {
			spec := []byte(t.Json(command.Spec))
			row := []any{int64(turn.Process.Key), int64(command.Wait), string(command.Kind), turn.Process.ID, command.Subprocess, command.Key, spec}
			switch place := command.Place; {
			case place.Queue != "":
				queued = append(append(queued, row...), t.Now(), waitingState(command.Kind), place.Queue, place.Key, place.Priority)
			case turn.Launching:
				args = append(append(args, row...), t.Clock().Real().Add(t.Store.Config.Dispatcher.Lease), running, int64(1))
				l := Launch{Command: command, ProcessID: turn.Process.ID, Token: model.Token{Process: turn.Process.Key, Wait: command.Wait, Launch: 1}}
				l.Spec = model.CommandSpec{}
				t.Fail(json.Unmarshal(spec, &l.Spec)) // so that the first try is just like those that read it back
				launches[i] = append(launches[i], l)
			default:
				args = append(append(args, row...), t.Now(), scheduled, int64(0))
			}
		}
		for _, wait := range turn.Outcome.Relaunched {
			t.Exec("UPDATE bose_command SET state = 'Q', due_at = ?, tries = 0, stopped = 0, closed = 0 WHERE process_key = ? AND wait_id = ?", t.Now(), turn.Process.Key, wait)
		}
	}
	const insert = "INSERT INTO bose_command (process_key, wait_id, kind, process_id, subprocess_id, idempotency_key, spec, due_at, state, "
	t.InsertRows(insert+"launches)", 10, args, "")
	t.InsertRows(insert+"queue, queue_key, priority)", 12, queued, "")
	return launches
}

const betweenTries = "state IN ('Q', 'H', 'W', 'J')"

// Change records the answers to a turn's commands, and those that it has stopped.
func Change(t *store.Tx, turn store.Turn) {
	for _, token := range turn.Outcome.Answered {
		t.Exec("UPDATE bose_command SET closed = 1, answered_by = ? WHERE process_key = ? AND wait_id = ?", token.Launch, turn.Process.Key, token.Wait)
	}
	for _, wait := range turn.Outcome.Stopped { // one that waits for its next try gives its result now
		t.Exec("UPDATE bose_command SET stopped = 1, due_at = CASE WHEN "+betweenTries+" THEN ? ELSE due_at END,"+
			" state = CASE WHEN state IN ('W', 'J') THEN 'Q' ELSE state END WHERE process_key = ? AND wait_id = ?", t.Now(), turn.Process.Key, wait)
	}
}

// Close ends the waits of the commands of a list of processes. A shell line that has not been
// launched still is; a program, request or job whose result nobody wants is not.
func Close(t *store.Tx, where string, args ...any) {
	t.Exec("UPDATE bose_command SET closed = 1, state = CASE WHEN "+betweenTries+" AND kind IN ('run', 'http', 'job') THEN 'D' ELSE state END"+
		" WHERE process_key IN (?) AND kind <> 'call'"+where, args...)
}

// Hold keeps the queued commands of a paused process from being launched.
func Hold(t *store.Tx, key model.ProcessKey) {
	t.Exec("UPDATE bose_command SET state = 'H' WHERE process_key = ? AND /*+ NO INDEX */ state IN ('Q', 'W', 'J') AND stopped = 0", key)
}

// Release queues the commands that were held, each for the time that it had.
func Release(t *store.Tx, key model.ProcessKey) {
	t.Exec("UPDATE bose_command SET state = 'Q' WHERE process_key = ? AND /*+ NO INDEX */ state = 'H'", key)
}

// AnsweredBy gives the launch that answered a token's wait, or 0.
func AnsweredBy(q *store.Query, token model.Token) (launch int) {
	q.First("SELECT answered_by FROM bose_command WHERE process_key = ? AND wait_id = ?", token.Process, token.Wait).Scan(&launch)
	return launch
}

// StaleToken is why a continue that IsStale is dropped.
const StaleToken = "it answers a wait that is over"

// IsStale says that a continue for an ended process comes from a launch that did not answer its wait.
func IsStale(q *store.Query, token model.Token, process model.ProcessKey) bool {
	return token != model.Token{} && (token.Process != process || AnsweredBy(q, token) != token.Launch)
}
