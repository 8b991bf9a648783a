package turns

import (
	"encoding/json"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/locks"
	"github.com/bose-workflow/bose/internal/store/queue"
)

// answerAsks does the work that turns stopped for, and queues the triggers that resume them.
func answerAsks(t *store.Tx, commits []*Commit) {
	var resumes []queue.Row
	for _, c := range commits {
		ask := c.Outcome.Ask
		if ask == nil {
			continue
		}
		resume := queue.For(&c.Claim.Process, ask.Resume)
		if resume.Grant == 0 {
			resume.Lock = ""
		}
		var answer model.Answer
		if ask.Lock != "" {
			answer.Grant = locks.TakeIfFree(t, ask.Lock, locks.Taker{Process: resume.Process, ProcessID: resume.ProcessID, Subprocess: resume.Subprocess})
		} else {
			answer = c.answer
		}
		if answer.Error != "" {
			again, err := json.Marshal(ask.Statements)
			if err == nil && t.Store.CheckSize("statements", len(again)) == nil {
				answer.Again = ask.Statements
			}
		}
		resume.Data = t.Json(answer)
		resumes = append(resumes, resume)
	}
	queue.Insert(t, resumes...)
}
