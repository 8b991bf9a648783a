package model

import (
	"encoding/json"
	"slices"
	"time"
)

// Task is a question for a person. It is answered once.
type Task struct {
	ID         string
	Wait       WaitID
	Subprocess string
	Title      string
	Audience
	NotBy    []string // those who may not answer, as FoldName spells them
	Priority int
	Until    time.Time // no answer is taken from then on; zero for no deadline
	Form     TaskForm
}

// TaskState says whether a task still takes an answer, and if not, why.
type TaskState string

// The states of a task.
const (
	TaskOpen      TaskState = "open"
	TaskAnswered  TaskState = "answered"
	TaskWithdrawn TaskState = "withdrawn" // by a kill or a cancel
	TaskExpired   TaskState = "expired"
)

// TaskForm is what the person sees and may answer.
type TaskForm struct {
	Details json.RawMessage `json:"details,omitempty"` // any JSON value; usually text
	Choices []string        `json:"choices,omitempty"`
	Fields  []TaskField     `json:"fields,omitempty"`
	// Reminders are the times, in order, at which they are reminded of it while it is open.
	Reminders []time.Time `json:"reminders,omitempty"`
}

// FieldType says what a field takes.
type FieldType string

// The types of field.
const (
	FieldText     FieldType = "text"
	FieldNumber   FieldType = "number"
	FieldDate     FieldType = "date"
	FieldCheckbox FieldType = "checkbox"
	FieldSelect   FieldType = "select"
)

// TaskField is one input of a task's form.
type TaskField struct {
	Name     string    `json:"name"`
	Label    string    `json:"label"`
	Type     FieldType `json:"type"`
	Required bool      `json:"required"`
	Options  []string  `json:"options,omitempty"`
	// RequiredFor lists the choices with which a field that is not Required must be filled in.
	RequiredFor []string `json:"required_for,omitempty"`
}

// RequiredWith says whether an answer with that choice must fill in the field.
func (f TaskField) RequiredWith(choice string) bool {
	return f.Required || slices.Contains(f.RequiredFor, choice)
}

// TaskAnswer is the data of a KindAnswer trigger.
type TaskAnswer struct {
	Choice string          `json:"choice"`
	Values json.RawMessage `json:"values"` // an object with a member for each field that was filled in
	Signer
}
