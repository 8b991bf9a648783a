package screen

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

// A Progress bar shows how far a long job is, on standard error, and only if
// that is a terminal. It is for one goroutine.
type Progress struct {
	to    io.Writer // nil when there is nobody to watch
	label string
	drawn time.Time
}

// NewProgress starts a bar, which stays unseen on a screen that cannot redraw a line.
func NewProgress(to io.Writer, s Screen, label string) *Progress {
	if !s.Redraws {
		return &Progress{}
	}
	return &Progress{to: to, label: Printable(label)}
}

// Update shows done out of total, or just done if total is 0.
func (p *Progress) Update(done, total int) {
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

// Finish takes the bar off the screen.
func (p *Progress) Finish() {
	if !p.drawn.IsZero() {
		fmt.Fprint(p.to, clearLine)
		p.drawn = time.Time{}
	}
}
