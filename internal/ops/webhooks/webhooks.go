// Package webhooks defines webhooks, takes their deliveries, and looks after those that no process took.
//
// A webhook may write to a process of any script. So a caller whose scope is limited to some scripts sees none.
package webhooks

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/bose-workflow/bose/internal/lazy"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/secret"
	"github.com/bose-workflow/bose/internal/store/caller"
	"github.com/bose-workflow/bose/internal/store/registry"
	hookstore "github.com/bose-workflow/bose/internal/store/webhooks"
	"github.com/bose-workflow/bose/internal/webhook"
)

// Route is where a server listens. A webhook's name follows it.
const Route = "/hooks/"

// A Definition says how a webhook's deliveries are checked, and where they go.
type Definition = hookstore.Definition

// A Webhook is one that has been added.
type Webhook struct {
	Definition
	Path    string    `json:"path"` // on the server
	Kept    int       `json:"kept"` // how many of its deliveries no process took
	Created time.Time `json:"created"`
}

var namePattern = lazy.Regexp(`^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$`)

// Check refuses what is wrong with a definition, whatever the store holds.
func Check(d Definition) error {
	switch {
	case !namePattern().MatchString(d.Name):
		return ops.Refuse(ops.Invalid, "%.70q cannot be a part of a URL: name the webhook with up to 64 letters, digits, _, . and -", d.Name)
	case !slices.Contains(webhook.Schemes, d.Verify):
		return ops.Refuse(ops.Invalid, "a webhook needs its provider's way to sign: give --verify standard, stripe or github")
	case secret.CheckName(d.Secret) != nil || strings.HasPrefix(d.Secret, "whsec_") || strings.HasPrefix(d.Secret, "whpk_"):
		return ops.Refuse(ops.Invalid, "--secret takes the name of an environment variable or of a file in [secrets] dir, such as STRIPE_SECRET, and not the value")
	case d.Start == "" && d.Message == "":
		return ops.Refuse(ops.Invalid, "a webhook needs something to do: give --start SCRIPT, --message NAME, or both")
	case d.ID == "" && d.Message != "":
		return ops.Refuse(ops.Invalid, "a message needs a process: say where the body has its id, as in --id data.object.order")
	case d.ID != "" && d.ID.Check() != nil:
		return ops.Refuse(ops.Invalid, "%v", d.ID.Check())
	}
	return ops.CheckOptionalID("message name", d.Message)
}

// Add stores a webhook. With replace, it takes the place of one of that name, with no moment between them.
func Add(ctx context.Context, o *ops.Ops, d Definition, replace bool) (w Webhook, err error) {
	if err := Check(d); err != nil {
		return w, err
	}
	if d.Start != "" {
		d.Start, _, err = registry.Resolve(ctx, o.Store, d.Start)
	}
	if err != nil {
		return w, o.Explain(ctx, err)
	}
	stored, err := hookstore.Put(ctx, o.Store, d, replace)
	if err != nil {
		return w, err
	}
	if !stored {
		return w, ops.Refuse(ops.Conflict, "there is a webhook %q already: pass --replace to change it", d.Name).Offer("see it", "webhook", "list")
	}
	all, err := List(ctx, o)
	if i := slices.IndexFunc(all, func(w Webhook) bool { return w.Name == d.Name }); i >= 0 {
		w = all[i]
	}
	return w, err
}

// Remove deletes a webhook. Its kept deliveries stay.
func Remove(ctx context.Context, o *ops.Ops, name string) error {
	if !namePattern().MatchString(name) {
		return noWebhook(name)
	}
	removed, err := hookstore.Remove(ctx, o.Store, name)
	if err == nil && !removed {
		return noWebhook(name)
	}
	return err
}

// List lists the webhooks by name.
func List(ctx context.Context, o *ops.Ops) ([]Webhook, error) {
	if isScoped(ctx) {
		return []Webhook{}, nil
	}
	v, err := o.Look(ctx)
	if err != nil {
		return nil, err
	}
	stored, err := hookstore.List(ctx, o.Store)
	if err != nil {
		return nil, err
	}
	kept, err := hookstore.CountKept(ctx, o.Store)
	return ops.Mapped(stored, func(w hookstore.Webhook) Webhook {
		return Webhook{w.Definition, Route + w.Name, kept[w.Name], v.Local(w.Created)}
	}), err
}

func isScoped(ctx context.Context) bool { return caller.ScopeOf(ctx) != nil }

func find(ctx context.Context, o *ops.Ops, name string) (hookstore.Webhook, error) {
	if !namePattern().MatchString(name) {
		return hookstore.Webhook{}, noWebhook(name)
	}
	w, found, err := hookstore.Find(ctx, o.Store, name)
	if err == nil && !found {
		err = noWebhook(name)
	}
	return w, err
}

func noWebhook(name string) error {
	return ops.Refuse(ops.NotFound, "there is no webhook %.70q", name).Offer("list the webhooks", "webhook", "list")
}

// HasSecret says whether this program can read a secret. A server with another environment may.
func HasSecret(o *ops.Ops, name string) bool {
	_, err := readSecret(o, name)
	return err == nil
}

// readSecret reads the value anew for each delivery, so that a key can be changed while the server runs.
func readSecret(o *ops.Ops, name string) (string, error) {
	const longest = 64 << 10
	reader := secret.Reader{Source: secret.Source{Dir: o.Settings.Secrets.Dir}, Limit: longest}
	return reader.Read(secret.Named(name))
}
