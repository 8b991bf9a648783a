package csvtable

import (
	"encoding/csv"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

func unlimited(int) error { return nil }

func TestGuardedCellsAreNoFormulasAndReadBack(t *testing.T) {
	cell := rapid.StringMatching(`[ '=+@\t\n",;a1-]{0,5}[a1é=']`)
	rapid.Check(t, func(t *rapid.T) {
		rows := rapid.SliceOfN(rapid.SliceOfN(cell, 3, 3), 1, 5).Draw(t, "rows")
		var text strings.Builder
		w := csv.NewWriter(&text)
		w.Comma = rapid.SampledFrom([]rune(",;\t")).Draw(t, "separator")
		for _, row := range rows {
			guarded := []string{Guard(row[0]), Guard(row[1]), Guard(row[2])}
			for _, written := range guarded {
				if strings.IndexAny(strings.TrimSpace(written), "=+@") == 0 {
					t.Fatalf("%q is a formula", written)
				}
			}
			_ = w.Write(guarded) // a Builder takes all
		}
		w.Flush()
		table, err := Parse(text.String(), Options{NoHeader: true, Separator: w.Comma, Alloc: unlimited})
		var got [][]string
		for _, row := range table.Rows {
			got = append(got, row.Cells)
		}
		if diff := cmp.Diff(rows, got); err != nil || diff != "" {
			t.Fatalf("%q: %v\n%s", text.String(), err, diff)
		}
	})
}

func TestMemoryIsAskedForBeforeALongRowIsRead(t *testing.T) {
	full := errors.New("full")
	_, err := Parse(strings.Repeat(",", 1<<20), Options{Alloc: func(bytes int) error {
		if bytes > 10<<20 {
			return full
		}
		return nil
	}})
	if !errors.Is(err, full) {
		t.Errorf("got %v", err)
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"a,n,d\nx,1.5,2027-04-01\n", "sep=;\nT\n\nA;N;D\r\"x\r\";1 250,5;13.4.2027\rTotal;1;", "# c\na\tn\td\n'=1\t\t\n", "\"", "a,,n\n,\n1"} {
		f.Add(seed, false, false)
		f.Add(seed, true, false)
	}
	f.Fuzz(func(t *testing.T, text string, typed, noHeader bool) {
		o := Options{NoHeader: noHeader, Notation: Notation{Zone: time.UTC}, Alloc: unlimited}
		if typed {
			o.Columns = []Column{{"a", Text}, {"n", Number}, {"d", Date}}
		}
		table, err := Parse(text, o)
		for _, row := range table.Rows {
			if err == nil && table.Columns != nil && len(row.Cells) != len(table.Columns) {
				t.Errorf("%q has %d cells for %d columns", row.Cells, len(row.Cells), len(table.Columns))
			}
		}
	})
}
