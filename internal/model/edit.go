package model

import "encoding/json"

// An Edit is an operator's change to the saved state of a process: a move, or new values for variables.
type Edit struct {
	// Subprocess is the one to move, or whose variables are meant. "" is main or, once
	// that has ended, the only one alive.
	Subprocess string
	// Line is where a move goes. 0 only sets Values.
	Line int
	// Values are for the variables to set or, in a move, for those whose declarations it passes over.
	Values map[string]json.RawMessage
	// Wait, unless it is 0, is the newest wait that the operator saw. The subprocess must not be in a later one.
	Wait WaitID
	By   string
}

// An EditReport tells what an Edit did.
type EditReport struct {
	Subprocess string `json:"subprocess,omitempty"` // "" if only globals were in sight
	From       int    `json:"from,omitempty"`       // the line at which a moved subprocess stood
	To         int    `json:"to,omitempty"`
	// Withdrawn is the wait that a move has ended, in words, and Closed names the incidents that it has closed.
	Withdrawn string   `json:"withdrawn,omitempty"`
	Closed    []string `json:"closed,omitempty"`
	Set       []string `json:"set,omitempty"` // the variables that were given a value
	Warnings  []string `json:"warnings,omitempty"`
}
