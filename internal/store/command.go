package store

import "github.com/bose-workflow/bose/internal/model"

// This is the side of the outbox that turns write. launch.go has the side that runs it.

func (t *tx) insertCommands(commits []*Commit) {
	var args []any
	for _, c := range commits {
		for _, command := range c.Outcome.Commands {
			args = append(args, c.key(), command.Wait, t.now(), string(command.Kind), c.Claim.Process.ID, command.Subprocess, command.Key, []byte(t.json(command.Spec)))
		}
		for _, wait := range c.Outcome.Relaunched {
			t.exec("UPDATE bose_command SET state = 'Q', due_at = ?, tries = 0, stopped = 0, closed = 0 WHERE process_key = ? AND wait_id = ?", t.now(), c.key(), wait)
		}
	}
	t.insertRows("INSERT INTO bose_command (process_key, wait_id, due_at, kind, process_id, subprocess_id, idempotency_key, spec)", 8, args, "")
}

// changeCommands records the answers to a turn's commands, and those that it has stopped.
func (t *tx) changeCommands(c *Commit) {
	for _, token := range c.Outcome.Answered {
		t.exec("UPDATE bose_command SET closed = 1, answered_by = ? WHERE process_key = ? AND wait_id = ?", token.Launch, c.key(), token.Wait)
	}
	for _, wait := range c.Outcome.Stopped { // one that waits for its next try gives its result now
		t.exec("UPDATE bose_command SET stopped = 1, due_at = CASE WHEN state = 'Q' THEN ? ELSE due_at END WHERE process_key = ? AND wait_id = ?", t.now(), c.key(), wait)
	}
}

// closeCommands ends the waits of a process's commands. A shell line that has not been
// launched still is; a program or request whose result nobody wants is not.
func (t *tx) closeCommands(where string, args ...any) {
	t.exec("UPDATE bose_command SET closed = 1, state = CASE WHEN state = 'Q' AND kind IN ('run', 'http') THEN 'D' ELSE state END"+
		" WHERE process_key = ? AND kind <> 'call'"+where, args...)
}

// answeredBy gives the launch that answered a token's wait, or 0.
func (q *query) answeredBy(token model.Token) (launch int) {
	q.first("SELECT answered_by FROM bose_command WHERE process_key = ? AND wait_id = ?", token.Process, token.Wait).scan(&launch)
	return launch
}

const staleToken = "it answers a wait that is over"

// isStale says that a continue for an ended process comes from a launch that did not answer its wait.
func (q *query) isStale(token model.Token, process model.ProcessKey) bool {
	return token != model.Token{} && (token.Process != process || q.answeredBy(token) != token.Launch)
}
