package store

import (
	"encoding/json"

	"github.com/bose-workflow/bose/internal/model"
)

// answerAsks does the work that turns stopped for, and queues the triggers that resume them.
func (t *tx) answerAsks(commits []*Commit) {
	var resumes []eventRow
	for _, c := range commits {
		ask := c.Outcome.Ask
		if ask == nil {
			continue
		}
		resume := c.event(ask.Resume)
		if resume.Grant == 0 {
			resume.Lock = ""
		}
		var answer model.Answer
		if ask.Lock != "" {
			answer.Grant = t.takeIfFree(ask.Lock, resume)
		} else {
			answer = c.answer
		}
		if answer.Error != "" {
			if again, err := json.Marshal(ask.Statements); err == nil && t.store.checkSize("statements", len(again)) == nil {
				answer.Again = ask.Statements
			}
		}
		resume.Data = t.json(answer)
		resumes = append(resumes, resume)
	}
	t.queue(resumes...)
}
