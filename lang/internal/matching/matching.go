// Package matching turns the matches of a pattern into script values, as the flags of =~ ask.
package matching

import (
	"cmp"
	"strings"

	"github.com/bose-workflow/bose/lang/internal/builtin"
	"github.com/bose-workflow/bose/lang/internal/bytecode"
	"github.com/bose-workflow/bose/lang/internal/pattern"
	"github.com/bose-workflow/bose/lang/internal/value"
)

// A matcher collects the results of one Match instruction.
type matcher struct {
	flags   int32
	subject string
	names   []string // of the groups

	count int64
	spans []int // of the last match
	end   int   // where that ended
	// items is the result under the flags A and S, or the pieces of a replacement.
	items *value.Table
	// made counts the bytes that the machine has not yet been told of.
	made int
}

func (m *matcher) has(flag int32) bool { return m.flags&flag != 0 }

func patternFlags(flags int32) (all pattern.Flags) {
	for i, flag := range [...]pattern.Flags{pattern.IgnoreCase, pattern.Multiline, pattern.DotAll, pattern.Extended} {
		if flags&(bytecode.MatchIgnoreCase<<i) != 0 {
			all |= flag
		}
	}
	return all
}

// Run matches source against subject, and gives the two registers that the instruction
// Match leaves. It counts what it builds through c.
func Run(c *builtin.Call, subject, source string, flags int32) (result, found value.Value, err error) {
	p, err := pattern.Compile(source, patternFlags(flags))
	if err != nil {
		return value.Undef, value.Undef, err
	}
	m := &matcher{flags: flags, subject: subject, names: p.Names()}
	if m.has(bytecode.MatchReplace | bytecode.MatchSplit | bytecode.MatchArray) {
		m.items = value.NewTable()
	}
	if err := c.Alloc(pattern.WorkingSize(subject)); err != nil {
		return value.Undef, value.Undef, err
	}
	var full error
	err = p.Each(c.Context, subject, func(spans []int) bool {
		m.add(spans)
		full, m.made = c.Alloc(m.made), 0
		return full == nil && m.has(bytecode.MatchAll)
	})
	if err := cmp.Or(err, full); err != nil {
		return value.Undef, value.Undef, err
	}
	result, found = m.results()
	return result, found, c.Alloc(m.made)
}

// part copies a part of the subject, which would otherwise keep all of it alive.
func (m *matcher) part(start, end int) value.Value {
	if start < 0 {
		return value.Undef
	}
	text := m.subject[start:end]
	if len(text) < len(m.subject)/2 {
		text = strings.Clone(text)
	}
	m.made += len(text) + value.Size
	return value.Text(text)
}

func (m *matcher) counted(table *value.Table) value.Value {
	m.made += table.Size()
	return table.Value()
}

func (m *matcher) add(spans []int) {
	m.count++
	m.spans = append(m.spans[:0], spans...)
	start := max(spans[0], m.end)
	switch {
	case m.has(bytecode.MatchReplace):
		m.items.Push(m.part(m.end, start))
		m.items.Push(m.captures())
	case m.has(bytecode.MatchSplit):
		m.items.Push(m.part(m.end, start))
	case m.has(bytecode.MatchArray):
		m.items.Push(m.withGroups(m.part(spans[0], spans[1])))
	}
	m.end = max(spans[1], m.end)
}

func (m *matcher) results() (result, found value.Value) {
	result = value.Int(m.count)
	switch {
	case m.has(bytecode.MatchReplace):
		m.items.Push(m.part(m.end, len(m.subject)))
		return result, m.counted(m.items)
	case m.has(bytecode.MatchSplit):
		m.items.Push(m.part(m.end, len(m.subject)))
		result = m.counted(m.items)
	case m.has(bytecode.MatchArray):
		result = m.counted(m.items)
	case m.count > 0:
		result = m.withGroups(result)
	}
	if m.count > 0 {
		found = m.captures()
	}
	return result, found
}

// groups gives those of the last match.
func (m *matcher) groups(numbered, named bool) *value.Table {
	table := value.NewTable()
	for n := 0; numbered && n < len(m.names); n++ {
		table.Push(m.part(m.spans[2*n], m.spans[2*n+1]))
	}
	for n, name := range m.names {
		if named && name != "" && !table.Field(name).Defined() {
			table.SetField(name, m.part(m.spans[2*n], m.spans[2*n+1]))
		}
	}
	return table
}

// withGroups gives v with the members that the flags N and P ask for.
func (m *matcher) withGroups(v value.Value) value.Value {
	if !m.has(bytecode.MatchNumbered | bytecode.MatchNamed) {
		return v
	}
	table := m.groups(m.has(bytecode.MatchNumbered), m.has(bytecode.MatchNamed))
	table.SetScalar(v)
	return m.counted(table)
}

// captures gives what $0, $<name>, $- and $+ read after the last match.
func (m *matcher) captures() value.Value {
	table := m.groups(true, true)
	if m.has(bytecode.MatchAround) {
		// These share the subject: copies for each of many matches would be quadratic.
		table.SetField("-", value.Text(m.subject[:m.spans[0]]))
		table.SetField("+", value.Text(m.subject[m.spans[1]:]))
	}
	return m.counted(table)
}
