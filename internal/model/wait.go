package model

import "time"

// Wait is what one subprocess waits for. Package waits stores it, and puts it into words.
type Wait struct {
	Kind       WaitKind `json:"kind,omitempty"`
	Subprocess string   `json:"subprocess,omitempty"`
	Subject    string   `json:"subject,omitempty"` // the lock, program, host, process or task
	Messages   Names    `json:"messages,omitzero"`
	Ends       Names    `json:"ends,omitzero"` // the live subprocesses of a join or a select
	// Left is how many of the Items of a flow_map have yet to end.
	Items int    `json:"items,omitempty"`
	Left  int    `json:"left,omitempty"`
	Label string `json:"label,omitempty"`
	File  string `json:"file,omitempty"`
	Line  int    `json:"line,omitempty"`
	// Cancelled says that the subprocess gets CancelEx as soon as this wait is over.
	Cancelled bool `json:"cancelled,omitempty"`

	Until time.Time `json:"-"` // zero for a wait that has no time
	// UntilText stands in for Until in a wait of format 1, which kept the time without its zone.
	UntilText string `json:"-"`
}

// Names are the first of a list, and a count of the rest.
type Names struct {
	First []string `json:"first"`
	More  int      `json:"more,omitempty"`
}

// Waiting is what a process waits for: the waits of its first subprocesses, and a count of the rest.
type Waiting struct {
	Waits []Wait
	More  int
	// Cancelling says that the process has taken a cancel, and waits for a call or in a handler.
	Cancelling bool
	// Lines has each line at which any subprocess waits. They have a column of their own, which lists do not read.
	Lines []Line
}
