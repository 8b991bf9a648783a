package dialect

import (
	"database/sql"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
)

func TestRowsThatShareArgumentsAreStoredAsGiven(t *testing.T) {
	db, err := sql.Open("sqlite3", ":memory:")
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	random, choices := rand.New(rand.NewPCG(1, 2)), []any{nil, "", "0", int64(0), int64(7), []byte("0")}
	for range 300 {
		const width = 3
		pick := func() any { return choices[random.IntN(len(choices))] }
		args := slices.Repeat([]any{pick(), pick(), pick()}, 1+random.IntN(2*shareFrom))
		for range random.IntN(3) {
			args[random.IntN(len(args))] = pick()
		}
		list, passed := rowsForSQLite("", Placeholders(width), width, args)
		if got := selectAll(t, db, list, passed); !reflect.DeepEqual(got, args) {
			t.Fatalf("%s gave %#v, want %#v", list, got, args)
		}
	}
}

func selectAll(t *testing.T, db *sql.DB, statement string, args []any) (values []any) {
	rows, err := db.QueryContext(t.Context(), statement, args...)
	if err != nil {
		t.Fatal(err)
	}
	defer rows.Close()
	for rows.Next() {
		var a, b, c any
		if err := rows.Scan(&a, &b, &c); err != nil {
			t.Fatal(err)
		}
		values = append(values, a, b, c)
	}
	if err := rows.Err(); err != nil {
		t.Fatal(err)
	}
	return values
}
