package lang

import (
	"sync/atomic"

	"github.com/bose-workflow/bose/lang/internal/vm"
)

// A Budget is memory shared by machines, on any goroutines. A machine draws on
// it only past its first MiB, and gives back its share when it is closed.
type Budget struct{ left atomic.Int64 }

// NewBudget makes a budget of so many bytes.
func NewBudget(bytes int64) *Budget {
	b := &Budget{}
	b.left.Store(bytes)
	return b
}

// ErrBudget is in the failure of a task that kept to its own memory limit, but
// found the shared [Budget] used up. It may succeed later.
var ErrBudget = vm.ErrBudget

// newShare gives one machine's [Config.Reserve].
func (b *Budget) newShare() func(bytes int) error {
	held := 0
	return func(bytes int) error {
		more := int64(bytes - held)
		if b.left.Add(-more) < 0 && more > 0 {
			b.left.Add(more)
			return ErrBudget
		}
		held = bytes
		return nil
	}
}
