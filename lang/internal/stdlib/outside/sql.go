package outside

import (
	"database/sql/driver"
	"fmt"
	"slices"
	"strings"

	"github.com/bose-workflow/bose/internal/secret"
	"github.com/bose-workflow/bose/internal/sqlconn"
	"github.com/bose-workflow/bose/lang/internal/builtin"
	"github.com/bose-workflow/bose/lang/internal/value"
)

var sqlModule = builtin.Module{
	Throws: "SqlEx",
	Funcs: []builtin.Func{
		{Usage: "sql_connect(name, source?)", Help: "Gives a handle for the settings' [sql.NAME], or for a driver and its file or URL.", Run: sqlConnect, KeepsSecret: builtin.Always},
		{Usage: "sql_changes(db)", Help: "Gives how many rows the last statement matched or gave.", Run: func(c *builtin.Call) (value.Value, error) {
			handle, err := handleArgument(c)
			if err != nil {
				return value.Undef, err
			}
			return value.Int(handle.changes), nil
		}},
		querying("sql", "Runs a statement, and gives its rows.", true, func(rows value.Value, row sqlRow) (value.Value, error) {
			rows.Table().Push(row.table())
			return rows, nil
		}),
		querying("sql_tuple", "Gives a query's first row, or undef.", false,
			func(_ value.Value, row sqlRow) (value.Value, error) { return row.table(), nil }),
		querying("sql_value", "Gives a query's first value, or undef.", false, func(_ value.Value, row sqlRow) (value.Value, error) {
			if len(row.cells) == 0 { // PostgreSQL allows a SELECT of no columns
				return value.Undef, nil
			}
			return row.cells[0], nil
		}),
		querying("sql_array", "Gives an array of the column named value.", true, func(list value.Value, row sqlRow) (value.Value, error) {
			v, err := row.cell("value")
			list.Table().Push(v)
			return list, err
		}),
		querying("sql_keyval", "Gives a container made of the columns key and value.", true, func(hash value.Value, row sqlRow) (value.Value, error) {
			key, err := row.cell("key")
			if err != nil {
				return hash, err
			}
			v, err := row.cell("value")
			hash.Table().Set(key, v)
			return hash, err
		}),
	},
	Codecs: []builtin.Codec{
		{TypeName: sqlHandleType, Saves: 6, Restore: restoreSQLHandle},
		{TypeName: sqlPoolType, Restore: func(*builtin.Host, []value.Value) (value.Native, error) { return &sqlPool{}, nil }},
	},
}

type sqlRow struct {
	columns []string
	cells   []value.Value
}

func (r sqlRow) table() value.Value {
	t := value.NewTable()
	for i, name := range r.columns {
		t.SetField(name, r.cells[i])
	}
	return t.Value()
}

func (r sqlRow) cell(column string) (value.Value, error) {
	i := slices.IndexFunc(r.columns, func(name string) bool { return strings.EqualFold(name, column) })
	if i < 0 {
		return value.Undef, fmt.Errorf("the result has no column named %s; name one with AS `%[1]s`", column)
	}
	return r.cells[i], nil
}

// querying makes a function of (db, query, params...). With allRows, fold adds
// each row to a table; without, it is given only the first.
func querying(name, help string, allRows bool, fold func(result value.Value, row sqlRow) (value.Value, error)) builtin.Func {
	return builtin.Func{Usage: name + "(db, query, params...)", Help: help, Effect: true, Run: func(c *builtin.Call) (value.Value, error) {
		handle, err := handleArgument(c)
		if err != nil {
			return value.Undef, err
		}
		query, err := builtin.ScalarText("the query", c.Arg(1))
		if err != nil {
			return value.Undef, err
		}
		params, err := sqlParameters(c.Args[2:])
		if err != nil {
			return value.Undef, err
		}
		result, wanted := value.Undef, true
		if allRows {
			result = value.NewTable().Value()
		}
		mask := echoMask(c)
		var foldErr error // kept apart, since giving up on a result costs MySQL's connection
		err = handle.run(c, query, params, func(columns []string, cells []driver.Value) error {
			if !wanted {
				return nil
			}
			row, err := newSQLRow(c, mask, columns, cells)
			if err == nil {
				result, foldErr = fold(result, row)
				wanted = allRows && foldErr == nil
			}
			return err
		})
		if err != nil {
			return value.Undef, err
		}
		return result, foldErr
	}}
}

func handleArgument(c *builtin.Call) (*sqlHandle, error) {
	handle, ok := c.Arg(0).Native().(*sqlHandle)
	if !ok {
		return nil, fmt.Errorf("the first argument must be a handle from sql_connect, not %s", c.Arg(0).Describe())
	}
	return handle, nil
}

func sqlParameters(args []value.Value) ([]driver.Value, error) {
	params := make([]driver.Value, len(args))
	for i, arg := range args {
		text, err := builtin.ScalarText("a parameter", arg)
		if err != nil {
			return nil, fmt.Errorf("%w; write @list to pass its items", err)
		}
		switch arg.Scalar().Kind() {
		case value.KindUndef:
		case value.KindInt, value.KindBool:
			params[i] = arg.Int()
		case value.KindDecimal:
			params[i] = sqlconn.Decimal(text)
		case value.KindFloat:
			params[i] = arg.Float()
		default:
			params[i] = text
		}
	}
	return params, nil
}

func newSQLRow(c *builtin.Call, mask secret.Mask, columns []string, cells []driver.Value) (sqlRow, error) {
	for i, name := range columns { // an expression names its column by its own text
		columns[i] = mask.Text(name)
	}
	row := sqlRow{columns, make([]value.Value, len(cells))}
	size := value.TableSize + len(cells)*value.EntrySize
	for i, cell := range cells {
		switch cell := cell.(type) {
		case nil:
			row.cells[i] = value.Null()
		case sqlconn.Decimal:
			row.cells[i], _ = value.ParseDecimal(string(cell))
			size += len(cell)
		case int64:
			row.cells[i] = value.Int(cell)
		case float64:
			row.cells[i] = value.Float(cell)
		case string:
			if len(cell) > c.MaxText() {
				return row, builtin.TooLong("a value in the column "+columns[i], c.MaxText())
			}
			row.cells[i] = value.Text(mask.Text(cell))
			size += len(cell)
		}
	}
	return row, c.Alloc(size)
}
