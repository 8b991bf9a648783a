package flowlib

import (
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/lang"
)

var traceFamily = family{
	functions: []function{
		{"flow_actionstate_block(label?)", "Records an action for the picture.", traceStep(model.StepAction), 0},
		{"flow_passage_point_label(label?)", "Records a point that was passed.", traceStep(model.StepPassage), 0},
		{"flow_decision_block(label?)", "Records a decision.", traceStep(model.StepDecision), 0},
		{"flow_condition_label(label?)", "Records the branch that was taken.", traceStep(model.StepCondition), 0},
		{"flow_fork_block(label?)", "Records where parallel work begins.", traceStep(model.StepForkBar), 0},
		{"flow_join_block(label?)", "Records where parallel work ends.", traceStep(model.StepJoinBar), 0},
	},
}

func traceStep(kind model.EntryKind) func(call) (lang.Value, error) {
	return func(c call) (lang.Value, error) {
		c.p.Out.Record(model.Entry{Kind: kind, Subprocess: c.self.ID, Label: label(c.Arg(0)), Line: c.Place().Line})
		return undef, nil
	}
}
