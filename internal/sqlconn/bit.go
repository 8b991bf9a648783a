package sqlconn

import (
	"database/sql/driver"
	"math/big"
	"reflect"
)

// A bitColumn is a MySQL column of the type BIT. The server sends a stored value as
// big-endian bytes, but the result of some functions, such as COALESCE, as digits.
type bitColumn struct {
	width  int  // in bits
	stored bool // it comes straight from a table
	digits bool // MariaDB says that it sends digits
}

// bitColumnAt describes the BIT column at an index of a result.
func bitColumnAt(rows driver.Rows, i int) bitColumn {
	const binaryFlag = 128
	// The driver has no call for a column's width and flags.
	field := reflect.ValueOf(rows).Elem().FieldByName("rs").FieldByName("columns").Index(i)
	return bitColumn{
		width:  int(field.FieldByName("length").Uint()),
		stored: field.FieldByName("tableName").String() != "",
		digits: field.FieldByName("flags").Uint()&binaryFlag != 0,
	}
}

// number gives a cell of the column as an integer, or as a Decimal if it is too large for one.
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
		return Decimal(n.String())
	}
	return n.Int64()
}
