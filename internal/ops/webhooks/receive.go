package webhooks

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	hookstore "github.com/bose-workflow/bose/internal/store/webhooks"
	"github.com/bose-workflow/bose/internal/webhook"
)

// ErrUnverified is in the error for a delivery whose signature is missing, wrong or old.
var ErrUnverified = errors.New("the delivery is refused")

// Taken says that a delivery is safely in the store, or needs nothing done.
type Taken struct {
	Delivery string `json:"delivery,omitempty"` // its id
	Process  string `json:"process,omitempty"`
	Repeat   bool   `json:"repeat"`         // it was taken before, and has been dropped
	Ping     bool   `json:"ping,omitempty"` // it was only the provider's greeting
	// Kept is the cause for which no process took it. On a sharded store, that may be known only a moment later.
	Kept string `json:"kept,omitempty"`
}

// Receive checks a delivery from outside, and returns once it is committed.
func Receive(ctx context.Context, o *ops.Ops, name string, header http.Header, body []byte) (Taken, error) {
	w, err := find(ctx, o, name)
	if err != nil {
		return Taken{}, err
	}
	key, err := readSecret(o, w.Secret)
	if err != nil {
		return Taken{}, fmt.Errorf("bose serve cannot read the secret %s: set that environment variable for it, or put that file in [secrets] dir", w.Secret)
	}
	signed, err := w.Verify.Verify(key, header, body)
	if errors.Is(err, webhook.ErrKey) {
		return Taken{}, fmt.Errorf("%s: %w", w.Secret, err)
	}
	if err != nil {
		return Taken{}, fmt.Errorf("%w: %w", ErrUnverified, err)
	}
	now, err := o.Store.Now(ctx)
	if err != nil {
		return Taken{}, err
	}
	if err := signed.CheckAge(now); err != nil {
		return Taken{}, fmt.Errorf("%w: %w", ErrUnverified, err)
	}
	return take(ctx, o, w, signed.ID, body)
}

// Deliver takes a body as if it had arrived with a good signature. senderID, which may be "", stands for the signed id.
func Deliver(ctx context.Context, o *ops.Ops, name, senderID string, body []byte) (Taken, error) {
	w, err := find(ctx, o, name)
	if err != nil {
		return Taken{}, err
	}
	return take(ctx, o, w, senderID, body)
}

func take(ctx context.Context, o *ops.Ops, w hookstore.Webhook, senderID string, body []byte) (Taken, error) {
	if refusal := o.Store.CheckSize("body", len(body)); refusal != nil {
		return Taken{}, o.Explain(ctx, refusal)
	}
	payload := w.Verify.Payload(body)
	if w.Verify.IsPing(payload) {
		return Taken{Ping: true}, nil
	}
	senderID = cmp.Or(senderID, w.Verify.EventID(payload))
	d := hookstore.Delivery{ID: deliveryID(w.Name, senderID, payload), Webhook: w.Name, Body: payload}
	if model.CheckID("id", senderID) == nil {
		d.SenderID = senderID
	}
	d = route(w, d)
	repeat, err := hookstore.Take(ctx, o.Store, d)
	if err != nil {
		return Taken{}, err
	}
	kept, _ := hookstore.WhyKept(ctx, o.Store, d) // it is committed, so a failure to look must not pass for a loss
	return Taken{Delivery: d.ID, Process: d.Process, Repeat: repeat, Kept: kept}, nil
}

// deliveryID names a delivery by what was signed: the sender's id if there is one, and else the payload.
func deliveryID(name, senderID string, payload []byte) string {
	const length = 12 // bytes, so that chance never makes two alike
	sum := sha256.New()
	if senderID != "" {
		sum.Write([]byte(name + "\nid\n" + senderID))
	} else {
		sum.Write([]byte(name + "\nbody\n"))
		sum.Write(payload)
	}
	return hex.EncodeToString(sum.Sum(nil)[:length])
}

// route says where a webhook, as it stands, sends a delivery, or why it can send it nowhere.
func route(w hookstore.Webhook, d hookstore.Delivery) hookstore.Delivery {
	d.Script, d.Message, d.Process, d.Cause = w.Start, w.Message, w.Name+"-"+d.ID, ""
	var err error
	if w.ID != "" {
		d.Process, err = w.ID.Pick(d.Body)
	}
	if len(d.Body) == 0 {
		err = errors.New("the body is empty")
	}
	err = cmp.Or(err, model.CheckID("process id", d.Process))
	if err != nil {
		d.Process, d.Cause = "", err.Error()
	}
	return d
}
