// Generate writes create_tbl.sql to the file that its argument names.
package main

import (
	"log"
	"os"

	"github.com/bose-workflow/bose/sql"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: generate FILE")
	}
	if err := os.WriteFile(os.Args[1], []byte(sql.CreateTables()), 0o666); err != nil {
		log.Fatal(err)
	}
}
