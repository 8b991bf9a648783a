package web

import (
	"github.com/bose-workflow/bose/internal/ops/webhooks"
)

type webhookList struct {
	Webhooks []webhooks.Webhook
	Kept     webhooks.Page
	Next     string
	// Shown is the delivery that the address names, with its body.
	Shown *webhooks.Delivery
}

func webhooksPage(v *visit) error { return showWebhooks(v, 0, form{}) }

func showWebhooks(v *visit, status int, f form) (err error) {
	var list webhookList
	ctx, name, cursor := v.r.Context(), v.query("webhook"), v.query("cursor")
	list.Webhooks, err = webhooks.List(ctx, v.ops)
	if err != nil {
		return err
	}
	list.Kept, err = webhooks.Kept(ctx, v.ops, name, cursor, pageSize)
	if err != nil {
		return err
	}
	if list.Kept.Next != "" {
		list.Next = link("/webhooks", "webhook", name, "cursor", list.Kept.Next)
	}
	if id := v.query("delivery"); id != "" {
		shown, err := webhooks.Show(ctx, v.ops, id)
		if err != nil {
			return err
		}
		list.Shown = &shown
	}
	address := link("/webhooks", "webhook", name, "cursor", cursor)
	return v.show(page{template: "webhooks", status: status, Title: v.Say("Webhooks"), Section: "/webhooks", Live: address, Form: f, Body: list})
}

func retryDelivery(v *visit) error {
	taken, err := webhooks.Retry(v.r.Context(), v.ops, v.query("id"))
	if err != nil {
		return v.showRefused(err, showWebhooks)
	}
	return v.done("delivered", taken.Process, "/webhooks")
}

func discardDelivery(v *visit) error {
	if err := webhooks.Discard(v.r.Context(), v.ops, v.query("id")); err != nil {
		return v.showRefused(err, showWebhooks)
	}
	return v.done("delivery discarded", v.query("id"), "/webhooks")
}
