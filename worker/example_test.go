package worker_test

import (
	"context"
	"encoding/json"
	"log"
	"os"
	"os/signal"
	"syscall"

	"github.com/bose-workflow/bose/worker"
)

// This worker answers flow_job("prices", [price: 400, count: 3]). Its token is in BOSE_API_TOKEN.
func Example() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	err := worker.Run(ctx, "prices", func(_ context.Context, job *worker.Job) (any, error) {
		var item struct{ Price, Count int }
		if err := json.Unmarshal(job.Input, &item); err != nil {
			return nil, worker.Final(err)
		}
		return item.Price * item.Count, nil
	}, worker.Options{URL: "https://bose.example.com", Concurrency: 8})
	if err != nil {
		log.Print(err)
	}
}
