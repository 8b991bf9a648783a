// Command compare reads the JSON lines of BOSE and of the peers, and prints a
// Markdown table of each target beside what was measured.
package main

import (
	"flag"
	"log"
	"os"
)

func main() {
	log.SetFlags(0)
	chartFile := flag.String("chart", "", "also draw the throughputs in this SVG `file`")
	flag.Parse()
	figures, err := read(os.Stdin)
	if err != nil {
		log.Fatal(err)
	}
	if _, err := os.Stdout.WriteString(table(figures)); err != nil {
		log.Fatal(err)
	}
	if *chartFile != "" {
		if err := os.WriteFile(*chartFile, []byte(chart(figures)), 0o644); err != nil {
			log.Fatal(err)
		}
	}
}
