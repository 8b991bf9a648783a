package web

import (
	"net/http"
	"testing"

	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/alerts"
	"github.com/bose-workflow/bose/internal/testkit"
)

// stockAlerts adds alerts, and has them look once. No mail can be sent, so their deliveries fail.
func (s *site) stockAlerts() {
	for _, d := range []alerts.Definition{
		{Name: "on-call", On: alerts.Incident, Mail: []string{"ops@example.com"}},
		{Name: "stuck-orders", On: alerts.OldProcess, Limit: "30d", Scripts: []string{"order"}, URL: "SLACK_URL"},
	} {
		s.check(testkit.ErrorOf(alerts.Add(s.Context(), s.Ops, d)))
	}
	calendars, err := s.Calendars()
	s.check(err)
	s.check(new(alerts.Watcher).Watch(s.Context(), s.Store, calendars, true))
}

func TestTheAlertsPageShowsTroublesAndKeepsARefusedForm(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.failedOrder("failed", "")
	s.settle()
	s.stockAlerts()
	s.settle()
	s.get("/alerts").is(200, "on-call", "/processes?group=", "ops@example.com", "mail has no sender")
	s.ask(ops.RoleViewer, http.MethodGet, "/alerts", nil).is(200, "on-call").lacks("ops@example.com", "SLACK_URL", "/alerts/remove")
	s.ask(ops.RoleAdmin, http.MethodPost, "/alerts", values("name", "late", "on", "old-process", "mail", "a@example.com")).
		is(400, "too old", `value="a@example.com"`, `value="old-process" selected`)
}
