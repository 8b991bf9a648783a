package check

import (
	"slices"
	"testing"
	"time"
)

func ended(lines ...string) *Process {
	lines = append(lines, "end")
	return &Process{Status: "done", Output: lines, Result: slices.Clone(lines)}
}

var noon = time.Date(2027, 4, 1, 12, 0, 0, 0, time.UTC)

// sound is a small history that breaks no rule.
func sound() *History {
	h := &History{
		Calls: []Call{
			{Process: "p", Kind: Message, Token: "one", Reply: Accepted},
			{Process: "p", Kind: Message, Token: "two", Reply: Accepted},
			{Process: "p", Kind: Message, Token: "refused", Reply: Failed},
			{Process: "p", Kind: Message, Token: "unsure", Reply: InDoubt},
			{Process: "p", Kind: Message, Token: "late", Reply: Accepted, Racing: true},
			{Process: "c", Kind: Cancel, Reply: Accepted, Racing: true},
			{Process: "c", Kind: Message, Token: "paid", Reply: Accepted, Racing: true},
		},
		Upgrades:    []Upgrade{{"u", 2, "upgraded"}, {"u", 3, "queued"}, {"u", 4, "refused"}},
		Pauses:      []Pause{{Process: "h", Accepted: true, Still: true, Lines: 1}, {Process: "s"}},
		Moves:       []Move{{"m", 1, Accepted}, {"m", 1, Failed}, {"m", 4, InDoubt}},
		EndlessWait: 2,
		Processes: map[string]*Process{
			"p": ended("got one", "got two", "posted pay", "entered cell", "launched m", "answered m", "try 2", "late 0"),
			"c": {Status: "cancelled", Output: []string{"outcome cancel", "end"}, Notes: []Note{{Text: `the message "paid" was dropped: the process was cancelled`}}},
			"s": ended(), "t": ended(),
			"u": ended("version 1 1 1", "version 2 2 2"),
			"m": ended("lap", "lap", "finish"),
			"h": ended("late 0"),
		},
		Left:     []Trigger{{Process: "p", Kind: Message, State: "E", Content: `"late"`}},
		Entries:  []Entry{{"p", "pay", "a", -5}, {"p", "pay", "b", 5}},
		Balances: map[string]int{"a": -5, "b": 5},
		Slots:    map[string]int{"cell": 1},
		Visits:   []Visit{{"p", "cell", 1}},
		Launches: []Launch{{"p", "m", "key"}, {"p", "m", "key"}},
		Tries:    []Try{{"p", 2, 1}, {"p", 1, 0}},
		Queues:   []Queue{{"jobs", 2, 2}},
		Period:   time.Second,
	}
	h.Processes["s"].Scheduled, h.Processes["t"].Scheduled = noon, noon.Add(time.Second)
	h.Processes["u"].Version = 2
	h.Processes["u"].Notes = []Note{{"upgraded from version 1 to 2", 1}, {"cannot upgrade to version 3: no match; the process is paused until bose resume", 2}, {"the process was resumed by kuni", 2}}
	h.Processes["h"].Notes = []Note{{"the process was paused by kuni", 0}, {"the process was resumed by kuni", 1}}
	h.Processes["m"].Notes = []Note{{"it was moved from line 2 to line 1 by kuni", 1}, {"it was moved from line 2 to line 4 by kuni", 2}}
	return h
}

