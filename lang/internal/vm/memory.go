package vm

import (
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/bose-workflow/bose/lang/internal/value"
)

// What things count against the memory limit, in bytes. See also value.TableSize.
const (
	valueSize = 16
	cellSize  = 24
	frameSize = 48
	taskSize  = 320
	instrSize = 32 // with its share of constants and line numbers

	// freeBytes is what a machine may use without drawing on the budget.
	freeBytes = 1 << 20
)

func funcSize(fn *value.Func) int { return 64 + 8*len(fn.Cells) }

// unitSize is for evaluated text. A script's code is not any one machine's.
func unitSize(unit *value.Unit) int {
	size := 0
	for _, code := range unit.Code.Funcs {
		size += 256 + instrSize*len(code.Code)
	}
	for _, c := range unit.Code.Consts {
		size += len(c.Text)
	}
	return size
}

// memory is a machine's account. Allocations only add to it; when it has grown
// enough, the live data is counted afresh.
type memory struct {
	used      int
	nextCount int
	// building is what the built-in in progress has allocated. No count can find it.
	building int
	reserved int // of the budget
}

// A Budget is memory that machines share.
type Budget struct{ left atomic.Int64 }

// NewBudget makes a budget of so many bytes.
func NewBudget(bytes int64) *Budget {
	b := &Budget{}
	b.left.Store(bytes)
	return b
}

// ErrBudget says that other machines hold the memory that this one needs.
var ErrBudget = errors.New("the memory that all running scripts share is used up; try again, or raise [dispatcher] memory_budget")

// reserve changes the machine's share of the budget. Lowering it cannot fail.
func (m *Machine) reserve(bytes int) error {
	budget, more := m.config.Budget, int64(bytes-m.reserved)
	if budget == nil || more == 0 {
		return nil
	}
	if budget.left.Add(-more) < 0 && more > 0 {
		budget.left.Add(more)
		return ErrBudget
	}
	m.reserved = bytes
	return nil
}

// count measures the live data, and fails if that is past the limit.
func (m *Machine) count() error {
	m.used = m.survey(nil) + m.building
	if limit := m.config.Limits.Memory; m.used > limit {
		return fmt.Errorf("the script's data takes more than the memory limit of %d bytes; look for a container that grows without end, or raise [limits] turn_memory", limit)
	}
	return m.planCount()
}

// planCount lets the account double before the next count, which keeps the
// cost of counting linear. Close to the limit it may pass that by an eighth,
// which is also all the room that it asks of a budget that runs short.
func (m *Machine) planCount() error {
	limit := m.config.Limits.Memory
	m.nextCount = max(min(max(2*m.used, freeBytes), limit), m.used+min(m.used, limit/8))
	if m.reserve(max(m.nextCount-freeBytes, 0)) == nil {
		return nil
	}
	m.nextCount = min(m.nextCount, m.used+m.used/8)
	return m.reserve(max(m.nextCount-freeBytes, 0))
}

// Alloc counts bytes that a built-in allocates.
func (m *Machine) Alloc(bytes int) error {
	bytes = min(bytes, m.config.Limits.Memory+1) // so that no sum overflows
	m.used += bytes
	m.building += bytes
	if m.used > m.nextCount {
		return m.count()
	}
	return nil
}

// AllocText is Alloc for one text.
func (m *Machine) AllocText(length int) error {
	if err := m.checkText(length); err != nil {
		return err
	}
	return m.Alloc(length)
}

func (m *Machine) checkText(length int) error {
	if limit := m.config.Limits.Text; length > limit {
		return fmt.Errorf("a text of %d bytes would pass the limit of %d bytes for one string; look for a loop that never ends, or raise [limits] string", length, limit)
	}
	return nil
}

// accept counts and checks what a built-in gave.
func (m *Machine) accept(v value.Value) error {
	m.used += shallowSize(v)
	if v.Kind() == value.KindText {
		return m.checkText(len(v.Text()))
	}
	return nil
}

// shallowSize is the size of a text, or of a table with its first few texts. It
// takes constant time, since a built-in may hand back the same table often.
func shallowSize(v value.Value) int {
	table := v.Table()
	if table == nil {
		return textSize(v)
	}
	size, seen := table.Size(), 0
	for _, member := range table.All() {
		size += textSize(member)
		if seen++; seen == 16 {
			break
		}
	}
	return size
}

// textSize is the size of a text or a long decimal, and 0 for all else.
func textSize(v value.Value) int {
	if v.Kind() == value.KindText || v.IsLongDecimal() {
		return len(v.Text())
	}
	return 0
}

// counted adds a new table to the account.
func (m *Machine) counted(table *value.Table) value.Value {
	m.used += table.Size()
	return table.Value()
}

func (m *Machine) newCell(v value.Value) *value.Cell {
	m.used += cellSize
	return &value.Cell{V: v}
}

func (m *Machine) newScope(outer *value.Table) *value.Table {
	scope := value.NewTable()
	if outer != nil {
		scope.SetParent(outer)
	}
	m.used += value.TableSize
	return scope
}
