package value

import (
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// A plainTable is the obvious, slow way to keep entries in order.
type plainTable struct {
	entries []plainEntry
	next    int
}

type plainEntry struct {
	key string
	v   int64
}

func (p *plainTable) find(key string) int {
	return slices.IndexFunc(p.entries, func(e plainEntry) bool { return e.key == key })
}

func (p *plainTable) add(at int, v int64) {
	p.entries = slices.Insert(p.entries, at, plainEntry{fmt.Sprint(p.next), v})
	p.next++
}

func (p *plainTable) remove(at int) {
	if 0 <= at && at < len(p.entries) {
		p.entries = slices.Delete(p.entries, at, at+1)
	}
}

// apply does one operation to both tables.
func (p *plainTable) apply(table *Table, operation string, n int) {
	v, key := int64(n), fmt.Sprint(n)
	if operation == "set text" || operation == "delete text" {
		key = "k" + key
	}
	switch at := p.find(key); operation {
	case "push":
		table.Push(Int(v))
		p.add(len(p.entries), v)
	case "unshift":
		table.Unshift(Int(v))
		p.add(0, v)
	case "pop":
		table.Pop()
		p.remove(len(p.entries) - 1)
	case "shift":
		table.Shift()
		p.remove(0)
	case "delete", "delete text":
		table.Delete(Text(key))
		p.remove(at)
	default:
		if table.Set(Text(key), Int(-v)); at >= 0 {
			p.entries[at].v = -v
		} else {
			p.entries = append(p.entries, plainEntry{key, -v})
		}
		if operation == "set" {
			p.next = max(p.next, n+1)
		}
	}
}

func TestTableActsAsAPlainListOfEntries(t *testing.T) {
	operations := rapid.SampledFrom([]string{"push", "shift", "pop", "unshift", "set", "set text", "delete", "delete text"})
	rapid.Check(t, func(t *rapid.T) {
		table, plain := NewTable(), &plainTable{}
		for range 20 {
			operation, first := operations.Draw(t, "operation"), rapid.IntRange(0, 60).Draw(t, "first")
			for n := range rapid.SampledFrom([]int{1, 3, 20, 70}).Draw(t, "times") {
				plain.apply(table, operation, first+n)
			}
			var got []plainEntry
			for key := table.Neighbour(Undef, 1); key.Defined(); key = table.Neighbour(key, 1) {
				v, _ := table.Get(key)
				got = append(got, plainEntry{key.Text(), v.Int()})
			}
			if !slices.Equal(got, plain.entries) || table.Len() != len(got) {
				t.Fatalf("after %s: got %v of %d, want %v", operation, got, table.Len(), plain.entries)
			}
		}
	})
}
