package inproc

import (
	"strconv"
	"testing"

	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/webhooks"
	"github.com/bose-workflow/bose/internal/testkit"
	"github.com/bose-workflow/bose/internal/webhook"
)

// The ids of what KeepDeliveries leaves. They are written out, since a repeat is known only while they stay the same.
const (
	EarlyDelivery = "15db1a819489ce2cd33a342c"
	StrayDelivery = "021ec5458849e11d137908a9"
)

// KeepDeliveries adds the webhook "pay" with two kept deliveries: an early one, for a process that has yet to start, and a stray one.
func KeepDeliveries(t testing.TB, o *ops.Ops, process string) {
	t.Helper()
	d := webhooks.Definition{Name: "pay", Verify: webhook.Standard, Secret: "PAY_SECRET", Message: "note", ID: "order"}
	testkit.Check(t, testkit.ErrorOf(webhooks.Add(t.Context(), o, d, false)))
	for key, body := range map[string]string{"early": `{"order": ` + strconv.Quote(process) + `}`, "stray": `{"card": "4242"}`} {
		testkit.Check(t, testkit.ErrorOf(webhooks.Deliver(t.Context(), o, d.Name, key, []byte(body))))
	}
}
