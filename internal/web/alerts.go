package web

import (
	"slices"

	"github.com/bose-workflow/bose/internal/ops/alerts"
	"github.com/bose-workflow/bose/internal/web/frame"
)

var eventNames = map[alerts.Event]frame.Phrase{
	alerts.Incident:     frame.Phrase("An incident"),
	alerts.Deadlock:     frame.Phrase("A deadlock"),
	alerts.OldProcess:   frame.Phrase("A process older than the limit"),
	alerts.Schedule:     frame.Phrase("A schedule that skipped or failed"),
	alerts.Lag:          frame.Phrase("Queue lag above the limit"),
	alerts.NoDispatcher: frame.Phrase("No dispatcher alive"),
}

type alertList struct {
	Alerts []alerts.Alert
	Events []alerts.Event
	Names  map[alerts.Event]string
	Firing bool
}

func alertsPage(v *frame.Visit) (err error) {
	list := alertList{Events: alerts.Events, Names: map[alerts.Event]string{}}
	for event, name := range eventNames {
		list.Names[event] = name.In(v)
	}
	list.Alerts, err = alerts.List(v.R.Context(), v.Ops)
	if err != nil {
		return err
	}
	list.Firing = slices.ContainsFunc(list.Alerts, func(a alerts.Alert) bool { return len(a.Firing) > 0 })
	return v.Show(frame.Page{Template: "alerts", Title: v.Say("Alerts"), Section: "/alerts", Live: "/alerts", Body: list})
}

func addAlert(v *frame.Visit) error {
	word := func(name string) string { return typedWord(v, name) }
	d := alerts.Definition{
		Name: word("name"), On: alerts.Event(word("on")), Scripts: typedScope(v), Queue: word("queue"), Limit: word("limit"), Settle: word("settle"),
		URL: word("url"), Secret: word("secret"), Start: word("start"),
	}
	if word("mail") != "" {
		d.Mail = []string{word("mail")}
	}
	added, err := alerts.Add(v.R.Context(), v.Ops, d)
	if err != nil {
		return v.ShowRefused(err, alertsPage)
	}
	return v.Done("saved", added.Name, "/alerts")
}

func testAlert(v *frame.Visit) error {
	alert, err := alerts.Test(v.R.Context(), v.Ops, v.Query("name"))
	if err != nil {
		return v.ShowRefused(err, alertsPage)
	}
	return v.Done("alert tested", alert.Name, "/alerts")
}

func removeAlert(v *frame.Visit) error {
	if err := alerts.Remove(v.R.Context(), v.Ops, v.Query("name")); err != nil {
		return v.ShowRefused(err, alertsPage)
	}
	return v.Done("removed", v.Query("name"), "/alerts")
}
