package vm

import (
	"errors"
	"fmt"

	"github.com/bose-workflow/bose/lang/internal/value"
)

// What things count against the memory limit, in bytes. See also value.TableSize.
const (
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

// A heap makes a machine's tables, cells and closures, and keeps the account of their
// memory. Allocations only add to the account. When it has grown enough, a survey of
// the live data corrects it.
type heap struct {
	config *Config
	// roots is the machine, which knows where live data starts.
	roots interface{ survey(func(value.Value)) int }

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
func (h *heap) reserve(bytes int) error {
	if h.config.Reserve == nil || bytes == h.reserved {
		return nil
	}
	if err := h.config.Reserve(bytes); err != nil {
		return err
	}
	h.reserved = bytes
	return nil
}

// count fails if the live data is past the limit, and otherwise reserves room for it to grow.
func (h *heap) count() error {
	if h.used <= h.nextSurvey {
		err := h.reserveAhead()
		if !errors.Is(err, ErrBudget) { // else dropping the garbage from the account may be enough
			return err
		}
	}
	h.measure()
	if err := h.checkLimit(); err != nil {
		return err
	}
	return h.reserveAhead()
}

func (h *heap) checkLimit() error {
	if limit := h.config.Limits.Memory; h.used > limit {
		return fmt.Errorf("the script's data takes more than the memory limit of %d bytes; look for a container that grows without end, or raise [limits] turn_memory", limit)
	}
	return nil
}

// measure surveys the live data. It lets the account double before the next survey, which keeps the cost of
// surveys linear, or grow fourfold while it is small and holds little garbage. Close to the limit, it may pass that by an eighth.
func (h *heap) measure() {
	limit, account := h.config.Limits.Memory, h.used
	h.used = h.roots.survey(nil) + h.building
	h.surveyed = h.used
	next := 2 * h.used
	if h.used > account/4*3 && h.used < limit/64 {
		next = 4 * h.used
	}
	h.nextSurvey = max(min(max(next, freeBytes), limit), h.used+min(h.used, limit/8))
}

// reserveAhead reserves only a little more than is used, so that the rest stays free for others.
func (h *heap) reserveAhead() error {
	const leastStep = 256 << 10
	next := min(h.nextSurvey, max(h.used+max(h.used/64, leastStep), freeBytes))
	if err := h.reserve(max(next-freeBytes, 0)); err != nil {
		return err
	}
	h.nextCount = next
	return nil
}

// releaseGarbage returns the reserved memory that only garbage holds. It runs before an action that may take long.
func (h *heap) releaseGarbage() error {
	if h.reserved == 0 || h.used <= h.surveyed+h.surveyed/8 {
		return nil
	}
	h.measure()
	return h.reserveAhead()
}

// Alloc counts bytes that a built-in allocates.
func (h *heap) Alloc(bytes int) error {
	bytes = min(bytes, h.config.Limits.Memory+1) // so that no sum overflows
	h.used += bytes
	h.building += bytes
	if h.used > h.nextCount {
		return h.count()
	}
	return nil
}

// AllocText is Alloc for one text.
func (h *heap) AllocText(length int) error {
	if err := h.checkText(length); err != nil {
		return err
	}
	return h.Alloc(length)
}

func (h *heap) checkText(length int) error {
	if limit := h.config.Limits.Text; length > limit {
		return fmt.Errorf("a text of %d bytes would pass the limit of %d bytes for one string; look for a loop that never ends, or raise [limits] string", length, limit)
	}
	return nil
}

// accept counts and checks what a built-in gave.
func (h *heap) accept(v value.Value) error {
	h.used += shallowSize(v)
	if v.Kind() == value.KindText {
		return h.checkText(len(v.Text()))
	}
	return nil
}

// shallowSize is the size of a text, or of a table with its first few texts. It
// takes constant time, since a built-in may hand back the same table often.
func shallowSize(v value.Value) int {
	table := v.Table()
	switch {
	case table == nil:
		return textSize(v)
	case table.Stored().IsUnread() || table.Stored().Pages() != nil: // it is counted as it is read
		return 0
	}
	size, seen := table.Size(), 0
	for _, member := range table.All() {
		size += textSize(member)
		seen++
		if seen == 16 {
			break
		}
	}
	return size
}

// textSize is the size of a text or a long decimal, and 0 for all else.
func textSize(v value.Value) int {
	if v.Kind() == value.KindText && v.UnreadText() == nil || v.IsLongDecimal() {
		return len(v.Text())
	}
	return 0
}

// counted adds a new table to the account.
func (h *heap) counted(table *value.Table) value.Value {
	h.used += table.Size()
	return table.Value()
}

func (h *heap) newCell(v value.Value) *value.Cell {
	h.used += cellSize
	return &value.Cell{V: v}
}

func (h *heap) newScope(outer *value.Table) *value.Table {
	h.used += value.TableSize
	return value.NewScope(outer)
}
