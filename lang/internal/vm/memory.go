package vm

import (
	"errors"
	"fmt"

	"github.com/bose-workflow/bose/lang/internal/value"
)

// What things count against the memory limit, in bytes. See also value.TableSize.
const (
	valueSize = 16
	cellSize  = 24
	frameSize = 48
	taskSize  = 320
	instrSize = 32 // with its share of constants and line numbers

	// freeBytes is what a machine may use without reserving any.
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
// enough, the live data is surveyed afresh.
type memory struct {
	used int
	// nextCount is the size at which count must run: to survey, or to reserve more.
	nextCount  int
	nextSurvey int
	surveyed   int // what the last survey found
	// building is what the built-in in progress has allocated. No survey can find it.
	building int
	reserved int // of the memory that machines share
}

// ErrBudget says that other machines hold the memory that this one needs.
var ErrBudget = errors.New("the memory that all running scripts share is used up; try again, or raise the budget")

// reserve changes the machine's share of the memory. Lowering it cannot fail.
func (m *Machine) reserve(bytes int) error {
	if m.config.Reserve == nil || bytes == m.reserved {
		return nil
	}
	if err := m.config.Reserve(bytes); err != nil {
		return err
	}
	m.reserved = bytes
	return nil
}

// count fails if the live data is past the limit, and otherwise reserves room for it to grow.
func (m *Machine) count() error {
	if m.used <= m.nextSurvey {
		err := m.reserveAhead()
		if !errors.Is(err, ErrBudget) { // else dropping the garbage from the account may be enough
			return err
		}
	}
	m.measure()
	if limit := m.config.Limits.Memory; m.used > limit {
		return fmt.Errorf("the script's data takes more than the memory limit of %d bytes; look for a container that grows without end, or raise [limits] turn_memory", limit)
	}
	return m.reserveAhead()
}

// measure surveys the live data. It lets the account double before the next survey, which
// keeps the cost of surveys linear. Close to the limit, it may pass that by an eighth.
func (m *Machine) measure() {
	limit := m.config.Limits.Memory
	m.used = m.survey(nil) + m.building
	m.surveyed = m.used
	m.nextSurvey = max(min(max(2*m.used, freeBytes), limit), m.used+min(m.used, limit/8))
}

// reserveAhead reserves only a little more than is used, so that the rest stays free for others.
func (m *Machine) reserveAhead() error {
	const leastStep = 256 << 10
	next := min(m.nextSurvey, max(m.used+max(m.used/64, leastStep), freeBytes))
	if err := m.reserve(max(next-freeBytes, 0)); err != nil {
		return err
	}
	m.nextCount = next
	return nil
}

// releaseGarbage gives back the share that garbage holds, ahead of an action that may take long.
func (m *Machine) releaseGarbage() error {
	if m.reserved == 0 || m.used <= m.surveyed+m.surveyed/8 {
		return nil
	}
	m.measure()
	return m.reserveAhead()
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
