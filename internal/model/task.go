package model

import (
	"encoding/json"
	"time"
)

// Task is a question for a person. It is answered once.
type Task struct {
	ID         string
	Wait       WaitID
	Subprocess string
	Title      string
	Assignee   string    // "" lets anybody answer
	Until      time.Time // no answer is taken from then on; zero for no deadline
	Form       TaskForm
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
}

// TaskAnswer is the data of a KindAnswer trigger.
type TaskAnswer struct {
	Choice string          `json:"choice"`
	Values json.RawMessage `json:"values"` // an object with a member for each field that was filled in
	By     string          `json:"by"`
}
