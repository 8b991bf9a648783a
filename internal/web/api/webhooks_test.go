package api

import (
	"testing"

	"github.com/bose-workflow/bose/internal/testkit"
	"github.com/bose-workflow/bose/internal/testkit/inproc"
)

func TestAKeptDeliveryIsReadAndRetried(t *testing.T) {
	t.Parallel()
	s := newSite(t, testkit.SQLite(t))
	inproc.KeepDeliveries(t, s.ops, "late")
	s.do(viewer, "GET status").is(200, `"kept_deliveries":2`)
	s.do(viewer, "GET deliveries?limit=1").is(200, `"next"`)
	s.do(viewer, "GET deliveries?cursor=x").is(400)
	s.do(viewer, "GET deliveries/"+inproc.StrayDelivery).is(200, "the body has no order", "!4242")
	s.do(admin, "GET deliveries/"+inproc.StrayDelivery).is(200, "4242")

	retry := "POST deliveries/" + inproc.EarlyDelivery + "/retry"
	s.do(admin, retry).is(409, "there is no process")
	s.do(client, `POST processes/late/messages/other {"start": "wait"}`).is(202, `"started":true`)
	s.do(client, `POST processes/late/messages/other {"start": "wait"}`).is(202, "!started")
	s.do(admin, retry).is(202)
	s.do(admin, retry).is(404)
	s.do(admin, "GET processes/late").is(200, `"message_count":3`)
}
