package cli

import (
	"fmt"
	"io"
	"strings"
	"time"
)

const (
	barWidth     = 30
	redrawPeriod = 100 * time.Millisecond
	clearLine    = "\r\x1b[K"
)

// A progress bar shows how far a long job is, on standard error, and only if
// that is a terminal. It is for one goroutine.
type progress struct {
	to    io.Writer // nil when there is nobody to watch
	label string
	drawn time.Time
}

// progress starts a bar. Call its finish before printing anything else.
func (a *app) progress(label string) *progress {
	p := &progress{label: printable(label)}
	if a.stderr.redraws {
		p.to = a.Stderr
	}
	return p
}

// update shows done out of total, or just done if total is 0.
func (p *progress) update(done, total int) {
	if p.to == nil || done != total && time.Since(p.drawn) < redrawPeriod {
		return
	}
	p.drawn = time.Now()
	if total <= 0 {
		fmt.Fprintf(p.to, "%s%s %d", clearLine, p.label, done)
		return
	}
	filled := barWidth * min(max(done, 0), total) / total
	fmt.Fprintf(p.to, "%s%s [%-*s] %d/%d", clearLine, p.label, barWidth, strings.Repeat("#", filled), done, total)
}

// finish takes the bar off the screen.
func (p *progress) finish() {
	if !p.drawn.IsZero() {
		fmt.Fprint(p.to, clearLine)
		p.drawn = time.Time{}
	}
}
