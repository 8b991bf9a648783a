package worker

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
)

// batchBytes is the size of the results at which a batch takes no more.
const batchBytes = 256 << 10

// A completion is a result on its way to the server.
type completion struct {
	ID     string          `json:"id"`
	Result json.RawMessage `json:"result"`

	sent chan error
}

// complete reports a job's result. It gives an error if the server will never take that result.
func (w *worker) complete(job *Job, result json.RawMessage) error {
	c := &completion{ID: job.ID, Result: result, sent: make(chan error, 1)}
	w.completions <- c
	err := <-c.sent
	if unfit(err) {
		return Final(fmt.Errorf("the job was done, but its result was refused: %w", err))
	}
	w.logUnreported(job, err)
	return nil
}

func unfit(err error) bool {
	return statusOf(err) == http.StatusRequestEntityTooLarge || statusOf(err) == http.StatusBadRequest
}

// completeInBatches sends each result at once. Those that come while one call is under way share the next.
func (w *worker) completeInBatches() {
	for first := range w.completions {
		batch, size := []*completion{first}, len(first.Result)
		for more := true; more && len(batch) < mostJobs && size < batchBytes; {
			select {
			case c := <-w.completions: // it is not closed while a job waits for this batch
				batch, size = append(batch, c), size+len(c.Result)
			default:
				more = false
			}
		}
		w.send(batch)
	}
}

// send completes a batch. If the server refuses it, the result that is the cause is found by halves.
func (w *worker) send(batch []*completion) {
	var reply struct{ Lost []string }
	err := w.insist(w.reporting, "/jobs/complete", struct {
		Jobs []*completion `json:"jobs"`
	}{batch}, &reply)
	if unfit(err) && len(batch) > 1 {
		w.send(batch[:len(batch)/2])
		w.send(batch[len(batch)/2:])
		return
	}
	for _, c := range batch {
		if slices.Contains(reply.Lost, c.ID) {
			c.sent <- ErrLeaseLost
		} else {
			c.sent <- err
		}
	}
}
