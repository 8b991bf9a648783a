package model

import (
	"fmt"
	"time"
)

// Kind says what a trigger asks for.
type Kind string

// Triggers from outside. Each is applied once, or fails where people can see it.
const (
	KindStart    Kind = "start"
	KindContinue Kind = "continue"
	KindRequest  Kind = "request"
	KindMessage  Kind = "message" // Name is the message's name
	KindAnswer   Kind = "answer"  // to the task of Wait; Data is a TaskAnswer
	KindCancel   Kind = "cancel"
	KindUpgrade  Kind = "upgrade" // Version is the one to move to
)

// The engine's own triggers. Each names its Wait, and closes quietly when that is gone.
const (
	KindTimer  Kind = "timer"  // a time has come; with Lock, that lock is taken too
	KindResume Kind = "resume" // a commit has happened; Data is the Answer if there was an Ask
	KindLock   Kind = "lock"   // one of Slots holdings of Lock is taken
	KindResult Kind = "result" // Data is a CallResult, or a ProcessResult for a Watch
	KindExit   Kind = "exit"   // a Callback command failed; Data is a CallResult
)

// Own says whether the engine made the trigger for one of its waits.
func (k Kind) Own() bool {
	return k == KindTimer || k == KindResume || k == KindLock || k == KindResult || k == KindExit
}

// Repairs says whether the trigger is an operator's repair, or one that an operator has retried or discarded.
// It applies even to a paused process.
func (t *Trigger) Repairs() bool {
	return t.Kind == KindCancel || t.Kind == KindUpgrade || t.Mark != ""
}

// Mark tells the engine how to treat a failed trigger that is due again.
type Mark string

// The marks.
const (
	// MarkRelaunch asks for the command or statements of the trigger's wait to be run
	// again, in place of delivering its failure again. The engine sets it with the failure.
	MarkRelaunch Mark = "relaunch"
	// MarkDiscard is an operator's discard. The trigger's lock is already free.
	MarkDiscard Mark = "discard"
	// MarkRetried lets the trigger go before those that came while it was failed. A
	// resume also runs without the time that was used before its commit.
	MarkRetried Mark = "afresh"
)

// First is the due time of a trigger that goes before all others of its process.
// It is the earliest time that both databases can hold.
var First = time.Date(1000, 1, 1, 0, 0, 0, 0, time.UTC)

// Trigger is what is stored: a row of the queue, as a turn gets it.
type Trigger struct {
	ID         TriggerID // 0 until it is stored
	Kind       Kind
	Subprocess string
	Name       string
	Code       string
	Data       string // JSON, or "" for none
	Due        time.Time
	Lock       string
	Slots      int      // how many may hold Lock at once; 0 means 1
	Grant      GrantKey // its holding of Lock, once it has one
	Wait       WaitID
	Version    int
	Token      Token
	// AnsweredBy is the launch that answered the wait of Token in an earlier turn, or 0.
	AnsweredBy int
	Mark       Mark
	// Deaths counts the dispatchers that died while they held this trigger.
	Deaths int
}

// Token says which launch of which command a continue comes from. The zero Token is none.
type Token struct {
	Process ProcessKey
	Wait    WaitID
	Launch  int // from 1
}

// The environment of a launched command.
const (
	EnvToken          = "BOSE_TOKEN"
	EnvProcessID      = "BOSE_PROCESS_ID"
	EnvSubprocessID   = "BOSE_SUBPROCESS_ID"
	EnvIdempotencyKey = "BOSE_IDEMPOTENCY_KEY"
)

// String gives the token as it stands in EnvToken.
func (t Token) String() string { return fmt.Sprintf("%d.%d.%d", t.Process, t.Wait, t.Launch) }

// ParseToken reads what Token.String wrote.
func ParseToken(text string) (Token, error) {
	var t Token
	_, err := fmt.Sscanf(text, "%d.%d.%d", &t.Process, &t.Wait, &t.Launch)
	if err != nil || t.String() != text || t.Process < 1 || t.Wait < 1 || t.Launch < 1 {
		return Token{}, fmt.Errorf("%s=%q is not a token that a dispatcher made: unset it, or pass --no-token", EnvToken, text)
	}
	return t, nil
}

// Submission is what is asked for: a trigger, whom it is for, and how to take it. Every connector, face and
// script fills in this one record, and the store keeps the Trigger inside it.
type Submission struct {
	// Trigger is due now when its Due is zero.
	Trigger
	Process string // the process's id; never empty
	// Script is the script to start. Trigger.Version picks a version; 0 is the newest.
	// A message that has one starts its process, unless that is there.
	Script string
	// Parent is the id of the process whose script asks for a start.
	Parent string
	// CancelWithParent passes a cancel of Parent on to the new process.
	CancelWithParent bool
	// Tags are those that a start gives its process, and Schedule is the schedule that asks for the start.
	Tags     []Tag
	Schedule string
	// Key makes a repeat harmless. A start's key belongs to its script, any other to its process.
	Key string
	// By names who sends it, for the process's log. With "", nothing is noted.
	By string
	// AuditedAs is the name under which the audit log records it. With "", it is not recorded.
	AuditedAs string
	// Seen is what the sender saw of the process.
	Seen Seen

	// Package triggers turns these into Code and Due, and the store never reads them.
	Set []Assignment // appended to Code
	At  string       // a time as people write it
}

// An Assignment gives a variable a text, whatever that text holds.
type Assignment struct{ Name, Text string }

// AwaitedRequest is the Name of a request or an upgrade whose caller waits for the reply.
const AwaitedRequest = "awaited"

// Awaited says whether the trigger is such a request. Its failure is the caller's, and no incident.
func (t *Trigger) Awaited() bool { return t.Kind == KindRequest && t.Name == AwaitedRequest }
