package sqlconn

import (
	"database/sql/driver"
	"fmt"
	"strings"
	"testing"
)

func TestLongDecimalInSQLiteIsRightOrRefused(t *testing.T) {
	const third, id, refused = Decimal("33.333333333333333333"), Decimal("123456789012345678901"), "refused"
	conn, err := OpenSQLite("", 1<<20)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	run(t, conn, "CREATE TABLE item (price, qty, note TEXT)")
	run(t, conn, "INSERT INTO item VALUES (20, 2, ?), (10, 1, ?)", third, id)
	for _, test := range []struct {
		query string
		param Decimal
		want  string
	}{
		{"SELECT price FROM item WHERE price * qty > ?", third, "[20]"},
		{"SELECT price FROM item WHERE price * qty < ?", id, "[20 10]"},
		{"SELECT price FROM item WHERE ?1 /* ? */ >= (price * qty)", third, "[10]"},
		{"SELECT sum(price * qty) total FROM item HAVING total > :least", third, "[50]"},
		{"SELECT price FROM item WHERE abs(price * qty) BETWEEN 0 AND ?", third, "[10]"},
		{"SELECT price FROM item WHERE item.note = ?", id, "[10]"},
		{"SELECT note FROM item WHERE note IN ('?', ?)", third, "[33.333333333333333333]"},
		{"UPDATE item SET note = ? WHERE qty = 1 RETURNING note", id, "[123456789012345678901]"},
		{"SELECT ?", third, "[33.333333333333333333]"},
		{"SELECT max(price, ?) FROM item", third, refused},
		{"SELECT price FROM item WHERE note > ?", id, refused},
		{"SELECT price FROM item WHERE price < ?1 AND note = ?1", third, refused},
		{"UPDATE item SET note = coalesce(?, note)", third, refused},
	} {
		var cells []driver.Value
		_, err := conn.Run(t.Context(), test.query, []driver.Value{test.param}, func(_ []string, row []driver.Value) error {
			cells = append(cells, row...)
			return nil
		})
		got := fmt.Sprint(cells)
		if err != nil && strings.Contains(err.Error(), "parameter 1 has more than the 15 digits") {
			got = refused
		}
		if got != test.want {
			t.Errorf("%s: got %s (%v), want %s", test.query, got, err, test.want)
		}
	}
}
