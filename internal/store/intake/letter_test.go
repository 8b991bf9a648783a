package intake

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/bose-workflow/bose/internal/model"
)

// A letter may wait for a shard while BOSE is upgraded, so the names of a submission's fields are a stored format.
func TestAStoredLetterIsReadWhole(t *testing.T) {
	const stored = `{"Kind":"start","Name":"paid","Data":"[1]","Due":"2027-04-01T09:00:00Z","Process":"child","Script":"order.spl",` +
		`"Parent":"parent","CancelWithParent":true,"Sender":7,"Note":"why"}`
	want := sent{Sender: 7, Note: "why", Submission: model.Submission{
		Trigger: model.Trigger{Kind: model.KindStart, Name: "paid", Data: "[1]", Due: time.Date(2027, 4, 1, 9, 0, 0, 0, time.UTC)},
		Process: "child", Script: "order.spl", Parent: "parent", CancelWithParent: true,
	}}
	var got sent
	if err := json.Unmarshal([]byte(stored), &got); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
