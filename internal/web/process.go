package web

import (
	"bytes"
	"cmp"
	"fmt"
	"html"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/processes"
	"github.com/bose-workflow/bose/internal/ops/scripts"
	"github.com/bose-workflow/bose/internal/ops/tasks"
	"github.com/bose-workflow/bose/internal/trace"
	"github.com/bose-workflow/bose/internal/web/frame"
	"github.com/bose-workflow/bose/internal/web/listing"
)

// How much of a large process its page shows.
const (
	shownEntries      = 200
	shownSubprocesses = 50
	shownLines        = 600
)

type processView struct {
	processes.Detail
	Newest    int // the script's newest version
	Listings  []listing.Listing
	Alive     []processes.Subprocess
	Ended     []processes.Subprocess
	Hidden    int // subprocesses in neither list
	Tasks     []tasks.Task
	Log       []processes.Entry // the newest
	Entries   int
	Deadlocks []string

	shown   int   // the most subprocesses in each list
	retried int64 // the lastFailure that a retry has just closed, or 0
	codeUse scripts.CodeUse
}

func processLink(id string) string { return frame.Link("/process", "id", id) }

// address is the page's own, with room for some subprocesses.
func (p processView) address(shown int) string {
	pairs := []string{"id", p.ID}
	if shown > shownSubprocesses {
		pairs = append(pairs, "subprocesses", strconv.Itoa(shown))
	}
	if p.retried != 0 {
		pairs = append(pairs, "retried", fmt.Sprint(p.retried))
	}
	return frame.Link("/process", pairs...)
}

// MoreSubprocesses leads to the page with ten times as many.
func (p processView) MoreSubprocesses() string { return p.address(10*p.shown) + "#state" }

// StartText lays out the start's data for reading.
func (p processView) StartText() string { return laidOut(string(p.StartData)) }

// Picture gives an address that changes whenever the picture may have.
func (p processView) Picture() string {
	return frame.Link("/process/trace.svg", "id", p.ID, "v", fmt.Sprintf("%d.%d.%d.%s", p.Serial, p.Entries, len(p.Incidents), p.Status))
}

// ResultText lays out the result for reading.
func (p processView) ResultText() string { return frame.Indented(p.Result) }

func processPage(v *frame.Visit) (err error) {
	ctx := v.R.Context()
	var p processView
	p.Detail, err = processes.Show(ctx, v.Ops, v.Query("id"))
	if err != nil {
		return err
	}
	asked, _ := strconv.Atoi(v.Query("subprocesses")) // one that cannot be read asks for no more
	p.shown = max(shownSubprocesses, min(asked, len(p.Subprocesses)))
	p.retried, _ = strconv.ParseInt(v.Query("retried"), 10, 64)
	if v.R.Method == http.MethodPost { // the retry was refused
		p.retried = 0
	}
	p.sortSubprocesses()
	if p.waitsWithLock() {
		p.Deadlocks, err = deadlocks(v, p.ID)
		if err != nil {
			return err
		}
	}
	if err := p.addListings(v); err != nil {
		return err
	}
	log, err := processes.OpenLog(ctx, v.Ops, p.ID, true)
	if err != nil {
		return err
	}
	if err := log.Read(ctx, p.addEntry); err != nil {
		return err
	}
	p.Log = p.Log[max(0, len(p.Log)-shownEntries):]
	if v.Token.HasFor(ops.RoleOperator, p.Script) {
		tasks, err := tasks.List(ctx, v.Ops, tasks.Filter{Process: p.ID}, "", frame.PageSize)
		if err != nil {
			return err
		}
		p.Tasks = tasks.Tasks
	}
	return v.Show(frame.Page{Template: "process", Title: p.ID, Section: "/processes", Live: p.address(p.shown), Body: p})
}

func (p *processView) sortSubprocesses() {
	for _, s := range p.Subprocesses {
		switch {
		case s.Ended() && len(p.Ended) < p.shown:
			p.Ended = append(p.Ended, s)
		case !s.Ended() && (len(p.Alive) < p.shown || s.Error != ""):
			p.Alive = append(p.Alive, s)
		default:
			p.Hidden++
		}
	}
}

func (p *processView) addEntry(e processes.Entry) error {
	if len(p.Log) == 2*shownEntries {
		p.Log = slices.Delete(p.Log, 0, shownEntries)
	}
	p.Log, p.Entries = append(p.Log, e), p.Entries+1
	return nil
}

// wholeLog streams a log of any length, with a tab between the parts of each entry.
func wholeLog(v *frame.Visit) error {
	log, err := processes.OpenLog(v.R.Context(), v.Ops, v.Query("id"), true)
	if err != nil {
		return err
	}
	v.W.Header().Set("Content-Type", "text/plain; charset=utf-8")
	err = log.Read(v.R.Context(), func(e processes.Entry) error {
		parts := slices.DeleteFunc(append([]string{e.Label, strings.TrimSuffix(e.Text, "\n")}, e.Others...), func(s string) bool { return s == "" })
		_, err := fmt.Fprintf(v.W, "%s\t%s\t%s\t%s\n", frame.Zoned(e.At), e.Subprocess, e.Kind, strings.ReplaceAll(strings.Join(parts, " "), "\n", "\n\t\t\t"))
		return err
	})
	if err != nil {
		v.Log.Warn("a log was cut short", "error", err)
		panic(http.ErrAbortHandler) // so that the visitor does not take a part for the whole
	}
	return nil
}

// tracePicture always gives a picture of a process that exists, if only of why there is none.
func tracePicture(v *frame.Visit) error {
	p, err := processes.Find(v.R.Context(), v.Ops, v.Query("id"))
	if err != nil {
		return err
	}
	picture, err := v.Pictures.Picture(v.R.Context(), v.Ops, p.ID, trace.FormatSVG, v.Query("full") != "")
	status := http.StatusOK
	if err != nil {
		if v.R.Context().Err() != nil {
			return err
		}
		v.Log.Error("a picture cannot be drawn", "process", p.ID, "error", err)
		why := cmp.Or(v.Refusal(err), &frame.Problem{Status: http.StatusInternalServerError, Message: v.Say("The server could not do this. Its log has the cause.")})
		status, picture.Data = why.Status, textPicture(v.Say("The picture cannot be drawn."), frame.Clip(80, why.Message))
	}
	v.W.Header().Set("Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'; sandbox")
	v.Write(status, "image/svg+xml", picture.Data)
	return nil
}

func textPicture(lines ...string) []byte {
	svg := bytes.NewBufferString(`<svg xmlns="http://www.w3.org/2000/svg" width="560" height="100" viewBox="0 0 560 100" font-family="sans-serif" font-size="14">`)
	for i, line := range lines {
		fmt.Fprintf(svg, `<text x="280" y="%d" text-anchor="middle">%s</text>`, 44+24*i, html.EscapeString(line))
	}
	svg.WriteString("</svg>")
	return svg.Bytes()
}