func TestEachBreachIsFoundUnderItsRule(t *testing.T) {
	says := func(edit func(lines []string) []string) func(*History) {
		return func(h *History) {
			p := h.Processes["p"]
			p.Output = edit(p.Output)
			p.Result = p.Output
		}
	}
	also := func(line string) func(*History) {
		return says(func(lines []string) []string { return append(lines, line) })
	}
	upgraded := func(edit func(u *Process)) func(*History) {
		return func(h *History) {
			u := h.Processes["u"]
			edit(u)
			u.Result = u.Output
		}
	}
	for name, test := range map[string]struct {
		breach func(*History)
		want   Rule
	}{
		"none":                        {func(*History) {}, ""},
		"a doubt that landed":         {also("got unsure"), ""},
		"a trigger vanishes":          {says(func(l []string) []string { return l[1:] }), Lost},
		"a late one vanishes":         {func(h *History) { h.Left = nil }, Lost},
		"an awaited one fails":        {func(h *History) { h.Calls[4].Racing = false }, Lost},
		"a drop is not logged":        {func(h *History) { h.Processes["c"].Notes = nil }, Lost},
		"a trigger applies twice":     {also("got two"), Twice},
		"it applies and also fails":   {also("got late"), Twice},
		"a refused one applies":       {also("got refused"), Unasked},
		"one comes from nowhere":      {also("got three"), Unasked},
		"two change places":           {says(func(l []string) []string { l[0], l[1] = l[1], l[0]; return l }), Order},
		"the snapshot lags the log":   {func(h *History) { h.Processes["p"].Result = nil }, Torn},
		"a process sleeps on":         {func(h *History) { h.Processes["p"].Status = "sleeping" }, Unfinished},
		"a waiter stays parked":       {func(h *History) { h.Left = append(h.Left, Trigger{Process: "p", State: "P"}) }, Unfinished},
		"an incident is open":         {func(h *History) { h.Left[0].Incident = true }, Unfinished},
		"a lock stays held":           {func(h *History) { h.Held = []string{"cell"} }, Unfinished},
		"a lock has two holders":      {func(h *History) { h.Visits[0].Inside = 2 }, Crowded},
		"a posting repeats":           {func(h *History) { h.Entries, h.Balances = append(h.Entries, h.Entries...), nil }, Twice},
		"a posting vanishes":          {func(h *History) { h.Entries, h.Balances = nil, nil }, Books},
		"half a posting":              {func(h *History) { h.Entries, h.Balances = h.Entries[:1], nil }, Books},
		"an update is overwritten":    {func(h *History) { h.Balances["a"] = 0 }, Books},
		"money stays in escrow":       {func(h *History) { h.Entries[1].Account, h.Balances = "escrow", nil }, Books},
		"a command never runs":        {func(h *History) { h.Launches = nil }, Command},
		"a stale turn launches":       {func(h *History) { h.Launches[1].Mark = "stale" }, Command},
		"a relaunch has another key":  {func(h *History) { h.Launches[1].Key = "other" }, Command},
		"a stale result applies":      {func(h *History) { h.Tries[1].Number = 3 }, Stale},
		"a try is handed out twice":   {func(h *History) { h.Tries[1].Number = 2 }, Twice},
		"a job has two results":       {also("try 1"), Twice},
		"a queue is overrun":          {func(h *History) { h.Queues[0].Peak = 3 }, Crowded},
		"a timer is early":            {also("late -1"), Early},
		"a race has two outcomes":     {func(h *History) { h.Processes["c"].Output = []string{"outcome cancel", "outcome timeout", "end"} }, Twice},
		"a time is scheduled twice":   {func(h *History) { h.Processes["t"].Scheduled = noon }, Twice},
		"the schedule starts nothing": {func(h *History) { delete(h.Processes, "s"); delete(h.Processes, "t") }, Lost},
		"a call stays on old code":    {upgraded(func(u *Process) { u.Output[1] = "version 1 2 2" }), Mixed},
		"a constant stays old":        {upgraded(func(u *Process) { u.Output[1] = "version 2 2 1" }), Mixed},
		"new code runs too soon":      {upgraded(func(u *Process) { u.Output[0] = "version 2 2 2" }), Mixed},
		"the row lags the snapshot":   {upgraded(func(u *Process) { u.Version = 1 }), Mixed},
		"an upgrade applies twice":    {upgraded(func(u *Process) { u.Notes = append(u.Notes, Note{"upgraded from version 2 to 2", 2}) }), Twice},
		"an upgrade vanishes":         {func(h *History) { h.Upgrades[2].Outcome = "upgraded" }, Lost},
		"a queued upgrade vanishes":   {upgraded(func(u *Process) { u.Notes = u.Notes[:1] }), Lost},
		"a refused upgrade applies":   {func(h *History) { h.Upgrades[0].Outcome = "refused" }, Unasked},
		"a move vanishes":             {func(h *History) { h.Moves[1].Reply = Accepted }, Lost},
		"a refused move lands":        {func(h *History) { h.Moves[2].Reply = Failed }, Twice},
		"a step is redone unmoved":    {also("lap"), Torn},
		"a skipped step runs":         {also("skipped"), Unasked},
		"a paused process goes on":    {func(h *History) { h.Processes["h"].Notes[1].After = 2 }, Restless},
		"it ends with no resume":      {func(h *History) { p := h.Processes["h"]; p.Notes = p.Notes[:1] }, Restless},
		"a pause vanishes":            {func(h *History) { h.Processes["h"].Notes = nil }, Lost},
		"a pause lands twice":         {func(h *History) { p := h.Processes["h"]; p.Notes = append(p.Notes, p.Notes...) }, Twice},
		"a pause comes from nowhere":  {func(h *History) { h.Pauses = nil }, Unasked},
	} {
		h := sound()
		test.breach(h)
		found := Run(h)
		if (len(found) == 0) != (test.want == "") || slices.ContainsFunc(found, func(v Violation) bool { return v.Rule != test.want }) {
			t.Errorf("%s: found %v, want %q", name, found, test.want)
		}
	}
}
