package store_test

import (
	"strconv"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store/intake"
)

func TestOfManySendersOneStartsTheProcess(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		const keys = 4
		inboxes := []*intake.Inbox{r.Inbox, intake.NewInbox(r.Store)} // as in two programs
		receipts := make([]intake.Receipt, 4*keys)
		var senders errgroup.Group
		for i := range receipts {
			senders.Go(func() (err error) {
				receipts[i], err = inboxes[i/keys%2].Submit(t.Context(), model.Submission{
					Process: "cart", Script: "order", Key: strconv.Itoa(i % keys), Trigger: model.Trigger{Kind: model.KindMessage, Name: "add"},
				})
				return err
			})
		}
		r.ok(senders.Wait())
		started := 0
		for _, receipt := range receipts {
			if receipt.Started {
				started++
			}
		}
		equal(t, "the senders that started it", started, 1)
		var kinds []model.Kind
		for _, trigger := range r.due("cart")[0].Triggers {
			kinds = append(kinds, trigger.Kind)
		}
		equal(t, "the triggers", kinds, []model.Kind{model.KindStart, model.KindMessage, model.KindMessage, model.KindMessage, model.KindMessage})
	})
}
