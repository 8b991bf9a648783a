package alerts

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/bose-workflow/bose/internal/calendar/civil"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	alertstore "github.com/bose-workflow/bose/internal/store/alerts"
	"github.com/bose-workflow/bose/internal/store/outbox"
)

// A notice that fails is tried again for about a day.
const (
	retries     = 160
	backoff     = 5 * time.Second
	postTimeout = 30 * time.Second
)

// A Trouble is one thing that an alert tells of.
type Trouble struct {
	ID      string    `json:"id"` // the same when it is over
	Summary string    `json:"summary"`
	Subject string    `json:"subject,omitempty"` // the scripts, the locks, the schedule or the queue
	Cause   string    `json:"cause,omitempty"`
	Count   int       `json:"count,omitempty"`
	Example string    `json:"example,omitempty"` // one of the processes
	Since   time.Time `json:"since"`
	Page    string    `json:"page"` // its path in the console
}

// News is what a program gets: a started script as its data, and a URL in the member "alert".
type News struct {
	Name  string `json:"name"`
	Event Event  `json:"event"`
	State State  `json:"state"`
	Trouble
	At   time.Time `json:"at"`
	Link string    `json:"link"`
}

func troubleOf(v *ops.View, a alertstore.Alert, e alertstore.Episode) Trouble {
	return Trouble{e.ID, summary(a, e.Finding), e.Subject, e.Detail, e.Count, e.Example, v.Local(e.Since), e.Page}
}

func summary(a alertstore.Alert, f finding) string {
	counted := func(one, many string) string {
		if f.Count == 1 {
			return "1 " + one
		}
		return fmt.Sprint(f.Count, " ", many)
	}
	switch event := Event(a.Event); {
	case f.Key == othersKey:
		return counted("further trouble", "further troubles") + " of the event " + a.Event
	case event == Incident:
		return counted("incident", "incidents") + " in " + f.Subject
	case event == Deadlock:
		return "a deadlock of " + counted("process", "processes") + " over " + f.Subject
	case event == OldProcess:
		return counted("process", "processes") + " of " + f.Subject + " older than " + spell(a.Limit)
	case event == Schedule && f.Detail != "":
		return "the schedule " + f.Subject + " cannot start its script"
	case event == Schedule:
		return "the schedule " + f.Subject + " has skipped " + counted("time", "times")
	case event == Lag && f.Subject != "":
		return "the call queue " + f.Subject + " lags by more than " + spell(a.Limit)
	case event == Lag:
		return "the queue lags by more than " + spell(a.Limit)
	}
	return "no dispatcher is alive"
}

func newsOf(v *ops.View, a alertstore.Alert, c change, now time.Time) News {
	if c.state == over {
		c.episode.Count = c.episode.Peak
	}
	n := News{a.Name, Event(a.Event), c.state, troubleOf(v, a, c.episode), v.Local(now), v.Settings.Serve.Link(c.episode.Page)}
	if c.state == trial {
		n.Summary = "this is a test, and nothing is wrong"
	}
	return n
}

func (n News) headline() string {
	summary := strings.Join(strings.Fields(n.Summary), " ")
	if n.State == over {
		summary = "over: " + summary
	}
	return fmt.Sprintf("[BOSE %s] %s", n.Name, summary)
}

// details are the lines under the headline, without the link.
func (n News) details() (lines []string) {
	stamp := func(t time.Time) string { return civil.Stamp(t) + t.Format(" MST") }
	if n.Cause != "" {
		lines = append(lines, "Cause: "+n.Cause)
	}
	if n.Example != "" && n.State == firing {
		lines = append(lines, "For example: "+n.Example)
	}
	lines = append(lines, "Since: "+stamp(n.Since))
	if n.State == over {
		lines = append(lines, "Until: "+stamp(n.At))
	}
	return lines
}

// compose puts a change into the form for each of an alert's receivers.
func compose(v *ops.View, a alertstore.Alert, c change, now time.Time) alertstore.Message {
	n, m := newsOf(v, a, c, now), alertstore.Message{Test: c.state == trial}
	spec := model.CommandSpec{Label: fmt.Sprintf("the alert %q", a.Name), Retries: retries, Backoff: backoff}
	if m.Test {
		spec.Retries = 0
	}
	for _, address := range a.Mail {
		body := n.headline() + "\n\n" + strings.Join(n.details(), "\n") + "\n\n" + n.Link + "\n"
		spec.Notice = &model.NoticeSpec{To: address, Subject: n.headline(), Body: body}
		m.Notices = append(m.Notices, outbox.Notice{Key: v.Settings.Mail.MessageID(ulid.Make().String()), Spec: spec})
	}
	if a.URL != "" || a.URLSecret != "" {
		spec.Timeout = postTimeout
		spec.Notice = &model.NoticeSpec{URL: a.URL, URLSecret: a.URLSecret, SigningKey: a.SigningKey, Body: asJSON(postOf(n))}
		m.Notices = append(m.Notices, outbox.Notice{Key: "msg_" + ulid.Make().String(), Spec: spec})
	}
	if a.Start != "" {
		m.Start = &model.Submission{Process: "alert-" + ulid.Make().String(), Script: a.Start, Trigger: model.Trigger{Kind: model.KindStart, Data: asJSON(n)}}
	}
	return m
}

func asJSON[T News | post](message T) string {
	text, _ := json.Marshal(message) // it holds only texts, numbers and times of the present
	return string(text)
}
