package web

import (
	"github.com/bose-workflow/bose/internal/ops/webhooks"
	"github.com/bose-workflow/bose/internal/web/frame"
)

type webhookList struct {
	Webhooks []webhooks.Webhook
	Kept     webhooks.Page
	Next     string
	// Shown is the delivery that the address names, with its body.
	Shown *webhooks.Delivery
}

func webhooksPage(v *frame.Visit) (err error) {
	var list webhookList
	ctx, name, cursor := v.R.Context(), v.Query("webhook"), v.Query("cursor")
	list.Webhooks, err = webhooks.List(ctx, v.Ops)
	if err != nil {
		return err
	}
	list.Kept, err = webhooks.Kept(ctx, v.Ops, name, cursor, frame.PageSize)
	if err != nil {
		return err
	}
	if list.Kept.Next != "" {
		list.Next = frame.Link("/webhooks", "webhook", name, "cursor", list.Kept.Next)
	}
	if id := v.Query("delivery"); id != "" {
		shown, err := webhooks.Show(ctx, v.Ops, id)
		if err != nil {
			return err
		}
		list.Shown = &shown
	}
	address := frame.Link("/webhooks", "webhook", name, "cursor", cursor)
	return v.Show(frame.Page{Template: "webhooks", Title: v.Say("Webhooks"), Section: "/webhooks", Live: address, Body: list})
}

func retryDelivery(v *frame.Visit) error {
	taken, err := webhooks.Retry(v.R.Context(), v.Ops, v.Query("id"))
	if err != nil {
		return v.ShowRefused(err, webhooksPage)
	}
	return v.Done("delivered", taken.Process, "/webhooks")
}

func discardDelivery(v *frame.Visit) error {
	if err := webhooks.Discard(v.R.Context(), v.Ops, v.Query("id")); err != nil {
		return v.ShowRefused(err, webhooksPage)
	}
	return v.Done("delivery discarded", v.Query("id"), "/webhooks")
}
