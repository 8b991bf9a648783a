package webhooks

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	hookstore "github.com/bose-workflow/bose/internal/store/webhooks"
)

// A Delivery is one that no process took. It is kept until somebody retries or discards it.
type Delivery struct {
	ID       string    `json:"id"`
	Webhook  string    `json:"webhook"`
	SenderID string    `json:"sender_id,omitempty"` // the provider's own id for it
	Process  string    `json:"process,omitempty"`   // the id that it names
	Received time.Time `json:"received"`
	Cause    string    `json:"cause"`
	Body     string    `json:"body,omitempty"` // only from Show, and not for a viewer
}

func describe(v *ops.View, d hookstore.Delivery) Delivery {
	shown := Delivery{ID: d.ID, Webhook: d.Webhook, SenderID: d.SenderID, Process: d.Process, Received: v.Local(d.Received), Cause: d.Cause}
	if !v.Withholds {
		shown.Body = string(d.Body)
	}
	return shown
}

// A Page is a part of the list of kept deliveries, oldest first.
type Page struct {
	Deliveries []Delivery `json:"deliveries"`
	Next       string     `json:"next,omitempty"` // the cursor of the next page; "" after the last
}

// Kept gives the page at a cursor, of one webhook's kept deliveries, or with "" of all.
func Kept(ctx context.Context, o *ops.Ops, name, cursor string, limit int) (Page, error) {
	f, err := filter(ctx, o, name)
	if err != nil {
		return Page{}, err
	}
	if cursor != "" {
		micros, id, _ := strings.Cut(cursor, ".")
		at, err := strconv.ParseInt(micros, 10, 58) // which stays before the year 9999
		if err != nil || at < 0 || model.CheckID("id", id) != nil {
			return Page{}, ops.BadCursor(cursor)
		}
		f.AfterTime, f.AfterID = time.UnixMicro(at), id
	}
	v, err := o.Look(ctx)
	if err != nil || isScoped(ctx) {
		return Page{Deliveries: []Delivery{}}, err
	}
	limit = ops.PageSize(limit)
	found, err := hookstore.Kept(ctx, o.Store, f, limit+1)
	page := Page{Deliveries: ops.DescribeAll(v, found[:min(limit, len(found))], describe)}
	if len(found) > limit {
		page.Next = fmt.Sprintf("%d.%s", found[limit-1].Received.UnixMicro(), found[limit-1].ID)
	}
	return page, err
}

// filter refuses a name that is neither a webhook's nor that of one which has left deliveries.
func filter(ctx context.Context, o *ops.Ops, name string) (hookstore.Filter, error) {
	f := hookstore.Filter{Webhook: name}
	if name == "" {
		return f, nil
	}
	if isScoped(ctx) || !namePattern().MatchString(name) {
		return f, noWebhook(name)
	}
	left, err := hookstore.Kept(ctx, o.Store, f, 1)
	if err == nil && len(left) == 0 {
		_, err = find(ctx, o, name)
	}
	return f, err
}

// CountKept counts the kept deliveries.
func CountKept(ctx context.Context, o *ops.Ops) (total int, err error) {
	if isScoped(ctx) {
		return 0, nil
	}
	counts, err := hookstore.CountKept(ctx, o.Store)
	for _, n := range counts {
		total += n
	}
	return total, err
}

// Show gives a kept delivery with its body.
func Show(ctx context.Context, o *ops.Ops, id string) (Delivery, error) {
	v, err := o.Look(ctx)
	if err != nil {
		return Delivery{}, err
	}
	d, err := findKept(ctx, o, id)
	return describe(v, d), err
}

func findKept(ctx context.Context, o *ops.Ops, id string) (hookstore.Delivery, error) {
	if isScoped(ctx) || model.CheckID("id", id) != nil {
		return hookstore.Delivery{}, notKept(id)
	}
	d, found, err := hookstore.FindKept(ctx, o.Store, id)
	if err == nil && !found {
		err = notKept(id)
	}
	return d, err
}

func notKept(id string) error {
	return ops.Refuse(ops.NotFound, "no delivery %.40q is kept: it may have been retried or discarded", id).Offer("list those that are", "webhook", "kept")
}

// Retry sends a kept delivery where its webhook now sends them. If no process takes it, it stays, and that is a Conflict.
func Retry(ctx context.Context, o *ops.Ops, id string) (Taken, error) {
	kept, err := findKept(ctx, o, id)
	if err != nil {
		return Taken{}, err
	}
	w, err := find(ctx, o, kept.Webhook)
	if errors.Is(err, ops.NotFound) {
		err = ops.Refuse(ops.Conflict, "the webhook %q was removed: add it again, or discard the delivery", kept.Webhook)
	}
	if err != nil {
		return Taken{}, err
	}
	d := route(w, kept)
	cause, found, err := hookstore.Redeliver(ctx, o.Store, kept.Process, d)
	switch {
	case err != nil:
		return Taken{}, err
	case !found:
		return Taken{}, notKept(id)
	case cause != "":
		return Taken{}, ops.Refuse(ops.Conflict, "the delivery is still kept: %s", cause).Offer("see it", "webhook", "show", id)
	}
	return Taken{Delivery: id, Process: d.Process}, nil
}

// Discard drops a kept delivery.
func Discard(ctx context.Context, o *ops.Ops, id string) error {
	d, err := findKept(ctx, o, id)
	if err != nil {
		return err
	}
	removed, err := hookstore.Discard(ctx, o.Store, []hookstore.Delivery{d})
	if err == nil && removed == 0 {
		return notKept(id)
	}
	return err
}

// A Selection picks kept deliveries. None that arrives later is among them.
type Selection struct {
	Webhook   string // "" is all
	OlderThan time.Duration
}

// A Tally counts what came of a retry or a discard of many.
type Tally struct {
	Done int `json:"done"`
	Kept int `json:"kept"` // still no process takes them
}

// RetryAll retries kept deliveries in the order in which they came.
func RetryAll(ctx context.Context, o *ops.Ops, s Selection) (tally Tally, err error) {
	err = eachPage(ctx, o, s, func(page []hookstore.Delivery) error {
		for _, d := range page {
			switch _, err := Retry(ctx, o, d.ID); {
			case err == nil:
				tally.Done++
			case errors.Is(err, ops.Conflict):
				tally.Kept++
			case !errors.Is(err, ops.NotFound):
				return err
			}
		}
		return nil
	})
	return tally, err
}

// DiscardAll drops kept deliveries.
func DiscardAll(ctx context.Context, o *ops.Ops, s Selection) (tally Tally, err error) {
	err = eachPage(ctx, o, s, func(page []hookstore.Delivery) error {
		removed, err := hookstore.Discard(ctx, o.Store, page)
		tally.Done += removed
		return err
	})
	return tally, err
}

func eachPage(ctx context.Context, o *ops.Ops, s Selection, act func([]hookstore.Delivery) error) error {
	f, err := filter(ctx, o, s.Webhook)
	if err != nil || isScoped(ctx) {
		return err
	}
	now, err := o.Store.Now(ctx)
	if err != nil {
		return err
	}
	f.Before = now.Add(time.Microsecond - s.OlderThan) // so that one of this very instant is picked
	for {
		page, err := hookstore.Kept(ctx, o.Store, f, ops.MaxPage)
		if err != nil || len(page) == 0 {
			return err
		}
		if err := act(page); err != nil {
			return err
		}
		f.AfterTime, f.AfterID = page[len(page)-1].Received, page[len(page)-1].ID
	}
}
