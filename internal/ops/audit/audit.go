// Package audit reads, exports and purges the audit log. The actions write it themselves, each in its own commit.
package audit

import (
	"cmp"
	"context"
	"encoding/csv"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/spell"
	auditstore "github.com/bose-workflow/bose/internal/store/audit"
)

// An Entry says who did what and when, what they saw, and what they sent.
type Entry = auditstore.Entry

// Kinds are the kinds of thing that actions are about. An action is one of them, a dot and a verb.
var Kinds = []string{"task", "process", "lock", "script", "schedule", "queue", "webhook", "alert", "user", "group", "token", "audit"}

// A Filter picks entries. The zero Filter picks them all.
type Filter struct {
	Action       string // as task.answer, or its kind alone
	By           string // who did it, for whom, or who entered it
	Script       string // may be a path, or lack ".spl"
	Subject      string // the id of a process, or the name of another thing
	Since, Until string // times as people write them; Until is not included
}

func (f Filter) read(ctx context.Context, o *ops.Ops) (stored auditstore.Filter, err error) {
	kind, _, _ := strings.Cut(f.Action, ".")
	if f.Action != "" && !slices.Contains(Kinds, kind) {
		return stored, ops.Refuse(ops.Invalid, "no action begins with %.40q%s: give one of %s, alone or as in task.answer", kind, spell.Hint(kind, Kinds), strings.Join(Kinds, ", "))
	}
	stored = auditstore.Filter{Action: f.Action, By: f.By, Subject: f.Subject}
	if f.Script != "" {
		stored.Scripts = []string{path.Base(f.Script), path.Base(f.Script) + ".spl"}
	}
	var badSince, badUntil error
	stored.Since, _, badSince = o.ReadTime(ctx, f.Since)
	stored.Until, _, badUntil = o.ReadTime(ctx, f.Until)
	return stored, cmp.Or(badSince, badUntil, ops.CheckOptionalID("action", f.Action), ops.CheckOptionalID("name", f.By),
		ops.CheckOptionalID("script name", f.Script), ops.CheckOptionalID("subject", f.Subject))
}

// A Page is a part of the log, newest first.
type Page struct {
	Entries []Entry `json:"entries"`
	Next    string  `json:"next,omitempty"` // the cursor of the next page; "" after the last
}

// List gives the page at a cursor; "" is the first. A limit of 0 is MaxPage.
func List(ctx context.Context, o *ops.Ops, f Filter, cursor string, limit int) (Page, error) {
	stored, err := f.read(ctx, o)
	if err != nil {
		return Page{}, err
	}
	before, err := ops.ReadCursor(cursor)
	if err != nil {
		return Page{}, err
	}
	return list(ctx, o, stored, before, limit)
}

func list(ctx context.Context, o *ops.Ops, f auditstore.Filter, before int64, limit int) (Page, error) {
	v, err := o.Look(ctx)
	if err != nil {
		return Page{}, err
	}
	found, more, err := auditstore.List(ctx, o.Store, f, before, ops.PageSize(limit))
	page := Page{Entries: ops.Mapped(found, func(e Entry) Entry {
		e.At = v.Local(e.At)
		return e
	})}
	if more {
		page.Next = strconv.FormatInt(found[len(found)-1].Serial, 10)
	}
	return page, err
}

// Each gives emit the entries, newest first, up to limit unless that is 0. It holds one page at a time.
func Each(ctx context.Context, o *ops.Ops, f Filter, limit int, emit func(Entry) error) error {
	stored, err := f.read(ctx, o)
	for before, given := int64(0), 0; err == nil; {
		var page Page
		page, err = list(ctx, o, stored, before, max(0, limit-given))
		for _, e := range page.Entries {
			err = cmp.Or(err, emit(e))
			before, given = e.Serial, given+1
		}
		if page.Next == "" || given == limit {
			break
		}
	}
	return err
}

// WriteCSV exports entries for a spreadsheet. It writes nothing if the filter is refused.
func WriteCSV(ctx context.Context, o *ops.Ops, f Filter, limit int, to io.Writer) error {
	if _, err := f.read(ctx, o); err != nil {
		return err
	}
	// Without the mark, Excel reads UTF-8 in the computer's own encoding.
	if _, err := io.WriteString(to, "\ufeffserial,at,action,by,on_behalf_of,entered_by,script,subject,saw,sent\r\n"); err != nil {
		return err
	}
	w := csv.NewWriter(to)
	w.UseCRLF = true
	err := Each(ctx, o, f, limit, func(e Entry) error {
		row := []string{strconv.FormatInt(e.Serial, 10), e.At.Format(time.RFC3339), e.Action, e.By, e.OnBehalfOf, e.EnteredBy, e.Script, e.Subject, string(e.Saw), string(e.Sent)}
		return w.Write(ops.Mapped(row, asText))
	})
	w.Flush()
	return cmp.Or(err, w.Error())
}

// asText puts an apostrophe before a cell that might begin a formula.
func asText(cell string) string {
	first, _ := utf8.DecodeRuneInString(cell)
	if cell == "" || unicode.IsLetter(first) || unicode.IsDigit(first) || strings.ContainsRune("{[_", first) {
		return cell
	}
	return "'" + cell
}

// A Purged tells what a purge removed, or in a dry run would.
type Purged struct {
	auditstore.Purged
	DryRun bool `json:"dry_run"`
}

// Purge removes the entries that are older than an age. Nothing else ever removes one.
func Purge(ctx context.Context, o *ops.Ops, olderThan time.Duration, dryRun bool) (p Purged, err error) {
	now, err := o.Store.Now(ctx)
	if err != nil {
		return p, err
	}
	p.Before, p.DryRun = now.Add(-olderThan), dryRun
	if dryRun {
		p.Removed, err = auditstore.Count(ctx, o.Store, p.Before)
	} else {
		p.Purged, err = auditstore.Purge(ctx, o.Store, p.Before)
	}
	return p, err
}
