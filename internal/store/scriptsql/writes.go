package scriptsql

import (
	"slices"
	"strings"
)

// A name is that of a table or a routine. Its schema is "" if the code gives none.
type name struct{ schema, local string }

// A write is what some code does to one table.
type write struct {
	table   name
	events  []string // as triggers name them: INSERT, UPDATE or DELETE
	columns []string // those that an INSERT names
}

// writes finds the tables that code changes. The code may be the body of a trigger or a routine.
// Where it cannot tell which table of a join is changed, it gives them all.
func (c code) writes() (found []write) {
	for i := 0; i < len(c); i++ {
		var more []write
		end := i + 1
		switch {
		case c.is(i, "INSERT", "REPLACE") && !c.is(i+1, "("): // both are also functions
			more, end = c.insert(i)
		case c.is(i, "UPDATE") && !c.is(i-1, "FOR"):
			more, end = c.update(i)
		case c.is(i, "DELETE"):
			more, end = c.delete(i)
		}
		found, i = append(found, more...), max(i, end-1)
	}
	return found
}

// afterVerb passes the verb at i and the words that modify it.
func (c code) afterVerb(i int) int {
	if c.is(i+1, "OR") {
		i += 2
	}
	return c.skip(i+1, "LOW_PRIORITY", "HIGH_PRIORITY", "DELAYED", "QUICK", "IGNORE", "INTO")
}

// dotted reads a.b.c from i on. It gives no parts if there is no name.
func (c code) dotted(i int) (parts []string, end int) {
	for c.isName(i) {
		parts = append(parts, c[i].text)
		i++
		if !c.is(i, ".") {
			break
		}
		i++
	}
	return parts, i
}

func nameOf(parts []string) (n name) {
	if len(parts) > 1 {
		n.schema = parts[len(parts)-2]
	}
	if len(parts) > 0 {
		n.local = parts[len(parts)-1]
	}
	return n
}

// items reads the name at the start of each item of the list c[from:to].
func (c code) items(from, to int) (names [][]string) {
	for i := from; i < to; i = c[:to].until(i, ",") + 1 {
		parts, _ := c.dotted(i)
		names = append(names, parts)
	}
	return names
}

func (c code) insert(verb int) ([]write, int) {
	parts, i := c.dotted(c.afterVerb(verb))
	w := write{table: nameOf(parts), events: []string{"INSERT"}}
	end := c.until(i, "UPDATE")
	if c.is(verb, "REPLACE") || c.is(verb+1, "OR") && c.is(verb+2, "REPLACE") {
		w.events = append(w.events, "DELETE")
	}
	var columns [][]string
	switch {
	case c.is(i, "(") && !c.startsQuery(i+1):
		columns = c.items(i+1, c.next(i)-1)
	case c.is(i, "SET"):
		columns = c.items(i+1, c[:end].until(i, "ON", "RETURNING"))
	}
	for _, column := range columns {
		w.columns = append(w.columns, nameOf(column).local)
	}
	if c.is(end, "UPDATE") {
		if c.is(end-1, "KEY", "DO") {
			w.events = append(w.events, "UPDATE")
		}
		end++
	}
	return []write{w}, end
}

func (c code) startsQuery(i int) bool { return c.is(i, "SELECT", "WITH", "VALUES") }

func (c code) update(verb int) ([]write, int) {
	from := c.afterVerb(verb)
	set := c.until(from, "SET")
	end := c.until(set, "WHERE", "ORDER", "FROM", "RETURNING")
	var changed []string
	for _, column := range c.items(set+1, end) {
		changed = append(changed, nameOf(column).schema)
	}
	return writesTo(c[from:set].tables(), changed, "UPDATE"), end
}

func (c code) delete(verb int) ([]write, int) {
	first := c.skip(c.afterVerb(verb), "HISTORY")
	divider := "FROM" // as in DELETE a FROM a JOIN b
	if c.is(first, "FROM") {
		first, divider = first+1, "USING"
	}
	end := c.until(first, "WHERE", "ORDER", "RETURNING")
	middle := c[:end].until(first, divider)
	if middle == end {
		return writesTo(c[first:end].tables(), nil, "DELETE"), end
	}
	var changed []string
	for _, table := range c.items(first, middle) {
		changed = append(changed, nameOf(table).local)
	}
	return writesTo(c[middle+1:end].tables(), changed, "DELETE"), end
}

// A reference is a table in a list of joined ones.
type reference struct {
	name
	alias string
}

// writesTo gives the writes to those tables that changed names, or to all if that leaves a doubt.
func writesTo(tables []reference, changed []string, event string) (found []write) {
	wanted := map[string]bool{}
	for _, table := range changed {
		wanted[strings.ToLower(table)] = true
	}
	var all []write
	matched := map[string]bool{}
	for _, table := range tables {
		w := write{table: table.name, events: []string{event}}
		all = append(all, w)
		for _, called := range []string{strings.ToLower(table.alias), strings.ToLower(table.local)} {
			if called != "" && wanted[called] {
				found, matched[called] = append(found, w), true
				break
			}
		}
	}
	if len(changed) == 0 || len(matched) < len(wanted) {
		return all
	}
	return found
}

// tables reads a list of joined tables. Those in subqueries are left out, since they are only read.
func (c code) tables() (found []reference) {
	expected := true
	for i := 0; i < len(c); {
		switch {
		case c.is(i, ",", "JOIN", "STRAIGHT_JOIN"):
			i, expected = i+1, true
		case expected && c.is(i, "(") && !c.startsQuery(i+1):
			i++
		case expected && c.isName(i):
			parts, end := c.dotted(i)
			table := reference{name: nameOf(parts)}
			alias := c.skip(end, "AS")
			if c.isName(alias) {
				table.alias = c[alias].text
			}
			found, i, expected = append(found, table), end, false
		default:
			i, expected = c.next(i), false
		}
	}
	return found
}

// sources gives the tables that the SELECT of a view reads from, which a write to the view changes.
func (c code) sources() []reference {
	from := min(c.until(0, "FROM")+1, len(c))
	return c[from:c.until(from, "WHERE", "ORDER")].tables()
}

// calls gives the names that code may call as routines. Most are the database's own functions.
func (c code) calls() (found []name) {
	seen := map[name]bool{}
	for i := 0; i < len(c); {
		parts, end := c.dotted(i)
		called := nameOf(parts)
		if len(parts) > 0 && (c.is(end, "(") || c.is(i-1, "CALL")) && !c.is(i-1, "INTO") && !seen[called] {
			found, seen[called] = append(found, called), true
		}
		i = max(end, i+1)
	}
	return found
}

// locksRows says whether code holds a SELECT that locks what it reads.
func (c code) locksRows() bool {
	for i := range c {
		if c.is(i, "FOR") && c.is(c.skip(i+1, "NO", "KEY"), "UPDATE", "SHARE") || c.is(i, "LOCK") && c.is(i+1, "IN") {
			return true
		}
	}
	return false
}

func (w write) isPlainInsert() bool { return slices.Equal(w.events, []string{"INSERT"}) }
