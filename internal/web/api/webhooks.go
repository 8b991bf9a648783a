package api

import (
	"net/http"

	"github.com/bose-workflow/bose/internal/ops/webhooks"
)

func listWebhooks(c *call) error {
	list, err := webhooks.List(c.r.Context(), c.ops)
	return c.reply(http.StatusOK, map[string][]webhooks.Webhook{"webhooks": list}, err)
}

func listDeliveries(c *call) error {
	limit, err := c.limit()
	if err != nil {
		return err
	}
	page, err := webhooks.Kept(c.r.Context(), c.ops, c.parameter("webhook"), c.parameter("cursor"), limit)
	return c.reply(http.StatusOK, page, err)
}

func showDelivery(c *call) error {
	d, err := webhooks.Show(c.r.Context(), c.ops, c.id())
	return c.reply(http.StatusOK, d, err)
}

func discardDelivery(c *call, _ noBody) error {
	return c.reply(http.StatusOK, webhooks.Tally{Done: 1}, webhooks.Discard(c.r.Context(), c.ops, c.id()))
}
