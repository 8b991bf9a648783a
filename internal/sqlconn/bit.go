package sqlconn

import (
	"database/sql/driver"
	"math/big"
	"reflect"

	"github.com/mattn/go-sqlite3"
)

// A bitColumn is a MySQL column of the type BIT. The server sends a stored value as
// big-endian bytes, but the result of some functions, such as COALESCE, as digits.
type bitColumn struct {
	index  int
	width  int  // in bits
	stored bool // it comes straight from a table
	digits bool // MariaDB says that it sends digits
}

// bitColumns finds the BIT columns of a result.
func bitColumns(rows driver.Rows) (columns []bitColumn) {
	typed, ok := rows.(driver.RowsColumnTypeDatabaseTypeName)
	if _, isSQLite := rows.(*sqlite3.SQLiteRows); !ok || isSQLite { // there, BIT is only a name
		return nil
	}
	const binaryFlag = 128
	for i := range rows.Columns() {
		if typed.ColumnTypeDatabaseTypeName(i) != "BIT" {
			continue
		}
		// The driver has no call for a column's width and flags.
		field := reflect.ValueOf(rows).Elem().FieldByName("rs").FieldByName("columns").Index(i)
		columns = append(columns, bitColumn{
			index:  i,
			width:  int(field.FieldByName("length").Uint()),
			stored: field.FieldByName("tableName").String() != "",
			digits: field.FieldByName("flags").Uint()&binaryFlag != 0,
		})
	}
	return columns
}

// number gives a cell of the column as an integer, or as digits if it is too large for one.
func (c bitColumn) number(cell driver.Value) driver.Value {
	sent, ok := cell.([]byte)
	if !ok {
		return cell
	}
	n := new(big.Int).SetBytes(sent)
	fits := len(sent) == (c.width+7)/8 && n.BitLen() <= c.width
	spelled, isDigits := new(big.Int).SetString(string(sent), 10)
	if isDigits && !c.stored && (c.digits || !fits) {
		n = spelled
	}
	if !n.IsInt64() {
		return []byte(n.String())
	}
	return n.Int64()
}
