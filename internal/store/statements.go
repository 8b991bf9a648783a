package store

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/bose-workflow/bose/internal/model"
)

// statementTime bounds the statements of one flow_transaction, which hold up other commits.
const statementTime = 10 * time.Second

// runStatements runs a script's own statements inside the commit, all or none.
func (t *tx) runStatements(c *Commit) model.Answer {
	if c.statementErr != "" || t.err != nil {
		return model.Answer{Error: c.statementErr}
	}
	ctx, cancel := context.WithTimeout(t.ctx, statementTime)
	defer cancel()
	t.exec("SAVEPOINT bose_script")
	var answer model.Answer
	room := t.store.MaxSnapshot() / 2
	for i, statement := range c.Outcome.Ask.Statements {
		if t.err != nil {
			break
		}
		result, err := t.runStatement(ctx, statement, &room)
		if err == nil {
			answer.Results = append(answer.Results, result)
			continue
		}
		kind := classify(t.store.dialect, err)
		if t.ctx.Err() == nil && ctx.Err() != nil {
			err = fmt.Errorf("it ran for more than %v", statementTime)
		} else if kind == contended || kind == unavailable {
			t.fail(err) // no fault of the script's: the commit is tried again
			break
		}
		c.statementErr = fmt.Sprintf("statement %d failed: %v", i+1, err)
		if t.exec("ROLLBACK TO SAVEPOINT bose_script"); t.err != nil {
			t.err = errStartOver // it took the whole transaction with it
		}
		answer = model.Answer{Error: c.statementErr}
		break
	}
	t.exec("RELEASE SAVEPOINT bose_script")
	return answer
}

// runStatement runs one statement, whose rows may take room bytes.
func (t *tx) runStatement(ctx context.Context, statement model.Statement, room *int) (result model.StatementResult, err error) {
	if err := checkStatement(statement.SQL, t.store.dialect); err != nil {
		return result, &unfitError{err}
	}
	var before int64
	if !t.store.dialect.remote {
		t.first("SELECT total_changes()").scan(&before)
	}
	if result, err = t.queryStatement(ctx, statement, room); err != nil {
		return result, err
	}
	if t.store.dialect.remote {
		t.first("SELECT GREATEST(ROW_COUNT(), 0)").scan(&result.Changes)
	} else {
		t.first("SELECT CASE WHEN total_changes() = ? THEN 0 ELSE changes() END", before).scan(&result.Changes)
	}
	return result, nil
}

func (t *tx) queryStatement(ctx context.Context, statement model.Statement, room *int) (result model.StatementResult, err error) {
	prepared, err := t.conn.PrepareContext(ctx, statement.SQL) // the server finds the placeholders
	if err != nil {
		return result, err
	}
	defer func() { err = errors.Join(err, prepared.Close()) }()
	rows, err := prepared.QueryContext(ctx, argsOf(statement.Args)...)
	if err != nil {
		if strings.HasPrefix(err.Error(), "sql: ") { // database/sql counted the arguments
			err = &unfitError{err}
		}
		return result, err
	}
	defer func() { err = errors.Join(err, rows.Close()) }()
	if result.Columns, err = rows.Columns(); err != nil {
		return result, err
	}
	values, targets := make([]any, len(result.Columns)), make([]any, len(result.Columns))
	for i := range values {
		targets[i] = &values[i]
	}
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return result, err
		}
		cells := make([]model.Cell, len(values))
		for i, value := range values {
			cells[i] = cellOf(value)
			if *room -= 32; cells[i].Text != nil {
				*room -= len(*cells[i].Text)
			}
		}
		if result.Rows = append(result.Rows, cells); *room < 0 {
			return result, &unfitError{errors.New("its rows take more than half of the snapshot limit: select fewer")}
		}
	}
	return result, rows.Err()
}

func argsOf(cells []model.Cell) []any {
	args := make([]any, len(cells))
	for i, cell := range cells {
		switch {
		case cell.Int != nil:
			args[i] = *cell.Int
		case cell.Float != nil:
			args[i] = *cell.Float
		case cell.Text != nil:
			args[i] = string(*cell.Text)
		}
	}
	return args
}

func cellOf(value any) model.Cell {
	var text []byte
	switch value := value.(type) {
	case nil:
		return model.Cell{}
	case int64:
		return model.Cell{Int: &value}
	case bool: // SQLite's driver reads a column declared BOOLEAN so
		if value {
			return cellOf(int64(1))
		}
		return cellOf(int64(0))
	case float64:
		if !math.IsInf(value, 0) && !math.IsNaN(value) {
			return model.Cell{Float: &value}
		}
		text = fmt.Append(nil, value)
	case []byte:
		text = append([]byte{}, value...)
	case time.Time: // likewise for DATE, DATETIME and TIMESTAMP
		text = value.AppendFormat(nil, "2006-01-02 15:04:05.999999999")
	default:
		text = fmt.Append([]byte{}, value)
	}
	return model.Cell{Text: &text}
}

var statementVerbs = []string{"SELECT", "INSERT", "UPDATE", "DELETE", "REPLACE", "WITH", "VALUES"}

// checkStatement lets through one statement that reads or changes rows. Anything
// else could commit the turn halfway, or change the connection for later turns.
func checkStatement(sql string, d *dialect) error {
	start := strings.TrimLeft(skipComments(sql), "( \t\r\n")
	verb := strings.ToUpper(start[:len(start)-len(strings.TrimLeftFunc(start, unicode.IsLetter))])
	if !slices.Contains(statementVerbs, verb) {
		return fmt.Errorf("it starts with %.20q, and only %s may run in a turn's commit", start, strings.Join(statementVerbs, ", "))
	}
	if !d.remote && hasSecondStatement(sql) { // a server refuses that itself; SQLite would ignore it
		return errors.New("it holds more than one statement: give each its own item")
	}
	return nil
}

// skipComments passes white space and comments, but not those that MySQL runs.
func skipComments(sql string) string {
	for {
		sql = strings.TrimSpace(sql)
		switch {
		case strings.HasPrefix(sql, "--"):
			_, sql, _ = strings.Cut(sql, "\n")
		case strings.HasPrefix(sql, "/*") && !strings.HasPrefix(sql, "/*!") && !strings.HasPrefix(sql, "/*M!"):
			_, sql, _ = strings.Cut(sql[2:], "*/")
		default:
			return sql
		}
	}
}

// hasSecondStatement reads sql by SQLite's rules for quotes and comments.
func hasSecondStatement(sql string) bool {
	ended := false
	for sql = skipComments(sql); sql != ""; sql = skipComments(sql) {
		first, rest := sql[:1], sql[1:]
		switch {
		case first == ";":
			ended = true
		case ended:
			return true
		case first == "[":
			_, rest, _ = strings.Cut(rest, "]")
		case strings.Contains("'\"`", first):
			_, rest, _ = strings.Cut(rest, first)
		}
		sql = rest
	}
	return false
}
