package api

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/processes"
	"github.com/bose-workflow/bose/internal/ops/triggers"
	"github.com/bose-workflow/bose/internal/trace"
)

func showProcess(c *call) error {
	seconds, err := c.number("wait", 0, 0, longestWait)
	if err != nil {
		return err
	}
	var shown triggers.Outcome
	if seconds > 0 {
		expired, err := c.await(seconds, func(ctx context.Context) (err error) {
			shown, err = triggers.AwaitOutcome(ctx, c.ops, c.id())
			return err
		})
		if err != nil && !expired {
			return err
		}
	}
	ctx := c.r.Context()
	if c.caller.Role != ops.RoleClient {
		detail, err := processes.Show(ctx, c.ops, c.id())
		return c.reply(http.StatusOK, detail, err)
	}
	if shown.Status != "" {
		return c.reply(http.StatusOK, shown, nil)
	}
	p, err := processes.Find(ctx, c.ops, c.id())
	shown = triggers.Outcome{ID: p.ID, Script: p.Script, Version: p.Version, Status: p.Status, Serial: p.Serial}
	if err == nil && p.Status == model.Done {
		shown, err = triggers.AwaitOutcome(ctx, c.ops, p.ID)
	}
	return c.reply(http.StatusOK, shown, err)
}

// longestWait is how many seconds a call may wait for a process.
const longestWait = 60

// await runs a wait for at most some seconds, which the server's time limits do not count.
func (c *call) await(seconds int, wait func(context.Context) error) (expired bool, err error) {
	ctx, cancel := context.WithTimeout(c.r.Context(), time.Duration(seconds)*time.Second)
	defer cancel()
	c.allow(time.Duration(seconds) * time.Second)
	err = wait(ctx)
	return err != nil && ctx.Err() != nil, err
}

// allow gives the handler more time than the server would.
func (c *call) allow(work time.Duration) {
	const toSend = 30 * time.Second
	control, deadline := http.NewResponseController(c.w), time.Now().Add(work+toSend)
	// Where deadlines cannot be set, none is in force.
	_, _ = control.SetReadDeadline(deadline), control.SetWriteDeadline(deadline)
}

func showLog(c *call) error {
	all, badFlag := c.flag("all")
	limit, badLimit := c.number("limit", ops.MaxPage, 1, ops.MaxPage)
	if err := cmp.Or(badFlag, badLimit); err != nil {
		return err
	}
	page, err := processes.Log(c.r.Context(), c.ops, c.id(), all, c.parameter("cursor"), limit)
	return c.reply(http.StatusOK, page, err)
}

func drawSVG(c *call) error { return draw(c, trace.FormatSVG, "image/svg+xml") }
func drawPNG(c *call) error { return draw(c, trace.FormatPNG, "image/png") }

func draw(c *call, format trace.Format, contentType string) error {
	full, err := c.flag("full")
	if err != nil {
		return err
	}
	c.allow(time.Minute)
	picture, err := c.Pictures.Picture(c.r.Context(), c.ops, c.id(), format, full)
	if err != nil {
		return err
	}
	for _, warning := range picture.Warnings {
		c.Log.Warn(warning)
	}
	return c.write(http.StatusOK, contentType, picture.Data)
}
