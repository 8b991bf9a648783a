package model

import (
	"fmt"
	"strconv"
	"strings"

	"golang.org/x/text/width"
)

// An Audience is whom a task is for: a person, any member of a group or, with neither, anybody.
// With both, it is a group's task that the person has claimed.
type Audience struct {
	Assignee string `json:"assignee"`
	Group    string `json:"group,omitempty"`
}

// Claimed says whether the task is a group's, and one person has it.
func (a Audience) Claimed() bool { return a.Assignee != "" && a.Group != "" }

// String names the audience in a sentence.
func (a Audience) String() string {
	switch {
	case a.Assignee != "":
		return a.Assignee
	case a.Group != "":
		return "the group " + a.Group
	}
	return "anybody"
}

// FoldName gives the spelling in which names are compared where letter case and full-width letters must not matter.
func FoldName(name string) string { return strings.ToLower(width.Fold.String(name)) }

// A Signer is who answered or claimed a task.
type Signer struct {
	By         string `json:"by"`
	OnBehalfOf string `json:"on_behalf_of,omitempty"` // whose deputy they were
	EnteredBy  string `json:"entered_by,omitempty"`   // the real user, who gave By as a name
}

// Signature names all who had a hand in it.
func (s Signer) Signature() string {
	text := s.By
	if s.OnBehalfOf != "" {
		text += " for " + s.OnBehalfOf
	}
	if s.EnteredBy != "" {
		text += " (entered by " + s.EnteredBy + ")"
	}
	return text
}

var priorities = map[string]int{"low": -1, "normal": 0, "high": 1, "urgent": 2}

// ParsePriority reads a task's priority, which is a word or a number. The higher, the more urgent.
func ParsePriority(text string) (int, error) {
	const most = 1000
	if n, named := priorities[strings.ToLower(text)]; named {
		return n, nil
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < -most || n > most {
		return 0, fmt.Errorf("the priority is %.40q: give low, normal, high or urgent, or a whole number from %d to %d", text, -most, most)
	}
	return n, nil
}

// PriorityName gives the word for a priority, or else its number.
func PriorityName(priority int) string {
	for name, n := range priorities {
		if n == priority {
			return name
		}
	}
	return strconv.Itoa(priority)
}
