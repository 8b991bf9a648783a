package store_test

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/history"
	"github.com/bose-workflow/bose/internal/store/intake"
)

func TestLongOutputComesBackExactlyAndInOrderWithNotes(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		p := r.send(starting("p", ""))
		note := func(text string) {
			r.ok(r.At("p").Write(t.Context(), func(tx *store.Tx) {
				p, _ := intake.LockProcess(tx, "p")
				history.Note(tx, p.Key, "%s", text)
			}))
		}
		note("before")
		text := strings.Repeat("語", 2<<20)
		r.turn("p", model.Outcome{Log: []model.Entry{{Kind: model.Output, Text: text}}})
		note("after")
		var got strings.Builder
		for _, e := range r.logOf(p.Key) {
			if got.WriteString(e.Text); !utf8.ValidString(e.Text) {
				t.Fatal("a character was cut in two")
			}
		}
		if got.String() != "before"+text+"after" {
			t.Fatalf("got %d bytes: %.20q", got.Len(), got.String())
		}
	})
}

func TestAStartIsLabelledWithTheScriptThatItsProcessHas(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		p := r.send(starting("p", ""))
		r.turn("p", model.Outcome{Log: []model.Entry{{Kind: model.StepStart, Subprocess: model.MainSubprocess, Label: "order.spl"}}})
		entries := r.logOf(p.Key)
		equal(t, "the label", entries[len(entries)-1].Label, "order.spl")
	})
}
