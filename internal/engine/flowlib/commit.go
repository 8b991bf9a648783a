package flowlib

import (
	"errors"
	"fmt"
	"slices"

	"github.com/bose-workflow/bose/internal/engine/draft"
	"github.com/bose-workflow/bose/internal/engine/scheduler"
	"github.com/bose-workflow/bose/internal/engine/state"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/lang"
)

var commitFamily = family{
	functions: []function{
		{"flow_checkpoint(label:)", "Waits until the turn has committed.", flowCheckpoint, waits},
		{"flow_transaction(statements, label:)", "Runs [sql, params...] items exactly once, in the commit of the snapshot.", flowTransaction, waits},
	},
	waits: scheduler.Rules{
		model.WaitCheckpoint: {Trigger: model.KindResume, OnTrigger: endCheckpoint, Rows: model.HasTrigger},
		model.WaitCommit: {
			Trigger: model.KindResume, OnTrigger: applyAnswer, Rows: model.HasTrigger,
			OnEnd: func(p *scheduler.Process, w state.Wait, by model.Kind) { p.Commits.AfterWait(&w, by) },
		},
	},
}

func flowCheckpoint(c call) (lang.Value, error) {
	c.p.Commits.Checkpoint(c.self, c.label())
	return c.Wait()
}

func endCheckpoint(p *scheduler.Process, tr *model.Trigger, s *state.Subprocess) error {
	p.Commits.EndCheckpoint(tr, s)
	return nil
}

// commit ends the turn for work that only the store can do, and waits for the answer.
func (c call) commit(ask *model.Ask) (lang.Value, error) { return c.wait(c.p.Commits.Ask(c.self, ask)) }

func applyAnswer(p *scheduler.Process, tr *model.Trigger, s *state.Subprocess) error {
	answer, err := scheduler.Decode[model.Answer](tr)
	if err != nil {
		return err
	}
	p.Waits.Accept(tr, s)
	if tr.Mark == model.MarkRelaunch {
		p.Out.Note(s.ID, "trying the transaction again")
		p.Commits.AskFor(s, &s.Wait, &model.Ask{Statements: answer.Again})
		return nil
	}
	p.Commits.Resume(tr, s, func() {
		switch lock := s.Wait.Subject; {
		case answer.Error != "":
			p.Waits.Throw(s, scheduler.By(tr, "rolled back"), lang.Throw(scheduler.SQLEx, answer.Error))
		case lock == "":
			p.Waits.Wake(s, scheduler.By(tr, "committed"), statementResults(answer.Results))
		case answer.Grant == 0:
			p.Waits.Wake(s, scheduler.By(tr, "the lock is taken"), lang.Int(0))
		default:
			p.State.Grants = append(p.State.Grants, state.Grant{Grant: model.Grant{Key: answer.Grant, Lock: lock}, Owner: s.ID, Source: state.ByCreateLock})
			p.Waits.Wake(s, scheduler.By(tr, "got the lock"), lang.Int(1))
		}
	})
	return nil
}

func flowTransaction(c call) (lang.Value, error) {
	if c.Arg(0).Kind() != lang.KindContainer {
		return undef, errors.New(`give an array of statements, as in [["UPDATE stock SET n = n - ? WHERE id = ?", 1, id]]`)
	}
	var statements []model.Statement
	size, limit := 0, c.p.Limits.OneValue()
	for i, item := range items(c.Arg(0)) {
		statement, bytes, err := readStatement(item)
		if err != nil {
			return undef, fmt.Errorf("statement %d: %w", i+1, err)
		}
		size += bytes
		if size > limit {
			return undef, fmt.Errorf("the statements pass the limit of %d bytes, that of [limits] snapshot: split the transaction", limit)
		}
		statements = append(statements, statement)
	}
	if len(statements) == 0 {
		return lang.List(), nil
	}
	return c.commit(&model.Ask{Statements: statements})
}

func readStatement(item lang.Value) (statement model.Statement, size int, err error) {
	parts := items(item)
	if i := slices.IndexFunc(parts, lang.Value.IsSecret); i >= 0 { // a failed statement is kept for its retry
		return statement, 0, draft.SecretError("statement", parts[i])
	}
	if len(parts) == 0 || parts[0].Kind() != lang.KindText {
		return statement, 0, errors.New("write it as [sql, params...]")
	}
	statement.SQL = parts[0].Text()
	size = len(statement.SQL)
	for i, part := range parts[1:] {
		arg, ok := cellOf(part)
		if !ok {
			return statement, 0, fmt.Errorf("parameter %d is not a number, text or undef: json_dump turns a container into text", i+1)
		}
		size += 8 + len(arg.Decimal)
		if arg.Text != nil {
			size += len(*arg.Text)
		}
		statement.Args = append(statement.Args, arg)
	}
	return statement, size, nil
}

func statementResults(results []model.StatementResult) lang.Value {
	list := make([]lang.Value, len(results))
	for i, result := range results {
		rows := make([]lang.Value, len(result.Rows))
		for j, cells := range result.Rows {
			rows[j] = lang.Record()
			for k, cell := range cells {
				rows[j].Set(result.Columns[k], CellValue(cell))
			}
		}
		list[i] = lang.Record(field("rows", lang.List(rows...)), field("changes", lang.Int(result.Changes)))
	}
	return lang.List(list...)
}

// cellOf gives a value as SQL takes it, unless it is a container or a function.
func cellOf(v lang.Value) (cell model.Cell, ok bool) {
	switch kind := v.Kind(); {
	case kind == lang.KindInt:
		cell.Int = new(v.Int())
	case kind == lang.KindFloat && v.IsDecimal():
		cell.Decimal = v.Text()
	case kind == lang.KindFloat:
		cell.Float = new(v.Float())
	case kind == lang.KindText:
		cell.Text = new([]byte(v.Text()))
	case kind != lang.KindUndef:
		return cell, false
	}
	return cell, true
}

// CellValue gives a cell as a script sees it.
func CellValue(cell model.Cell) lang.Value {
	switch {
	case cell.Int != nil:
		return lang.Int(*cell.Int)
	case cell.Decimal != "":
		decimal, _ := lang.Decimal(cell.Decimal) // the store has checked its spelling
		return decimal
	case cell.Float != nil:
		return lang.Float(*cell.Float)
	case cell.Text != nil:
		return lang.Text(string(*cell.Text))
	}
	return lang.Null()
}
