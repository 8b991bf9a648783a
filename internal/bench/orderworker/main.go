// Command orderworker is BOSE's worker in W7: it posts each job's input to a service, and gives the reply.
// It stands outside the peers' module, so that BOSE's requirements do not change the peers' own.
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"flag"
	"io"
	"log"
	"net/http"

	"github.com/bose-workflow/bose/worker"
)

// concurrency is the default of Temporal's worker. The other peers' have no limit.
const concurrency = 1000

func main() {
	service := flag.String("service", "", "the service's `URL`")
	flag.Parse()
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: concurrency}}
	ask := func(_ context.Context, job *worker.Job) (any, error) {
		reply, err := client.Post(*service, "application/json", bytes.NewReader(job.Input))
		if err != nil {
			return nil, err
		}
		defer reply.Body.Close()
		body, err := io.ReadAll(reply.Body)
		return json.RawMessage(body), err
	}
	log.Fatal(worker.Run(context.Background(), "orders", ask, worker.Options{Concurrency: concurrency}))
}
