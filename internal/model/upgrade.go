package model

import (
	"encoding/json"
	"fmt"
)

// UpgradeChoices are an operator's answers to what an upgrade would otherwise
// refuse. They are the data of its trigger, so their JSON is a stored format.
type UpgradeChoices struct {
	Keep      []string                   `json:"keep,omitempty"`
	Reset     []string                   `json:"reset,omitempty"`
	Values    map[string]json.RawMessage `json:"values,omitempty"`
	Map       map[int]int                `json:"map,omitempty"` // from an old line to a new one
	FinishOld []string                   `json:"finish_old,omitempty"`
}

// An UpgradeReport tells what an upgrade did to one process. It is the result in the reply to its trigger.
type UpgradeReport struct {
	// Places holds where the subprocesses stand, each place once.
	Places []MovedPlace `json:"places"`
	// Renewed names the variables that got a new value.
	Renewed []string `json:"renewed"`
	// Skipped holds the new statements that lie behind the process, and so will not run.
	Skipped  []string `json:"skipped"`
	Warnings []string `json:"warnings"`
}

// EmptyUpgradeReport gives one whose lists are arrays in JSON, and not null.
func EmptyUpgradeReport() UpgradeReport {
	return UpgradeReport{Places: []MovedPlace{}, Renewed: []string{}, Skipped: []string{}, Warnings: []string{}}
}

// A MovedPlace is a line of the old version, and the line that it became.
type MovedPlace struct {
	File string `json:"file"`
	From int    `json:"from"`
	To   int    `json:"to"`
}

// upgradeNote is in the logs of format 1 too, so its words are a stored format.
const upgradeNote = "upgraded from version %d to %d"

// UpgradeNote gives the note that an upgrade leaves in a process's log.
func UpgradeNote(from, to int) string { return fmt.Sprintf(upgradeNote, from, to) }

// UpgradedFrom gives the version that a process left, if the entry is the note of an upgrade, and otherwise 0.
func (e Entry) UpgradedFrom() (from int) {
	if e.Kind == Note {
		_, _ = fmt.Sscanf(e.Text, upgradeNote, &from, new(int)) // any other note leaves it 0
	}
	return from
}
