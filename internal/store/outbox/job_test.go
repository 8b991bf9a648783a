package outbox

import (
	"testing"

	"github.com/bose-workflow/bose/internal/model"
)

func FuzzParseJobID(f *testing.F) {
	sound := JobID{model.Token{Process: 1 << 52, Wait: 2, Launch: 3}, "注文/1.2"}
	if id, ok := ParseJobID(sound.String()); !ok || id != sound {
		f.Errorf("%s was read as %+v", sound, id)
	}
	for _, text := range []string{sound.String(), "", ".1.1.1", "cA.1.1", "cA.1.1.0", "cA.01.1.1", "cA=.1.1.1", "c\nA.1.1.1", "AA.1.1.1"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		id, ok := ParseJobID(text)
		if ok && (id.String() != text || id.Token.Launch < 1 || model.CheckID("id", id.ProcessID) != nil) {
			t.Errorf("%q was read as %+v", text, id)
		}
	})
}
