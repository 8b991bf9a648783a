package engine

import (
	"errors"
	"time"

	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/memory"
)

// newBudget gives scripts' data seven eighths of [dispatcher] memory_budget. The rest is
// for garbage, and for the dispatcher itself. A machine may pass its limit by an eighth.
func newBudget(cfg *config.Config) *memory.Budget {
	return memory.NewBudget(MemoryBudget(cfg)/8*7, cfg.Limits.TurnMemory+cfg.Limits.TurnMemory/8)
}

// MemoryBudget is [dispatcher] memory_budget, or more if one turn alone would not fit in that.
func MemoryBudget(cfg *config.Config) int {
	return max(cfg.Dispatcher.MemoryBudget, 2*cfg.Limits.TurnMemory)
}

// turnMemory is a turn's dealings with the memory budget.
type turnMemory struct {
	share *memory.Share // nil for a turn that is only looked at
	// givingWay says that the script was stopped for the sake of a smaller turn.
	givingWay    bool
	waitingSince time.Time
}

func (t *turn) reserve(bytes int) error { return t.noteGivingWay(t.share.Resize(t.ctx, bytes)) }

func (t *turn) beforeEffect() error { return t.noteGivingWay(t.share.Pin()) }

// checkMemory stops a turn that was asked to give way while it computed.
func (t *turn) checkMemory() error {
	if t.share == nil {
		return nil
	}
	return t.noteGivingWay(t.share.Check())
}

// noteGivingWay remembers the error, since a built-in may turn it into one of its own.
func (t *turn) noteGivingWay(err error) error {
	if errors.Is(err, memory.ErrGiveWay) {
		t.givingWay = true
	}
	return err
}

// giveWay drops the turn's data, and waits until it may start again from its base.
// Nothing outside has been acted on, so nothing will be repeated.
func (t *turn) giveWay() error {
	t.closeMachine()
	t.state, t.runQueue, t.journal, t.hungry, t.givingWay = state{}, runQueue{}, journal{}, nil, false
	return t.share.Restart(t.ctx)
}

// onMemoryWait tells the host, and keeps the wait from counting against the script's time limit.
func (t *turn) onMemoryWait(waiting bool) {
	t.host.WaitsForMemory(waiting)
	if waiting {
		t.waitingSince = time.Now()
		t.deadline.suspend()
		return
	}
	waited := time.Since(t.waitingSince)
	t.started = t.started.Add(waited)
	t.deadline.resume(waited)
}
