package web

import (
	"strings"

	"github.com/bose-workflow/bose/internal/ops/audit"
)

type auditView struct {
	audit.Filter
	audit.Page
	Kinds  []string
	Cursor string
}

// Link leads to the same entries under a path, at a cursor.
func (a auditView) Link(path, cursor string) string {
	return link(path, "action", a.Action, "by", a.By, "subject", a.Subject, "since", a.Since, "until", a.Until, "cursor", cursor)
}

// Outlines lays out what was seen and what was sent.
func (auditView) Outlines(e audit.Entry) [2]outline {
	return [2]outline{outlineOf(e.Saw), outlineOf(e.Sent)}
}

func auditPage(v *visit) (err error) {
	word := func(name string) string { return strings.TrimSpace(v.query(name)) }
	body := auditView{Kinds: audit.Kinds, Cursor: v.query("cursor")}
	body.Filter = audit.Filter{Action: word("action"), By: word("by"), Subject: word("subject"), Since: word("since"), Until: word("until")}
	shown := page{template: "audit", Title: v.Say("Audit log"), Section: "/audit"}
	body.Page, err = audit.List(v.r.Context(), v.ops, body.Filter, body.Cursor, pageSize)
	if p := v.refusal(err); p != nil {
		shown.status, shown.Form = p.Status, form{Fault: p.Message}
	} else if err != nil {
		return err
	}
	shown.Body = body
	return v.show(shown)
}
