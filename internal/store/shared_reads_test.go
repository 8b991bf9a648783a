package store_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/tokens"
)

func TestRequestsThatShareAReadEachGetTheirOwnToken(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		for _, name := range []string{"a", "b", "gone"} {
			_, err := tokens.Add(t.Context(), r.Store, tokens.View{Name: name, Role: "client"}, "hash of "+name)
			r.ok(err)
		}
		_, err := tokens.Remove(t.Context(), r.Store, "gone")
		r.ok(err)
		finder := tokens.NewFinder(r.Store)
		var requests errgroup.Group
		for range 30 {
			for name, want := range map[string]string{"a": "a", "b": "b", "gone": ""} {
				requests.Go(func() error {
					token, found, err := finder.ByHash(t.Context(), "hash of "+name)
					if token.Name != want || found != (want != "") {
						t.Errorf("the hash of %s found %q: %v", name, token.Name, found)
					}
					return err
				})
			}
		}
		r.ok(requests.Wait())
	})
}

func TestACrowdOfWaitersLearnsOfEndsAndOfAProcessThatIsGone(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		const crowd = 40
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		r.asleep("gone", "")
		gone := make(chan error, 1)
		go func() { _, err := r.Await(ctx, "gone"); gone <- err }()
		var waiters errgroup.Group
		for i := range crowd {
			id := fmt.Sprint("p", i)
			r.asleep(id, "")
			waiters.Go(func() error {
				end, err := r.Await(ctx, id)
				if end.Result != fmt.Sprint(i) {
					t.Errorf("%s gave %q", id, end.Result)
				}
				return err
			})
		}
		for i := range crowd {
			r.poke(fmt.Sprint("p", i), model.Outcome{Status: model.Done, Result: fmt.Sprint(i)})
		}
		r.ok(waiters.Wait())
		r.sql("DELETE FROM bose_process WHERE process_id = 'gone'")
		refused(t, <-gone, store.NoProcess("gone").Reason)
	})
}
