package sqlconn

import (
	"database/sql/driver"
	"slices"
	"testing"

	"github.com/bose-workflow/bose/internal/testkit"
)

func TestMySQLGivesBitsAndWideIntegersAsNumbers(t *testing.T) {
	conn := open(t, testkit.MySQL(t))
	var got []driver.Value
	for _, query := range []string{
		"CREATE TEMPORARY TABLE wide (digit BIT(8), full BIT(64), missing BIT(1), big BIGINT UNSIGNED, code DECIMAL(4) ZEROFILL)",
		"INSERT INTO wide VALUES (49, 18446744073709551615, NULL, 18446744073709551615, 7)",
		"SELECT digit, COALESCE(digit), full, missing, big, code FROM wide",
	} {
		_, err := conn.Run(testkit.Context(t), query, nil, func(_ []string, cells []driver.Value) error {
			got = slices.Clone(cells)
			return nil
		})
		testkit.Check(t, err)
	}
	const largest = Decimal("18446744073709551615")
	if want := []driver.Value{int64(49), int64(49), largest, nil, largest, "0007"}; !slices.Equal(got, want) {
		t.Errorf("got %#v, want %#v", got, want)
	}
}
