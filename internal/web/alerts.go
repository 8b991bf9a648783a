package web

import (
	"slices"

	"github.com/bose-workflow/bose/internal/ops/alerts"
)

var eventNames = map[alerts.Event]phrase{
	alerts.Incident:     phrase("An incident"),
	alerts.Deadlock:     phrase("A deadlock"),
	alerts.OldProcess:   phrase("A process older than the limit"),
	alerts.Schedule:     phrase("A schedule that skipped or failed"),
	alerts.Lag:          phrase("Queue lag above the limit"),
	alerts.NoDispatcher: phrase("No dispatcher alive"),
}

type alertList struct {
	Alerts []alerts.Alert
	Events []alerts.Event
	Names  map[alerts.Event]string
	Firing bool
}

func alertsPage(v *visit) error { return showAlerts(v, 0, form{}) }

func showAlerts(v *visit, status int, f form) (err error) {
	list := alertList{Events: alerts.Events, Names: map[alerts.Event]string{}}
	for event, name := range eventNames {
		list.Names[event] = name.in(v)
	}
	list.Alerts, err = alerts.List(v.r.Context(), v.ops)
	if err != nil {
		return err
	}
	list.Firing = slices.ContainsFunc(list.Alerts, func(a alerts.Alert) bool { return len(a.Firing) > 0 })
	return v.show(page{template: "alerts", status: status, Title: v.Say("Alerts"), Section: "/alerts", Live: "/alerts", Form: f, Body: list})
}

func addAlert(v *visit) error {
	word := func(name string) string { return typedWord(v, name) }
	d := alerts.Definition{
		Name: word("name"), On: alerts.Event(word("on")), Scripts: typedScope(v), Queue: word("queue"), Limit: word("limit"), Settle: word("settle"),
		URL: word("url"), Secret: word("secret"), Start: word("start"),
	}
	if word("mail") != "" {
		d.Mail = []string{word("mail")}
	}
	added, err := alerts.Add(v.r.Context(), v.ops, d)
	if err != nil {
		return v.showRefused(err, showAlerts)
	}
	return v.done("saved", added.Name, "/alerts")
}

func testAlert(v *visit) error {
	alert, err := alerts.Test(v.r.Context(), v.ops, v.query("name"))
	if err != nil {
		return v.showRefused(err, showAlerts)
	}
	return v.done("alert tested", alert.Name, "/alerts")
}

func removeAlert(v *visit) error {
	if err := alerts.Remove(v.r.Context(), v.ops, v.query("name")); err != nil {
		return v.showRefused(err, showAlerts)
	}
	return v.done("removed", v.query("name"), "/alerts")
}
