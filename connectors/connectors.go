// Package connectors lets a Go program register scripts, start processes, wake
// them and wait for them.
//
// A Client talks to the store alone, and so works while no dispatcher runs. When
// a call returns nil, its trigger is on disk: it will be applied exactly once, or
// fail where an operator can see it. Calls made at the same time share a commit,
// so share one Client. Running the processes is left to package dispatcher.
package connectors

import (
	"context"
	"encoding/json"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/scripts"
	"github.com/bose-workflow/bose/internal/ops/triggers"
)

// What errors.Is can tell of an error. After the first four, nothing was queued.
var (
	ErrInvalid   error = ops.Invalid   // a malformed id, JSON text, script or request
	ErrNotFound  error = ops.NotFound  // an unknown script, version or process
	ErrConflict  error = ops.Conflict  // the id is in use, the process has ended, or its mailbox is full
	ErrTooLarge  error = ops.TooLarge  // past a limit of the settings
	ErrIncident  error = ops.Incident  // the process or request that was waited for has failed
	ErrCancelled error = ops.Cancelled // the process that was waited for was cancelled
	// ErrInDoubt means that the database went away during the commit, which may
	// have landed. Calling again with the same Trigger.Key is safe.
	ErrInDoubt = ops.ErrInDoubt
)

// Options say which store to open. The zero value finds it as the bose command does.
type Options struct {
	Home string           // the installation's folder; stands in for BOSE_HOME
	DB   string           // sqlite:PATH, postgres://... or mysql://...; stands in for BOSE_DB
	Now  func() time.Time // stands in for the database's clock, in tests
}

// A Client is an open store. It is safe for concurrent use.
type Client struct {
	ops      *ops.Ops
	launched bool // a dispatcher launched this program, and waits for its answer
}

// Open connects to the store. An SQLite store is made if it is missing.
func Open(ctx context.Context, options Options) (*Client, error) {
	settings, err := config.Load(config.Overrides{Home: options.Home, DB: options.DB})
	if err != nil {
		return nil, err
	}
	o, err := ops.Open(ctx, settings, ops.Options{Now: options.Now})
	if err != nil {
		return nil, err
	}
	return &Client{ops: o, launched: os.Getenv(model.EnvToken) != ""}, nil
}

// Close ends the connections to the store.
func (c *Client) Close() error { return c.ops.Close() }

// A Script is one registered version of a workflow.
type Script struct {
	Name     string
	Version  int
	Warnings []string
}

// Compile registers a script under the base name of path. If source is nil, it
// reads that file. Changed text makes a new version, and unchanged text none.
func (c *Client) Compile(ctx context.Context, path string, source []byte) (_ Script, err error) {
	if source == nil {
		if source, err = scripts.ReadSource(c.ops.Settings, path); err != nil {
			return Script{}, err
		}
	}
	script, err := scripts.Checker{Settings: c.ops.Settings, Scripts: scripts.Registered(ctx, c.ops)}.Compile(path, source)
	if err != nil {
		return Script{}, err
	}
	compiled, err := scripts.Register(ctx, c.ops, script)
	if err != nil {
		return Script{}, err
	}
	return Script{Name: compiled.Script, Version: compiled.Version, Warnings: compiled.Warnings}, nil
}

// A Trigger is what a call carries. Every field may be left out.
type Trigger struct {
	Lock string            // wait until this lock is free, and take it
	Code string            // for flow_get_resume_code; a request runs it
	Set  map[string]string // assignments of texts, safely quoted, which follow Code
	Data string            // JSON, for flow_get_resume_data; a message's content
	At   time.Time         // not before this time
	Key  string            // a later call with this key is dropped, and succeeds

	Version int               // for Start: this version of the script, not the newest
	Tags    map[string]string // for Start: names and values by which people find the process
	NoToken bool              // for Continue: do not answer the wait that launched this program
}

func (t *Trigger) content() model.Submission {
	content := model.Submission{Trigger: model.Trigger{Lock: t.Lock, Code: t.Code, Data: t.Data, Due: t.At}, Key: t.Key}
	if len(t.Set) > 0 {
		for _, name := range slices.Sorted(maps.Keys(t.Set)) {
			content.Set = append(content.Set, model.Assignment{Name: name, Text: t.Set[name]})
		}
	}
	for name, value := range t.Tags {
		content.Tags = append(content.Tags, model.Tag{Name: name, Value: value})
	}
	return content
}

// Start starts a process and gives its id, which is generated if id is empty.
// A repeat of a Key gives the id of the first call.
func (c *Client) Start(ctx context.Context, script, id string, t Trigger) (string, error) {
	queued, err := triggers.Start(ctx, c.ops, script, t.Version, id, t.content())
	return queued.ID, err
}

// Continue wakes a subprocess. In a program that flow_call_with_return launched
// for that subprocess, it answers that one wait, and is dropped if the wait is over.
func (c *Client) Continue(ctx context.Context, id, subprocess string, t Trigger) (err error) {
	var token model.Token
	if c.launched && !t.NoToken {
		if token, err = triggers.LaunchToken(os.Getenv, id, subprocess); err != nil {
			return err
		}
	}
	_, err = triggers.Continue(ctx, c.ops, id, subprocess, token, t.content())
	return err
}

// Send puts a message in a process's mailbox. Its content is t.Data.
func (c *Client) Send(ctx context.Context, id, name string, t Trigger) error {
	_, err := triggers.Send(ctx, c.ops, id, name, t.content())
	return err
}

// SendOrStart is Send, but first starts the process with the newest version of script if there is none
// of that id. Both land in one commit, and of many callers only one starts it, which started tells.
func (c *Client) SendOrStart(ctx context.Context, script, id, name string, t Trigger) (started bool, err error) {
	if script == "" {
		return false, ops.Refuse(ops.Invalid, "the script's name is empty: give one, or call Send")
	}
	content := t.content()
	content.Script = script
	queued, err := triggers.Send(ctx, c.ops, id, name, content)
	return queued.Started, err
}

// A Request is code that has been queued to run inside a process.
type Request struct {
	ops    *ops.Ops
	queued triggers.Queued
}

// Request queues t.Code to run in a process's global scope, once its syntax has been checked.
func (c *Client) Request(ctx context.Context, id string, t Trigger) (*Request, error) {
	queued, err := triggers.Request(ctx, c.ops, id, t.content())
	if err != nil {
		return nil, err
	}
	return &Request{c.ops, queued}, nil
}

// RequestAndWait runs t.Code as [Client.Request] does, and gives what it returned. If the
// code fails, the error is the caller's alone: the process stays as it was, with no incident.
func (c *Client) RequestAndWait(ctx context.Context, id string, t Trigger) (json.RawMessage, error) {
	queued, err := triggers.AwaitedRequest(ctx, c.ops, id, t.content())
	if err != nil {
		return nil, err
	}
	return triggers.Reply(ctx, c.ops, queued)
}

// Wait waits for the code to end, and gives what it returned.
func (r *Request) Wait(ctx context.Context) (json.RawMessage, error) {
	return triggers.Reply(ctx, r.ops, r.queued)
}

// Wait waits for a process to end, and gives what its main returned.
// An incident ends the wait too, with ErrIncident.
func (c *Client) Wait(ctx context.Context, id string) (json.RawMessage, error) {
	return triggers.Wait(ctx, c.ops, id)
}
