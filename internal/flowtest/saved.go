package flowtest

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bose-workflow/bose/internal/engine/draft"
	"github.com/bose-workflow/bose/internal/engine/explore"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/quote"
	"github.com/bose-workflow/bose/internal/spell"
	"github.com/bose-workflow/bose/lang"
)

// IsTestFile says whether bose test takes a file of that name.
func IsTestFile(name string) bool { return hasSuffix(name, fileSuffix) }

// SavedTests gives the text of a test file that follows the path of each finding. script is the flow's
// path from that file's folder, and start and plan are those of the search.
func SavedTests(script string, start time.Time, plan explore.Plan, findings []explore.Finding) string {
	var text strings.Builder
	comment := func(indent, words string) {
		fmt.Fprintf(&text, "%s// %s\n", indent, draft.OneLine(words, draft.MaxCause))
	}
	comment("", "Saved by bose explore. Each test follows one path, and fails until the flow is mended.")
	names := map[string]int{}
	for _, f := range findings {
		name := fmt.Sprintf("%s%s_at_line_%d", testPrefix, f.Kind, f.Line.Line)
		names[name]++
		if names[name] > 1 {
			name += fmt.Sprint("_", names[name])
		}
		fmt.Fprintf(&text, "\nfunction %s() {\n\tbose_clock(%s);\n\tbose_replay(%s, [\n", name, quote.SPL(start.Format(time.RFC3339)), quote.SPL(script))
		for _, step := range f.Steps {
			for _, words := range step.Words() {
				comment("\t\t", words)
			}
			fmt.Fprintf(&text, "\t\t%s,\n", spellStep(step))
		}
		fmt.Fprintf(&text, "\t], %s);\n}\n", strings.Join(replayOptions(f, plan), ", "))
	}
	return text.String()
}

// members gathers those of a record in SPL, without the empty ones.
type members []string

func (m *members) text(name, text string) {
	if text != "" {
		*m = append(*m, name+": "+quote.SPL(text))
	}
}

func (m members) String() string { return "[" + strings.Join(m, ", ") + "]" }

func (m *members) list(name string, texts []string) {
	if len(texts) > 0 {
		*m = append(*m, name+": "+members(ops.Mapped(texts, quote.SPL)).String())
	}
}

// replayOptions gives what bose_replay needs to search again, once the steps no longer fit.
func replayOptions(f explore.Finding, plan explore.Plan) (m members) {
	pair := func(name, data string) string { return strings.TrimSuffix(name+"="+data, "=") }
	m.text("finding", f.Message)
	m.list("messages", ops.Mapped(plan.Messages, func(m explore.Message) string { return pair(m.Name, m.Data) }))
	m.list("replies", ops.Mapped(plan.Replies, explore.Reply.String))
	m.list("answers", ops.Mapped(plan.Answers, func(a model.TaskAnswer) string { return pair(a.Choice, string(a.Values)) }))
	if plan.FullSleeps {
		m = append(m, "full_sleeps: 1")
	}
	return m
}

func spellStep(step explore.Step) string {
	var m, calls members
	m.text("event", string(step.Event))
	m.text("subprocess", step.Subprocess)
	m.text("name", step.Name)
	m.text("data", step.Data)
	if step.After > 0 {
		m = append(m, fmt.Sprint("after: ", int64(step.After/time.Second)))
	}
	for _, result := range step.Calls {
		call := members{fmt.Sprint("number: ", result.Number)}
		call.text("name", result.Function)
		call.text("data", result.Reply)
		if result.Fails {
			call = append(call, "fails: 1")
		}
		calls = append(calls, call.String())
	}
	if calls != nil {
		m = append(m, "calls: "+calls.String())
	}
	return m.String()
}

func readStep(v lang.Value) (explore.Step, error) {
	step := explore.Step{
		Event: explore.Event(v.Get("event").Text()), Subprocess: v.Get("subprocess").Text(), Name: v.Get("name").Text(),
		Data: v.Get("data").Text(), After: time.Duration(v.Get("after").Int()) * time.Second,
	}
	if !slices.Contains(explore.Events, step.Event) {
		return step, fmt.Errorf("there is no event %q: use one of %q", step.Event, explore.Events)
	}
	known := []string{"event", "subprocess", "name", "data", "after", "calls"}
	for name := range v.All() {
		if !slices.Contains(known, name) {
			return step, fmt.Errorf("there is no member %q%s", name, spell.Hint(name, known))
		}
	}
	for _, call := range v.Get("calls").All() {
		step.Calls = append(step.Calls, explore.Result{
			Number: int(call.Get("number").Int()), Function: call.Get("name").Text(), Reply: call.Get("data").Text(), Fails: call.Get("fails").Truth(),
		})
	}
	return step, nil
}

// replay is bose_replay.
func (t *trial) replay(c *lang.Call) (lang.Value, error) {
	subject, plan, err := t.search(c)
	if err != nil {
		return undef, err
	}
	var steps []explore.Step
	for _, item := range c.Arg(1).All() {
		step, err := readStep(item)
		if err != nil {
			return undef, fmt.Errorf("step %d: %w", len(steps)+1, err)
		}
		steps = append(steps, step)
	}
	if len(steps) == 0 {
		return undef, errors.New("it has no steps: bose explore --write-test saves them")
	}
	finding, err := explore.Replay(c.Context(), subject, plan, steps, c.Option("finding").Text())
	if finding != nil {
		err = errors.New(finding.String())
	}
	return undef, err
}
