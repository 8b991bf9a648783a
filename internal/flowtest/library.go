package flowtest

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"sync"

	"github.com/bose-workflow/bose/internal/engine"
	"github.com/bose-workflow/bose/lang"
)

const cmdClass = "CmdEx"

// Library gives what a test may call: all that a workflow may, and our own.
var Library = sync.OnceValue(func() *lang.Library {
	assertEqual := builtin("assert_equal(got, wanted, message?)", "Fails the test unless the two are the same text, or the same JSON.", (*trial).assertEqual)
	assertEqual.KeepsSecret = func(string) bool { return true }
	return engine.NewLibrary([]lang.Builtin{
		assertEqual,
		builtin("bose_cmd(args...)", "Runs a bose command, then all that is due, and gives its output.", (*trial).command),
		builtin("bose_clock(time?, calendar:)", "Moves the test's clock on, and gives the time that it shows.", (*trial).clock),
		builtin("bose_stub(name, function?)", "Stands in for a built-in, in the test and in its processes.", (*trial).stub),
		builtin("bose_explore(script, data:, messages:, replies:, answers:, cancel:, full_sleeps:, invariant:, max_states:)",
			"Tries every way that a flow can go, and throws ExploreEx if one goes wrong.", (*trial).explore),
		builtin("bose_replay(script, steps, finding:, messages:, replies:, answers:, full_sleeps:)", "Follows a path that bose explore has saved, and fails the test if it goes wrong.", (*trial).replay),
	}, []lang.Class{{Name: cmdClass}, {Name: exploreClass}})
})

func builtin(usage, help string, run func(*trial, *lang.Call) (lang.Value, error)) lang.Builtin {
	return lang.Builtin{Usage: usage, Help: help, Run: func(c *lang.Call) (lang.Value, error) { return run(c.Data().(*trial), c) }}
}

var undef lang.Value

// assertEqual compares text, and containers by their JSON. The same references
// to secrets are equal without being read, so a test needs no real key.
func (*trial) assertEqual(c *lang.Call) (lang.Value, error) {
	got, badGot := comparedForm(c.Arg(0))
	wanted, badWanted := comparedForm(c.Arg(1))
	if err := cmp.Or(badGot, badWanted); err != nil {
		return undef, err
	}
	sameKind := spelling(c.Arg(0), undef) == spelling(c.Arg(1), undef)
	if sameKind && got.Template() == wanted.Template() {
		return undef, nil
	}
	gotValue, badGot := c.Reveal(got)
	wantedValue, badWanted := c.Reveal(wanted)
	unread := cmp.Or(badGot, badWanted)
	if sameKind && unread == nil && gotValue.Text() == wantedValue.Text() {
		return undef, nil
	}
	differ := lang.AssertionError(fmt.Sprintf("%s\n   got: %s\nwanted: %s", cmp.Or(c.Arg(2).Text(), "the values differ"), spelling(c.Arg(0), got), spelling(c.Arg(1), wanted)))
	return undef, errors.Join(differ, unread)
}

// comparedForm gives the JSON of a container, and any other value as it is.
func comparedForm(v lang.Value) (lang.Value, error) {
	if kind := v.Kind(); kind == lang.KindContainer || kind == lang.KindFunction {
		return v.JSONText(math.MaxInt)
	}
	return v, nil
}

// spelling writes v's compared form in the way that tells v's kind.
func spelling(v, form lang.Value) string {
	switch v.Kind() {
	case lang.KindUndef:
		return "undef"
	case lang.KindContainer:
		return form.Text()
	}
	return fmt.Sprintf("%q", form.Text())
}

// clock moves the virtual clock on, and gives the time that it then shows.
func (t *trial) clock(c *lang.Call) (lang.Value, error) {
	now := t.world.now()
	if c.NumArgs() == 0 {
		return lang.Text(t.calendars.Format(now)), nil
	}
	if err := t.outsideStubs(); err != nil {
		return undef, err
	}
	when, err := t.calendars.When(c.Arg(0).Text(), now, c.Option("calendar").Text())
	if err != nil {
		return undef, err
	}
	if when.At.Before(now) {
		return undef, fmt.Errorf("the clock shows %s, and cannot go back to %s", t.calendars.Format(now), t.calendars.Format(when.At))
	}
	return lang.Text(t.calendars.Format(when.At)), t.world.advance(c.Context(), when.At)
}
