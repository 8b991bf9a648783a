package waits

import (
	"encoding/json"
	"reflect"
	"testing"
	"time"

	"github.com/bose-workflow/bose/internal/model"
)

var (
	nine  = time.Date(2027, 4, 1, 9, 0, 0, 0, time.UTC)
	paid  = model.Names{First: []string{"paid"}}
	crowd = model.Names{First: []string{"a", "b", "c"}, More: 1200}
)

// worded has each wait with the words that format 1 stored for it, which the commands and the API still give.
var worded = []struct {
	wait  model.Wait
	words string
}{
	{model.Wait{Kind: model.WaitSleep}, "for a continue"},
	{model.Wait{Kind: model.WaitTimer, Until: nine}, "until 2027/04/01 09:00:00"},
	{model.Wait{Kind: model.WaitTimer, Until: time.Unix(0, 0).UTC()}, "until 1970/01/01 00:00:00"},
	{model.Wait{Kind: model.WaitTimer, Until: nine, Subject: "a: for b"}, "until 2027/04/01 09:00:00, then for the lock a: for b"},
	{model.Wait{Kind: model.WaitJoin, Ends: crowd}, "for a, b, c and 1200 more"},
	{model.Wait{Kind: model.WaitJoin}, "for subprocesses that have ended"},
	{model.Wait{Kind: model.WaitCheckpoint}, "for the commit"},
	{model.Wait{Kind: model.WaitCallback, Subject: "ask.sh"}, "for the answer of ask.sh"},
	{model.Wait{Kind: model.WaitHTTP, Subject: "POST pay.example"}, "for POST pay.example"},
	{model.Wait{Kind: model.WaitLock, Subject: "open until noon", Until: nine}, "for the lock open until noon until 2027/04/01 09:00:00"},
	{model.Wait{Kind: model.WaitProcess, Subject: "100%"}, "for the process 100%"},
	{model.Wait{Kind: model.WaitTask, Subject: "承認"}, "for the task 承認"},
	{model.Wait{Kind: model.WaitMessage, Messages: paid}, "for the message paid"},
	{model.Wait{Kind: model.WaitSelect, Messages: paid, Ends: crowd}, "for the message paid or the end of a, b, c and 1200 more"},
	{model.Wait{Kind: model.WaitSelect, Ends: paid}, "for the end of paid"},
	{model.Wait{Kind: model.WaitSelect, Until: nine}, "for its time until 2027/04/01 09:00:00"},
}

// marked stands for another language: it shows which formats were used.
var marked Words = func(format string, args ...any) string { return English("<"+format+">", args...) }

func TestAWaitHasTheSameWordsFromEitherFormat(t *testing.T) {
	for _, c := range worded {
		if got := English.Wait(c.wait); got != c.words {
			t.Errorf("%+v is worded %q, not %q", c.wait, got, c.words)
		}
		for _, ofEntry := range []model.WaitKind{c.wait.Kind, model.WaitCommit} {
			if got := DecodeWait(ofEntry, EncodeWait(ofEntry, c.wait)); !reflect.DeepEqual(got, c.wait) {
				t.Errorf("%+v came back as %+v", c.wait, got)
			}
		}
		c.wait.Subprocess = "main"
		waiting := model.Waiting{Waits: []model.Wait{c.wait, c.wait}, More: 2}
		for _, stored := range []string{Encode("order.spl", waiting), "main: " + c.words + "; main: " + c.words + "; 2 more"} {
			if got, want := marked.Line(Decode("order.spl", stored)), marked.Line(waiting); got != want {
				t.Errorf("%s is worded %q, not %q", stored, got, want)
			}
		}
	}
}

func TestFormat2StillReads(t *testing.T) {
	const stored = `{"kind":8,"messages":{"first":["paid"]},"ends":{"first":["a","b","c"],"more":1200},"line":7,"until":1806570000,` +
		`"others":[{"kind":1,"subprocess":"a","file":"stock.spl","line":2},{"kind":16}],"more":2}`
	want := model.Waiting{More: 2, Waits: []model.Wait{
		{Kind: model.WaitSelect, Subprocess: "main", Messages: paid, Ends: crowd, File: "order.spl", Line: 7, Until: nine},
		{Kind: model.WaitSleep, Subprocess: "a", File: "stock.spl", Line: 2},
		{Kind: model.WaitStatements},
	}}
	if got := Decode("order.spl", stored); !reflect.DeepEqual(got, want) || Encode("order.spl", want) != stored {
		t.Errorf("it reads as %+v, and is written as %s", got, Encode("order.spl", want))
	}
}

func TestALineIsStoredWithoutTheScriptsOwnFile(t *testing.T) {
	for stored, file := range map[string]string{":7@3": "order.spl", "stock.spl:7@3": "stock.spl", ":odd.spl:7@3": ":odd.spl"} {
		line := model.Line{File: file, Number: 7, Version: 3}
		if got, back := EncodeLine("order.spl", line), DecodeLine("order.spl", stored); got != stored || back != line {
			t.Errorf("%v is written as %q, and %q reads as %v", line, got, stored, back)
		}
	}
}

func FuzzFormat1LosesNothing(f *testing.F) {
	for _, c := range worded {
		f.Add("main: " + c.words + "; 4 more")
		for cut := range c.words {
			f.Add(c.words[:cut] + "...")
			f.Add("x; y: " + c.words[:cut])
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		line, wait := English.Line(Decode("order.spl", text)), English.Wait(DecodeWait(model.WaitSleep, text))
		if !json.Valid([]byte(text)) && (line != text || wait != text) {
			t.Errorf("%q came back as %q and %q", text, line, wait)
		}
	})
}
