package flowtest

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"strings"

	"github.com/bose-workflow/bose/internal/engine"
	"github.com/bose-workflow/bose/internal/engine/explore"
	"github.com/bose-workflow/bose/internal/engine/sandbox"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/previews"
	"github.com/bose-workflow/bose/internal/ops/scripts"
	"github.com/bose-workflow/bose/lang"
)

const exploreClass = "ExploreEx"

// search gives the flow that a call names, with the test's clock and stubs, and the plan that its options make.
func (t *trial) search(c *lang.Call) (subject explore.Subject, plan explore.Plan, err error) {
	if err := t.outsideStubs(); err != nil {
		return subject, plan, err
	}
	w, path := &t.world, c.Arg(0).Text()
	if !filepath.IsAbs(path) {
		path = filepath.Join(w.engine.Dir, path)
	}
	text, errSource := scripts.ReadSource(w.settings, path)
	source := engine.Source{Path: path, Text: text, Encoding: t.Encoding}
	subject = explore.Subject{Source: source, Settings: w.settings, Calendars: t.calendars, Engine: w.engine, Start: w.now()}
	plan, errPlan := t.planOf(c)
	return subject, plan, cmp.Or(errSource, errPlan)
}

// explore is bose_explore.
func (t *trial) explore(c *lang.Call) (lang.Value, error) {
	subject, plan, err := t.search(c)
	if err != nil {
		return undef, err
	}
	report, err := explore.Run(c.Context(), subject, plan)
	if err != nil {
		return undef, err
	}
	for _, note := range report.Notes {
		fmt.Fprintln(&t.world.output, "note:", note)
	}
	text, err := sandbox.JSON(report)
	if err != nil {
		return undef, err
	}
	result, err := lang.ParseJSON(text)
	switch {
	case len(report.Findings) > 0:
		findings := strings.Join(ops.Mapped(report.Findings, explore.Finding.String), "\n")
		return undef, lang.Throw(exploreClass, findings, lang.Field{Name: "findings", Value: result.Get("findings")})
	case !report.Complete && plan.MaxStates == 0:
		return undef, fmt.Errorf("the search is not complete, since %s: give max_states: to accept a part of it", report.Cut)
	}
	return result, err
}

func (t *trial) planOf(c *lang.Call) (plan explore.Plan, err error) {
	var faults []error
	// As in bose_cmd, an item is what the command's flag would take, and a container stands for its JSON.
	list := func(option string) (texts []string) {
		v := c.Option(option)
		if v.Defined() && (v.Kind() != lang.KindContainer || v.Len() > 0 && !v.Get("0").Defined()) {
			faults = append(faults, fmt.Errorf("%s: takes an array, as in %[1]s: [first, second]", option))
		}
		for _, item := range v.All() {
			text := item.Text()
			if item.Kind() == lang.KindContainer {
				text, err = item.JSON(math.MaxInt32)
				faults = append(faults, err)
			}
			texts = append(texts, text)
		}
		return texts
	}
	plan = explore.Plan{
		Data: list("data"), Messages: ops.Mapped(list("messages"), explore.ParseMessage), Replies: ops.Mapped(list("replies"), explore.ParseReply),
		Answers: ops.Mapped(list("answers"), previews.ParseAnswer), Cancel: c.Option("cancel").Truth(), FullSleeps: c.Option("full_sleeps").Truth(),
		MaxStates: int(c.Option("max_states").Int()),
	}
	if c.Option("max_states").Defined() && plan.MaxStates < 1 {
		faults = append(faults, errors.New("max_states: takes a whole number from 1"))
	}
	if invariant := c.Option("invariant"); invariant.Kind() == lang.KindFunction {
		plan.Invariant = func(history explore.History) (string, error) { return t.askInvariant(c, invariant, history) }
	} else if invariant.Defined() {
		faults = append(faults, errors.New("invariant: takes a function(calls, process)"))
	}
	return plan, errors.Join(faults...)
}

// askInvariant gives what is wrong, if the invariant fails an assertion or returns false.
func (t *trial) askInvariant(c *lang.Call, invariant lang.Value, history explore.History) (wrong string, err error) {
	parsed := func(text string) lang.Value {
		v, _ := lang.ParseJSON(text) // a process that is not done has no result
		return v
	}
	calls := ops.Mapped(history.Calls, func(call explore.Call) lang.Value {
		return lang.Record(field("name", lang.Text(call.Function)), field("subprocess", lang.Text(call.Subprocess)),
			field("args", parsed(call.Args)), field("options", parsed(call.Options)), field("failed", lang.Bool(call.Failed)))
	})
	process := lang.Record(field("status", lang.Text(string(history.Status))), field("result", parsed(history.Result)))
	t.inside = append(t.inside, "the invariant")
	defer func() { t.inside = t.inside[:len(t.inside)-1] }()
	task := t.machine.Call(invariant, lang.List(calls...), process)
	err = finish(c.Context(), task)
	if message, asserted := errors.AsType[lang.AssertionError](err); asserted {
		return "the invariant fails: " + strings.Join(strings.Fields(string(message)), " "), nil
	}
	if err == nil && task.Result().Defined() && !task.Result().Truth() {
		return "the invariant is false", nil
	}
	return "", err
}

func field(name string, v lang.Value) lang.Field { return lang.Field{Name: name, Value: v} }
