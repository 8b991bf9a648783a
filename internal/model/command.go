package model

import (
	"slices"
	"time"
)

// CommandKind says how a command is run and answered.
type CommandKind string

// The kinds of command.
const (
	Call     CommandKind = "call"     // a shell line that nobody waits for
	Callback CommandKind = "callback" // a shell line that answers with a continue
	Run      CommandKind = "run"      // a program whose end is the answer
	HTTP     CommandKind = "http"     // a request whose reply is the answer
	Job      CommandKind = "job"      // an input that a worker takes, and answers
	Notice   CommandKind = "notice"   // a mail or a POST of BOSE's own, which nothing waits for
)

// Command is work outside the turn. It starts only after the commit, at least once.
type Command struct {
	Kind       CommandKind
	Wait       WaitID // unique within the process, for a Call too
	Subprocess string
	Key        string // the idempotency key that every launch sees
	Spec       CommandSpec
	Place      Place
}

// A Place says where a command waits for each of its tries. The zero Place is in no call queue.
type Place struct {
	Queue    string
	Key      string // the keys of a queue take turns
	Priority int    // a higher one goes first
}

// MaxPriority bounds a priority, above and below 0.
const MaxPriority = 100

// CommandSpec says what to run. Script text may hold any byte, which JSON
// strings cannot carry, so such members are []byte.
type CommandSpec struct {
	Label   string        `json:"label,omitempty"`
	Shell   []byte        `json:"shell,omitempty"` // the whole line for sh -c
	Argv    [][]byte      `json:"argv,omitempty"`
	Env     [][]byte      `json:"env,omitempty"`   // NAME=value items that the program gets as well
	Input   []byte        `json:"input,omitempty"` // standard input, the request's body, or a job's input as JSON
	Method  string        `json:"method,omitempty"`
	URL     string        `json:"url,omitempty"`
	Headers []Header      `json:"headers,omitempty"`
	Timeout time.Duration `json:"timeout,omitempty"` // for each try; 0 is none
	Retries int           `json:"retries,omitempty"`
	Backoff time.Duration `json:"backoff,omitempty"` // before the second try; it then doubles
	// MaxBackoff is where the doubling stops. 0 is DefaultMaxBackoff, or Backoff if that is longer.
	MaxBackoff time.Duration `json:"max_backoff,omitempty"`
	// Encoding names that of a try's output or reply; "" is UTF-8.
	Encoding string `json:"encoding,omitempty"`
	// Secrets says that the texts which MapTexts visits are templates of package
	// secret, and so hold the names of secrets in place of their values.
	Secrets bool `json:"secrets,omitempty"`
	// Notice is what a command of that kind delivers.
	Notice *NoticeSpec `json:"notice,omitempty"`
}

// MapTexts gives a copy with a change made to each text that goes to the program or the server.
func (s CommandSpec) MapTexts(change func(string) (string, error)) (_ CommandSpec, err error) {
	text := func(old string) (changed string) {
		if err == nil && old != "" {
			changed, err = change(old)
		}
		return changed
	}
	s.Shell, s.Input, s.URL = []byte(text(string(s.Shell))), []byte(text(string(s.Input))), text(s.URL)
	s.Argv, s.Env, s.Headers = slices.Clone(s.Argv), slices.Clone(s.Env), slices.Clone(s.Headers)
	for _, list := range [][][]byte{s.Argv, s.Env} {
		for i, item := range list {
			list[i] = []byte(text(string(item)))
		}
	}
	for i, header := range s.Headers {
		s.Headers[i].Value = text(header.Value)
	}
	return s, err
}

// DefaultMaxBackoff is the longest pause between two tries, unless the script asks for another.
const DefaultMaxBackoff = 10 * time.Minute

// Header is one HTTP header line.
type Header struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// CallResult is how a command's last try ended.
type CallResult struct {
	// Error says why it failed, with no password in it, or is "" when it succeeded.
	Error string `json:"error,omitempty"`
	// Status is the exit status or the HTTP status; -1 when there was none.
	Status  int      `json:"status"`
	Output  []byte   `json:"output,omitempty"` // standard output, the reply's body, or a job's result as JSON
	Stderr  []byte   `json:"stderr,omitempty"`
	Headers []Header `json:"headers,omitempty"`
	Tries   int      `json:"tries,omitempty"`
}
