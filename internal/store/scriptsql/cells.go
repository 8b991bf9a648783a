package scriptsql

import (
	"database/sql/driver"
	"fmt"
	"math"
	"slices"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/sqlconn"
)

// cellOverhead is what a cell takes in an answer, beside its text.
const cellOverhead = 32

// A collector gathers the rows of one statement.
type collector struct {
	*run
	result model.StatementResult
}

func (c *collector) add(columns []string, values []driver.Value) error {
	if c.result.Columns == nil {
		c.result.Columns = slices.Clone(columns)
	}
	cells := make([]model.Cell, len(values))
	for i, value := range values {
		cells[i] = cellOf(value)
		c.room -= cellOverhead + len(cells[i].Decimal)
		if cells[i].Text != nil {
			c.room -= len(*cells[i].Text)
		}
	}
	if c.room < 0 {
		c.stop(errTooManyRows) // or a server would send the rest, however much that is
		return errTooManyRows
	}
	c.result.Rows = append(c.result.Rows, cells)
	return nil
}

// cellOf takes a value as sqlconn gives it.
func cellOf(value driver.Value) model.Cell {
	switch value := value.(type) {
	case nil:
		return model.Cell{}
	case int64:
		return model.Cell{Int: &value}
	case sqlconn.Decimal:
		return model.Cell{Decimal: string(value)}
	case float64:
		if !math.IsInf(value, 0) && !math.IsNaN(value) { // JSON has neither
			return model.Cell{Float: &value}
		}
	}
	return model.Cell{Text: new(fmt.Append([]byte{}, value))}
}

func parameters(cells []model.Cell) []driver.Value {
	values := make([]driver.Value, len(cells))
	for i, cell := range cells {
		switch {
		case cell.Int != nil:
			values[i] = *cell.Int
		case cell.Decimal != "":
			values[i] = sqlconn.Decimal(cell.Decimal)
		case cell.Float != nil:
			values[i] = *cell.Float
		case cell.Text != nil:
			values[i] = string(*cell.Text)
		}
	}
	return values
}
