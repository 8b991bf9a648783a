package engine

import (
	"context"
	"errors"

	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/engine/scheduler"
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

// turnMemory is a turn's share of the memory budget.
type turnMemory struct {
	ctx   context.Context
	host  Host
	clock *scheduler.Stopwatch
	share *memory.Share
	// givingWay says that the script was stopped so that a smaller turn can have its memory.
	givingWay bool
}

func (m *turnMemory) reserve(bytes int) error { return m.noteGivingWay(m.share.Resize(m.ctx, bytes)) }

func (m *turnMemory) beforeEffect() error { return m.noteGivingWay(m.share.Pin()) }

// noteGivingWay remembers the error, since a built-in may turn it into one of its own.
func (m *turnMemory) noteGivingWay(err error) error {
	if errors.Is(err, memory.ErrGiveWay) {
		m.givingWay = true
	}
	return err
}

// restart waits until a turn that has dropped its data may start again.
func (m *turnMemory) restart() error {
	m.givingWay = false
	return m.share.Restart(m.ctx)
}

// onWait tells the host of a wait for memory, and keeps it from counting against the script's time limit.
func (m *turnMemory) onWait(waiting bool) {
	m.host.WaitsForMemory(waiting)
	if waiting {
		m.clock.Stop()
	} else {
		m.clock.Resume()
	}
}
