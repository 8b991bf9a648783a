package check

import (
	"slices"
	"strconv"
)

// A Try is one start of a worker's program.
type Try struct {
	Process        string
	Number, Worker int
}

// A Queue is a call queue, with the most tries that were seen to run at once.
type Queue struct {
	Name              string
	Concurrency, Peak int
}

// jobs checks that no try was handed out twice, and that the one result of a job is that of its last try.
// An earlier try had lost its lease by then. What jobs share with commands is checked with those.
func (j *judge) jobs() {
	for id, tries := range groupBy(j.Tries, func(t Try) string { return t.Process }) {
		var numbers []int
		for _, t := range tries {
			if slices.Contains(numbers, t.Number) {
				j.report(Twice, id, "try %d of its job was begun twice", t.Number)
			}
			numbers = append(numbers, t.Number)
		}
		switch results := j.Processes[id].said("try"); {
		case len(results) > 1:
			j.report(Twice, id, "it got the results of the tries %q", results)
		case len(results) == 1 && results[0] != strconv.Itoa(slices.Max(numbers)):
			j.report(Stale, id, "it got the result of try %s, after the job had gone on to try %d", results[0], slices.Max(numbers))
		}
	}
	for _, q := range j.Queues {
		if q.Peak > q.Concurrency {
			j.report(Crowded, q.Name, "%d tries ran at once, and the queue allows %d", q.Peak, q.Concurrency)
		}
	}
}
