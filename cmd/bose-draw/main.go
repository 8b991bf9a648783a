// Command bose-draw paints the trace of a process: DOT in, PNG or SVG out.
//
// bose runs it for `bose trace` and for the console. It is a program of its own so that
// only it links Graphviz. Each line of its errors and warnings begins with "bose-draw: ".
// It exits 1 on a failure, 2 on wrong usage, and 3 if the picture would be too large.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"

	"github.com/bose-workflow/bose/internal/picture"
)

const usage = `usage: bose-draw [--format png|svg] [--font FILE] < TRACE.dot > PICTURE

Paints the DOT that "bose trace ID -o TRACE.dot" writes. "bose trace" runs it for you.
`

func main() {
	format := flag.String("format", "png", "png or svg")
	font := flag.String("font", "", "the font `file` for the labels")
	flag.Usage = func() {
		fmt.Fprint(os.Stderr, usage, "\n")
		flag.PrintDefaults()
	}
	flag.Parse()
	if flag.NArg() > 0 || *format != "png" && *format != "svg" {
		flag.Usage()
		os.Exit(2)
	}
	warnings, err := paint(*format, *font)
	if err != nil {
		fmt.Fprintln(os.Stderr, "bose-draw:", err)
		if errors.Is(err, picture.ErrTooLarge) {
			os.Exit(3)
		}
		os.Exit(1)
	}
	for _, warning := range warnings {
		fmt.Fprintln(os.Stderr, "bose-draw:", warning)
	}
}

func paint(format, font string) (warnings []string, err error) {
	dot, err := io.ReadAll(os.Stdin)
	if err != nil {
		return nil, err
	}
	p, err := picture.New(context.Background(), dot, font)
	if err != nil {
		return nil, err
	}
	if format == "svg" {
		return nil, p.WriteSVG(os.Stdout)
	}
	return p.WritePNG(os.Stdout)
}
