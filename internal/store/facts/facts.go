// Package facts keeps what a process is found by, in bose_fact: its tags, its start's data, and the
// schedule that started it. They stay until the process is purged. Package views searches them.
package facts

import (
	"maps"
	"slices"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/history"
	"github.com/bose-workflow/bose/internal/terms"
)

// The kinds of row. Each is found by its term.
const (
	Tag      = "T" // the term is its value, folded
	Data     = "D" // the value is the start's data, and the term is the first of that
	MoreData = "M" // each further term of the start's data, which is also the row's name
	Schedule = "S" // the term is the schedule's name
)

// Rows gathers rows for one statement.
type Rows []any

// storedValue reads a value. One that is the same as its term is not stored again.
const storedValue = "COALESCE(value, term)"

func (r *Rows) add(key model.ProcessKey, kind, name, term, value string) {
	if value == term {
		value = ""
	}
	*r = append(*r, int64(key), kind, name, store.OrNull(term), store.OrNull(value))
}

func (r *Rows) addTag(key model.ProcessKey, tag model.Tag) {
	r.add(key, Tag, tag.Name, terms.Fold(tag.Value), tag.Value)
}

// AddStart adds the facts of a process that was just made. Its tags have been checked.
func (r *Rows) AddStart(key model.ProcessKey, start *model.Submission) {
	r.addData(key, start.Data)
	for _, tag := range start.Tags {
		r.addTag(key, tag)
	}
	if start.Schedule != "" {
		r.add(key, Schedule, "", start.Schedule, "")
	}
}

func (r *Rows) addData(key model.ProcessKey, data string) {
	if data == "" {
		return
	}
	kept := terms.OfStart(data)
	first := ""
	for i, term := range kept.Terms {
		if i == 0 {
			first = term
		} else {
			r.add(key, MoreData, term, term, "")
		}
	}
	r.add(key, Data, "", first, kept.JSON)
}

// Insert stores the rows.
func (r Rows) Insert(t *store.Tx) {
	t.InsertRows("INSERT INTO bose_fact (process_key, kind, name, term, value)", 5, r, "")
}

// ReplaceData follows an operator who has given a failed start other data.
func ReplaceData(t *store.Tx, key model.ProcessKey, data string) {
	t.Exec("DELETE FROM bose_fact WHERE process_key = ? AND kind IN ('D', 'M')", key)
	var rows Rows
	rows.addData(key, data)
	rows.Insert(t)
}

// SetTags makes the changes that turns have asked for. A tag too many is no reason to fail a flow, so it is only noted.
func SetTags(t *store.Tx, turns []store.Turn) {
	var keys []model.ProcessKey
	for _, turn := range turns {
		if len(turn.Outcome.Tags) > 0 {
			keys = append(keys, turn.Process.Key)
		}
	}
	if len(keys) == 0 {
		return
	}
	stored := Tags(t.Query, keys)
	var rows Rows
	for _, turn := range turns {
		if len(turn.Outcome.Tags) > 0 {
			rows.change(t, turn.Process.Key, stored[turn.Process.Key], turn.Outcome.Tags)
		}
	}
	rows.Insert(t)
}

// change deletes the tags of a process that are outdated, and adds those that are new.
func (r *Rows) change(t *store.Tx, key model.ProcessKey, before map[string]string, changes []model.Tag) {
	after, refused := map[string]string{}, ""
	maps.Copy(after, before)
	for _, tag := range changes {
		switch {
		case tag.Value == "":
			delete(after, tag.Name)
		case after[tag.Name] != "" || len(after) < model.MaxTags:
			after[tag.Name] = tag.Value
		default:
			refused = tag.Name
		}
	}
	if refused != "" {
		history.Note(t, key, "the tag %q was left out: a process has at most %d tags", refused, model.MaxTags)
	}
	outdated := slices.DeleteFunc(slices.Collect(maps.Keys(before)), func(name string) bool { return before[name] == after[name] })
	t.Exec("DELETE FROM bose_fact WHERE process_key = ? AND kind = 'T' AND name IN (?)", key, store.Texts(outdated))
	for name, value := range after {
		if before[name] != value {
			r.addTag(key, model.Tag{Name: name, Value: value})
		}
	}
}

// Tags gives the values of the tags of processes, by name.
func Tags(q *store.Query, keys []model.ProcessKey) map[model.ProcessKey]map[string]string {
	tags := map[model.ProcessKey]map[string]string{}
	for r := range q.Rows("SELECT process_key, name, "+storedValue+" FROM bose_fact /*+ BY KEY */ WHERE process_key IN (?) AND kind = 'T'", store.Ints(keys)) {
		var key model.ProcessKey
		var name, value string
		r.Scan((*int64)(&key), &name, &value)
		if tags[key] == nil {
			tags[key] = map[string]string{}
		}
		tags[key][name] = value
	}
	return tags
}

// OfStart gives what is kept of a process's start data, and the schedule that started it. Either may be "".
func OfStart(q *store.Query, key model.ProcessKey) (data, schedule string) {
	const from = " FROM bose_fact /*+ BY KEY */ WHERE process_key = ? AND kind = ? AND name = ''"
	q.First("SELECT "+storedValue+from, key, Data).Scan(&data)
	q.First("SELECT term"+from, key, Schedule).Scan(&schedule)
	return data, schedule
}
