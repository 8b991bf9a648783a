package processes

import (
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
)

// cause gives the cause of a failure, for a viewer without the values that it quotes.
func cause(o *ops.Ops, text string) string {
	if !o.Withholds {
		return text
	}
	return model.WithoutValues(text)
}

func visibleDetail(o *ops.Ops, d Detail) Detail {
	if !o.Withholds {
		return d
	}
	d.Withheld, d.Result, d.Variables, d.StartData = true, ops.JSONOrNull(""), []Variable{}, nil
	if d.Error != nil {
		d.Error = &d.Cause
	}
	for i := range d.Subprocesses {
		s := &d.Subprocesses[i]
		s.Variables, s.LastError = nil, cause(o, s.LastError)
	}
	return d
}

// withheldText stands for a text of the log that a viewer may not read.
const withheldText = "[withheld]\n"

func visibleEntry(o *ops.Ops, e model.Entry) model.Entry {
	switch {
	case !o.Withholds:
	case e.Kind == model.Output || e.Kind == model.Note: // a note may hold a command's output, or a debug line
		e.Text = withheldText
	case e.Kind == model.StepRequest:
		e.Text = "" // the request's code
	case e.Kind == model.StepError:
		e.Text = cause(o, e.Text)
	}
	return e
}
