package web

import (
	"strings"

	"github.com/bose-workflow/bose/internal/ops/audit"
	"github.com/bose-workflow/bose/internal/web/frame"
)

type auditView struct {
	audit.Filter
	audit.Page
	Kinds  []string
	Cursor string
}

// Link leads to the same entries under a path, at a cursor.
func (a auditView) Link(path, cursor string) string {
	return frame.Link(path, "action", a.Action, "by", a.By, "subject", a.Subject, "since", a.Since, "until", a.Until, "cursor", cursor)
}

// Outlines lays out what was seen and what was sent.
func (auditView) Outlines(e audit.Entry) [2]frame.Outline {
	return [2]frame.Outline{frame.OutlineOf(e.Saw), frame.OutlineOf(e.Sent)}
}

func auditPage(v *frame.Visit) (err error) {
	word := func(name string) string { return strings.TrimSpace(v.Query(name)) }
	body := auditView{Kinds: audit.Kinds, Cursor: v.Query("cursor")}
	body.Filter = audit.Filter{Action: word("action"), By: word("by"), Subject: word("subject"), Since: word("since"), Until: word("until")}
	body.Page, err = audit.List(v.R.Context(), v.Ops, body.Filter, body.Cursor, frame.PageSize)
	if p := v.Refusal(err); p != nil {
		v = v.With(frame.Form{Status: p.Status, Fault: p.Message})
	} else if err != nil {
		return err
	}
	return v.Show(frame.Page{Template: "audit", Title: v.Say("Audit log"), Section: "/audit", Body: body})
}
